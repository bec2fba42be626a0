#include "classad/ad.h"

#include "classad/ad_table.h"
#include "classad/lazy.h"
#include "classad/name_of.h"
#include "classad/node.h"

/* Up to this many attributes, going through them is as quick as a table. */
enum { UNINDEXED_MOST = 8 };

Ad *ad_new(Arena *arena, const Ad *parent)
{
    Ad *ad = arena_alloc(arena, sizeof *ad);
    *ad = (Ad){.arena = arena, .parent = parent};
    return ad;
}

static void fill_slots(Ad *ad)
{
    memset(ad->slots, 0, ad->slot_count * sizeof *ad->slots);
    for (size_t i = 0; i < ad->attrs.count; i++)
        *ad_slot_for(ad, ad->attrs.items[i].name) = (uint32_t)i + 1;
}

void ad_reserve(Ad *ad, size_t extra_count)
{
    size_t capacity = ad->attrs.count + extra_count;
    if (ad->attrs.items && capacity <= ad->attrs.capacity)
        return;
    capacity = MAX(capacity, 2 * ad->attrs.capacity);
    Attr *items = arena_alloc(ad->arena, capacity * sizeof *items);
    if (ad->attrs.count)
        memcpy(items, ad->attrs.items, ad->attrs.count * sizeof *items);
    ad->attrs.items = items;
    ad->attrs.capacity = capacity;
    if (capacity <= UNINDEXED_MOST)
        return;

    for (ad->slot_count = UNINDEXED_MOST; ad->slot_count < 2 * capacity;)
        ad->slot_count *= 2;
    ad->slots = arena_alloc(ad->arena, ad->slot_count * sizeof *ad->slots);
    fill_slots(ad);
}

static Attr *find_own(const Ad *ad, const Name *name)
{
    if (ad->slots) {
        uint32_t position = *ad_slot_for(ad, name);
        return position ? &ad->attrs.items[position - 1] : NULL;
    }
    VEC_EACH(attr, &ad->attrs) {
        if (name_equal(attr->name, name))
            return attr;
    }
    return NULL;
}

/* The attribute of that name, which is added, empty, if there is none. */
static Attr *claim(Ad *ad, const Name *name)
{
    Attr *attr = find_own(ad, name);
    if (attr)
        return attr;
    if (!ad->attrs.items || ad->attrs.count == ad->attrs.capacity)
        ad_reserve(ad, UNINDEXED_MOST / 2);
    attr = &ad->attrs.items[ad->attrs.count++];
    *attr = (Attr){.name = name};
    if (ad->slots)
        *ad_slot_for(ad, name) = (uint32_t)ad->attrs.count;
    return attr;
}

const Attr *ad_find_own(const Ad *ad, const Name *name)
{
    return find_own(ad, name);
}

const Attr *ad_find(const Ad *ad, const Name *name, const Ad **owner)
{
    for (; ad; ad = ad->parent) {
        const Attr *attr = find_own(ad, name);
        if (attr && owner)
            *owner = ad;
        if (attr)
            return attr;
    }
    return NULL;
}

const Expr *attr_expr(const Ad *owner, const Attr *attr)
{
    if (!attr->expr)
        owner->attrs.items[attr - owner->attrs.items].expr =
            lazy_parse(owner->arena, (Str){attr->text, attr->text_len}, attr->syntax);
    return attr->expr;
}

const Expr *ad_lookup(const Ad *ad, const Name *name)
{
    const Ad *owner;
    const Attr *attr = ad_find(ad, name, &owner);
    return attr ? attr_expr(owner, attr) : NULL;
}

const Expr *ad_get_expr(const Ad *ad, const char *name)
{
    return ad_lookup(ad, name_of(name));
}

bool ad_has(const Ad *ad, const char *name)
{
    return ad_find(ad, name_of(name), NULL);
}

static bool is_scalar(Value value)
{
    return value.type != VALUE_STRING && value.type != VALUE_LIST && value.type != VALUE_AD;
}

void ad_put_shared(Ad *ad, const Name *name, const Expr *expr)
{
    Attr *attr = claim(ad, name);
    *attr = (Attr){.name = attr->name, .expr = expr};
}

