#include "config/rules.h"

/* The daemon that reads a knob in HTCondor, so that STARTD.PREEMPT hides PREEMPT here too. */
static const char *subsystem_of(Str knob)
{
    if (str_starts_with(knob, STR("SYSTEM_")) || str_starts_with(knob, STR("SUBMIT_")))
        return "SCHEDD";
    return str_starts_with(knob, STR("CGROUP_")) ? "STARTER" : "STARTD";
}

static bool look_up(const void *config, const char *name, Arena *arena, Str *text, Origin *origin,
                    Error *err)
{
    (void)arena;
    Setting setting;
    if (!config_get(config_for_subsystem(config, subsystem_of(str_from(name))), name, &setting,
                    err))
        return false;
    if (setting.is_set) {
        *text = setting.text;
        *origin = setting.origin;
    }
    return true;
}

const Rules *config_rules(const Config *config, Arena *arena, Error *err)
{
    return rules_load(arena, look_up, config, err);
}
