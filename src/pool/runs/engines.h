/* The pool's engines: one of each kind that the settings, or a run, call for. */
#pragma once

#include "pool/state.h"

/* Opens them, and takes up the runs that they have. */
bool engines_open(Pool *pool, Error *err);
void engines_close(Pool *pool);

/* Gives them these settings, and completes the settings' machine with what they know. */
bool engines_configure(Pool *pool, Settings *settings, Error *err);

/* With an engine elsewhere, the machine is its largest node. Returns whether that has changed. */
bool engines_follow_size(Pool *pool, Settings *settings);

/* NULL if it is not open. */
Engine *engine_of_kind(const Pool *pool, const EngineKind *kind);

void engines_note_commit(Pool *pool);
