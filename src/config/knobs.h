/* The knobs that plimsoll knows by name. docs/knobs.md is this table. */
#pragma once

#include "base/str.h"

typedef enum {
    KNOB_TEXT,
    KNOB_LIST, /* names parted by commas or blanks */
    KNOB_PATH,
    KNOB_BOOL,
    KNOB_COUNT,
    KNOB_SECONDS,
    KNOB_MIB,
    KNOB_KIB,
    KNOB_EXPRESSION, /* evaluated against a job or a slot */
} KnobType;

typedef struct {
    const char *name;     /* a '*' stands for a name of the user's choice */
    const char *fallback; /* the default, unexpanded; or NULL */
    KnobType type;
    const char *help; /* NULL if the knob is accepted, and changes nothing here */
} Knob;

/* Ends in a zeroed row. */
extern const Knob all_knobs[];

/* Whether `name` fits a pattern such as "SUBMIT_REQUIREMENT_*_REASON", in any letter case. */
bool knob_pattern_covers(const char *pattern, Str name);

/* By the first letter alone, to pass quickly over most of a long table. */
static inline bool knob_pattern_may_cover(const char *pattern, Str name)
{
    return pattern[0] == '*' || (name.len && ascii_lower(pattern[0]) == ascii_lower(name.ptr[0]));
}

/* The first row that covers `name`, or NULL. */
const Knob *knob_find(Str name);

/* The daemon that alone reads the knob in HTCondor, where plimsoll has no such part; or NULL. */
const char *knob_daemon(Str name);
