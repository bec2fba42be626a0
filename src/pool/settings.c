#include "pool/settings.h"

#include "check/check.h"
#include "config/rules.h"
#include "pool/inventory.h"
#include "sys/resources.h"

enum { LONGEST_WAIT_S = 1 << 30 };

static bool read_knobs(Settings *settings, const Config *config, Error *err)
{
    static const char *const engines[] = {"local", "slurm", NULL};
    int engine = 0;
    if (!config_choice(config, "PLIMSOLL_ENGINE", engines, &engine, err))
        return false;
    settings->uses_slurm = engine == 1;
    bool ok =
        config_bool(config, "GROW_IN_PLACE", &settings->grows_in_place, err) &&
        config_bool(config, "LEND_SPARE_MEMORY", &settings->lends_memory, err) &&
        config_int(config, "PLIMSOLL_GROW_WAIT", 0, LONGEST_WAIT_S, &settings->grow_wait_s, err) &&
        config_int(config, "PLIMSOLL_IDLE_EXIT", 0, LONGEST_WAIT_S, &settings->idle_exit_s, err) &&
        config_int(config, "PLIMSOLL_MAX_EVICTIONS", 1, INT32_MAX, &settings->max_evictions, err) &&
        config_int(config, "PLIMSOLL_MAX_HISTORY", 0, INT64_MAX, &settings->max_history, err);

    /* A pool that has an allocation's size must not linger, and serve those who come after. */
    if (!settings->uses_slurm && *slurm_allocation())
        settings->idle_exit_s = 0;
    return ok;
}

static bool read_settings(Settings *settings, const char *home, Buf *findings, Error *err)
{
    Arena *arena = &settings->arena;
    settings->identity = config_identity(arena);
    const Config *config = config_load(arena, (ConfigOptions){.allow_commands = true}, err);
    if (!config)
        return false;
    if (!check_policy_is_usable(config, findings))
        return fail(err, "the config is refused, because its policy has an error");

    settings->config = config;
    settings->rules = config_rules(config, arena, err);
    return settings->rules && read_knobs(settings, config, err) &&
           inventory_take(&settings->machine, arena, config_for_subsystem(config, "STARTD"), home,
                          err);
}

Settings *settings_load(const char *home, Buf *findings, Error *err)
{
    Settings *settings = xmalloc(sizeof *settings);
    *settings = (Settings){.max_evictions = 1, .max_history = INT64_MAX};
    if (read_settings(settings, home, findings, err))
        return settings;
    settings_free(settings);
    return NULL;
}

void settings_free(Settings *settings)
{
    if (settings)
        arena_free(&settings->arena);
    free(settings);
}
