/* Signals as input to a loop. */
#pragma once

#include "base/error.h"

#include <signal.h>

/* Each blocks the signals, and gives a signalfd for them that does not block; or -1. */
int signals_open_set(const sigset_t *set, Error *err);
int signals_open(const int *numbers, Error *err); /* `numbers` ends in 0 */

#define SIGNALS(...) ((const int[]){__VA_ARGS__, 0})
