#include "pool/limits.h"

#include "policy/concurrency.h"

#define LIMIT_SUFFIX "_LIMIT"
#define DEFAULT_KNOB "CONCURRENCY_LIMIT_DEFAULT"

/* An allocation of Slurm's is no part of this machine, so nothing counts what runs there. */
static bool runs_jobs_here(const Config *config)
{
    Setting engine;
    Error ignored; /* the pool's settings report it */
    return config_get(config, "PLIMSOLL_ENGINE", &engine, &ignored) &&
           (!engine.text.len || str_is(engine.text, "local"));
}

/* Other knobs end in _LIMIT too, so one that is not a count is passed over. */
void limits_add(Machine *machine, const Config *config)
{
    Arena *arena = machine->ad->arena;
    StrVec knobs = config_names(config, "");
    VEC_EACH(knob, &knobs) {
        if (str_starts_with_nocase(*knob, STR(DEFAULT_KNOB)) && config_is_set(config, knob->ptr)) {
            Str group = str_skip(*knob, strlen(DEFAULT_KNOB "_"));
            VEC_PUSH_IN(arena, &machine->uncounted_limits,
                        str_from(group.len ? arena_printf(arena, "%s.*", group.ptr) : "*"));
            continue;
        }
        int64_t total = -1;
        Error ignored;
        if (!str_ends_with_nocase(*knob, STR(LIMIT_SUFFIX)) ||
            str_starts_with_nocase(*knob, STR("DETECTED_")) ||
            !config_int(config, knob->ptr, 0, INT32_MAX, &total, &ignored) || total < 0)
            continue;
        const char *name = arena_cstr(arena, str_slice(*knob, 0, knob->len - strlen(LIMIT_SUFFIX)));
        if (!name_is_plain(*knob) || !runs_jobs_here(config) ||
            !machine_add_resource(machine, arena_printf(arena, LIMIT_PREFIX "%s", name), total))
            VEC_PUSH_IN(arena, &machine->uncounted_limits, str_from(name));
    }
}
