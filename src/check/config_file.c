/* Which of a config's assignments are formulas, and which nothing will read. */
#include "check/analyses.h"
#include "check/check.h"
#include "check/comparison.h"
#include "check/resemble.h"
#include "config/defaults.h"
#include "config/knobs.h"
#include "submit/commands.h"

/* The first that covers a knob wins. */
static const struct {
    const char *pattern;
    Role role;
} roles[] = {
    {"SYSTEM_PERIODIC_*_REASON", ROLE_JOB_REASON},
    {"SYSTEM_PERIODIC_*_SUBCODE", ROLE_JOB_NUMBER},
    {"SYSTEM_PERIODIC_HOLD", ROLE_HOLD},
    {"SYSTEM_PERIODIC_HOLD_*", ROLE_HOLD},
    {"SYSTEM_PERIODIC_REMOVE", ROLE_REMOVE},
    {"SYSTEM_PERIODIC_REMOVE_*", ROLE_REMOVE},
    {"SYSTEM_PERIODIC_RELEASE", ROLE_RELEASE},
    {"SYSTEM_PERIODIC_RELEASE_*", ROLE_RELEASE},
    {"SYSTEM_PERIODIC_*", ROLE_VACATE},
    {"SUBMIT_REQUIREMENT_*_REASON", ROLE_ADMISSION_REASON},
    {"SUBMIT_REQUIREMENT_*", ROLE_ADMISSION},
    {"PREEMPT", ROLE_PREEMPT},
    {"WANT_HOLD", ROLE_WANT_HOLD},
    {"WANT_HOLD_REASON", ROLE_SLOT_REASON},
    {"KILL", ROLE_KILL},
    {"*_SUBCODE", ROLE_SLOT_NUMBER},
    {"*_INCREMENT", ROLE_SLOT_NUMBER},
    {"*TIME", ROLE_SLOT_NUMBER},
    {"RANK", ROLE_SLOT_NUMBER},
    {"CGROUP_*", ROLE_SLOT_NUMBER},
    {"*_REQUESTMEMORY", ROLE_MEMORY},
    {"*_REQUESTDISK", ROLE_DISK},
    {"*PUS", ROLE_COUNT},
    {"*_RANK", ROLE_RANK},
    {"APPEND_REQ*", ROLE_REQUIREMENTS},
    {"*_REQUIREMENTS", ROLE_ATTRIBUTE},
    {"*_METRIC", ROLE_ATTRIBUTE},
};

/* PREEMPT_VANILLA is a PREEMPT. */
static const Knob *find_knob(Str name, Role *role)
{
    static const Knob transforms[] = {{.name = "JOB_TRANSFORM_NAMES", .type = KNOB_LIST},
                                      {.name = "JOB_TRANSFORM_*", .type = KNOB_PATH}};
    Str plain = str_slice(
        name, 0, name.len - (str_ends_with_nocase(name, STR("_VANILLA")) ? strlen("_VANILLA") : 0));
    const Knob *knob = knob_find(name);
    if (!knob && (knob = knob_find(plain)))
        name = plain;
    for (size_t i = 0; i < COUNT_OF(transforms) && !knob; i++)
        knob = knob_pattern_covers(transforms[i].name, name) ? &transforms[i] : NULL;
    *role = knob && knob->type == KNOB_EXPRESSION ? ROLE_SLOT_TEST : ROLE_CONSTANT;
    for (size_t i = COUNT_OF(roles); i-- > 0 && knob && knob->type == KNOB_EXPRESSION;)
        if (knob_pattern_covers(roles[i].pattern, name))
            *role = roles[i].role;
    return knob;
}

static bool is_in_force(const Checker *checker, const MacroAssignment *assignment)
{
    return macro_find(&checker->scope, name_without_daemon(assignment->name)) == assignment;
}

static StrVec list_of(const Checker *checker, const char *knob)
{
    StrVec items = {0};
    Error ignored;
    return config_list(checker->site, knob, &items, &ignored) ? items : (StrVec){0};
}

