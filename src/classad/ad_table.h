/* An ad's hash table: in line, since reading a file of ads does little else but add to it. */
#pragma once

#include "classad/ad.h"

/* The slot that holds `name`, or the empty one where it belongs. */
static inline uint32_t *ad_slot_for(const Ad *ad, const Name *name)
{
    /* Multiplying by the golden ratio spreads neighbouring ids evenly. */
    uint32_t fraction = name->id * UINT32_C(0x9E3779B9);
    size_t at = (uint64_t)fraction * ad->slot_count >> 32;
    while (ad->slots[at] && !name_equal(ad->attrs.items[ad->slots[at] - 1].name, name))
        at = (at + 1) & (ad->slot_count - 1);
    return &ad->slots[at];
}

/* Field by field: built whole, it is copied through the stack, which triples the time of a scan. */
static inline void attr_set_text(Attr *attr, Str text, Syntax syntax)
{
    attr->expr = NULL;
    attr->text = text.ptr;
    attr->text_len = (uint32_t)text.len;
    attr->syntax = (uint8_t)syntax;
    attr->owns_scalar = false;
}
