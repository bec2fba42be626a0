/* "Never fires" is a proof only if a range holds whatever the real evaluator gives. */
#include "unit.h"

#include "check/model/range.h"
#include "classad/eval.h"

static const char *const attributes[] = {"A", "B", "C"};

static void add_number(Buf *out, uint64_t *seed, int depth);

static void add_test(Buf *out, uint64_t *seed, int depth)
{
    static const char *const comparisons[] = {"<", "<=", ">", ">=", "==", "!=", "=?=", "=!="};
    uint64_t form = depth ? random_below(seed, 5) : 0;
    buf_add_cstr(out, form == 3 ? "!(" : form == 4 ? "isUndefined(" : "(");
    (form == 0 || form == 4 ? add_number : add_test)(out, seed, MAX(depth - 1, 0));
    if (form < 3) {
        buf_printf(out, " %s ",
                   form == 0   ? comparisons[random_below(seed, COUNT_OF(comparisons))]
                   : form == 1 ? "&&"
                               : "||");
        (form == 0 ? add_number : add_test)(out, seed, MAX(depth - 1, 0));
    }
    buf_add_char(out, ')');
}

static void add_number(Buf *out, uint64_t *seed, int depth)
{
    static const char *const pairs[][3] = {
        {"(", " + ", ")"},  {"(", " - ", ")"},     {"(", " * ", ")"},    {"(", " / ", ")"},
        {"(", " ?: ", ")"}, {"max({", ", ", "})"}, {"min({", ", ", "})"}};
    uint64_t form = random_below(seed, depth ? COUNT_OF(pairs) + 3 : 2);
    if (form == 0) {
        buf_add_cstr(out, attributes[random_below(seed, COUNT_OF(attributes))]);
    } else if (form == 1) {
        buf_add_int(out, (int64_t)random_below(seed, 5));
    } else {
        static const char *const branches[] = {", ", ", ", ")"};
        const char *const *parts = form == 2 ? branches : pairs[form - 3];
        if (form == 2) {
            buf_add_cstr(out, "ifThenElse(");
            add_test(out, seed, depth - 1);
        }
        for (int i = 0; i < 2; i++) {
            buf_add_cstr(out, parts[i]);
            add_number(out, seed, depth - 1);
        }
        buf_add_cstr(out, parts[2]);
    }
}

static bool range_holds(Range range, Value value)
{
    double number;
    if (value_to_real(value, &number))
        return range.number && range.low <= number && number <= range.high;
    return value.type == VALUE_UNDEFINED ? range.undefined : range.error;
}

TEST(a_range_holds_every_value_of_its_world)
{
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        AUTO_ARENA Arena arena = {0};
        AUTO_BUF Buf text = {0};
        Error err;
        (round % 2 ? add_test : add_number)(&text, &seed, 3);
        const Expr *expr = expr_parse(&arena, buf_str(&text), &err);
        assert_non_null(expr);

        World world = {.checker = &(Checker){.arena = &arena}};
        Ad *ad = ad_new(&arena, NULL);
        for (size_t i = 0; i < COUNT_OF(attributes); i++) {
            int64_t value = (int64_t)random_below(&seed, 9) - 3;
            Range range = range_between((double)(value - (int64_t)random_below(&seed, 3)),
                                        (double)(value + (int64_t)random_below(&seed, 3)));
            range.undefined = random_below(&seed, 2);
            world_pin(&world, attributes[i], range);
            if (!range.undefined || random_below(&seed, 2))
                ad_set_int(ad, attributes[i], value);
        }
        if (!range_holds(range_of(&world, expr),
                         expr_eval(&(Eval){.arena = &arena, .my = ad}, expr)))
            assert_string_equal(buf_cstr(&text), "an expression within its range");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_range_holds_every_value_of_its_world)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
