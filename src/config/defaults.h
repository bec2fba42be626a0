/* The values that names have before any file is read. */
#pragma once

#include "macro/set.h"

typedef struct {
    const char *name;
    const char *value;                   /* unexpanded; or NULL, and then... */
    const char *(*detect)(Arena *arena); /* ...this finds it out, only when it is asked for */
} Predefined;

/* Macros that are there for files to use, and are not knobs. Ends in a zeroed row. */
extern const Predefined all_predefined[];

/* For MacroSet, which is also the context: a knob's default, or a predefined macro. */
bool default_find(void *context, Str name, Str *value);
