#include "check/inputs/knob_roles.h"

#include "check/analyses/analyses.h"
#include "config/knobs.h"
#include "policy/rules.h"

static const Role periodic_roles[PERIODIC_KIND_COUNT] = {
    [PERIODIC_VACATE] = ROLE_VACATE,
    [PERIODIC_HOLD] = ROLE_HOLD,
    [PERIODIC_RELEASE] = ROLE_RELEASE,
    [PERIODIC_REMOVE] = ROLE_REMOVE,
};

static const Role startd_roles[STARTD_KNOB_COUNT] = {
    [STARTD_START] = ROLE_SLOT_TEST,
    [STARTD_WANT_SUSPEND] = ROLE_SLOT_TEST,
    [STARTD_SUSPEND] = ROLE_SLOT_TEST,
    [STARTD_CONTINUE] = ROLE_SLOT_TEST,
    [STARTD_PREEMPT] = ROLE_PREEMPT,
    [STARTD_WANT_HOLD] = ROLE_WANT_HOLD,
    [STARTD_WANT_VACATE] = ROLE_SLOT_TEST,
    [STARTD_KILL] = ROLE_KILL,
    [STARTD_RETIREMENT_TIME] = ROLE_SLOT_NUMBER,
    [STARTD_VACATE_TIME] = ROLE_SLOT_NUMBER,
};

typedef struct {
    Role role;
    const char *patterns; /* parted by blanks */
} RoleRow;

