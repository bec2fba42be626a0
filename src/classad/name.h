/*
 * Attribute names are interned, so that comparing two costs one instruction. Each spelling has one
 * Name, which lives as long as the process; spellings that differ only in case share an `id`.
 * The table is not locked: ClassAds belong to one thread.
 */
#pragma once

#include "base/str.h"

typedef struct Name {
    Str text;    /* ends in NUL */
    uint32_t id; /* small, dense and above 0 */
} Name;

__attribute__((returns_nonnull)) const Name *name_intern(Str spelling);

/* Some spelling of the name, or NULL if none was ever interned, and so no ad holds it. */
const Name *name_find(Str spelling);

/* The Name of a string literal, looked up only the first time that this line runs. */
#define NAME(literal)                                                                              \
    ({                                                                                             \
        static const Name *interned;                                                               \
        interned ? interned : (interned = name_intern(STR(literal)));                              \
    })

static inline bool name_equal(const Name *a, const Name *b)
{
    return a->id == b->id;
}

/* Whether it can be written without quotes: a letter or _, then letters, digits and _. */
bool name_is_plain(Str spelling);
