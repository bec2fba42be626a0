/* Private to this folder: the pieces that the sections of the page are made of. */
#pragma once

#include "advise/survey.h"

/* A user's text, escaped; a long one loses its middle, so that the page's size has a bound. */
void html_name(Buf *out, Str name);

/* The page's search shows or hides the element that holds this one. */
void html_findable_name(Buf *out, const char *tag, Str name);

/* `lead` is HTML. */
void html_open_section(Buf *out, const char *id, const char *heading, const char *lead);
void html_close_section(Buf *out);

/* `headings` ends in NULL. The rows come in falling order of column `sorted_by`. */
void html_open_table(Buf *out, const char *const *headings, int sorted_by);
void html_open_row(Buf *out, Str name);

/* `value` is what the column sorts by. */
void html_cell(Buf *out, double value, ShortText text);
void html_count_cell(Buf *out, size_t count);

/* If rows were left out, says how many. */
void html_close_table(Buf *out, size_t shown, size_t rows);
