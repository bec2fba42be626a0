/* What preview and why share: their flags, and getting a policy and the pool's machine. */
#pragma once

#include "cli/args.h"
#include "explain/page.h"
#include "explain/site_policy.h"

enum { FLAG_JOBS = 1, FLAG_NOW, FLAG_ALLOW_COMMANDS, FLAG_OWN };

extern const Flag explaining_flags[];

typedef struct {
    const char *jobs; /* NULL for the pool */
    int64_t now;      /* 0 if not given */
    bool allow_commands;
} Explaining;

/* Takes the flag just read, if it is one of `explaining_flags`. */
bool explaining_take(Explaining *options, Args *args);

/* The config in `path`, or the user's if that is NULL. It says which commands it did not run. */
Config *explaining_config(const Explaining *options, const char *path, Arena *arena, Error *err);

/* The pool's partitionable slot. NULL if no service runs and none is to be started, or on failure.
 */
const Ad *explaining_pool_slot(bool may_start, Arena *arena, Error *err);

Page explaining_page(void);

/* Prints the text and frees it. */
void explaining_show(Page *page);
