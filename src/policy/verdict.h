/*
 * Policy is pure: a Subject goes in and a Verdict comes out. Nothing here changes an ad, reads the
 * clock or keeps state. A verdict's texts live in the arena passed in, or as long as the rules;
 * the arena also takes scratch values, so reset it now and then.
 */
#pragma once

#include "base/job_id.h"
#include "policy/rules.h"

typedef struct {
    const Rules *rules;
    const Ad *job;
    const Ad *slot;       /* chained to the machine's ad; NULL for a job that has no slot */
    int64_t now;          /* epoch seconds */
    bool site_rules_only; /* leave out the job's own rules, to see what the site's would do */
} Subject;

/* Follows the figures of a stop for memory, lest they be read as all that the job needs. */
#define NEED_IS_UNKNOWN "it may need far more"

typedef enum {
    ACTION_NONE,
    ACTION_HOLD,
    ACTION_RELEASE,
    ACTION_REMOVE,
    ACTION_EVICT,    /* back to idle; at exit, on_exit_remove was false */
    ACTION_SUSPEND,  /* SIGSTOP */
    ACTION_CONTINUE, /* SIGCONT */
    ACTION_KILL,     /* an eviction under way is out of time; the earlier verdict stands */
    ACTION_COMPLETE, /* at exit: the job is done */
    ACTION_REFUSE,   /* a submit requirement, START or Requirements is not met */
} Action;

typedef enum {
    NOTICE_UNEVALUABLE, /* the rule was UNDEFINED or ERROR, and acted as it would in HTCondor */
    NOTICE_WARN_ONLY,   /* the rule would have taken `action` */
    NOTICE_REMARK,      /* from the guard, about no rule: only `text` is set, and `rule` is "" */
} NoticeKind;

/* Every pass gives its notices afresh: whoever reports them leaves out repeats, by `rule`. */
typedef struct {
    NoticeKind kind;
    const char *rule;
    Origin origin;
    Action action;
    const char *text;    /* a whole sentence, with the rule and the cause */
    const char *cause;   /* "request_memory is undefined"; or as a verdict's `clause` */
    const char *values;  /* WARN_ONLY: as a verdict's */
    const Name *missing; /* the first attribute that was undefined and is not standard, or NULL */
} Notice;

typedef struct {
    Action action;
    ReasonCode code; /* of a hold, or (from 1000) of an eviction */
    int subcode;
    const char *rule; /* NULL if no rule acted */
    Origin origin;
    const char *reason;      /* never NULL if `rule` is set */
    bool reason_was_written; /* by the site or the user, so nothing has been added to it */
    const char *clause;      /* the part that decided, "MemoryUsage > Memory"; or NULL */
    const char *values;      /* what that read, "MemoryUsage = 201, Memory = 128"; or NULL */

    /* When a run ends: how long the job has between its kill signal and SIGKILL. 0 is at once. */
    int64_t grace_seconds;

    /* The job used too much memory, whatever the code says: had it used little, it would go on. */
    bool for_memory;
    int64_t used_mib, limit_mib; /* the limit is the most that the rule allows */
    int64_t remedy_mib;          /* a request worth trying, or 0 if the rule pays no heed to it */
    const char *advice;          /* those three in words, if `reason_was_written`; or NULL */

    bool read_clock; /* the outcome may change with time alone */
    VEC(Notice) notices;
} Verdict;

/* The `rule` of an eviction by the guard, of a job that it could not hold unharmed at its lease. */
#define RULE_CANNOT_HOLD "PlimsollHold"

/* "hold", "remove" and so on. */
const char *action_name(Action action);
