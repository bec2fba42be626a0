/* What `advise` and `report` read: event logs, ads and traces, told apart by content, or the pool.
 */
#pragma once

#include "advise/survey.h"
#include "advise/trace.h"
#include "cli/args.h"

typedef struct {
    Arena arena;
    VEC(const char *) files; /* none is the pool */
    const Expr *constraint;
    int64_t quantum_mib; /* 0 unless it was given */
} SurveyInput;

SurveyOptions survey_input_options(const SurveyInput *input);

extern const Flag survey_input_flags[];

/* Takes the operand, or the flag of that table, just read. */
void survey_input_take(SurveyInput *input, const Args *args);

/* The value just read, as an expression that lives as long as `input`. */
const Expr *survey_input_expression(SurveyInput *input, const Args *args);

/* Hands each job to `sink`, and says on standard error what had to be skipped. */
bool survey_input_read(const SurveyInput *input, JobSink sink, Error *err);

/* Says on standard error how many jobs came more than once, if any did. */
void survey_input_tell_repeats(const Survey *survey);
