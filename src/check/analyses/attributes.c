/* Attributes that do not exist, or not where a formula looks for them. */
#include "check/analyses/analyses.h"
#include "check/model/habits.h"
#include "check/model/linear.h"
#include "check/model/resemble.h"
#include "submit/commands.h"

static Spot spot_of_bare_name(Formula *formula, const Expr *node)
{
    return spot_in(formula, node->end - MIN(node->name->text.len, node->end), node->end);
}

static AttrAds ads_searched(const Formula *formula, AttrScope scope)
{
    const RoleInfo *role = role_info(formula->role);
    return scope == SCOPE_MY       ? role->my
           : scope == SCOPE_TARGET ? role->target
                                   : role->my | role->target;
}

static bool is_of_daemon(const Formula *formula)
{
    return formula->role >= ROLE_DAEMON_TEST && formula->role <= ROLE_DAEMON_VALUE;
}

/* A job may carry any attribute, and a slot may be told to copy the job's. */
static void report_wrong_ad(Checker *checker, Formula *formula, const Expr *node,
                            const AttrInfo *info)
{
    Spot spot = spot_of_node(formula, node);
    AttrAds searched = ads_searched(formula, node->scope);
    Severity severity = !searched                            ? SEVERITY_ERROR
                        : searched == IN_MACHINE             ? error_if_whole(checker)
                        : info->defined == DEFINED_SOMETIMES ? SEVERITY_WARNING
                                                             : SEVERITY_ERROR;
    formula_note_void(checker, formula, node, false);
    if (info->ads & ads_searched(formula, SCOPE_ANY)) {
        propose(
            checker,
            report(checker, KIND_WRONG_AD, severity, spot,
                   "in %s, " STR_FMT " looks for %s in %s, and is always UNDEFINED", formula->name,
                   STR_ARG(node_text(formula, node)), info->name,
                   searched ? "an ad that lacks it" : "a second ad, where there is only the job"),
            spot, info->defined == DEFINED_SOMETIMES ? EDIT_LIKELY : certain_unless_shared(spot),
            "%s", info->name);
        return;
    }
    Finding *finding =
        report(checker, KIND_WRONG_AD, severity, spot,
               "%s belongs to the slot and %s sees only the job, so it is always UNDEFINED",
               info->name, formula->name);
    const char *instead = habit_meaning(HABIT_SLOT_ATTRIBUTE, node->name->text);
    if (instead)
        propose(checker, finding, spot, EDIT_LIKELY, "%s", instead);
}

static bool check_submit_name(Checker *checker, Formula *formula, const Expr *node)
{
    Str name = node->name->text, resource;
    const SubmitCommand *command = submit_command_find(name);
    const char *attribute = command ? command->attribute : NULL;
    if (!command && submit_names_resource(name, &resource) && str_find_char(name, '_') > 0)
        attribute = arena_printf(checker->arena, "Request" STR_FMT, STR_ARG(resource));
    if (!attribute || str_is(name, attribute) || is_of_daemon(formula) ||
        !(ads_searched(formula, node->scope) & IN_JOB))
        return false;

    /* A plain word such as "priority" could be an attribute of the site's. */
    bool certain = (command && str_find_char(name, '_') > 0) || str_is(name, "universe");
    Spot spot = spot_of_bare_name(formula, node);
    formula_note_void(checker, formula, node, false);
    propose(checker,
            report(checker, KIND_SUBMIT_NAME, certain ? SEVERITY_ERROR : SEVERITY_WARNING, spot,
                   "%s is a submit command, not an attribute, so in %s it is always UNDEFINED; the "
                   "attribute is %s",
                   name.ptr, formula->name, attribute),
            spot, certain ? EDIT_CERTAIN : EDIT_LIKELY, "%s", attribute);
    return true;
}

static bool expands_macro(const Formula *formula, Str name)
{
    VEC_EACH(piece, &formula->text.pieces)
        if (piece->via && str_equal_nocase(piece->via->name, name))
            return true;
    return false;
}

/* `X ?: 1`, `X =?= true` and `isUndefined(X)` are written by those who know that X may be absent.
 */
static bool allows_for_absence(const Expr *node, const Expr *parent)
{
    return parent && (is_operation(parent, OP_IS) || is_operation(parent, OP_ISNT) ||
                      is_call(parent, "isUndefined") ||
                      (is_operation(parent, OP_ELVIS) && parent->children[0] == node));
}

static bool holds_rule(Checker *checker, const MacroAssignment *macro)
{
    Str value = macro ? macro->value.text : STR("");
    Error ignored;
    double constant;
    const Expr *expr = expr_parse(checker->arena, value, &ignored);
    if (!expr)
        return str_find_char(value, '<') >= 0 || str_find_char(value, '>') >= 0 ||
               str_find_char(value, '=') >= 0;
    return expr->count && !constant_value(checker, expr, &constant);
}

