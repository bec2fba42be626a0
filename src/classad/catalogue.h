/* The standard attributes of job and machine ads: what each holds, and when it is there. */
#pragma once

#include "classad/function.h"

typedef enum {
    IN_JOB = 1,
    IN_MACHINE = 2,
    IN_BOTH = IN_JOB | IN_MACHINE,
} AttrAds;

typedef enum {
    UNIT_NONE,
    UNIT_BYTES,
    UNIT_KIB,
    UNIT_MIB,
    UNIT_SECONDS, /* a duration */
    UNIT_EPOCH,   /* a moment, in seconds since 1970 */
    UNIT_COUNT,
    UNIT_CORES,
    UNIT_CODE, /* a number that names something: a state, a reason, a signal */
} AttrUnit;

/* For an attribute of both ads, this describes the job's. */
typedef enum {
    DEFINED_ALWAYS,
    DEFINED_ONCE_STARTED,  /* from the first start on; in a slot, while it has a job */
    DEFINED_WHILE_RUNNING, /* and not between runs */
    DEFINED_ONCE_MEASURED, /* from the first usage reading on */
    DEFINED_ONCE_EVICTED,
    DEFINED_WHILE_HELD,
    DEFINED_ONCE_HELD,
    DEFINED_ONCE_RELEASED,
    DEFINED_AFTER_EXIT,
    DEFINED_ONCE_REMOVED,
    DEFINED_IF_SUBMITTED, /* only if the submit file says so */
    DEFINED_SOMETIMES,    /* by version, configuration or circumstance */
} AttrDefined;

typedef struct {
    const char *name;
    AttrAds ads;
    TypeSet type; /* of its value, which may be that of an expression */
    AttrUnit unit;
    AttrDefined defined;
} AttrInfo;

/* In any case; NULL if it is not a standard attribute. */
const AttrInfo *catalogue_find(Str name);

/* Each attribute in turn, from 0; NULL after the last. */
const AttrInfo *catalogue_at(size_t index);

/* The attribute of one of `ads` that `typed` is probably a slip for, or NULL. */
const char *catalogue_suggest(Str typed, AttrAds ads);

/* Completes "X is undefined": "until the job starts". NULL for ALWAYS and SOMETIMES. */
const char *attr_undefined_when(AttrDefined defined);
