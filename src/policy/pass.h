/*
 * One pass of rules over a subject: the workings of this layer. A pass first finds the rule that
 * acts, which costs no more than evaluating it, and only then puts the finding into words.
 */
#pragma once

#include "policy/clause.h"
#include "policy/verdict.h"

typedef enum {
    VIEW_JOB,         /* MY is the job, and there is no TARGET */
    VIEW_SLOT,        /* MY is the slot, and TARGET the job */
    VIEW_JOB_ON_SLOT, /* the other way round */
} View;

typedef struct {
    Subject subject;
    Arena *arena;
    bool is_trial; /* a "what if": it gives no notices, and sets `read_memory` */
    bool read_memory;
    Verdict verdict;
} Pass;

typedef enum { OUTCOME_FALSE, OUTCOME_TRUE, OUTCOME_UNEVALUABLE } Outcome;

typedef struct {
    Action action;
    ReasonCode code;
    Rule rule;
} Finding;

Eval view_eval(const Subject *subject, View view, Arena *arena);

/* The schedd cuts a number to an integer first, so that 0.5 is false; the startd does not. */
Outcome view_outcome(View view, Value value);

Value pass_value(Pass *pass, View view, const Expr *expr);

/* The rule must be set. If it cannot be evaluated, that is noticed. */
Outcome pass_test(Pass *pass, View view, const Rule *rule);

/* As pass_test, for a rule that gives a number. False also if it is not set. */
bool pass_number(Pass *pass, View view, const Rule *rule, int64_t *number);

/* Notices that a warn-only rule would have acted. */
void pass_warn(Pass *pass, const Rule *rule, Action action, Clause clause);

/* As pass_warn, with the clause of `condition` that decided it. */
void pass_warn_of_clause(Pass *pass, View view, const Rule *rule, Action action,
                         const Expr *condition);

/* The rule's own reason, or NULL if it has none or that gives no text. */
const char *pass_written_reason(Pass *pass, View view, const Rule *rule);

/*
 * Makes a finding the verdict. `condition` gives the clause. The reason is the rule's own, or else
 * `sentence` and that clause.
 */
void pass_conclude(Pass *pass, View view, const Finding *finding, const Expr *condition,
                   const char *sentence);

/* The job's attribute `name` as a rule, without its reason. `when` is NULL if there is none. */
Rule pass_job_rule(const Pass *pass, const Name *name);
