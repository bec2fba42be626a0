/* The one-line ways to evaluate an attribute, which ad.h declares. */
#include "classad/eval.h"
#include "classad/name_of.h"

static Value evaluate_in(Arena *scratch, const Ad *ad, const char *name)
{
    const Name *interned = name_of(name);
    const Expr *expr = ad_lookup(ad, interned);
    if (expr && expr->kind == EXPR_LITERAL)
        return expr->value;
    return eval_attr(&(Eval){.arena = scratch, .my = ad}, interned);
}

int64_t ad_get_int(const Ad *ad, const char *name, int64_t fallback)
{
    AUTO_ARENA Arena scratch = {0};
    value_to_int(evaluate_in(&scratch, ad, name), &fallback);
    return fallback;
}

double ad_get_real(const Ad *ad, const char *name, double fallback)
{
    AUTO_ARENA Arena scratch = {0};
    value_to_real(evaluate_in(&scratch, ad, name), &fallback);
    return fallback;
}

bool ad_get_bool(const Ad *ad, const char *name, bool fallback)
{
    AUTO_ARENA Arena scratch = {0};
    value_to_bool(evaluate_in(&scratch, ad, name), &fallback);
    return fallback;
}

const char *ad_get_string(const Ad *ad, const char *name, const char *fallback)
{
    AUTO_ARENA Arena scratch = {0};
    Value value = evaluate_in(&scratch, ad, name);
    if (value.type != VALUE_STRING)
        return fallback;
    bool was_computed = scratch.block;
    return was_computed ? arena_cstr(ad->arena, value.string) : value.string.ptr;
}
