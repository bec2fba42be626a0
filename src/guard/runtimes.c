#include "guard/runtimes.h"

#include "base/units.h"
#include "base/vec.h"

#include <inttypes.h>
#include <stdlib.h>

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

/* What the variables were made from. It tells a later guard which values are not the job's own. */
#define SIZES_VARIABLE "PLIMSOLL_RUNTIME_MIB"

typedef struct {
    int64_t ceiling_mib, machine_mib; /* 0 if nothing was told */
} Sizes;

static Sizes parse_sizes(const char *text)
{
    Sizes sizes;
    Str ceiling, machine;
    bool is_valid = text && str_cut(str_from(text), '/', &ceiling, &machine) &&
                    str_to_int(ceiling, &sizes.ceiling_mib) &&
                    str_to_int(machine, &sizes.machine_mib) && sizes.ceiling_mib > 0 &&
                    sizes.ceiling_mib < sizes.machine_mib && sizes.machine_mib < INT32_MAX;
    return is_valid ? sizes : (Sizes){0};
}

static const char *sizes_setting(Arena *arena, Sizes sizes)
{
    return arena_printf(arena, SIZES_VARIABLE "=%" PRId64 "/%" PRId64, sizes.ceiling_mib,
                        sizes.machine_mib);
}

typedef VEC(const char *) Settings;

/* Removes the setting, and gives its value or NULL. */
static const char *take(Settings *settings, const char *prefix)
{
    VEC_EACH(setting, settings) {
        if (str_starts_with(str_from(*setting), str_from(prefix))) {
            const char *value = *setting + strlen(prefix);
            size_t later = (size_t)(settings->items + --settings->count - setting);
            memmove(setting, setting + 1, later * sizeof *setting);
            return value;
        }
    }
    return NULL;
}

/* NULL if nothing else is left. */
static const char *without_words(Arena *arena, const char *value, const char *words)
{
    const char *padded = arena_printf(arena, " %s ", value);
    const char *found = strstr(padded, arena_printf(arena, " %s ", words));
    if (!found)
        return value;
    Str rest = str_trim(str_from(
        arena_printf(arena, "%.*s%s", (int)(found - padded), padded, found + 1 + strlen(words))));
    return rest.len ? arena_cstr(arena, rest) : NULL;
}

static void tell(Arena *arena, Settings *settings, const Runtime *runtime, Sizes old, Sizes now)
{
    const char *value = take(settings, runtime->prefix);
    if (value && old.ceiling_mib)
        value =
            without_words(arena, value, runtime->value(arena, old.ceiling_mib, old.machine_mib));
    if (now.ceiling_mib && !(value && sets_own_size(runtime, value)))
        value =
            arena_printf(arena, "%s%s%s", runtime->value(arena, now.ceiling_mib, now.machine_mib),
                         value ? " " : "", value ?: "");
    if (value)
        VEC_PUSH_IN(arena, settings, arena_printf(arena, "%s%s", runtime->prefix, value));
}

/* Within another guard's job, that one's ceiling holds too. */
static Sizes choose_sizes(int64_t ceiling_mib, int64_t machine_mib)
{
    Sizes outer = parse_sizes(getenv(SIZES_VARIABLE));
    if (outer.ceiling_mib)
        return (Sizes){ceiling_mib < 1 ? outer.ceiling_mib : MIN(ceiling_mib, outer.ceiling_mib),
                       outer.machine_mib};
    bool is_tight = ceiling_mib >= 1 && ceiling_mib < machine_mib / 5 * 4;
    return is_tight ? (Sizes){ceiling_mib, machine_mib} : (Sizes){0};
}

const char *const *runtimes_environment(Arena *arena, const char *const *env, int64_t ceiling_mib,
                                        int64_t machine_mib)
{
    Settings settings = {0};
    for (const char *const *setting = env; *setting; setting++)
        VEC_PUSH_IN(arena, &settings, *setting);
    Sizes old = parse_sizes(take(&settings, SIZES_VARIABLE "="));
    Sizes now = choose_sizes(ceiling_mib, machine_mib);
    if (!old.ceiling_mib && !now.ceiling_mib)
        return env;

    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        tell(arena, &settings, &runtimes[i], old, now);
    if (now.ceiling_mib)
        VEC_PUSH_IN(arena, &settings, sizes_setting(arena, now));
    VEC_PUSH_IN(arena, &settings, NULL);
    return settings.items;
}

void runtimes_tell_jvm_quietly(Arena *arena, const char *const **argv, const char *const **env)
{
    Settings settings = {0}, arguments = {0};
    for (const char *const *setting = *env; *setting; setting++)
        VEC_PUSH_IN(arena, &settings, *setting);
    Sizes sizes = parse_sizes(take(&settings, SIZES_VARIABLE "="));
    const char *options = take(&settings, runtimes[0].prefix);
    if (!sizes.ceiling_mib || !options ||
        strcmp(options, java_options(arena, sizes.ceiling_mib, sizes.machine_mib)) != 0)
        return;
    VEC_PUSH_IN(arena, &settings, sizes_setting(arena, sizes));
    VEC_PUSH_IN(arena, &settings, NULL);
    *env = settings.items;

    VEC_PUSH_IN(arena, &arguments, **argv);
    for (Str rest = str_from(options), word; str_next_token(&rest, " ", &word);)
        VEC_PUSH_IN(arena, &arguments, arena_cstr(arena, word));
    for (const char *const *argument = *argv + 1; *argument; argument++)
        VEC_PUSH_IN(arena, &arguments, *argument);
    VEC_PUSH_IN(arena, &arguments, NULL);
    *argv = arguments.items;
}
