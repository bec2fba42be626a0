/* Functions and attributes that do not exist, or not where a formula looks for them. */
#include "base/suggest.h"
#include "check/analyses.h"
#include "check/linear.h"
#include "check/resemble.h"
#include "submit/commands.h"

typedef struct {
    const char *guess;
    const char *real;
} Synonym;

static const char *find_synonym(const Synonym *synonyms, Str name)
{
    while (synonyms->guess && !str_is(name, synonyms->guess))
        synonyms++;
    return synonyms->real;
}

static void report_unknown_function(Checker *checker, Formula *formula, const Expr *call)
{
    static const Synonym synonyms[] = {
        {"isDefined", "!isUndefined"},
        {"defined", "!isUndefined"},
        {"exists", "!isUndefined"},
        {"isNull", "isUndefined"},
        {"now", "time"},
        {"currentTime", "time"},
        {"if", "ifThenElse"},
        {"ifElse", "ifThenElse"},
        {"concat", "strcat"},
        {"length", "size"},
        {"len", "size"},
        {"float", "real"},
        {"str", "string"},
        {0},
    };
    Str name = call->name->text;
    Suggestion suggestion = {.typed = name, .best = find_synonym(synonyms, name)};
    for (size_t i = 0; function_at(i); i++)
        suggestion_offer(&suggestion, function_at(i)->name);

    Spot spot = spot_in(formula, call->start, call->start + name.len);
    Finding *finding = report(checker, KIND_UNKNOWN_FUNCTION, SEVERITY_ERROR, spot,
                              "there is no function %s(), so this is ERROR and %s cannot act on it",
                              name.ptr, formula->name);
    if (suggestion.best)
        propose(checker, finding, spot, suggestion.distance == 0 ? EDIT_CERTAIN : EDIT_LIKELY, "%s",
                suggestion.best);
}

static void report_argument_count(Checker *checker, Formula *formula, const Expr *call)
{
    const Function *function = call->function;
    int least = function->least_args, most = function->most_args;
    bool wants_list = most == 1 && function_arg_types(function, 0) == TYPE_LIST;
    const char *wanted =
        wants_list ? "one list"
        : least == most
            ? arena_printf(checker->arena, "%d argument%s", least, least == 1 ? "" : "s")
        : most == ANY_COUNT ? arena_printf(checker->arena, "at least %d arguments", least)
                            : arena_printf(checker->arena, "%d to %d arguments", least, most);
    Finding *finding = report(
        checker, KIND_BAD_ARGUMENTS, SEVERITY_ERROR, spot_of_node(formula, call),
        "%s() takes %s and is given %u, so this is ERROR", function->name, wanted, call->count);
    if (!wants_list || call->count == 0)
        return;
    size_t start = call->children[0]->start, end = call->children[call->count - 1]->end;
    propose(checker, finding, spot_in(formula, start, end), EDIT_CERTAIN, "{" STR_FMT "}",
            STR_ARG(str_slice(formula->text.text, start, end)));
}

static void check_argument(Checker *checker, Formula *formula, const Expr *call, uint32_t index)
{
    const Expr *argument = call->children[index];
    TypeSet wanted = function_arg_types(call->function, index), given = type_of(checker, argument);
    if (wanted & TYPE_NUMBER)
        wanted |= TYPE_NUMBER;
    if (!(wanted & given))
        report(checker, KIND_BAD_ARGUMENTS, SEVERITY_ERROR, spot_of_node(formula, argument),
               "argument %u of %s() must be %s, so this is ERROR", index + 1, call->function->name,
               wanted & TYPE_NUMBER   ? "a number"
               : wanted & TYPE_STRING ? "a string"
               : wanted & TYPE_LIST   ? "a list"
                                      : "of another type");

    const Expr *literal = expr_skip_parens(argument);
    if (!is_call(call, "isUndefined") || literal->kind != EXPR_LITERAL ||
        literal->value.type != VALUE_STRING || !catalogue_find(literal->value.string))
        return;
    Spot spot = spot_of_node(formula, literal);
    propose(checker,
            report(checker, KIND_BAD_ARGUMENTS, SEVERITY_WARNING, spot,
                   "the quotes make this a string, which is never undefined"),
            spot, EDIT_CERTAIN, "%s", literal->value.string.ptr);
}

