#include "unit.h"

#include "classad/eval.h"
#include "classad/function.h"
#include "classad/lines.h"
#include "classad/print.h"

static const Expr *parsed(Arena *arena, const char *text)
{
    Error err;
    const Expr *expr = expr_parse(arena, str_from(text), &err);
    assert_non_null(expr);
    return expr;
}

TEST(each_node_knows_its_bytes)
{
    AUTO_ARENA Arena arena = {0};
    Str text = STR(" (MY.a + 1) >= f(x, -2)[0] ");
    const Expr *root = parsed(&arena, text.ptr);
    const Expr *sum = root->children[0]->children[0], *call = root->children[1]->children[0];
    assert_str(str_slice(text, root->start, root->end), "(MY.a + 1) >= f(x, -2)[0]");
    assert_str(str_slice(text, sum->children[0]->start, sum->children[0]->end), "MY.a");
    assert_str(str_slice(text, call->children[1]->start, call->children[1]->end), "-2");
}

TEST(a_mistake_has_a_place_and_a_cause)
{
    static const struct {
        const char *text, *cause;
        size_t offset;
    } cases[] = {
        {"a > 2 GB", "unit suffix", 4},
        {"a == “x”", "typographic quote", 5},
        {"a == \"x”", "typographic quote", 7},
        {"a\xc2\xa0> 1", "space", 1},
        {"a # why", "comment", 2},
        {"a = 1", "write ==", 2},
        {"a and b", "write &&", 2},
        {"(a || b  ", "expected ')'", 7},
        {"a > $(LIMIT)", "macro", 4},
        {"010", "begin with 0", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_ARENA Arena arena = {0};
        Error err;
        assert_null(expr_parse(&arena, str_from(cases[i].text), &err));
        assert_non_null(strstr(err.message, cases[i].cause));
        assert_int_equal(expr_error_offset(&err), cases[i].offset);
    }
}

TEST(joining_trees_keeps_their_meaning)
{
    AUTO_ARENA Arena arena = {0};
    const Expr *joined =
        expr_binary(&arena, OP_AND, parsed(&arena, "a || b"), parsed(&arena, "c < 1"));
    assert_string_equal(expr_text(&arena, joined), "(a || b) && c < 1");
    joined = expr_binary(&arena, OP_SUBTRACT, parsed(&arena, "a - b"), parsed(&arena, "c - d"));
    assert_string_equal(expr_text(&arena, joined), "a - b - (c - d)");
}

TEST(the_clock_is_an_argument_and_reading_it_is_noticed)
{
    AUTO_ARENA Arena arena = {0};
    Eval eval = {.arena = &arena, .now = 1000};
    assert_true(value_is_true(expr_eval(&eval, parsed(&arena, "true || time() > 5"))));
    assert_false(eval.read_clock);
    assert_int_equal(expr_eval(&eval, parsed(&arena, "CurrentTime + time()")).integer, 2000);
    assert_true(eval.read_clock);
}

/* Of the last of `count` attributes, in each of which @ names the one before. */
static EvalTrouble trouble_of_chain(const char *first, const char *link, int count)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf text = {0};
    buf_printf(&text, "A0 = %s", first);
    for (int i = 1; i <= count; i++) {
        buf_printf(&text, "\nA%d = ", i);
        for (const char *c = link; *c; c++) {
            if (*c == '@')
                buf_printf(&text, "A%d", i - 1);
            else
                buf_add_char(&text, *c);
        }
    }
    Eval eval = {.arena = &arena, .my = ad_load(&arena, buf_str(&text), NULL)};
    Value value = expr_eval(&eval, parsed(&arena, arena_printf(&arena, "isError(A%d)", count)));
    assert_int_equal(value.type, eval.trouble ? VALUE_ERROR : VALUE_BOOL);
    return eval.trouble;
}

TEST(an_evaluation_that_would_not_end_is_ended)
{
    assert_int_equal(trouble_of_chain("1", "@ + 1", 1000), EVAL_FINISHED);
    assert_int_equal(trouble_of_chain("A3", "@ + 1", 3), EVAL_CYCLE);
    assert_int_equal(trouble_of_chain("1", "int(@)", EVAL_MAX_DEPTH), EVAL_TOO_DEEP);
    assert_int_equal(trouble_of_chain("1", "@ + @", 60), EVAL_TOO_LONG);
    assert_int_equal(trouble_of_chain("\"aaaaaaaaaaaaaaaa\"",
                                      "regexps(\".*\", @, \"\\\\0\\\\0\\\\0\\\\0\")", 40),
                     EVAL_TOO_LARGE);
}

TEST(every_function_can_be_found_and_its_arguments_fit)
{
    const Function *function;
    for (size_t i = 0; (function = function_at(i)); i++) {
        assert_ptr_equal(function_find(str_from(function->name)), function);
        assert_true(function->rule == ARGS_LAZY || function->most_args <= FUNCTION_TYPED_ARGS);
    }
    assert_int_equal(function_arg_types(function_find(STR("SUBSTR")), 2), TYPE_INT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_node_knows_its_bytes),
        cmocka_unit_test(a_mistake_has_a_place_and_a_cause),
        cmocka_unit_test(joining_trees_keeps_their_meaning),
        cmocka_unit_test(the_clock_is_an_argument_and_reading_it_is_noticed),
        cmocka_unit_test(an_evaluation_that_would_not_end_is_ended),
        cmocka_unit_test(every_function_can_be_found_and_its_arguments_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
