/* Text for a person at a terminal. Whatever is put on a page is made safe to print. */
#pragma once

#include "base/counts.h"
#include "base/error.h"

typedef struct {
    Buf text;
    bool colour;
} Page;

typedef enum { TONE_PLAIN, TONE_STRONG, TONE_FAINT, TONE_ALERT, TONE_WARNING } Tone;

void page_put(Page *page, Tone tone, const char *format, ...) PRINTF_LIKE(3);

/* As page_put, and ends the line. */
void page_line(Page *page, Tone tone, const char *format, ...) PRINTF_LIKE(3);
void page_end_line(Page *page);

/* Fills the line with spaces up to `column`, or adds two if it is already there. */
void page_tab(Page *page, size_t column);

/* Ends the line with "  (FILE:LINE)", if that is known. */
void page_end_with_origin(Page *page, Origin origin);
