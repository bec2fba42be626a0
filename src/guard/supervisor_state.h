/* A supervisor's state, for supervisor.c (the run), judging.c (its rules) and growing.c (its room).
 */
#pragma once

#include "guard/events.h"
#include "guard/hold/memory_wait.h"
#include "guard/meter/monitor.h"
#include "guard/process/launcher.h"
#include "guard/process/sentinel.h"
#include "policy/claim.h"

enum { MS = 1000 * 1000, SECOND = 1000 * MS };

typedef enum {
    PHASE_IDLE,
    PHASE_RUNNING, /* suspended, being vacated or held at its lease too */
    PHASE_ASKING,  /* until the caller has answered GUARD_WANTS_MEMORY */
    PHASE_KILLING,
} Phase;

typedef struct {
    Phase phase;
    GuardTerms terms;
    Claim claim;
    pid_t first_pid; /* 0 once it has been reaped */
    int wait_status;
    const Verdict *verdict; /* that is ending the run, or would if memory is refused */
    bool ordered;
    int64_t first_ended_ns; /* once only leftovers run on */
    bool spares_no_leftovers;
    int64_t threshold_bytes;  /* the least usage at which a rule would act */
    int64_t last_words_bytes; /* up to which it may pass its lease, to heed a signal to end */
    int64_t backstop_bytes;
    int64_t slot_mib;
    int64_t judge_at_ns, killed_at_ns, kill_again_at_ns;

    /* What the caller has been told. */
    bool told_of_nearness, told_of_blindness, told_of_backstop;
    int64_t told_peak_mib, tell_peak_at_ns;
    LeaseStanding told_standing;
    int64_t tell_standing_at_ns;
} Run;

struct Supervisor {
    Launcher launcher;
    Sentinel sentinel;
    Monitor monitor;
    MemoryWait wait;
    Events events;
    int64_t machine_mib;
    bool can_mark;
    LiveUsage *live;
    int children_fd; /* SIGCHLD */
    Arena scratch;
    Run run;
};

static inline bool run_is_suspended(const Run *run)
{
    return run->terms.is_suspended || run->claim.activity == ACTIVITY_SUSPENDED;
}

static inline bool run_is_watched(const Run *run)
{
    return run->phase == PHASE_RUNNING || run->phase == PHASE_ASKING;
}

static inline void tell(Supervisor *supervisor, GuardEventKind kind)
{
    events_add(&supervisor->events, (GuardEvent){.kind = kind});
}

static inline void remark_once(Supervisor *supervisor, bool *is_told, const char *text)
{
    if (!*is_told)
        events_add_remark(&supervisor->events, text);
    *is_told = true;
}

/* supervisor.c */
void publish_usage(const Supervisor *supervisor);
void kill_job(Supervisor *supervisor);

/* judging.c */
void show_usage_to_rules(const Supervisor *supervisor);
void aim(Supervisor *supervisor); /* finds the threshold, and sets the backstop */
int64_t ceiling_bytes(const Run *run);
void judge(Supervisor *supervisor);
void yield_to_backstop(Supervisor *supervisor);
void begin_vacating(Supervisor *supervisor, int signal);

/* growing.c */

/* Holds the job or lets it go, as its usage now calls for, and sets the monitor's next limit. */
void keep_within_allowance(Supervisor *supervisor);
/* A job that is held at its lease runs on a little, so that its handler can. */
void let_it_hear_signal(Supervisor *supervisor);
void ask_for_memory(Supervisor *supervisor);
void abandon_if_wait_failed(Supervisor *supervisor);
void tell_of_growth(Supervisor *supervisor);