/* A macro with a plain value is often where an attribute starts, for STARTD_ATTRS to publish. */
static Severity severity_of_bare_macro(Checker *checker, const Formula *formula, const Expr *node,
                                       const Expr *parent)
{
    const MacroAssignment *macro = macro_find(&checker->scope, node->name->text);
    bool sees_slot = ads_searched(formula, node->scope) & IN_MACHINE;
    if (checker->is_submit)
        return allows_for_absence(node, parent) || sees_slot ? SEVERITY_WARNING : SEVERITY_ERROR;
    if (holds_rule(checker, macro))
        return sees_slot && checker->has_startd_cron ? SEVERITY_WARNING : error_if_whole(checker);
    if (macro && sees_slot && checker->has_startd_cron)
        return SEVERITY_NOTE;
    bool is_flag =
        macro && (str_is(macro->value.text, "true") || str_is(macro->value.text, "false"));
    return macro && (allows_for_absence(node, parent) || (sees_slot && is_flag))
               ? unless_unseen(checker, SEVERITY_WARNING)
               : SEVERITY_WARNING;
}

/* `Limit ?: $(Limit)` uses the name both ways on purpose. */
static bool check_bare_macro(Checker *checker, Formula *formula, const Expr *node,
                             const Expr *parent)
{
    Str name = node->name->text;
    if (node->scope == SCOPE_TARGET || !macro_is_defined(&checker->scope, name) ||
        expands_macro(formula, name))
        return false;
    note_mention(checker, name);
    Spot spot = spot_of_node(formula, node);
    const MacroAssignment *macro = macro_find(&checker->scope, name);
    bool plain = true;
    for (size_t i = 0; macro && i < macro->value.text.len; i++)
        plain &= ascii_is_word(macro->value.text.ptr[i]);
    Severity severity = severity_of_bare_macro(checker, formula, node, parent);
    formula_note_void(checker, formula, node, false);
    Finding *finding = report(checker, KIND_MALFORMED_MACRO, severity, spot,
                              "%s is a macro, but without $( ) %s looks for an attribute of that "
                              "name, which is UNDEFINED%s",
                              name.ptr, formula->name,
                              severity == SEVERITY_ERROR ? "" : " unless something publishes it");
    if (severity > SEVERITY_NOTE)
        propose(checker, finding, spot, severity == SEVERITY_ERROR ? EDIT_CERTAIN : EDIT_LIKELY,
                node == formula->expr || plain ? "$(%s)" : "($(%s))", name.ptr);
    return true;
}

static Str nearest_attribute(Str name, AttrAds ads)
{
    /* Those that policies are made of, which people write from memory. */
    static const char *const familiar[] = {
        "MemoryUsage",       "RequestMemory",       "ResidentSetSize",      "DiskUsage",
        "RequestDisk",       "RequestCpus",         "MemoryProvisioned",    "NumJobStarts",
        "JobRunCount",       "JobCurrentStartDate", "EnteredCurrentStatus", "HoldReasonCode",
        "HoldReasonSubCode", "RemoteWallClockTime", "ExitBySignal",         "JobStatus",
    };
    Resemblance nearest = {.typed = name, .best = str_from(habit_meaning(HABIT_ATTRIBUTE, name))};
    for (size_t i = 0; i < COUNT_OF(familiar); i++)
        resemblance_offer(&nearest, str_from(familiar[i]), LIKENESS_RECALL);
    const AttrInfo *info;
    for (size_t i = 0; (info = catalogue_at(i)); i++) {
        if (!(info->ads & ads) || ascii_lower(info->name[0]) != ascii_lower(name.ptr[0]))
            continue;
        /* Sites name their own attributes much as HTCondor does its rarer ones. */
        Resemblance offer = {.typed = name};
        resemblance_offer(&offer, str_from(info->name), LIKENESS_SLIP);
        if (offer.best.len &&
            (info->defined != DEFINED_SOMETIMES ||
             (offer.distance == 1 && name.len >= 10 && str_find_char(name, '_') < 0)))
            resemblance_offer(&nearest, offer.best, LIKENESS_SLIP);
    }
    return nearest.best;
}

static Str nearest_own_attribute(const Checker *checker, Str name)
{
    enum { MOST_COMPARED = 1000 };
    Resemblance nearest = {.typed = name};
    if (checker->attributes.count <= MOST_COMPARED)
        MAP_EACH(entry, &checker->attributes)
            resemblance_offer(&nearest, entry->key, LIKENESS_SLIP);
    return nearest.distance <= 1 ? nearest.best : STR("");
}

