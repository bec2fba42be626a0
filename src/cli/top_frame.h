/* One screenful of `top`. */
#pragma once

#include "base/error.h"
#include "listing/selection.h"

typedef struct {
    const Selection *who;
    int columns;
    size_t rows;      /* of the screen, or 0 for as many as it takes */
    size_t first_job; /* how far it is scrolled; a frame brings it within bounds */
    bool by_memory;
    bool is_unicode, is_coloured;

    /* Each running job's CPU time at the last frame. */
    Arena samples_arena;
    Map samples;
} TopView;

/* Appends lines that are safe to print, and no wider than the screen. */
bool top_frame(Buf *out, TopView *view, Error *err);

void top_view_free(TopView *view);