/* Macros that a list such as STARTD_ATTRS turns into attributes. */
static void note_published(Checker *checker, Str list)
{
    StrVec names = list_of(checker, arena_cstr(checker->arena, list));
    VEC_EACH(listed, &names) {
        Str name = str_skip(*listed, str_starts_with(*listed, STR("+")));
        MacroAssignment *assignment = macro_find(&checker->scope, name);
        bool is_own = assignment && !knob_find(name) && !map_get(&checker->attributes, name);
        Formula *formula = is_own ? formula_expand(checker, assignment, ROLE_ATTRIBUTE, false)
                                  : ARENA_NEW(checker->arena, Formula);
        if (is_own && formula->text.flaws.count == 0)
            formula_parse(checker, formula);
        if (!map_get(&checker->attributes, name))
            map_put(&checker->attributes, name, formula);
        formula = map_get(&checker->attributes, name);
        formula->published_in |= assignment && str_is(list, "STARTD_ATTRS") ? IN_MACHINE : IN_BOTH;
    }
}

/* Any word of a transform may be an attribute that it gives to every job. */
static void note_transformed(Checker *checker, Str transform)
{
    for (Str word; str_next_token(&transform, " \t\n=;[]", &word);) {
        size_t verb = str_starts_with_nocase(word, STR("set_")) ? strlen("set_") : 0;
        map_put(&checker->transformed, str_skip(word, verb), checker);
    }
}

/* Every rule that a _NAMES list calls for, as the full name of its knob. */
static Map listed_rules(Checker *checker)
{
    static const char *const families[] = {"SYSTEM_PERIODIC_HOLD",   "SYSTEM_PERIODIC_RELEASE",
                                           "SYSTEM_PERIODIC_REMOVE", "SYSTEM_PERIODIC_VACATE",
                                           "SUBMIT_REQUIREMENT",     "JOB_TRANSFORM"};
    Map rules = {.ignore_case = true, .arena = checker->arena};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const char *list = arena_printf(checker->arena, "%s_NAMES", families[i]);
        const MacroAssignment *listing = macro_find(&checker->scope, str_from(list));
        StrVec names = list_of(checker, list);
        map_put(&rules, str_from(families[i]), checker);
        VEC_EACH(name, &names) {
            if (name->ptr[0] == '#')
                break;
            Str knob = str_from(arena_printf(checker->arena, "%s_%s", families[i], name->ptr));
            map_put(&rules, knob, checker);
            if (!macro_is_defined(&checker->scope, knob) && !checker->incomplete)
                report(checker, KIND_INERT_SETTING, SEVERITY_WARNING, spot_of_name(listing),
                       "%s lists %s, but %s is not set", list, name->ptr, knob.ptr);
        }
    }
    return rules;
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

static bool check_is_consulted(Checker *checker, const MacroAssignment *assignment,
                               const Knob *knob, const Map *listed)
{
    Str name = name_without_daemon(assignment->name), rule = rule_of(name);
    bool in_family = str_starts_with_nocase(name, STR("SYSTEM_PERIODIC_")) ||
                     str_starts_with_nocase(name, STR("SUBMIT_REQUIREMENT_")) ||
                     str_starts_with_nocase(name, STR("JOB_TRANSFORM_"));
    bool unlisted = in_family && knob->type != KNOB_LIST && !map_get(listed, rule);
    bool orphan = rule.len < name.len && !macro_is_defined(&checker->scope, rule);
    if (!unlisted && !orphan)
        return true;
    if (name_is_mentioned(checker, name) || assignment->value.text.len == 0 ||
        (!orphan && rule.len < name.len))
        return false;
    Severity severity = checker->incomplete ? SEVERITY_NOTE : SEVERITY_WARNING;
    if (orphan) {
        report(checker, KIND_INERT_SETTING, severity, spot_of_name(assignment),
               STR_FMT " does nothing: it belongs to " STR_FMT ", which is not set", STR_ARG(name),
               STR_ARG(rule));
        return false;
    }
    int family = (int)strcspn(knob->name, "*");
    report(checker, KIND_INERT_SETTING, severity, spot_of_name(assignment),
           "this rule is never read, because %.*sNAMES does not list it", family, knob->name)
        ->advice =
        arena_printf(checker->arena, "add %.*sNAMES = $(%.*sNAMES) " STR_FMT, family, knob->name,
                     family, knob->name, STR_ARG(str_skip(name, (size_t)family)));
    return false;
}

/* Predefined macros, and knobs of HTCondor's that look like slips for ours. */
static bool is_other_knob(Str name)
{
    static const char *const patterns[] = {
        "DC_DAEMON_LIST", "MAX_JOBS_SUBMITTED", "MAX_TRANSFER_*", "*_VM", "VM_*", "MEMORY_USAGE",
    };
    for (const Predefined *each = all_predefined; each->name; each++)
        if (str_is(name, each->name))
            return true;
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (knob_pattern_covers(patterns[i], name))
            return true;
    return false;
}

