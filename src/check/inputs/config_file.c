/* Which of a config's assignments are formulas, and which nothing will read. */
#include "check/analyses/analyses.h"
#include "check/inputs/inputs.h"
#include "check/model/comparison.h"
#include "config/knobs.h"

static bool is_in_force(const Checker *checker, const MacroAssignment *assignment)
{
    return macro_find(&checker->scope, name_without_daemon(assignment->name)) == assignment;
}

/* The ads into which a list such as STARTD_ATTRS puts attributes; 0 for any other knob. */
static AttrAds ads_of_list(Str knob)
{
    if (!str_ends_with_nocase(knob, STR("_ATTRS")) && !str_ends_with_nocase(knob, STR("_EXPRS")))
        return 0;
    if (str_is(knob, "STARTD_ATTRS") || str_is(knob, "STARTD_EXPRS"))
        return IN_MACHINE;
    return str_starts_with_nocase(knob, STR("SUBMIT_")) ? IN_JOB : IN_BOTH;
}

static bool publishes_macros(Str list)
{
    static const char *const daemons[] = {"STARTD", "SUBMIT",    "SCHEDD",
                                          "MASTER", "COLLECTOR", "NEGOTIATOR"};
    for (size_t i = 0; i < COUNT_OF(daemons); i++)
        if (str_is(str_slice(list, 0, list.len - strlen("_ATTRS")), daemons[i]))
            return true;
    return false;
}

static void publish(Checker *checker, Str name, AttrAds ads, MacroAssignment *value)
{
    Formula *formula = map_get(&checker->attributes, name);
    if (!formula) {
        bool is_own = value && !knob_use(name).is_known;
        formula = is_own ? formula_expand(checker, value, ROLE_ATTRIBUTE, false)
                         : ARENA_NEW(checker->arena, Formula);
        if (is_own)
            formula_parse(checker, formula);
        map_put(&checker->attributes, name, formula);
    }
    formula->published_in |= ads;
}

static void publish_list(Checker *checker, const MacroAssignment *listing, Str knob)
{
    StrVec names = list_of(checker, arena_cstr(checker->arena, listing->name));
    VEC_EACH(listed, &names) {
        Str name = str_skip(*listed, str_starts_with(*listed, STR("+")));
        name = str_skip(name, str_starts_with_nocase(name, STR("MY.")) ? strlen("MY.") : 0);
        MacroAssignment *value = publishes_macros(knob) ? macro_find(&checker->scope, name) : NULL;
        publish(checker, name, value ? ads_of_list(knob) : IN_BOTH, value);
    }
}

static void check_custom_limit(Checker *checker)
{
    Formula *custom = formula_named(checker, "CGROUP_HARD_MEMORY_LIMIT_EXPR");
    Setting policy;
    Error ignored;
    if (custom && config_get(checker->site, "CGROUP_MEMORY_LIMIT_POLICY", &policy, &ignored) &&
        !str_starts_with_nocase(policy.text, STR("custom")))
        report(checker, KIND_INERT_SETTING, checker->has_unread ? SEVERITY_NOTE : SEVERITY_WARNING,
               spot_of_formula(custom), "%s is read only if CGROUP_MEMORY_LIMIT_POLICY is custom",
               custom->name);
}

/* A test of memory that nothing uses, in a config that has no other. */
static void check_unused_tests(Checker *checker)
{
    VEC_EACH(each, &checker->formulas)
        if (find_memory_overuse(*each) || (*each)->broken)
            return;
    VEC_EACH(each, &checker->scope.set->assignments) {
        Str value = (*each)->value.text, name = name_without_daemon((*each)->name);
        bool tests_memory =
            str_find_char(value, '>') >= 0 && (str_find(value, STR("MemoryUsage")) >= 0 ||
                                               str_find(value, STR("ResidentSetSize")) >= 0);
        if (tests_memory && !knob_use(name).is_known && !name_is_declared(checker, name) &&
            !name_is_mentioned(checker, name) && !nearest_knob(checker, name).len)
            report(checker, KIND_INERT_SETTING, unless_unseen(checker, SEVERITY_WARNING),
                   spot_of_name(*each),
                   "no rule here uses $(" STR_FMT "), so nothing acts on this test", STR_ARG(name));
    }
}

static void check_daemon(Checker *checker, Formula *rule)
{
    bool of_slot = rule->is_policy && role_info(rule->role)->my == IN_MACHINE;
    if ((of_slot || knob_pattern_covers("SYSTEM_PERIODIC_*", str_from(rule->name))) &&
        str_starts_with_nocase(rule->assignment->name, of_slot ? STR("SCHEDD.") : STR("STARTD.")))
        report(checker, KIND_INERT_SETTING, SEVERITY_WARNING, spot_of_formula(rule),
               "this prefix hides %s from the %s, which is the daemon that reads it", rule->name,
               of_slot ? "startd" : "schedd");
}

