/* Reads "Name = value" lines, in which a blank line or a banner ends each ad. */
#pragma once

#include "adio/window.h"
#include "classad/ad.h"

/* A zeroed one is ready. */
typedef struct {
    size_t junk;
    int first_junk_line;
    bool has_banners;
    bool ran_out;       /* the last ad had nothing to end it */
    size_t usual_count; /* of attributes, going by the last ad */
    VEC(Ad *) waiting;  /* going backwards: the rest of a block's ads, in its arena */
} LongForm;

static inline bool long_form_is_cut(const LongForm *form)
{
    return form->has_banners && form->ran_out;
}

/*
 * Fails at a line that a typographic quote or its like has broken. Values are otherwise not parsed
 * until needed, so this looks only at the window, which holds the whole of a file made by hand.
 */
bool long_form_check_typing(const Window *window, Error *err);

/* As ad_reader_next. Each resets `arena` when it may; `*line` is where the ad began. */
bool long_form_next(LongForm *form, Window *window, Arena *arena, Ad **ad, int *line, Error *err);
bool long_form_previous(LongForm *form, Window *window, Arena *arena, Ad **ad, Error *err);