static StrVec list_knob_names(Arena *arena)
{
    static const char *const spelt_out[] = {
        "SYSTEM_PERIODIC_HOLD_NAMES",    "SYSTEM_PERIODIC_HOLD_REASON",
        "SYSTEM_PERIODIC_HOLD_SUBCODE",  "SYSTEM_PERIODIC_REMOVE_NAMES",
        "SYSTEM_PERIODIC_REMOVE_REASON", "SYSTEM_PERIODIC_RELEASE_NAMES"};

    StrVec names = {0};
    for (const Knob *knob = all_knobs; knob->name; knob++)
        if (!strchr(knob->name, '*'))
            VEC_PUSH_IN(arena, &names, str_from(knob->name));
    for (size_t i = 0; i < COUNT_OF(spelt_out); i++)
        VEC_PUSH_IN(arena, &names, str_from(spelt_out[i]));
    return names;
}

static Str nearest_knob(Checker *checker, Str name)
{
    if (checker->knob_names.count == 0)
        checker->knob_names = list_knob_names(checker->arena);
    Resemblance nearest = {.typed = name};
    VEC_EACH(known, &checker->knob_names)
        resemblance_offer(&nearest, *known, LIKENESS_RECALL);
    return nearest.best;
}

static void check_knob_spelling(Checker *checker, const MacroAssignment *assignment)
{
    Str name = name_without_daemon(assignment->name);
    if (assignment->place.source->kind == SOURCE_TEMPLATE || name_is_mentioned(checker, name))
        return;
    Str meant = nearest_knob(checker, name);
    const SubmitCommand *command = submit_command_find(name);
    bool in_family =
        knob_pattern_covers("PLIMSOLL_*", name) || knob_pattern_covers("WANT_HOLD_*", name) ||
        knob_pattern_covers("SYSTEM_PERIODIC_*", name) || knob_pattern_covers("CGROUP_MEM*", name);
    bool is_command = command && (command->kind == SUBMIT_EXPR || command->kind >= SUBMIT_MIB) &&
                      str_find_char(name, '_') > 0;
    if ((!meant.len && !in_family && !is_command) || is_other_knob(name))
        return;
    Spot spot = spot_of_name(assignment);
    Finding *finding = report(checker, KIND_MISSPELT_KNOB, SEVERITY_WARNING, spot,
                              "nothing reads " STR_FMT ": %s", STR_ARG(name),
                              is_command ? "it is a submit command, not a knob"
                                         : "there is no such knob, and no line refers to it");
    if (meant.len)
        propose(checker, finding, spot, EDIT_LIKELY, STR_FMT STR_FMT,
                STR_ARG(str_slice(assignment->name, 0, assignment->name.len - name.len)),
                STR_ARG(meant));
}

static void check_limit_policy(Checker *checker, Formula *setting)
{
    Str word = str_trim(setting->text.text);

    if (word.len && !setting->faulty && !str_is(word, "hard") && !str_is(word, "custom") &&
        !str_is(word, "none"))
        report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot_of_value(setting->assignment),
               "%s is one of hard, custom and none", setting->name);
}

static void check_custom_limit(Checker *checker)
{
    Formula *custom = formula_named(checker, "CGROUP_HARD_MEMORY_LIMIT_EXPR");
    Setting policy;
    Error ignored;
    if (custom && !checker->incomplete &&
        config_get(checker->site, "CGROUP_MEMORY_LIMIT_POLICY", &policy, &ignored) &&
        !str_starts_with_nocase(policy.text, STR("custom")))
        report(checker, KIND_INERT_SETTING, SEVERITY_WARNING, spot_of_formula(custom),
               "%s is read only if CGROUP_MEMORY_LIMIT_POLICY is custom", custom->name);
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
        Role role;
        if (tests_memory && !find_knob(name, &role) && !knob_pattern_covers("SLOT_TYPE_*", name) &&
            !name_is_mentioned(checker, name) && !nearest_knob(checker, name).len)
            report(checker, KIND_INERT_SETTING,
                   checker->incomplete ? SEVERITY_NOTE : SEVERITY_WARNING, spot_of_name(*each),
                   "no rule uses $(" STR_FMT "), so nothing acts on this test", STR_ARG(name));
    }
}

