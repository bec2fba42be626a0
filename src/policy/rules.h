/*
 * A site's policy, parsed: the startd's rules, the system's periodic rules, the memory limit and
 * the submit requirements. A job's own rules stay in its ad. Rules never change once loaded.
 */
#pragma once

#include "base/error.h"
#include "base/job_id.h"
#include "base/vec.h"
#include "classad/ad.h"

typedef struct Rule Rule;
struct Rule {
    const char *name;    /* the knob, or the job's attribute */
    const Expr *when;    /* NULL if it is not set */
    const char *text;    /* `when` as HTCondor prints it, in a rule that may have a reason */
    const Expr *reason;  /* may be NULL */
    const Expr *subcode; /* may be NULL */
    const Rule *vanilla; /* a startd knob's _VANILLA variant, or NULL */
    Origin origin;
    bool warn_only; /* it yields a notice where it would have acted */
};

typedef VEC(Rule) RuleList;

typedef enum {
    STARTD_START,
    STARTD_WANT_SUSPEND,
    STARTD_SUSPEND,
    STARTD_CONTINUE,
    STARTD_PREEMPT,
    STARTD_WANT_HOLD,
    STARTD_WANT_VACATE,
    STARTD_KILL,
    STARTD_RETIREMENT_TIME,
    STARTD_VACATE_TIME,
    STARTD_KNOB_COUNT,
} StartdKnob;

typedef enum {
    PERIODIC_VACATE,
    PERIODIC_HOLD,
    PERIODIC_RELEASE,
    PERIODIC_REMOVE,
    PERIODIC_KIND_COUNT,
} PeriodicKind;

/* The values of CGROUP_MEMORY_LIMIT_POLICY. */
typedef enum {
    LIMIT_UNSET, /* as LIMIT_HARD, unless the startd's rules evict for resident memory */
    LIMIT_HARD,  /* the slot's Memory */
    LIMIT_CUSTOM,
    LIMIT_NONE,
} LimitPolicy;

/* LIMIT_UNSET if the word is none of them. */
LimitPolicy limit_policy_named(Str word);

extern const char *const startd_knobs[STARTD_KNOB_COUNT];
extern const char *const system_knobs[PERIODIC_KIND_COUNT];

/* The codes with which a rule that somebody wrote holds a job. Ends in REASON_NONE. */
extern const ReasonCode rule_hold_codes[];

/* A knob as it was loaded. */
typedef struct {
    const char *name;
    Str text;
    Origin origin;
} RuleKnob;

typedef struct {
    Rule startd[STARTD_KNOB_COUNT];
    bool startd_is_constant; /* no knob that bears on a running job is more than a literal */
    RuleList system[PERIODIC_KIND_COUNT]; /* in order: the named rules, then the unnamed one */
    RuleList submit_requirements;         /* `warn_only` if it _IS_WARNING */
    int64_t max_releases;                 /* negative for no limit */
    LimitPolicy limit_policy;
    Rule limit; /* `when` gives the MiB of a custom limit */
    VEC(RuleKnob) knobs;

    /* No knob: a guard inside HTCondor, which applies all other policy itself, sets it on a copy.
     */
    bool memory_only;
} Rules;

/*
 * Gives a knob's text with its macros expanded, or an empty text if it is not set. What it gives
 * lives in `arena`, or as long. False, with an error, if the text cannot be expanded.
 */
typedef bool KnobLookup(const void *context, const char *name, Arena *arena, Str *text,
                        Origin *origin, Error *err);

/*
 * Fails on a knob that does not parse, and on a name in PLIMSOLL_WARN_ONLY that is no rule's: that
 * rule would act unawares. The rules live in `arena`, and borrow nothing.
 */
const Rules *rules_load(Arena *arena, KnobLookup *lookup, const void *context, Error *err);

/* The rules of an empty config: the built-in limit alone. */
const Rules *rules_default(Arena *arena);

/* As lines of text, for guards and other hosts, and back. Names and origins survive. */
void rules_write(Buf *out, const Rules *rules);
const Rules *rules_read(Arena *arena, Str text, Error *err);
