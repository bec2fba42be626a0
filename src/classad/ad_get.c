/* The one-line ways to evaluate an attribute, which ad.h declares. */
#include "classad/eval.h"
#include "classad/name_of.h"

static inline Value evaluate_in(Arena *scratch, const Ad *ad, const char *name)
{
    const Name *interned = name_of(name);
    const Expr *expr = ad_lookup(ad, interned);
    if (!expr)
        return UNDEFINED_VALUE;
    if (expr->kind == EXPR_LITERAL)
        return expr->value;
    return eval_attr(&(Eval){.arena = scratch, .my = ad}, interned);
}

/* Only a number or a boolean may be taken from the result. */
static inline Value scalar_of(const Ad *ad, const char *name)
{
    Arena scratch = {0};
    Value value = evaluate_in(&scratch, ad, name);
    if (scratch.block)
        arena_free(&scratch);
    return value;
}

int64_t ad_get_int(const Ad *ad, const char *name, int64_t fallback)
{
    value_to_int(scalar_of(ad, name), &fallback);
    return fallback;
}

double ad_get_real(const Ad *ad, const char *name, double fallback)
{
    value_to_real(scalar_of(ad, name), &fallback);
    return fallback;
}

bool ad_get_bool(const Ad *ad, const char *name, bool fallback)
{
    value_to_bool(scalar_of(ad, name), &fallback);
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
