/*
 * Every name that some HTCondor since 8.0 reads, whether or not plimsoll acts on it. The tables in
 * vocabulary/ are written by scripts/derive-vocabulary.
 */
#pragma once

#include "base/str.h"

typedef enum {
    VOCABULARY_KNOBS,
    VOCABULARY_TEMPLATES, /* "POLICY:PREEMPT_IF" */
    VOCABULARY_COMMANDS,  /* of a submit file, in each spelling */
    VOCABULARY_ATTRIBUTES,
} Vocabulary;

/* BOOL, INT and REAL are given only where HTCondor refuses any other value. */
typedef enum {
    KNOWN_TEXT,
    KNOWN_LIST,
    KNOWN_PATH,
    KNOWN_BOOL,
    KNOWN_INT,
    KNOWN_REAL,
    KNOWN_EXPR,
} KnownType;

enum {
    HAS_DEFAULT = 1,
    SET_BY_TEMPLATE = 2, /* and read by no daemon */
    OF_JOB = 4,          /* the ads for which the manual lists an attribute */
    OF_MACHINE = 8,
    OF_DAEMON = 16,
};

/* A series of releases is major * 100 + minor. Rows hold no pointers, so they cost no start-up. */
typedef struct {
    char name[62];
    uint8_t type, flags;
    uint16_t first_series, last_series; /* 0 if it is older than 8.6, and if it is still there */
    char fallback[12];                  /* the default, if that is a plain number or boolean */
} KnownName;

typedef struct {
    const KnownName *items; /* sorted, in lower case */
    size_t count;
} KnownNames;

KnownNames vocabulary_all(Vocabulary vocabulary);

/* Those that start with `prefix`, in any case. */
KnownNames vocabulary_starting(Vocabulary vocabulary, Str prefix);

/* In any case; or NULL. */
const KnownName *vocabulary_find(Vocabulary vocabulary, Str name);

/* As vocabulary_find, but also a knob with a part of the site's choice, such as GROUP_QUOTA_x. */
const KnownName *vocabulary_find_knob(Str name);

bool known_in_series(const KnownName *known, int series);