static bool is_free_text(Str knob)
{
    return knob_pattern_covers("*_REGEXP", knob) ||
           knob_pattern_covers("CLASSAD_USER_MAPDATA_*", knob) ||
           knob_pattern_covers("SUBMIT_TEMPLATE_*", knob) || str_is(knob, "COLLECTOR_NAME") ||
           str_is(knob, "EXTENDED_SUBMIT_COMMANDS");
}

static void load_knob(Checker *checker, MacroAssignment *assignment, const KnobUse *use)
{
    if (assignment->place.source->kind != SOURCE_TEMPLATE && !knob_find(use->name) && use->known &&
        (use->known->first_series || use->known->last_series) &&
        !name_is_mentioned(checker, use->name))
        check_version(checker, spot_of_name(assignment), use->known);
    if (is_transform_knob(use->name)) {
        transform_load_formulas(checker, assignment, use->name);
        return;
    }
    if (is_free_text(use->name))
        return;

    /* A rule acts without its reason and its subcode. */
    bool is_detail = str_ends_with_nocase(use->name, STR("_REASON")) ||
                     str_ends_with_nocase(use->name, STR("_SUBCODE"));
    Formula *formula = formula_expand(checker, assignment, use->role, use->is_policy && !is_detail);
    check_daemon(checker, formula);
    if (use->type > KNOWN_PATH) {
        formula_parse(checker, formula);
        return;
    }
    check_plain_text(checker, formula);
    check_knob_value(checker, formula, use->name, use->type);
}

static void check_replacement(Checker *checker, MacroAssignment *assignment, const KnobUse *use)
{
    Str name = use->name;
    bool is_list = ads_of_list(name) || str_ends_with_nocase(name, STR("_NAMES")) ||
                   str_ends_with_nocase(name, STR("_JOBLIST"));
    /* False is what a template's WANT_SUSPEND comes to anyway, and true is judged by its effect. */
    if (!use->is_known && name_is_mentioned(checker, assignment->name))
        check_overwrite(checker, assignment, OVERWRITTEN_HELPER, ROLE_ATTRIBUTE);
    else if (use->is_known && is_list)
        check_overwrite(checker, assignment, OVERWRITTEN_LIST, use->role);
    else if (use->type == KNOWN_EXPR && !str_is(name, "WANT_SUSPEND"))
        check_overwrite(checker, assignment, OVERWRITTEN_RULE, use->role);
}

/* The wrapper's watcher publishes only what the catalogue has. */
static bool is_startd_cron(const Checker *checker, const MacroAssignment *assignment, Str knob)
{
    if (str_is(knob, "STARTD_CRON_JOBLIST")) {
        StrVec jobs = list_of(checker, arena_cstr(checker->arena, assignment->name));
        return jobs.count > 1 || (jobs.count == 1 && !str_is(jobs.items[0], "PLIMSOLL"));
    }
    return knob_pattern_covers("MACHINE_RESOURCE_INVENTORY_*", knob) ||
           (knob_pattern_covers("STARTD_CRON_*_EXECUTABLE", knob) &&
            !knob_pattern_covers("STARTD_CRON_PLIMSOLL_*", knob));
}

void config_load_formulas(Checker *checker)
{
    check_notices(checker);
    Families families = families_read(checker);
    publish(checker, STR("NiceUser"), IN_BOTH, NULL);
    VEC_EACH(each, &checker->scope.set->assignments) {
        KnobUse use = knob_use((*each)->name);
        if ((*each)->previous)
            check_replacement(checker, *each, &use);
        if (!is_in_force(checker, *each))
            continue;
        checker->has_startd_cron |= is_startd_cron(checker, *each, use.name);
        if (ads_of_list(use.name))
            publish_list(checker, *each, use.name);
        if (knob_pattern_covers("MACHINE_RESOURCE_*", use.name))
            publish(checker, str_skip(use.name, strlen("MACHINE_RESOURCE_")), IN_BOTH, NULL);
        if (!use.is_known)
            check_knob_spelling(checker, *each, use.name);
        else if (check_is_listed(checker, &families, *each, use.name))
            load_knob(checker, *each, &use);
    }
}

void config_analyse(Checker *checker)
{
    formulas_analyse(checker);
    check_startd(checker);
    check_wrapper(checker);
    check_custom_limit(checker);
    check_unused_tests(checker);
}
