/* The part of a file that is in memory. It grows only to hold one whole ad. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

typedef struct {
    const char *file_name;
    int fd; /* negative if all the text was given */
    Buf bytes;
    Str unread;
    bool is_last; /* no more will come: `unread` reaches the file's end, or going back its start */
    int line;     /* where `unread` begins; 0 going backwards */
    off_t offset; /* going backwards, where `unread` begins */
} Window;

static inline Origin window_origin(const Window *window)
{
    return (Origin){.file = window->file_name, .line = window->line};
}

/* These add to the end of `unread`, or to its start, and may move it. */
bool window_extend(Window *window, Error *err);
bool window_extend_back(Window *window, Error *err);

/* Moves past `bytes` of `unread`. */
void window_pass(Window *window, size_t bytes);

/* Counts lines as `line` does, which stops at INT_MAX. */
void window_count_lines(Window *window, size_t count);