static void check_daemon(Checker *checker, Formula *rule)
{
    bool of_slot = role_info(rule->role)->my == IN_MACHINE;
    if ((of_slot || knob_pattern_covers("SYSTEM_PERIODIC_*", str_from(rule->name))) &&
        str_starts_with_nocase(rule->assignment->name, of_slot ? STR("SCHEDD.") : STR("STARTD.")))
        report(checker, KIND_INERT_SETTING, SEVERITY_WARNING, spot_of_formula(rule),
               "this prefix hides %s from the %s, which is the daemon that reads it", rule->name,
               of_slot ? "startd" : "schedd");
}

static void load_knob(Checker *checker, MacroAssignment *assignment, const Knob *knob, Role role)
{
    if (knob_pattern_covers("JOB_TRANSFORM_*", str_from(knob->name))) {
        note_transformed(checker, assignment->value.text);
        return;
    }
    Formula *formula = formula_expand(checker, assignment, role, knob->help != NULL);
    check_daemon(checker, formula);
    if (knob->type > KNOB_PATH) {
        formula_parse(checker, formula);
        return;
    }
    if (!knob_pattern_covers("*_REGEXP", assignment->name))
        check_plain_text(checker, formula);
    if (str_is(str_from(formula->name), "CGROUP_MEMORY_LIMIT_POLICY"))
        check_limit_policy(checker, formula);
}

static void check_replacement(Checker *checker, MacroAssignment *assignment, const Knob *knob,
                              Role role)
{
    /* False is what a template's WANT_SUSPEND comes to anyway, and true is judged by its effect. */
    if (!knob && name_is_mentioned(checker, assignment->name))
        check_overwrite(checker, assignment, OVERWRITTEN_HELPER, ROLE_ATTRIBUTE);
    else if (knob && (str_ends_with_nocase(assignment->name, STR("_NAMES")) ||
                      str_ends_with_nocase(assignment->name, STR("_ATTRS"))))
        check_overwrite(checker, assignment, OVERWRITTEN_LIST, role);
    else if (knob && knob->type == KNOB_EXPRESSION && !str_is(assignment->name, "WANT_SUSPEND"))
        check_overwrite(checker, assignment, OVERWRITTEN_RULE, role);
}

Findings check_config(Arena *arena, const Config *config)
{
    /* One view stands for both daemons, since their knobs do not overlap. */
    MacroSet *view = arena_copy(arena, config->macros, sizeof *view);
    view->arena = arena;
    view->prefixes[0] = STR("SCHEDD");
    view->prefixes[1] = STR("STARTD");
    view->default_context = view;
    Checker checker = checker_new(arena, view, &(Config){view}, false);
    check_notices(&checker);

    Map listed = listed_rules(&checker);
    VEC_EACH(each, &view->assignments) {
        Role role;
        Str name = name_without_daemon((*each)->name);
        const Knob *knob = find_knob(name, &role);
        if ((*each)->previous)
            check_replacement(&checker, *each, knob, role);
        if (!is_in_force(&checker, *each))
            continue;
        if (str_ends_with_nocase(name, STR("_ATTRS")) || str_ends_with_nocase(name, STR("_EXPRS")))
            note_published(&checker, name);
        if (!knob)
            check_knob_spelling(&checker, *each);
        else if (check_is_consulted(&checker, *each, knob, &listed))
            load_knob(&checker, *each, knob, role);
    }
    formulas_analyse(&checker);
    check_releases(&checker);
    check_startd(&checker);
    check_custom_limit(&checker);
    check_unused_tests(&checker);
    return checker_finish(&checker);
}

bool check_policy_is_usable(const Config *config, Buf *out)
{
    if (config->macros->assignments.count == 0)
        return true;
    AUTO_ARENA Arena arena = {0};
    Findings all = check_config(&arena, config), obstacles = {0};
    VEC_EACH(finding, &all)
        if (finding->stops_pool)
            VEC_PUSH_IN(&arena, &obstacles, *finding);
    VEC_EACH(finding, &all)
        finding->severity = MIN(finding->severity, SEVERITY_WARNING);
    findings_render(out, obstacles.count ? &obstacles : &all, SEVERITY_WARNING, false);
    return obstacles.count == 0;
}
