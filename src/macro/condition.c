/* The few conditions that `if` accepts: a boolean, a number, `defined X` and `version OP X.Y`. */
#include "classad/eval.h"
#include "macro/reader.h"
#include "macro/reference.h"

static bool parse_literal(Str text, bool *holds)
{
    double number = 0;
    *holds = str_is(text, "true") || str_is(text, "yes") || str_is(text, "t");
    if (*holds || str_is(text, "false") || str_is(text, "no") || str_is(text, "f"))
        return true;
    bool numeric = str_to_double(text, &number);
    *holds = number != 0;
    return numeric;
}

/* Takes `keyword` from the start of `*text`, if it stands there as a word. */
static bool take_keyword(Str *text, const char *keyword)
{
    size_t length = name_length(*text);
    if (!str_is(str_slice(*text, 0, length), keyword))
        return false;
    *text = str_trim(str_skip(*text, length));
    return true;
}

static bool test_defined(const MacroLines *lines, Str name, bool *holds)
{
    const MacroSyntax *syntax = lines->syntax;
    if (!str_is(name, "use") && take_keyword(&name, "use")) {
        Str category, template_name, body;
        str_cut(name, ':', &category, &template_name);
        *holds = syntax->find_template && syntax->find_template(syntax->context, str_trim(category),
                                                                str_trim(template_name), &body);
        return true;
    }
    /* After `defined $(X)` has been expanded, a literal shows that X had a value. */
    bool ignored;
    *holds = parse_literal(name, &ignored) ||
             (name.len && macro_is_defined(&(MacroScope){.set = lines->set}, name));
    return str_find_char(name, ' ') < 0;
}

/* Compares only as many parts as `wanted` has, so that 25.7.2 is equal to 25.7. */
static bool compare_version(Str ours, Str wanted, int *order)
{
    Str our_part, wanted_part;
    int parts = 0;
    *order = 0;
    for (; str_next_token(&wanted, ".", &wanted_part); parts++) {
        int64_t our_number, wanted_number;
        if (!str_next_token(&ours, ".", &our_part) || !str_to_int(our_part, &our_number) ||
            !str_to_int(wanted_part, &wanted_number))
            return false;
        if (*order == 0)
            *order = (our_number > wanted_number) - (our_number < wanted_number);
    }
    return parts >= 2;
}

static bool test_version(Str ours, Str text, bool *holds)
{
    static const struct {
        const char *sign;
        bool holds[3]; /* if ours is older, equal, newer */
    } comparisons[] = {
        {"==", {false, true, false}}, {"!=", {true, false, true}}, {"<=", {true, true, false}},
        {">=", {false, true, true}},  {"=", {false, true, false}}, {"<", {true, false, false}},
        {">", {false, false, true}},
    };
    for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
        Str sign = str_from(comparisons[i].sign);
        int order;
        if (str_starts_with(text, sign) &&
            compare_version(ours, str_skip(text, sign.len), &order)) {
            *holds = comparisons[i].holds[order + 1];
            return true;
        }
    }
    return false;
}

static bool test_job(const MacroSet *set, Str text, bool *holds)
{
    Error ignored;
    const Expr *expr = set->job ? expr_parse(set->arena, text, &ignored) : NULL;
    return expr &&
           value_to_bool(expr_eval(&(Eval){.arena = set->arena, .my = set->job}, expr), holds);
}

bool condition_test(const MacroLines *lines, const Statement *statement, Str condition, bool *holds,
                    Error *err)
{
    Str expanded;
    if (!statement_check_plain(statement, condition, err) ||
        !statement_expand(lines, statement, condition, &expanded, err))
        return false;
    bool negated = str_starts_with(expanded, STR("!"));
    Str text = str_trim(str_skip(expanded, negated));

    bool understood;
    if (take_keyword(&text, "defined"))
        understood = test_defined(lines, text, holds);
    else if (take_keyword(&text, "version"))
        understood = test_version(str_from(macro_version(lines->set)), text, holds);
    else
        understood = parse_literal(text, holds) || (text.len == 0 && condition.len > 0) ||
                     test_job(lines->set, text, holds);
    if (!understood)
        return fail_at(
            err, statement_origin(statement, condition),
            "'" STR_FMT "' is not a condition: `if` takes a boolean, a number, `defined "
            "NAME` or `version >= X.Y`; to test an expression, assign it and use $INT(NAME)",
            STR_ARG(expanded));
    *holds = *holds != negated;
    return true;
}
