/* The $FUNCTION(...) forms. Private to this layer. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "classad/value.h"

typedef struct MacroCall {
    Str name;
    Str body; /* already expanded */
    Arena *scratch;
    const char *folder; /* as in MacroScope */
    const Ad *job;      /* as in MacroSet */
    bool varies;        /* the same arguments may give another result */

    /* Gives the expanded value of a macro, and whether there is one of that name. */
    bool (*look_up)(const struct MacroCall *call, Str name, Str *value, bool *found, Error *err);
    void *context;
} MacroCall;

typedef struct {
    const char *name;
    bool (*run)(MacroCall *call, Buf *out, Error *err);
    bool refuses_brackets; /* HTCondor ends its arguments at the first ')', and then fails */
} MacroFunction;

/* Names are upper case. NULL if there is none. */
const MacroFunction *macro_function_find(Str name);

/* Appends the parts of `path` that the letters after $F ask for. */
void path_parts_add(MacroCall *call, Buf *out, Str path, Str letters);

#define PATH_PART_LETTERS "abdfnpquwx"
