/* What a supervisor has yet to tell its caller. It holds copies, so the rules may be replaced. */
#pragma once

#include "guard/supervisor.h"

/* Zeroed, it is empty. */
typedef struct {
    Arena arena; /* lasts for a run */
    VEC(GuardEvent) waiting;
    StrVec noticed_rules;
} Events;

void events_reset(Events *events);
void events_free(Events *events);

void events_add(Events *events, GuardEvent event);

/* Adds those of a verdict's notices that are about a rule not yet heard of in this run. */
void events_add_notices(Events *events, const Verdict *verdict);

/* Adds a notice that is about no rule. */
void events_add_remark(Events *events, const char *text);

/* Takes the oldest. False if there is none. */
bool events_take(Events *events, GuardEvent *event);

/* A copy, without the notices, that lasts for the run. */
const Verdict *events_keep_verdict(Events *events, const Verdict *verdict);