static bool check_spelling(Checker *checker, Formula *formula, const Expr *node)
{
    Str name = node->name->text;
    if (name.len == 0 || (str_starts_with_nocase(name, STR("Request")) &&
                          habit_meaning(HABIT_RESOURCE, str_skip(name, strlen("Request")))))
        return false;
    /* In the ads of other daemons, sites write their own names with underscores. */
    if (is_of_daemon(formula) && str_find_char(name, '_') >= 0)
        return false;
    Str meant = nearest_attribute(name, ads_searched(formula, SCOPE_ANY));
    meant = meant.len ? meant : nearest_own_attribute(checker, name);
    if (!meant.len)
        return false;
    Spot spot = spot_of_bare_name(formula, node);
    propose(
        checker,
        report(checker, KIND_MISSPELT_ATTRIBUTE, SEVERITY_WARNING, spot,
               "no known attribute is called %s, so in %s it is UNDEFINED; did you mean " STR_FMT
               "?",
               name.ptr, formula->name, STR_ARG(meant)),
        spot, EDIT_LIKELY, STR_FMT, STR_ARG(meant));
    return true;
}

/* Names that HTCondor makes from a resource's or an attribute's, or from a slot's. */
static bool is_composed(Str name)
{
    static const char *const starts[] = {
        "MachineAttr", "MATCH_", "Request",   "Assigned",
        "Available",   "Total",  "Detected",  "Child",
        "Slot",        "Recent", "Chirp",     "GPUs_",
        "CUDA",        "Remote", "Submitter", "NegotiatorMatchExpr"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (str_starts_with_nocase(name, str_from(starts[i])))
            return true;
    return str_ends_with_nocase(name, STR("Provisioned"));
}

/* Any submit file may set a job's attribute, so a config is never sure that none does. */
static void check_is_defined(Checker *checker, Formula *formula, const Expr *node,
                             const Expr *parent)
{
    AttrAds searched = ads_searched(formula, node->scope);
    bool is_whole = checker->site_extent != EXTENT_FRAGMENT && !checker->has_unread;
    if (allows_for_absence(node, parent) || role_info(formula->role)->my == IN_BOTH ||
        is_composed(node->name->text) ||
        (searched & IN_MACHINE && (checker->has_startd_cron || (checker->is_submit && !is_whole))))
        return;
    bool is_sure = is_whole && searched == (checker->is_submit ? IN_JOB : IN_MACHINE);
    report(checker, KIND_UNKNOWN_ATTRIBUTE, is_sure ? SEVERITY_WARNING : SEVERITY_NOTE,
           spot_of_node(formula, node),
           "neither HTCondor nor these files define %s, so in %s it is UNDEFINED%s",
           node->name->text.ptr, formula->name,
           is_sure              ? ""
           : checker->is_submit ? " unless the site sets it"
                                : " unless it is set elsewhere")
        ->advice = "if it is set elsewhere, --declare it";
}

static void check_unlisted(Checker *checker, Formula *formula, const Expr *node, const Expr *parent)
{
    Str name = node->name->text;
    const KnownName *known = vocabulary_find(VOCABULARY_ATTRIBUTES, name);
    bool is_documented = known && known->flags & (OF_JOB | OF_MACHINE);
    bool may_be_word = formula->role == ROLE_ATTRIBUTE && node == formula->expr;
    if (known &&
        (is_documented || role_info(formula->role)->my == IN_BOTH || formula->role == ROLE_MATCH))
        return;
    if (habit_meaning(HABIT_NO_VALUE, name) || map_get(&checker->transformed, name) ||
        (checker->is_submit && !submit_command_find(name) && site_mentions(checker, name)))
        return;
    if (check_submit_name(checker, formula, node) ||
        check_bare_macro(checker, formula, node, parent) || may_be_word ||
        check_spelling(checker, formula, node))
        return;
    if (!known)
        check_is_defined(checker, formula, node, parent);
}

void check_attribute(Checker *checker, Formula *formula, const Expr *node, const Expr *parent)
{
    if (node->kind != EXPR_ATTR || name_is_declared(checker, node->name->text))
        return;
    const MacroSource *source = macro_text_place(&formula->text, node->start).source;
    if (source && source->kind == SOURCE_TEMPLATE)
        return;

    Str name = node->name->text;
    const Formula *own = map_get(&checker->attributes, name);
    const AttrInfo *info = catalogue_find(name);
    AttrAds searched = ads_searched(formula, node->scope);
    AttrInfo supposed = {name.ptr, own ? own->published_in : IN_JOB, .defined = DEFINED_SOMETIMES};
    bool is_set = (own && own->published_in & searched) ||
                  (searched & IN_JOB && map_get(&checker->transformed, name));
    bool has_fallback = parent && is_operation(parent, OP_ELVIS) && parent->children[0] == node;
    if (is_set)
        return;
    if (checker->site->macros->version)
        check_version(checker, spot_of_node(formula, node),
                      vocabulary_find(VOCABULARY_ATTRIBUTES, name));
    if (!info && ((own && searched == IN_JOB) || !searched))
        info = &supposed;
    if (info && !(info->ads & searched) && !has_fallback)
        report_wrong_ad(checker, formula, node, info);
    else if (!info && !own)
        check_unlisted(checker, formula, node, parent);
}