/* Every other knob that a daemon evaluates against an ad. The first row that covers one wins. */
/* clang-format off */
static const RoleRow knob_roles[] = {
    /* The schedd, the shadow and condor_submit */
    {ROLE_JOB_REASON, "SYSTEM_PERIODIC_*_REASON"},
    {ROLE_JOB_NUMBER, "SYSTEM_PERIODIC_*_SUBCODE SYSTEM_ON_VACATE_COOL_DOWN"},
    {ROLE_JOB_TEST, "DAGMAN_ON_EXIT_REMOVE NEGOTIATOR_JOB_CONSTRAINT"},
    {ROLE_ADMISSION_REASON, "SUBMIT_REQUIREMENT_*_REASON"},
    {ROLE_CONSTANT, "SUBMIT_REQUIREMENT_*_IS_WARNING CONSUMPTION_POLICY"},
    {ROLE_ADMISSION, "SUBMIT_REQUIREMENT_*"},
    {ROLE_MEMORY, "JOB_DEFAULT_REQUESTMEMORY MODIFY_REQUEST_EXPR_REQUESTMEMORY"},
    {ROLE_DISK, "JOB_DEFAULT_REQUESTDISK MODIFY_REQUEST_EXPR_REQUESTDISK"},
    {ROLE_COUNT, "JOB_DEFAULT_REQUESTCPUS JOB_DEFAULT_REQUESTGPUS MODIFY_REQUEST_EXPR_REQUESTCPUS"},
    {ROLE_RANK, "DEFAULT_RANK DEFAULT_RANK_* APPEND_RANK APPEND_RANK_*"},
    {ROLE_REQUIREMENTS, "APPEND_REQUIREMENTS APPEND_REQ_*"},
    {ROLE_DAEMON_TEST, "START_LOCAL_UNIVERSE START_SCHEDULER_UNIVERSE START_VANILLA_UNIVERSE CURB_MATCHMAKING "
                       "SCHEDD_PREEMPTION_REQUIREMENTS SCHEDD_COLLECT_STATS_FOR_* SCHEDD_ENABLE_SSH_TO_JOB "
                       "ON_EVICT_CHECK_*_REQUIREMENTS"},
    {ROLE_DAEMON_NUMBER, "SCHEDD_PREEMPTION_RANK SCHEDD_SLOT_WEIGHT MAX_TRANSFER_INPUT_MB MAX_TRANSFER_OUTPUT_MB"},
    {ROLE_DAEMON_VALUE, "TRANSFER_QUEUE_USER_EXPR SCHEDD_COLLECT_STATS_BY_* ALTERNATE_JOB_SPOOL "
                        "GRIDMANAGER_SELECTION_EXPR"},
    /* The startd and the starter */
    {ROLE_SLOT_REASON, "WANT_HOLD_REASON"},
    {ROLE_SLOT_NUMBER, "WANT_HOLD_SUBCODE RANK JOB_RENICE_INCREMENT CGROUP_*_MEMORY_LIMIT_EXPR CLAIM_WORKLIFE "
                       "SLOT_WEIGHT STARTER_RLIMIT_AS FetchWorkDelay CONSUMPTION_*"},
    {ROLE_MATCH, "IS_OWNER PERIODIC_CHECKPOINT RUNBENCHMARKS START_BACKFILL EVICT_BACKFILL UNHIBERNATE "
                 "DEFAULT_DRAINING_START_EXPR ENABLE_SSH_TO_JOB SINGULARITY_JOB"},
    {ROLE_DAEMON_TEST, "STARTD_CRON_*_CONDITION DOCKER_VOLUME_DIR_*_MOUNT_IF DOCKER_DROP_ALL_CAPABILITIES "
                       "USE_DEFAULT_CONTAINER STARTD_AD_REEVAL_EXPR"},
    {ROLE_DAEMON_VALUE, "HIBERNATE MEMORY_USAGE_METRIC MEMORY_USAGE_METRIC_VM MODIFY_REQUEST_EXPR_*"},
    /* The central manager's daemons, and the router */
    {ROLE_MATCH, "PREEMPTION_REQUIREMENTS DEFRAG_DRAINING_START_EXPR"},
    {ROLE_SLOT_NUMBER, "PREEMPTION_RANK NEGOTIATOR_PRE_JOB_RANK NEGOTIATOR_POST_JOB_RANK"},
    {ROLE_DAEMON_TEST, "NEGOTIATOR_SLOT_CONSTRAINT NEGOTIATOR_SLOT_POOLSIZE_CONSTRAINT NEGOTIATOR_SUBMITTER_CONSTRAINT "
                       "GROUP_DYNAMIC_MACH_CONSTRAINT COLLECTOR_REQUIREMENTS ABSENT_REQUIREMENTS DEFRAG_REQUIREMENTS "
                       "DEFRAG_CANCEL_REQUIREMENTS DEFRAG_WHOLE_MACHINE_EXPR ROOSTER_UNHIBERNATE GANGLIAD_REQUIREMENTS "
                       "MONITOR_COLLECTOR_CONSTRAINT JOB_ROUTER_SOURCE_JOB_CONSTRAINT"},
    {ROLE_DAEMON_NUMBER, "GROUP_SORT_EXPR DEFRAG_RANK ROOSTER_UNHIBERNATE_RANK"},
    {ROLE_DAEMON_VALUE, "GANGLIAD_DEFAULT_CLUSTER GANGLIAD_DEFAULT_MACHINE GANGLIAD_DEFAULT_IP"},
    /* Any daemon */
    {ROLE_DAEMON_TEST, "DAEMON_SHUTDOWN DAEMON_SHUTDOWN_FAST SEC_TOKEN_REVOCATION_EXPR"},
};

static const RoleRow command_roles[] = {
    {ROLE_HOLD, "periodic_hold"},
    {ROLE_REMOVE, "periodic_remove"},
    {ROLE_VACATE, "periodic_vacate"},
    {ROLE_RELEASE, "periodic_release"},
    {ROLE_EXIT_HOLD, "on_exit_hold"},
    {ROLE_JOB_TEST, "on_exit_remove leave_in_queue"},
    {ROLE_JOB_REASON, "*_reason"},
    {ROLE_JOB_NUMBER, "*_subcode allowed_*_duration"},
    {ROLE_REQUIREMENTS, "requirements"},
    {ROLE_RANK, "rank"},
    {ROLE_MEMORY, "request_memory"},
    {ROLE_RETRY, "retry_request_memory retry_request_memory_*"},
    {ROLE_DISK, "request_disk"},
    {ROLE_COUNT, "request_*"},
    {ROLE_DAEMON_VALUE, "retry_until require_gpus noop_job deferral_time concurrency_limits_expr "
                        "job_max_vacate_time max_job_retirement_time"},
};
/* clang-format on */

