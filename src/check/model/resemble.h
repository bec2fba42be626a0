/* Finds the known name that an unknown one was probably meant to be. */
#pragma once

#include "base/str.h"

typedef enum {
    LIKENESS_SLIP,   /* a letter or two, or the underscores, differ */
    LIKENESS_RECALL, /* or its words are reordered, shortened, or one fewer */
} Likeness;

/* Start with {.typed = name}, offer each known name, then read `best`. */
typedef struct {
    Str typed;
    Str best; /* empty while nothing is near enough */
    int distance;
    uint32_t letters; /* private */
} Resemblance;

void resemblance_offer(Resemblance *resemblance, Str known, Likeness likeness);

/* A bit for each letter that the name has. */
uint32_t letter_set(Str name);

/* Each set has at most two letters that the other lacks. */
static inline bool letters_are_near(uint32_t a, uint32_t b)
{
    uint32_t added = a & ~b, lost = b & ~a;
    added &= added - 1;
    lost &= lost - 1;
    return ((added & (added - 1)) | (lost & (lost - 1))) == 0;
}
