/*
 * The service's side of workers. A worker is a run with no job: it is submitted, claimed, followed
 * and cancelled as any other. What is added here is how many to have (supply.c), which runs each
 * gets (backlogs.c), and what they report (bulletins.c).
 *
 * A backlog is a batch with no array. Its worker claims each run as it starts it, so a run that the
 * service has claimed back can go to another.
 */
#pragma once

#include "engine/slurm/bulletin.h"
#include "engine/slurm/state.h"

struct FleetWorker {
    SlurmRun *run; /* its own */
    uint64_t kind; /* the hash of its shape */
    NodeSize size;
    bool is_leaving;

    /* From its bulletins. */
    bool has_reported;
    NodeSize taken;
    int64_t ends_ms;
    double recent_starts; /* each fades to a half in about a second */

    /* Of the runs that it was handed. */
    int64_t open, unstarted;
    NodeSize queued;   /* what those that have not started need */
    int64_t priority;  /* of the last */
    int64_t handed_ms; /* when */
};

/* What a worker is ordered with: its size and its terms. The texts live in `arena`. */
RunOrder worker_order(Arena *arena, const Slurm *slurm, const SlurmRun *first_job);

static inline bool worker_is_running(const FleetWorker *worker)
{
    return worker->run->holder.array && !worker->is_leaving;
}

static inline void size_add(NodeSize *sum, NodeSize part, int sign)
{
    sum->cpus += sign * part.cpus;
    sum->memory_mib += sign * part.memory_mib;
    sum->gpus += sign * part.gpus;
}

/* workers.c */

/* Makes a worker of a run that has its order, and a shape or a batch. */
void fleet_add(Slurm *slurm, SlurmRun *run);

/* Its run has ended: those that it had go back. `ending` is NULL if it left in good order. */
void fleet_remove(Slurm *slurm, FleetWorker *worker, const RunReport *ending);

/* It takes no more, and leaves when it has done what it has. */
void fleet_dismiss(FleetWorker *worker);

/* Slurm has refused it. Returns whether its jobs now ask for another kind. */
bool fleet_concede(Slurm *slurm, const FleetWorker *worker, Str refusal);

void fleet_show_waiting(Slurm *slurm, const FleetWorker *worker, Str reason);

/* Rewrites the ending of a run that was lost with, or in, a worker. It lives in `arena`. */
void fleet_excuse_loss(Slurm *slurm, SlurmRun *run, RunReport *ending, Arena *arena);

bool fleet_load(Slurm *slurm, Error *err);

/* As the service goes: dismisses the workers that have nothing to do. */
void fleet_release_idle(Slurm *slurm);

/* supply.c */

/* Orders and withdraws workers, as the runs that wait for them call for. */
void fleet_follow_demand(Slurm *slurm);

/* backlogs.c */

/* Returns whether it did anything. */
bool backlogs_refill(Slurm *slurm);

/* Keep a worker's figures in step with a run of its backlog. */
void backlog_note_handed(Slurm *slurm, SlurmRun *run);
void backlog_note_started(SlurmRun *run);
void backlog_note_gone(Slurm *slurm, SlurmRun *run);

/* bulletins.c */

/* Reads up to the bulletin of that number, or with 0 the last. False if it cannot yet be read. */
bool bulletins_read(ResultScan *scan, FleetWorker *worker, int64_t number);

/* For a worker that is over: reads any that the folder's listing does not show yet. */
void bulletins_read_unlisted(Slurm *slurm, FleetWorker *worker);