void ad_put(Ad *ad, const Name *name, Value value)
{
    if (!is_scalar(value)) {
        ad_put_shared(ad, name, expr_from_value(ad->arena, value));
        return;
    }
    Attr *attr = claim(ad, name);
    if (attr->owns_scalar)
        attr->scalar->value = value;
    else
        *attr = (Attr){attr->name, .scalar = node_literal(ad->arena, value), .owns_scalar = true};
}

void ad_put_expr(Ad *ad, const Name *name, const Expr *expr)
{
    /* A number's node may belong to another ad, which will change it in place. */
    if (expr->kind == EXPR_LITERAL && is_scalar(expr->value))
        ad_put(ad, name, expr->value);
    else
        ad_put_shared(ad, name, expr);
}

void ad_put_text(Ad *ad, const Name *name, Str text, Syntax syntax)
{
    attr_set_text(claim(ad, name), text.ptr ? text : STR(""), syntax);
}

void ad_put_attr(Ad *ad, const Attr *attr)
{
    if (attr->text)
        ad_put_text(ad, attr->name, arena_str(ad->arena, (Str){attr->text, attr->text_len}),
                    attr->syntax);
    else if (attr->expr->kind == EXPR_LITERAL)
        ad_put(ad, attr->name, attr->expr->value);
    else
        ad_put_shared(ad, attr->name, expr_copy(ad->arena, attr->expr));
}

void ad_set_int(Ad *ad, const char *name, int64_t value)
{
    ad_put(ad, name_of(name), value_int(value));
}

void ad_set_real(Ad *ad, const char *name, double value)
{
    ad_put(ad, name_of(name), value_real(value));
}

void ad_set_bool(Ad *ad, const char *name, bool value)
{
    ad_put(ad, name_of(name), value_bool(value));
}

void ad_set_string(Ad *ad, const char *name, const char *value)
{
    ad_set_str(ad, name, str_from(value));
}

void ad_set_str(Ad *ad, const char *name, Str value)
{
    ad_put(ad, name_of(name), value_string(value));
}

void ad_set_expr(Ad *ad, const char *name, const Expr *expr)
{
    ad_put_expr(ad, name_of(name), expr);
}

void ad_set_text(Ad *ad, const char *name, const char *text)
{
    ad_put_text(ad, name_of(name), arena_str(ad->arena, str_from(text)), SYNTAX_OLD);
}

bool ad_set_parsed(Ad *ad, const char *name, Str text, Error *err)
{
    const Expr *expr = expr_parse(ad->arena, text, err);
    if (expr)
        ad_put_shared(ad, name_of(name), expr);
    return expr;
}

bool ad_remove(Ad *ad, const char *name)
{
    const Attr *attr = find_own(ad, name_of(name));
    if (!attr)
        return false;
    VEC_REMOVE(&ad->attrs, (size_t)(attr - ad->attrs.items));
    if (ad->slots)
        fill_slots(ad);
    return true;
}

void ad_update(Ad *ad, const Ad *source)
{
    VEC_EACH(attr, &source->attrs)
        ad_put_attr(ad, attr);
}

Ad *ad_copy(Arena *arena, const Ad *source)
{
    Ad *copy = ad_new(arena, source->parent);
    ad_reserve(copy, source->attrs.count);
    ad_update(copy, source);
    return copy;
}

Ad *ad_flatten(Arena *arena, const Ad *source)
{
    Ad *flat = ad_new(arena, NULL);
    ad_reserve(flat, source->attrs.count);
    AD_EACH(each, source)
    ad_put_attr(flat, each.attr);
    return flat;
}

static bool is_hidden(const AdCursor *cursor)
{
    for (const Ad *nearer = cursor->ad; nearer != cursor->owner; nearer = nearer->parent) {
        if (find_own(nearer, cursor->attr->name))
            return true;
    }
    return false;
}

bool ad_next(AdCursor *cursor)
{
    for (;;) {
        while (cursor->owner && cursor->next < cursor->owner->attrs.count) {
            cursor->attr = &cursor->owner->attrs.items[cursor->next++];
            if (!is_hidden(cursor))
                return true;
        }
        if (cursor->owner == cursor->ad)
            return false;
        const Ad *child = cursor->ad;
        while (child->parent != cursor->owner)
            child = child->parent;
        cursor->owner = child;
        cursor->next = 0;
    }
}