/* regexp(Machine, "^gpu.*") */
static void check_pattern_order(Checker *checker, Formula *formula, const Expr *call)
{
    const Expr *first = call->children[0], *second = call->children[1];
    if (first->kind != EXPR_ATTR || !standard_attribute(checker, first) ||
        second->kind != EXPR_LITERAL || second->value.type != VALUE_STRING)
        return;
    Spot spot = spot_in(formula, first->start, second->end);
    propose(checker,
            report(checker, KIND_BAD_ARGUMENTS, SEVERITY_WARNING, spot,
                   "regexp() takes the pattern first, so this uses %s as the pattern",
                   first->name->text.ptr),
            spot, EDIT_LIKELY, STR_FMT ", " STR_FMT, STR_ARG(node_text(formula, second)),
            STR_ARG(node_text(formula, first)));
}

void check_function(Checker *checker, Formula *formula, const Expr *node, const Expr *parent)
{
    (void)parent;
    if (node->kind != EXPR_CALL)
        return;
    if (!node->function)
        report_unknown_function(checker, formula, node);
    else if ((int)node->count < node->function->least_args ||
             (int)node->count > node->function->most_args)
        report_argument_count(checker, formula, node);
    else
        for (uint32_t i = 0; i < node->count; i++)
            check_argument(checker, formula, node, i);
    if (is_call(node, "regexp") && node->count >= 2)
        check_pattern_order(checker, formula, node);
}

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

static void report_wrong_ad(Checker *checker, Formula *formula, const Expr *node,
                            const AttrInfo *info)
{
    static const Synonym in_job[] = {
        {"Memory", "MemoryProvisioned"},
        {"Disk", "DiskProvisioned"},
        {"Cpus", "CpusProvisioned"},
        {"JobStart", "JobCurrentStartDate"},
        {"TotalJobRunTime", "(time() - JobCurrentStartDate)"},
        {"EnteredCurrentActivity", "EnteredCurrentStatus"},
        {"EnteredCurrentState", "EnteredCurrentStatus"},
        {"RemoteOwner", "Owner"},
        {"Machine", "RemoteHost"},
        {0},
    };
    Spot spot = spot_of_node(formula, node);
    if (info->ads & ads_searched(formula, SCOPE_ANY)) {
        propose(checker,
                report(checker, KIND_WRONG_AD, SEVERITY_ERROR, spot,
                       "in %s, " STR_FMT
                       " looks for %s in an ad that lacks it, and is always UNDEFINED",
                       formula->name, STR_ARG(node_text(formula, node)), info->name),
                spot, certain_unless_shared(spot), "%s", info->name);
        return;
    }
    Finding *finding =
        report(checker, KIND_WRONG_AD, SEVERITY_ERROR, spot,
               "%s belongs to the slot and %s sees only the job, so it is always UNDEFINED",
               info->name, formula->name);
    const char *instead = find_synonym(in_job, node->name->text);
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
    if (!attribute || str_is(name, attribute) || !(ads_searched(formula, node->scope) & IN_JOB))
        return false;

    /* A plain word such as "priority" could be an attribute of the site's. */
    bool certain = str_find_char(name, '_') > 0 || str_is(name, "universe");
    Spot spot = spot_of_bare_name(formula, node);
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

/* `Limit ?: $(Limit)` uses the name both ways on purpose. */
static bool check_bare_macro(Checker *checker, Formula *formula, const Expr *node)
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
    bool whole = node == formula->expr || plain;
    propose(checker,
            report(checker, KIND_MALFORMED_MACRO,
                   checker->incomplete ? SEVERITY_WARNING : SEVERITY_ERROR, spot,
                   "%s is a macro, but without $( ) %s looks for an attribute of that name, which "
                   "is UNDEFINED",
                   name.ptr, formula->name),
            spot, checker->incomplete ? EDIT_LIKELY : EDIT_CERTAIN, whole ? "$(%s)" : "($(%s))",
            name.ptr);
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
    static const Synonym synonyms[] = {
        {"MemoryUsed", "MemoryUsage"},
        {"UsedMemory", "MemoryUsage"},
        {"RSS", "ResidentSetSize"},
        {"DiskUsed", "DiskUsage"},
        {"Status", "JobStatus"},
        {"Time", "time()"},
        {"Now", "time()"},
        {"JobStartTime", "JobStartDate"},
        {"JobCurrentStartTime", "JobCurrentStartDate"},
        {"ReturnValue", "ExitCode"},
        {"HoldSubCode", "HoldReasonSubCode"},
        {0},
    };
    Resemblance nearest = {.typed = name, .best = str_from(find_synonym(synonyms, name))};
    for (size_t i = 0; i < COUNT_OF(familiar); i++)
        resemblance_offer(&nearest, str_from(familiar[i]), LIKENESS_RECALL);
    const AttrInfo *info;
    for (size_t i = 0; (info = catalogue_at(i)); i++)
        if (info->ads & ads && info->defined != DEFINED_SOMETIMES &&
            ascii_lower(info->name[0]) == ascii_lower(name.ptr[0]))
            resemblance_offer(&nearest, str_from(info->name), LIKENESS_SLIP);
    return nearest.best;
}

