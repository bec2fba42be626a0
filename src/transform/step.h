/* One statement of a transform or a route, such as `SET RequestMemory 2048`. */
#pragma once

#include "base/error.h"

typedef enum {
    VERB_NAME, /* these four describe the transform, and are read before anything is expanded */
    VERB_REQUIREMENTS,
    VERB_UNIVERSE,
    VERB_TRANSFORM,
    VERB_SET,
    VERB_DEFAULT,
    VERB_EVALSET,
    VERB_EVALMACRO,
    VERB_COPY,
    VERB_RENAME,
    VERB_DELETE,
    VERB_COUNT,
} Verb;

extern const char *const verb_names[VERB_COUNT];

/* Its texts lie within the line. */
typedef struct {
    Verb verb;
    Str subject;     /* the attribute or macro that it acts on */
    bool is_pattern; /* the subject was written /like this/ */
    Str operand;     /* an expression, or a new name; unexpanded */
} TransformStep;

/* Whether the line is meant as a step: it is neither `name = value`, nor an `if` or its like. */
bool transform_is_step(Str line);

bool transform_step_parse(Str line, TransformStep *step, Error *err);

/* The older syntax is an ad. Gives what `set_Rank` and its like do; false for any other name. */
bool transform_step_of_attribute(Str name, TransformStep *step);

static inline bool transform_is_ad(Str body)
{
    return str_starts_with(str_trim_left(body), STR("["));
}
