/* Knobs that count only if a list names them: rules, transforms, routes and cron jobs. */
#include "check/analyses/analyses.h"
#include "check/inputs/inputs.h"
#include "config/knobs.h"
#include "policy/rules.h"

/* The member X of a family is the knob PREFIX_X, followed by `ending`. */
typedef struct {
    const char *prefix, *list, *ending;
} Family;

static const Family other_families[] = {
    {"SUBMIT_REQUIREMENT", "SUBMIT_REQUIREMENT_NAMES", ""},
    {"JOB_TRANSFORM", "JOB_TRANSFORM_NAMES", ""},
    {"JOB_ROUTER_ROUTE", "JOB_ROUTER_ROUTE_NAMES", ""},
    {"STARTD_CRON", "STARTD_CRON_JOBLIST", "_EXECUTABLE"},
    {"SCHEDD_CRON", "SCHEDD_CRON_JOBLIST", "_EXECUTABLE"},
};

enum { FAMILY_COUNT = PERIODIC_KIND_COUNT + COUNT_OF(other_families) };

static Family family_at(Arena *arena, size_t index)
{
    if (index >= PERIODIC_KIND_COUNT)
        return other_families[index - PERIODIC_KIND_COUNT];
    return (Family){system_knobs[index], arena_printf(arena, "%s_NAMES", system_knobs[index]), ""};
}

StrVec list_of(const Checker *checker, const char *knob)
{
    StrVec items = {0};
    Error ignored;
    return config_list(checker->site, knob, &items, &ignored) ? items : (StrVec){0};
}

/* A route in the older syntax has its name inside it. */
static bool may_be_set_otherwise(const Checker *checker, const Family *family, Str knob)
{
    return name_is_declared(checker, knob) || vocabulary_find(VOCABULARY_KNOBS, knob) ||
           strcmp(family->prefix, "JOB_ROUTER_ROUTE") == 0;
}

Families families_read(Checker *checker)
{
    enum { MOST_UNSET_MEMBERS = 100 };
    Families families = {.listed = {.ignore_case = true, .arena = checker->arena}};
    for (size_t i = 0; i < FAMILY_COUNT; i++) {
        Family family = family_at(checker->arena, i);
        const MacroAssignment *listing = macro_find(&checker->scope, str_from(family.list));
        StrVec names = listing ? list_of(checker, family.list) : (StrVec){0};
        VEC_EACH(name, &names) {
            if (name->ptr[0] == '#')
                break;
            Str knob = str_from(
                arena_printf(checker->arena, "%s_%s%s", family.prefix, name->ptr, family.ending));
            map_put(&families.listed, knob, checker);
            if (macro_is_defined(&checker->scope, knob) ||
                may_be_set_otherwise(checker, &family, knob))
                continue;
            if (checker->unset_members.count < MOST_UNSET_MEMBERS)
                VEC_PUSH_IN(checker->arena, &checker->unset_members, knob);
            report(checker, KIND_INERT_SETTING, unless_unseen(checker, SEVERITY_WARNING),
                   spot_of_name(listing), "%s lists %s, but %s is not set here", family.list,
                   name->ptr, knob.ptr);
        }
    }
    return families;
}

/* The rule that a _REASON or a _SUBCODE belongs to; for any other name, that name. */
static Str rule_of(Str name)
{
    static const char *const parts[] = {"_REASON", "_SUBCODE", "_IS_WARNING"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (str_ends_with_nocase(name, str_from(parts[i])))
            return str_slice(name, 0, name.len - strlen(parts[i]));
    return name;
}

static bool check_member(Checker *checker, const Family *family, const MacroAssignment *assignment,
                         Str name)
{
    /* Even a fragment lists what it defines: sites write the two lines together. */
    Severity severity = checker->has_unread ? SEVERITY_NOTE : SEVERITY_WARNING;
    Str member = str_slice(name, strlen(family->prefix) + 1, name.len - strlen(family->ending));
    if (name_is_mentioned(checker, name) || assignment->value.text.len == 0)
        return false;
    /* It may be listed under a condition. */
    if (*family->ending && name_is_mentioned(checker, member))
        severity = SEVERITY_NOTE;
    report(checker, KIND_INERT_SETTING, severity, spot_of_name(assignment),
           "this is never read unless %s lists it, and here it does not", family->list)
        ->advice = arena_printf(checker->arena, "add %s = $(%s) " STR_FMT, family->list,
                                family->list, STR_ARG(member));
    return severity == SEVERITY_NOTE;
}

static bool check_has_rule(Checker *checker, const MacroAssignment *assignment, Str name, Str rule)
{
    if (macro_is_defined(&checker->scope, rule))
        return true;
    if (name_is_mentioned(checker, name) || assignment->value.text.len == 0)
        return false;
    Severity severity = unless_unseen(checker, SEVERITY_WARNING);
    report(checker, KIND_INERT_SETTING, severity, spot_of_name(assignment),
           STR_FMT " does nothing without " STR_FMT ", which is not set here", STR_ARG(name),
           STR_ARG(rule));
    return severity == SEVERITY_NOTE;
}

bool check_is_listed(Checker *checker, const Families *families, const MacroAssignment *assignment,
                     Str name)
{
    Str rule = rule_of(name);
    if (name_is_declared(checker, rule))
        return true;
    if (rule.len < name.len && knob_find(name))
        return check_has_rule(checker, assignment, name, rule);
    for (size_t i = 0; i < FAMILY_COUNT; i++) {
        Family family = family_at(checker->arena, i);
        const char *pattern = arena_printf(checker->arena, "%s_*%s", family.prefix, family.ending);
        if (knob_pattern_covers(pattern, name) && !str_is(name, family.list) &&
            !map_get(&families->listed, name))
            return check_member(checker, &family, assignment, name);
    }
    return true;
}
