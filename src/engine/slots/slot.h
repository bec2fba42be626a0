/*
 * A slot is what a node has given to one run, from the order to the end of it. This folder joins a
 * job (job/job.h), its lease (place/node.h) and its engine, for whoever plans a node.
 *
 * A guard knows a limit, a lease and a room. The limit is the job's own, and an `auto` job's is
 * raised as soon as it asks. The lease is what the node has promised. The room is memory that
 * nobody has claimed, into which a job runs on while it asks for a higher limit.
 */
#pragma once

#include "engine/engine.h"
#include "job/job.h"
#include "place/plan.h"

/* For a Node's `patience_ms`, and between readings of its machine's memory. */
enum { NODE_PATIENCE_MS = 600000, NODE_MEASURE_EVERY_MS = 50 };

typedef struct {
    RunId run;
    Engine *engine;
    Node *node;  /* NULL if it takes nothing from one; each lease there is owned by a Slot */
    Lease lease; /* its amounts are the slot's, with a node or without */
    int number;
    char *assigned[MAX_RESOURCES]; /* "CUDA0,CUDA1", or NULL */

    /* As its guard has been told. */
    int64_t limit_mib, lease_mib, room_mib;
    bool may_grow;

    bool is_near_limit;
    bool is_asking; /* for a higher limit */
    bool may_wait;  /* for that; otherwise it restarts */
    Buf step;       /* what it would change in the job's ad, as stored lines */
    bool is_stopping;
    bool stops_fast; /* if it is stopped */
} Slot;

/* What plan() must know of a job that could start, with its `need` worked out. */
Applicant slot_applicant(const Site *site, const Job *job, Forecast *forecast);

/*
 * Appends all that a job's ad gains when a run is ordered. `node` is NULL for a run that takes
 * nothing from it; `engine` is the name of one that is elsewhere, or NULL.
 */
void slot_write_ticket(Buf *ticket, const Site *site, const Job *job, const Applicant *applicant,
                       const Node *node, const char *engine);

/* Fills in a zeroed slot, or brings one up to date, from a job whose run has been ordered. */
void slot_describe(Slot *slot, const Site *site, const Job *job);

/* These two then put it on a node: as a plan offered, or as it was found after a restart. */
void slot_take_start(Slot *slot, Node *node, const Plan *decided, Forecast *forecast,
                     int64_t now_ms);
void slot_take_found(Slot *slot, Node *node, const Site *site, const Job *job, Forecast *forecast,
                     int64_t now_ms);

/* Takes it off its node, and frees what it holds. */
void slot_release(Slot *slot, int64_t now_ms);

/* What the slot adds to the machine's ad. */
void slot_add_lines(const Slot *slot, const Site *site, const Job *job, Buf *out);

/* `extra_lines` are for the slot's ad. */
void slot_send_start(Slot *slot, const Site *site, const Job *job, Str ticket, Str extra_lines);

/* A change is due, so what it has asked for must not be granted: it will ask again if need be. */
void slot_drop_ask(Slot *slot, int64_t now_ms);

/* Stops the run or updates it, whichever its job calls for. */
void slot_send_change(Slot *slot, const Site *site, const Job *job, Str extra_lines,
                      int64_t now_ms);

/* The rest is in memory.c, and is for slots on a node. */

void slot_take_lease_report(Slot *slot, const RunReport *report, int64_t now_ms);

/* The job's ad has taken a report of its usage. */
void slot_note_usage(Slot *slot, const Job *job, int64_t now_ms);

/* Takes RUN_WANTS_MEMORY. Returns whether slot_send_change is due; if not, a plan may answer. */
bool slot_take_ask(Slot *slot, const Site *site, Job *job, const RunReport *report, int64_t now_ms);

/* Carries out a plan's order, unless that changes the job: then it returns false. */
bool slot_obey(Slot *slot, const Order *order, int64_t now_ms);

/* For the others. Afterwards slot_send_change is due. */
void slot_obey_with_job(Slot *slot, const Site *site, Job *job, const Order *order);

/* After a plan: tells the guards of jobs that are near their limits how much room there is now. */
void slots_send_rooms(Node *node);
int64_t slot_room_mib(const Slot *slot);

/* The run has ended, and the job has taken that report. Returns whether the forecast learnt. */
bool slot_teach(Slot *slot, const Job *job, const RunReport *end, int64_t now_ms);
