/* Parses and evaluates an expression, and requires that storing it changes nothing. */
#include "classad/eval.h"
#include "classad/lines.h"
#include "classad/print.h"
#include "fuzz.h"

static bool check_span(const Expr *node, void *context)
{
    REQUIRE(node->start < node->end && node->end <= ((const Str *)context)->len);
    return true;
}

static void require_round_trip(Arena *arena, const Expr *expr)
{
    AUTO_BUF Buf first = {0}, second = {0};
    line_store_expr(&first, "Stored", expr);
    REQUIRE(str_find_char(buf_str(&first), '\n') == (ptrdiff_t)first.len - 1);
    const Expr *loaded = ad_get_expr(ad_load(arena, buf_str(&first), NULL), "Stored");
    REQUIRE(loaded);
    line_store_expr(&second, "Stored", expr_copy(arena, loaded));
    REQUIRE(str_equal(buf_str(&first), buf_str(&second)));
}

void fuzz(Arena *arena, Str input)
{
    Ad *my =
        ad_load(arena, STR("a = 1\nb = a + TARGET.c\nloop = loop\nl = {a, [m = b], \"x\"}"), NULL);
    Ad *target = ad_load(arena, STR("c = 2.5\ns = \"p, q\"\nd = TARGET.b"), NULL);
    for (Syntax syntax = SYNTAX_OLD; syntax <= SYNTAX_NEW; syntax++) {
        Error err;
        const Expr *expr = expr_parse_as(arena, input, syntax, &err);
        if (!expr) {
            REQUIRE(err.message[0] && expr_error_offset(&err) <= input.len);
            continue;
        }
        expr_walk(expr, check_span, &input);
        require_round_trip(arena, expr);
        ad_set_expr(my, "me", expr);
        Eval eval = {.arena = arena, .my = my, .target = target, .now = 1700000000};
        Value value = expr_eval(&eval, expr);
        REQUIRE(value.type != VALUE_STRING || value.string.ptr[value.string.len] == '\0');
        value_text(arena, value);
    }
}