static bool find_role(const RoleRow *rows, size_t count, Str name, Role *role)
{
    char pattern[sizeof(KnownName)];
    for (const RoleRow *row = rows; row < rows + count; row++) {
        for (Str rest = str_from(row->patterns), word; str_next_token(&rest, " ", &word);) {
            memcpy(pattern, word.ptr, word.len);
            pattern[word.len] = '\0';
            if (knob_pattern_covers(pattern, name)) {
                *role = row->role;
                return true;
            }
        }
    }
    return false;
}

static bool find_startd_role(Str name, Role *role)
{
    for (StartdKnob knob = 0; knob < STARTD_KNOB_COUNT; knob++) {
        if (str_is(name, startd_knobs[knob])) {
            *role = startd_roles[knob];
            return true;
        }
    }
    return false;
}

static bool find_knob_role(Str name, Role *role)
{
    if (find_startd_role(name, role) || find_role(knob_roles, COUNT_OF(knob_roles), name, role))
        return true;
    for (PeriodicKind kind = 0; kind < PERIODIC_KIND_COUNT; kind++) {
        if (str_starts_with_nocase(name, str_from(system_knobs[kind]))) {
            *role = periodic_roles[kind];
            return true;
        }
    }
    return false;
}

static Str without_slot(Str name)
{
    size_t start = str_starts_with_nocase(name, STR("SLOT_TYPE_")) ? strlen("SLOT_TYPE_")
                   : str_starts_with_nocase(name, STR("SLOT"))     ? strlen("SLOT")
                                                                   : 0;
    size_t end = start;
    while (start && end < name.len && ascii_is_digit(name.ptr[end]))
        end++;
    return end > start && end + 1 < name.len && name.ptr[end] == '_' ? str_skip(name, end + 1)
                                                                     : name;
}

/* A group's name has dots of its own: GROUP_QUOTA_physics.theory. */
static Str without_daemons(Str name)
{
    for (Str prefix, rest;
         str_cut(name, '.', &prefix, &rest) && !str_starts_with_nocase(name, STR("GROUP_"));)
        name = rest;
    return name;
}

Str knob_without_prefixes(Str written)
{
    Str name = without_slot(without_daemons(written));
    Str plain = str_slice(name, 0, name.len - MIN(name.len, strlen("_VANILLA")));
    Role role;
    return str_ends_with_nocase(name, STR("_VANILLA")) && find_startd_role(plain, &role) ? plain
                                                                                         : name;
}

static KnownType type_of_own(const Knob *knob)
{
    return knob->type == KNOB_TEXT         ? KNOWN_TEXT
           : knob->type == KNOB_LIST       ? KNOWN_LIST
           : knob->type == KNOB_PATH       ? KNOWN_PATH
           : knob->type == KNOB_EXPRESSION ? KNOWN_EXPR
                                           : KNOWN_REAL;
}

KnobUse knob_use(Str written)
{
    Str name = knob_without_prefixes(written), of_slot = without_daemons(written);
    const Knob *own = knob_find(name);
    KnobUse use = {.name = name, .role = ROLE_CONSTANT, .known = vocabulary_find_knob(name)};
    if (!use.known && !own && name.ptr != of_slot.ptr) {
        use.known = vocabulary_find_knob(of_slot);
        use.known = use.known && strcmp(use.known->name, "SLOT_TYPE_*") != 0 ? use.known : NULL;
    }
    use.is_known = own || use.known;
    use.type = own ? type_of_own(own) : use.known ? use.known->type : KNOWN_TEXT;
    use.is_policy = own && own->help && name.ptr == name_without_daemon(written).ptr;
    if (use.is_known && (!own || own->type == KNOB_EXPRESSION)) {
        if (find_knob_role(name, &use.role))
            use.type = use.role == ROLE_CONSTANT ? KNOWN_REAL : KNOWN_EXPR;
        else if (use.type == KNOWN_EXPR)
            use.role = ROLE_DAEMON_VALUE;
    }
    return use;
}

bool command_role(const SubmitCommand *command, Role *role)
{
    *role = ROLE_ATTRIBUTE;
    return find_role(command_roles, COUNT_OF(command_roles), str_from(command->name), role);
}

const SubmitCommand *command_of_attribute(Str attribute)
{
    const SubmitCommand *command = submit_command_find(attribute);
    return command && command->attribute && str_is(attribute, command->attribute) ? command : NULL;
}
