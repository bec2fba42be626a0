#include "guard/runtimes.h"

#include "base/units.h"
#include "base/vec.h"

#include <inttypes.h>

enum { RUNTIME_OWN_MIB = 64 };

/* The largest heap that leaves room for stacks, code and the collector's own tables. */
static int64_t fitting_heap_mib(int64_t ceiling_mib)
{
    return MAX(ceiling_mib / 4 * 3 - RUNTIME_OWN_MIB, ceiling_mib / 2);
}

/*
 * By itself the JVM takes a quarter of the machine. It gets no more than that, and no less unless
 * it must: a quarter of the ceiling would fail programs that fit. Java 7 knows no percentage.
 */
static const char *java_options(Arena *arena, int64_t ceiling_mib, int64_t machine_mib)
{
    int64_t heap_mib = MIN(fitting_heap_mib(ceiling_mib), machine_mib / 4);
    return arena_printf(arena,
                        "-XX:+IgnoreUnrecognizedVMOptions -XX:MaxRAM=%" PRId64
                        "m -XX:MaxRAMPercentage=%" PRId64 ".0",
                        ceiling_mib, heap_mib * 100 / ceiling_mib);
}

/* By itself Node takes half of the machine, up to 2 GB, or 4 GB of a machine that has 15. */
static const char *node_options(Arena *arena, int64_t ceiling_mib, int64_t machine_mib)
{
    int64_t own_mib = machine_mib >= 15 * KIB ? 4 * KIB : MIN(machine_mib / 2, 2 * KIB);
    int64_t heap_mib = MIN(fitting_heap_mib(ceiling_mib), own_mib);
    return arena_printf(arena, "--max-old-space-size=%" PRId64, MAX(heap_mib, 16));
}

/* A soft limit on all that Go holds: near it, the collector works harder. */
static const char *go_limit(Arena *arena, int64_t ceiling_mib, int64_t machine_mib)
{
    (void)machine_mib;
    return arena_printf(arena, "%" PRId64 "MiB", ceiling_mib - ceiling_mib / 10);
}

typedef struct {
    const char *prefix;
    const char *(*value)(Arena *, int64_t ceiling_mib, int64_t machine_mib);
    const char *own_sizes[3]; /* a value that has one of these is left as it is */
} Runtime;

/* Both lists of options are overridden by later ones, and by the command line. */
static const Runtime runtimes[] = {
    {"JAVA_TOOL_OPTIONS=", java_options, {"-Xmx", "MaxHeapSize", "MaxRAM="}},
    {"NODE_OPTIONS=", node_options, {"old-space-size", "old_space_size"}},
    {"GOMEMLIMIT=", go_limit, {""}},
};

static bool sets_own_size(const Runtime *runtime, const char *value)
{
    for (size_t i = 0; i < COUNT_OF(runtime->own_sizes) && runtime->own_sizes[i]; i++) {
        if (strstr(value, runtime->own_sizes[i]))
            return true;
    }
    return false;
}

const char *const *runtimes_environment(Arena *arena, const char *const *env, int64_t ceiling_mib,
                                        int64_t machine_mib)
{
    if (ceiling_mib < 1 || ceiling_mib >= machine_mib / 5 * 4)
        return env;
    VEC(const char *) settings = {0};
    for (; *env; env++)
        VEC_PUSH_IN(arena, &settings, *env);

    for (const Runtime *runtime = runtimes; runtime < runtimes + COUNT_OF(runtimes); runtime++) {
        size_t at = 0, length = strlen(runtime->prefix);
        while (at < settings.count && strncmp(settings.items[at], runtime->prefix, length) != 0)
            at++;
        const char *own = at < settings.count ? settings.items[at] + length : NULL;
        if (own && sets_own_size(runtime, own))
            continue;
        if (!own)
            VEC_PUSH_IN(arena, &settings, NULL);
        settings.items[at] = arena_printf(arena, "%s%s%s%s", runtime->prefix,
                                          runtime->value(arena, ceiling_mib, machine_mib),
                                          own ? " " : "", own ?: "");
    }
    VEC_PUSH_IN(arena, &settings, NULL);
    return settings.items;
}
