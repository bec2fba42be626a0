/*
 * Startable jobs that need the same have one shape. If the first of a shape does not fit, none of
 * them does, so the scheduler looks at the first of each, however many jobs are waiting.
 */
#pragma once

#include "pool/state.h"

typedef struct {
    char *text;
    bool is_stale; /* the rest must be read again */
    JobId first;
    int64_t priority;
    Amounts need; /* of the first */
    bool unslotted;
    bool is_favoured; /* it goes before all others */
    int overtakes;    /* by jobs that may keep the first waiting */
} Shape;

void shape_describe(Buf *out, const Job *job);

/* A job has come to this shape, or left it. The text may be empty, which is no shape. */
void shape_touch(Pool *pool, Str text);

/* What a program's jobs should request has changed. */
void shapes_touch_program(Pool *pool, int64_t program);

/* Finds the shapes in the store. */
void shapes_load(Pool *pool);

/* Brings each shape up to date, and drops those that have no job. */
void shapes_refresh(Pool *pool, const Site *site);

/* Moves the first job to a favoured shape, until it starts: loans were called in for its sake. */
void shape_favour_first(Pool *pool, const Site *site, const Shape *shape);
void shape_end_favour(Job *job);

/* Whether `a`'s first job comes before `b`'s. */
bool shape_precedes(const Shape *a, const Shape *b);

void shapes_free(Pool *pool);
