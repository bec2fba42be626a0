/* Chirp: the starter's service by which a job sets attributes of its own ad. */
#pragma once

#include "base/error.h"

/* Gives a descriptor to close; or -1 if the starter offers no such service, or does not answer. */
int chirp_open(void);

/*
 * Each of these fails on a descriptor of -1. `value` is an expression with no line break.
 * By default only the first is allowed: it goes with the starter's next report, or its last.
 */
bool chirp_set_later(int fd, const char *name, const char *value);

/* This needs WantRemoteUpdates in the job's ad. */
bool chirp_set_now(int fd, const char *name, const char *value);

/* An attribute as it would be after that report, if it is a whole number; or 0. */
int64_t chirp_get_number(int fd, const char *name);

/* Appends text as a string that reads alike in both syntaxes, and is short enough to be sent. */
void chirp_quote(Buf *out, const char *text);

/* The folder in which the starter keeps a job's ads; "." if that is not known. */
const char *scratch_folder(void);
