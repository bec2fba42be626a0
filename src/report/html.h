/* Private to this folder: the pieces that the sections of the page are made of. */
#pragma once

#include "advise/survey.h"

/*
 * A user's text, escaped. So that the page's size has a bound, a very long one loses its middle,
 * and gains a mark that tells it from others with the same ends.
 */
void html_name(Buf *out, Str name);

/* Either part may be empty. */
typedef struct {
    Str program, owner;
} Title;

Title group_title(const Group *group);

/* The page's search shows or hides the element that holds this one. */
void html_title(Buf *out, const char *tag, Title title);

/* `lead` is HTML. */
void html_open_section(Buf *out, const char *id, const char *heading, const char *lead);
void html_close_section(Buf *out);

/* `headings` ends in NULL. The rows come in falling order of column `sorted_by`. */
void html_open_table(Buf *out, const char *const *headings, int sorted_by);
void html_open_row(Buf *out, Title title);

/* `value` is what the column sorts by. */
void html_cell(Buf *out, double value, ShortText text);
void html_count_cell(Buf *out, size_t count);

/* If rows were left out, says how many. */
void html_close_table(Buf *out, size_t shown, size_t rows);
