/* The HTCondor config that puts this program around every job of a startd. */
#pragma once

#include "base/error.h"

#define WATCHER_COMMAND "wrapper-watcher"

/* Fails if a config file cannot spell the path of `program`. */
bool config_lines_write(Buf *out, const char *program, Error *err);
