/* The small text files of /proc and /sys, which the kernel writes afresh at each read. */
#pragma once

#include "base/buf.h"

/* Each replaces `text` with the whole file, or returns false with errno set. */
bool kernel_file_read(int folder_fd, const char *path, Buf *text);

/* For a file kept open, which costs a quarter as much. Its lines must be short. */
bool kernel_file_reread(int fd, Buf *text);

bool kernel_file_write(int folder_fd, const char *path, const char *text);

/* Takes the next word from `*rest` and gives its leading digits as a number; 0 if it has none. */
int64_t kernel_next_number(Str *rest);

/* The number on the line whose first word is `key`, or `fallback`. */
int64_t kernel_keyed_number(Str text, const char *key, int64_t fallback);