static void check_spelling(Checker *checker, Formula *formula, const Expr *node)
{
    Str name = node->name->text;
    Str meant = name.len ? nearest_attribute(name, ads_searched(formula, SCOPE_ANY)) : name;
    bool other_processor = name.len == strlen("RequestCpus") &&
                           str_starts_with_nocase(name, STR("Request")) &&
                           str_ends_with_nocase(name, STR("pus"));
    if (!meant.len || other_processor)
        return;
    Spot spot = spot_of_bare_name(formula, node);
    propose(
        checker,
        report(checker, KIND_MISSPELT_ATTRIBUTE, SEVERITY_WARNING, spot,
               "no standard attribute is called %s, so in %s it is UNDEFINED; did you mean " STR_FMT
               "?",
               name.ptr, formula->name, STR_ARG(meant)),
        spot, EDIT_LIKELY, STR_FMT, STR_ARG(meant));
}

void check_attribute(Checker *checker, Formula *formula, const Expr *node, const Expr *parent)
{
    if (node->kind != EXPR_ATTR)
        return;
    const MacroSource *source = macro_text_place(&formula->text, node->start).source;
    if (source && source->kind == SOURCE_TEMPLATE)
        return;

    const Formula *own = map_get(&checker->attributes, node->name->text);
    const AttrInfo *info = catalogue_find(node->name->text);
    AttrInfo published = {.name = node->name->text.ptr, .ads = IN_MACHINE};
    if (own &&
        (info || own->published_in != IN_MACHINE || ads_searched(formula, SCOPE_ANY) != IN_JOB))
        return;
    info = own ? &published : info;
    bool has_fallback = parent && is_operation(parent, OP_ELVIS) && parent->children[0] == node;
    bool may_be_word = formula->role == ROLE_ATTRIBUTE && node == formula->expr;
    if (info && !(info->ads & ads_searched(formula, node->scope)) && !has_fallback)
        report_wrong_ad(checker, formula, node, info);
    else if (!info && !check_submit_name(checker, formula, node) &&
             !check_bare_macro(checker, formula, node) && !may_be_word)
        check_spelling(checker, formula, node);
}
