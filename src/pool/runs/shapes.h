/*
 * Keeps the list of waiting shapes (place/waiting.h) in step with the store. A startable job's row
 * has a text that is the same for all of its shape, and an index gives the first with each.
 */
#pragma once

#include "pool/queue/entries.h"

void shape_describe(Buf *out, const Site *site, const Job *job);

/* A job has come to this shape, or left it. The text may be empty, which is no shape. */
void shape_touch(Pool *pool, Str text);

/* What a program's jobs should request has changed. */
void shapes_touch_program(Pool *pool, int64_t key);

/* Finds the shapes in the store. */
void shapes_load(Pool *pool);

/* Brings those that were touched up to date, and drops those that have no job. */
void shapes_refresh(Pool *pool, const Site *site);

/* The first job of a shape that is up to date, sized if it is `auto`. It reads nothing. */
bool shape_open_first(Pool *pool, Shape *shape, Entry *entry);

/* After shape_open_first: the shape is not listed while that job is its first. */
void shape_withhold_first(Shape *shape);

void shapes_free(Pool *pool);
