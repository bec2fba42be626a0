#include "pool/settings.h"

#include "check/check.h"
#include "config/rules.h"
#include "config/unhonoured.h"
#include "pool/inventory.h"
#include "sys/path.h"
#include "sys/resources.h"

#include <errno.h>
#include <unistd.h>

enum { LONGEST_WAIT_S = 1 << 30 };

static bool choose_engine(Settings *settings, const EngineKind *engines, Error *err)
{
    const char *names[MAX_ENGINE_KINDS + 1] = {0};
    int chosen = 0;
    for (size_t i = 0; engines[i].name; i++)
        names[i] = engines[i].name;
    if (!config_choice(settings->config, "PLIMSOLL_ENGINE", names, &chosen, err))
        return false;
    settings->engine = &engines[chosen];
    return true;
}

/* A site's config may name a log that is not this user's to write. */
static bool read_log_path(Settings *settings, const char *knob, const char **usable, Buf *warnings,
                          Error *err)
{
    Setting log;
    if (!config_get(settings->config, knob, &log, err))
        return false;
    if (!log.text.len)
        return true;
    const char *path = log.text.ptr;
    if (*path == '/' &&
        (access(path, W_OK) == 0 ||
         (errno == ENOENT && access(path_folder(&settings->arena, path), W_OK) == 0))) {
        *usable = path;
    } else {
        const char *cause = *path == '/' ? strerror(errno) : "the path must be absolute";
        origin_format(warnings, log.origin);
        buf_printf(warnings, ": warning: %s has no effect: %s: %s\n", knob, path, cause);
    }
    return true;
}

static bool read_logs(Settings *settings, Buf *warnings, Error *err)
{
    const Config *config = settings->config;
    Setting attributes;
    bool is_xml = false;
    if (!config_bool(config, "EVENT_LOG_USE_XML", &is_xml, err) ||
        !config_get(config, "EVENT_LOG_JOB_AD_INFORMATION_ATTRS", &attributes, err))
        return false;
    settings->event_log_format = is_xml ? EVENT_LOG_XML : EVENT_LOG_TEXT;
    settings->event_log_attributes = arena_cstr(&settings->arena, attributes.text);
    return read_log_path(settings, "EVENT_LOG", &settings->event_log, warnings, err) &&
           read_log_path(settings, "JOB_EPOCH_HISTORY", &settings->epoch_file, warnings, err) &&
           read_log_path(settings, "JOB_EPOCH_HISTORY_DIR", &settings->epoch_folder, warnings, err);
}

/* The default lets every job start, and so needs no rule. */
static bool read_start_rule(const Config *config, const char *knob, const Expr **rule, Error *err)
{
    return !config_is_set(config, knob) || config_expr(config, knob, rule, err);
}

static bool read_knobs(Settings *settings, const Config *config, Error *err)
{
    int64_t grow_wait_s = -1;
    bool ok =
        config_bool(config, "PLIMSOLL_PACK", &settings->packs, err) &&
        config_bool(config, "GROW_IN_PLACE", &settings->grows_in_place, err) &&
        config_bool(config, "LEND_SPARE_MEMORY", &settings->lends_memory, err) &&
        config_int(config, "PLIMSOLL_GROW_WAIT", 0, LONGEST_WAIT_S, &grow_wait_s, err) &&
        config_int(config, "PLIMSOLL_IDLE_EXIT", 0, LONGEST_WAIT_S, &settings->idle_exit_s, err) &&
        config_int(config, "PLIMSOLL_MAX_EVICTIONS", 1, INT32_MAX, &settings->max_evictions, err) &&
        (!config_is_set(config, "MAX_JOBS_PER_OWNER") ||
         config_int(config, "MAX_JOBS_PER_OWNER", 0, INT64_MAX, &settings->max_jobs, err)) &&
        config_int(config, "PLIMSOLL_MAX_HISTORY", 0, INT64_MAX, &settings->max_history, err);
    settings->grow_wait_ms = grow_wait_s < 0 ? 0 : MAX(grow_wait_s * 1000, 1);

    /* A pool that has an allocation's size must not linger, and serve those who come after. */
    if (engine_kind_is_here(settings->engine) && *slurm_allocation())
        settings->idle_exit_s = 0;
    return ok;
}

static bool read_settings(Settings *settings, const char *home, const EngineKind *engines,
                          Buf *findings, Error *err)
{
    Arena *arena = &settings->arena;
    settings->identity = config_identity(arena);
    const Config *config = config_load(arena, (ConfigOptions){.allow_commands = true}, err);
    if (!config)
        return false;
    if (!check_policy_is_usable(config, findings))
        return fail(err, "the config is refused, because its policy has an error");

    settings->config = config;
    if (!read_logs(settings, findings, err) ||
        !read_start_rule(config, "START_LOCAL_UNIVERSE", &settings->start_local, err) ||
        !read_start_rule(config, "START_SCHEDULER_UNIVERSE", &settings->start_scheduler, err))
        return false;
    config_name_unhonoured(config, findings);

    settings->rules = config_rules(config, arena, err);
    return settings->rules && choose_engine(settings, engines, err) &&
           read_knobs(settings, config, err) &&
           inventory_take(&settings->machine, arena, config_for_subsystem(config, "STARTD"), home,
                          err);
}

Settings *settings_load(const char *home, const EngineKind *engines, Buf *findings, Error *err)
{
    Settings *settings = xmalloc(sizeof *settings);
    *settings = (Settings){.max_evictions = 1, .max_history = INT64_MAX, .max_jobs = INT64_MAX};
    if (read_settings(settings, home, engines, findings, err))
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
