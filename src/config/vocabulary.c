#include "config/vocabulary.h"

#include "base/alloc.h"
#include "config/knobs.h"

#define KNOWN(name, type, first, last, flags, fallback)                                            \
    {name, KNOWN_##type, flags, first, last, fallback},

static const KnownName knobs[] = {
#include "config/vocabulary/knobs.def"
};

static const KnownName templates[] = {
#include "config/vocabulary/templates.def"
};

static const KnownName commands[] = {
#include "config/vocabulary/commands.def"
};

static const KnownName attributes[] = {
#include "config/vocabulary/attributes.def"
};

/* clang-format off */
#define FAMILY(pattern, type) KNOWN(pattern, type, 0, 0, 0, "")
#define CRON(setting, type) \
    FAMILY("STARTD_CRON_*_" setting, type) FAMILY("SCHEDD_CRON_*_" setting, type) \
    FAMILY("BENCHMARKS_*_" setting, type)

/* The first that covers a name wins. */
static const KnownName knob_families[] = {
    CRON("EXECUTABLE", PATH) CRON("CWD", PATH) CRON("ARGS", TEXT) CRON("ENV", TEXT)
    CRON("MODE", TEXT) CRON("PERIOD", TEXT) CRON("PREFIX", TEXT) CRON("SLOTS", LIST)
    CRON("METRICS", LIST) CRON("CONDITION", EXPR) CRON("JOB_LOAD", REAL) CRON("KILL", TEXT)
    CRON("RECONFIG", TEXT) CRON("RECONFIG_RERUN", TEXT)
    FAMILY("SLOT_TYPE_*_PARTITIONABLE", BOOL) FAMILY("NUM_SLOTS_TYPE_*", INT)
    FAMILY("SLOT_TYPE_*", TEXT) FAMILY("SLOT*_USER", TEXT) FAMILY("SLOT*_EXECUTE", PATH)
    FAMILY("SLOT*_STARTD_ATTRS", LIST) FAMILY("SLOT*_CPU_AFFINITY", LIST)
    FAMILY("SLOT*_JOB_HOOK_KEYWORD", TEXT) FAMILY("CONSUMPTION_*", EXPR)
    FAMILY("OFFLINE_MACHINE_RESOURCE_*", TEXT) FAMILY("ENVIRONMENT_FOR_Assigned*", TEXT)
    FAMILY("ENVIRONMENT_VALUE_FOR_UnAssigned*", TEXT) FAMILY("MODIFY_REQUEST_EXPR_*", EXPR)
    FAMILY("GROUP_QUOTA_*", REAL) FAMILY("GROUP_PRIO_FACTOR_*", REAL)
    FAMILY("GROUP_AUTOREGROUP_*", BOOL) FAMILY("GROUP_ACCEPT_SURPLUS_*", BOOL)
    FAMILY("CONCURRENCY_LIMIT_DEFAULT_*", REAL) FAMILY("NEGOTIATOR_MATCH_*", TEXT)
    FAMILY("JOB_TRANSFORM_*", TEXT) FAMILY("JOB_ROUTER_ROUTE_*", TEXT)
    FAMILY("JOB_ROUTER_TRANSFORM_*", TEXT) FAMILY("JOB_ROUTER_CREATE_IDTOKEN_*", TEXT)
    FAMILY("SUBMIT_TEMPLATE_*", TEXT) FAMILY("SCHEDD_ROUND_ATTR_*", TEXT)
    FAMILY("SCHEDD_COLLECT_STATS_FOR_*", EXPR) FAMILY("SCHEDD_COLLECT_STATS_BY_*", EXPR)
    FAMILY("SCHEDD_EXPIRE_STATS_BY_*", INT) FAMILY("CLASSAD_USER_MAPFILE_*", PATH)
    FAMILY("CLASSAD_USER_MAPDATA_*", TEXT) FAMILY("DOCKER_VOLUME_DIR_*_MOUNT_IF", EXPR)
    FAMILY("DOCKER_VOLUME_DIR_*", TEXT) FAMILY("SEC_SCITOKENS_PLUGIN_*", TEXT)
    FAMILY("STATISTICS_WINDOW_*", TEXT) FAMILY("MASTER_SHUTDOWN_*", PATH)
    FAMILY("MASTER_*_CONTROLLER", TEXT) FAMILY("MASTER_*_FACTOR", REAL)
    FAMILY("MASTER_*_BACKOFF_CONSTANT", INT) FAMILY("MASTER_*_BACKOFF_CEILING", INT)
    FAMILY("SSH_TO_JOB_*_CMD", TEXT) FAMILY("HA_*", TEXT) FAMILY("HOSTALLOW_*", LIST) FAMILY("HOSTDENY_*", LIST)
    FAMILY("GRIDMANAGER_MAX_SUBMITTED_JOBS_PER_RESOURCE_*", INT)
    FAMILY("GRIDMANAGER_JOB_PROBE_INTERVAL_*", INT) FAMILY("GRIDMANAGER_JOB_PROBE_RATE_*", INT)
    FAMILY("*_SETTABLE_ATTRS_ADMINISTRATOR", LIST) FAMILY("*_SETTABLE_ATTRS_CONFIG", LIST)
    FAMILY("*_SETTABLE_ATTRS_OWNER", LIST) FAMILY("*_CLIENT_ID", TEXT)
    FAMILY("*_CLIENT_SECRET_FILE", PATH) FAMILY("*_RETURN_URL_SUFFIX", TEXT)
    FAMILY("*_AUTHORIZATION_URL", TEXT) FAMILY("*_TOKEN_URL", TEXT) FAMILY("*_TEST_URL", TEXT)
    FAMILY("*_HOOK_FETCH_WORK", PATH) FAMILY("*_HOOK_REPLY_FETCH", PATH)
    FAMILY("*_HOOK_REPLY_CLAIM", PATH) FAMILY("*_HOOK_EVICT_CLAIM", PATH)
    FAMILY("*_HOOK_PREPARE_JOB", PATH) FAMILY("*_HOOK_PREPARE_JOB_BEFORE_TRANSFER", PATH)
    FAMILY("*_HOOK_UPDATE_JOB_INFO", PATH) FAMILY("*_HOOK_JOB_EXIT", PATH)
    FAMILY("*_HOOK_TRANSLATE_JOB", PATH) FAMILY("*_HOOK_JOB_FINALIZE", PATH)
    FAMILY("*_HOOK_JOB_CLEANUP", PATH)
};
/* clang-format on */

KnownNames vocabulary_all(Vocabulary vocabulary)
{
    switch (vocabulary) {
    case VOCABULARY_KNOBS:
        return (KnownNames){knobs, COUNT_OF(knobs)};
    case VOCABULARY_TEMPLATES:
        return (KnownNames){templates, COUNT_OF(templates)};
    case VOCABULARY_COMMANDS:
        return (KnownNames){commands, COUNT_OF(commands)};
    default:
        return (KnownNames){attributes, COUNT_OF(attributes)};
    }
}

/* How many names come before all those that start with `prefix`; or are among them, too. */
static size_t count_before(KnownNames names, Str prefix, bool including)
{
    size_t low = 0, high = names.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        Str start = str_slice(str_from(names.items[middle].name), 0, prefix.len);
        if (str_compare_nocase(start, prefix) < including)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

KnownNames vocabulary_starting(Vocabulary vocabulary, Str prefix)
{
    KnownNames all = vocabulary_all(vocabulary);
    size_t first = count_before(all, prefix, false);
    return (KnownNames){all.items + first, count_before(all, prefix, true) - first};
}

const KnownName *vocabulary_find(Vocabulary vocabulary, Str name)
{
    KnownNames all = vocabulary_all(vocabulary);
    size_t at = count_before(all, name, false);
    return at < all.count && str_is(name, all.items[at].name) ? &all.items[at] : NULL;
}

const KnownName *vocabulary_find_knob(Str name)
{
    const KnownName *known = vocabulary_find(VOCABULARY_KNOBS, name);
    if (known && !(known->flags & SET_BY_TEMPLATE))
        return known;
    for (size_t i = 0; i < COUNT_OF(knob_families); i++)
        if (knob_pattern_may_cover(knob_families[i].name, name) &&
            knob_pattern_covers(knob_families[i].name, name))
            return &knob_families[i];
    return NULL;
}

bool known_in_series(const KnownName *known, int series)
{
    return series >= known->first_series && (!known->last_series || series <= known->last_series);
}
