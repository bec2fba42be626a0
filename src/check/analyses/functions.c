/* Functions that do not exist, or are given what they cannot take. */
#include "base/suggest.h"
#include "check/analyses/analyses.h"
#include "check/model/habits.h"
#include "check/model/linear.h"

static void report_unknown_function(Checker *checker, Formula *formula, const Expr *call)
{
    Str name = call->name->text;
    if (habit_meaning(HABIT_LATER_FUNCTION, name) || name_is_declared(checker, name))
        return;
    formula_note_void(checker, formula, call, true);
    Suggestion suggestion = {.typed = name, .best = habit_meaning(HABIT_FUNCTION, name)};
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
    formula_note_void(checker, formula, call, true);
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
        formula_note_void(checker, formula, call, true);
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
