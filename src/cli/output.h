/* What the commands print. Standard output goes through stdio, and out_finish checks it. */
#pragma once

#include "base/error.h"

#include <stdio.h>

/* Writes text that is already fit for its destination, and empties the buffer. */
void out_write(Buf *text);

/* The same for users' text: a script gets it byte for byte, and a terminal gets it made harmless.
 */
void out_write_lines(FILE *stream, Buf *text);

/* Each prints one line, with anything that could drive a terminal made harmless. */
void say(const char *format, ...) PRINTF_LIKE(1);       /* standard output */
void say_aside(const char *format, ...) PRINTF_LIKE(1); /* standard error */
void complain(const char *format, ...) PRINTF_LIKE(1);  /* standard error, after "plimsoll: " */

/* Prints the error with its place, and returns `status`. */
int complain_of(const Error *err, int status);

/* Flushes standard output. Returns `status`, or a failure if output was lost. */
int out_finish(int status);

/* One that can move its cursor. Even a dumb one acts on some of what it is sent. */
bool is_terminal(FILE *stream);

/* On a terminal, unless NO_COLOR is set or TERM is dumb. */
bool wants_colour(FILE *stream);

/* Of the terminal, or 80. */
int terminal_columns(FILE *stream);
