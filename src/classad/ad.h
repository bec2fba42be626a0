/*
 * An ad maps names to expressions, and keeps their spelling and the order in which they came. It
 * lives in an arena, with all that is put into it.
 *
 * An ad may be chained to a parent, whose attributes show through where it has none of its own: a
 * job over its cluster. Changes never reach the parent.
 *
 * An attribute given as text is parsed when first looked up; if it does not parse, it is ERROR.
 */
#pragma once

#include "base/vec.h"
#include "classad/expr.h"

typedef struct {
    const Name *name;
    /* Private; use attr_expr and attr_print. */
    union {
        const Expr *expr;
        Expr *scalar; /* if `owns_scalar` */
    };
    const char *text;
    uint32_t text_len;
    uint8_t syntax;
    bool owns_scalar;
} Attr;

struct Ad {
    Arena *arena;
    const Ad *parent; /* may be changed at any time */
    VEC(Attr) attrs;  /* its own, in order. Adding or removing one moves the others. */
    /* Private: a hash table of 1 + positions in `attrs`. */
    uint32_t *slots;
    size_t slot_count;
};

/* `parent` may be NULL. The Arena itself must stay where it is while the ad lives. */
__attribute__((returns_nonnull)) Ad *ad_new(Arena *arena, const Ad *parent);

/* Makes room for more attributes at once. It is never needed, and only saves time. */
void ad_reserve(Ad *ad, size_t extra_count);

/* Copies the attributes that are `source`'s own, and keeps its parent. */
Ad *ad_copy(Arena *arena, const Ad *source);

/* Copies all that shows through `source`, into an ad with no parent. */
Ad *ad_flatten(Arena *arena, const Ad *source);

/* Copies the attributes that are `source`'s own over those of `ad`. */
void ad_update(Ad *ad, const Ad *source);

/* Looking up. These follow the chain, and give NULL if there is no such attribute. */

const Expr *ad_lookup(const Ad *ad, const Name *name);
const Expr *ad_get_expr(const Ad *ad, const char *name);
bool ad_has(const Ad *ad, const char *name);

/* Parses nothing. `*owner`, unless NULL is passed, is the ad of the chain that holds it. */
const Attr *ad_find(const Ad *ad, const Name *name, const Ad **owner);
const Attr *ad_find_own(const Ad *ad, const Name *name);
const Expr *attr_expr(const Ad *owner, const Attr *attr);

/* Whether it was given as text, and nothing has looked at its value since. */
static inline bool attr_is_unread(const Attr *attr)
{
    return !attr->expr;
}

/*
 * These evaluate the attribute, with no TARGET and by the system's clock, and convert as
 * value_to_int and its like do. A string lives as long as the ad and its parents do.
 */
int64_t ad_get_int(const Ad *ad, const char *name, int64_t fallback);
double ad_get_real(const Ad *ad, const char *name, double fallback);
bool ad_get_bool(const Ad *ad, const char *name, bool fallback);
const char *ad_get_string(const Ad *ad, const char *name, const char *fallback);

/* Changing. A number, boolean or UNDEFINED that replaces another allocates nothing. */

/* A string is copied. On a hot path: ad_put(ad, NAME("MemoryUsage"), value_int(mib)). */
void ad_put(Ad *ad, const Name *name, Value value);

/* `expr` is borrowed, so it must live as long as the ad; see expr_copy. */
void ad_put_expr(Ad *ad, const Name *name, const Expr *expr);

/* `text` is borrowed, and parsed at first look-up. */
void ad_put_text(Ad *ad, const Name *name, Str text, Syntax syntax);

/* Copies one attribute of another ad, without parsing it. */
void ad_put_attr(Ad *ad, const Attr *attr);

void ad_set_int(Ad *ad, const char *name, int64_t value);
void ad_set_real(Ad *ad, const char *name, double value);
void ad_set_bool(Ad *ad, const char *name, bool value);
void ad_set_string(Ad *ad, const char *name, const char *value);
void ad_set_str(Ad *ad, const char *name, Str value);
void ad_set_expr(Ad *ad, const char *name, const Expr *expr); /* as ad_put_expr */

/* An expression in the old syntax, which is copied and not checked: for the program's own. */
void ad_set_text(Ad *ad, const char *name, const char *text);

/* An expression in the old syntax that a user wrote. It fails as expr_parse does. */
bool ad_set_parsed(Ad *ad, const char *name, Str text, Error *err);

/* Removes the ad's own attribute, so that a parent's shows again. False if it had none. */
bool ad_remove(Ad *ad, const char *name);

/* Going through all that shows: the furthest parent's first, each name once. */

typedef struct {
    const Ad *ad;
    const Ad *owner; /* these two are the current attribute */
    const Attr *attr;
    size_t next;
} AdCursor;

bool ad_next(AdCursor *cursor);

/* AD_EACH(each, ad) use(each.attr->name, attr_expr(each.owner, each.attr)); */
#define AD_EACH(cursor, of)                                                                        \
    for (AdCursor cursor = {.ad = (of)}; /* NOLINT(bugprone-macro-parentheses) */                  \
         ad_next(&(cursor));)
