/* The configs of a pool's hosts: each is read alone, and judged with what the others publish. */
#include "check/analyses/analyses.h"
#include "check/inputs/inputs.h"

static Checker *checker_of_host(Arena *arena, const Host *host)
{
    /* One view stands for both daemons, since their knobs do not overlap. */
    MacroSet *view = arena_copy(arena, host->config->macros, sizeof *view);
    view->arena = arena;
    view->prefixes[0] = STR("SCHEDD");
    view->prefixes[1] = STR("STARTD");
    view->default_context = view;
    Checker checker = checker_new(arena, view, arena_copy(arena, &(Config){view}, sizeof(Config)),
                                  host->extent, false);
    return arena_copy(arena, &checker, sizeof checker);
}

static void learn_from(Checker *checker, const Checker *other)
{
    MAP_EACH(entry, &other->attributes) {
        const Formula *theirs = entry->value;
        Formula *ours = map_get(&checker->attributes, entry->key);
        if (!ours)
            map_put(&checker->attributes, entry->key, ours = ARENA_NEW(checker->arena, Formula));
        ours->published_in |= theirs->published_in;
    }
    MAP_EACH(entry, &other->transformed)
        map_put(&checker->transformed, entry->key, checker);
    checker->has_startd_cron |= other->has_startd_cron;
}

/* A host that does not say which daemons it runs may run any. */
static bool may_run(const Checker *checker, const char *daemon)
{
    StrVec daemons = list_of(checker, "DAEMON_LIST");
    VEC_EACH(each, &daemons)
        if (str_is(*each, daemon))
            return true;
    return !macro_find(&checker->scope, STR("DAEMON_LIST"));
}

static const char *daemon_of(const Formula *rule)
{
    Str knob = name_without_daemon(rule->assignment->name);
    if (str_starts_with_nocase(knob, STR("SYSTEM_PERIODIC_")) ||
        str_starts_with_nocase(knob, STR("SUBMIT_REQUIREMENT_")) ||
        str_starts_with_nocase(knob, STR("JOB_TRANSFORM_")))
        return "SCHEDD";
    return rule->is_policy && role_info(rule->role)->my == IN_MACHINE ? "STARTD" : NULL;
}

/* Hosts often share a file, so a rule is astray only if no host that could act on it has it. */
static void check_placement(Checker *checker)
{
    VEC_EACH(each, &checker->formulas) {
        const char *daemon = daemon_of(*each);
        const MacroAssignment *assignment = (*each)->assignment;
        bool is_read = !daemon || !(*each)->expr || (*each)->expr->kind == EXPR_LITERAL;
        VEC_EACH(host, &checker->pool)
            is_read = is_read ||
                      (may_run(*host, daemon) && macro_find(&(*host)->scope, assignment->name));
        if (!is_read)
            report(checker, KIND_WRONG_HOST, SEVERITY_WARNING, spot_of_name(assignment),
                   "only a %s reads this, and it is set on no host that runs one", daemon);
    }
}

static bool is_same(const Finding *a, const Finding *b)
{
    MacroPlace at_a = macro_place_written(a->place), at_b = macro_place_written(b->place);
    return at_a.source && at_b.source && at_a.offset == at_b.offset &&
           strcmp(at_a.source->name, at_b.source->name) == 0 && strcmp(a->message, b->message) == 0;
}

/* What is in a file that hosts share is told once. */
static void add_new(Arena *arena, Findings *all, Findings found)
{
    size_t earlier = all->count;
    VEC_EACH(finding, &found) {
        bool is_new = true;
        for (size_t i = 0; i < earlier && is_new; i++)
            is_new = !is_same(&all->items[i], finding);
        if (is_new)
            VEC_PUSH_IN(arena, all, *finding);
    }
}

Findings check_hosts(Arena *arena, const Host *hosts, size_t count, SettingStates *states)
{
    Checkers pool = {0};
    for (size_t i = 0; i < count; i++) {
        Checker *checker = checker_of_host(arena, &hosts[i]);
        VEC_PUSH_IN(arena, &pool, checker);
    }
    VEC_EACH(host, &pool) {
        (*host)->pool = pool;
        config_load_formulas(*host);
    }
    VEC_EACH(host, &pool) {
        VEC_EACH(other, &pool)
            if (other != host)
                learn_from(*host, *other);
        config_analyse(*host);
    }
    Findings all = {0};
    VEC_EACH(host, &pool) {
        check_releases(*host);
        if (count > 1)
            check_placement(*host);
        add_new(arena, &all, checker_finish(*host, states));
    }
    return all;
}

Findings check_config(Arena *arena, const Config *config)
{
    return check_hosts(arena, &(Host){config, EXTENT_FRAGMENT}, 1, NULL);
}

bool check_policy_is_usable(const Config *config, Buf *out)
{
    if (config->macros->assignments.count == 0)
        return true;
    AUTO_ARENA Arena arena = {0};
    Findings all = check_hosts(&arena, &(Host){config, EXTENT_WHOLE}, 1, NULL), obstacles = {0};
    VEC_EACH(finding, &all)
        if (finding->stops_pool)
            VEC_PUSH_IN(&arena, &obstacles, *finding);
    VEC_EACH(finding, &all)
        finding->severity = MIN(finding->severity, SEVERITY_WARNING);
    findings_render(out, obstacles.count ? &obstacles : &all, SEVERITY_WARNING, false);
    return obstacles.count == 0;
}
