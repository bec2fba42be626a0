/*
 * Decides who starts, who grows, who waits and who restarts on one node. It reads no clock and does
 * no I/O. docs/packing.md has the method.
 *
 * Call plan() after anything has changed, and at `wake_ms`. Carry out the orders; if there is a
 * start, take it up or drop the job from `waiting`, and plan again.
 */
#pragma once

#include "place/waiting.h"

typedef enum {
    ORDER_GROW,   /* the lease has been raised; so has the limit, if it was asked for */
    ORDER_SHRINK, /* the lease stays as it is until the guard confirms */
    ORDER_HOLD,   /* the job has begun to wait; its guard need not be told */
    ORDER_EVICT,  /* kill the job at once */
} OrderKind;

typedef enum {
    EVICT_NO_ROOM,       /* it outgrew its limit or had none, and waiting did not help */
    EVICT_LOAN_NEEDED,   /* by another job */
    EVICT_LOAN_SHORT,    /* the machine is short of what it had borrowed */
    EVICT_MACHINE_SHORT, /* the first last resort */
    EVICT_LONG_WAIT,     /* the second */
} Eviction;

typedef struct {
    OrderKind kind;
    Lease *lease;
    int64_t lease_mib; /* for the guard, to grow or shrink to */
    Ask answers;       /* with ORDER_GROW and ORDER_EVICT */
    Eviction why;      /* with ORDER_EVICT */
} Order;

/* Why the first waiting job did not start. */
typedef enum {
    OBSTACLE_NONE,
    OBSTACLE_CLOSED,
    OBSTACLE_MACHINE_SHORT,
    OBSTACLE_RESOURCES, /* something that it must reserve is taken */
    OBSTACLE_GROWTH,    /* a running job waits for memory */
    OBSTACLE_FORECAST,  /* running jobs are expected to need the memory */
    OBSTACLE_SAFETY,    /* the jobs might not all be able to finish */
} Obstacle;

/* Zeroed at first, and reused. */
typedef struct {
    VEC(Order) orders;
    Shape *start;      /* its first job starts; or NULL */
    int64_t start_mib; /* with this lease */
    Shape *passed;     /* the shape that the start overtakes, or NULL */
    bool delays;       /* and may delay */
    bool is_scout;     /* as in a Lease */
    Shape *favour; /* mark its first job as favoured, before any borrower is requeued; or NULL */
    Obstacle obstacle;
    bool watches_machine; /* measure it often, and plan again if it becomes or stops being short */
    int64_t wake_ms;      /* INT64_MAX if time alone changes nothing */
} Plan;

void plan(Node *node, const Waiting *waiting, int64_t now_ms, Plan *out);

/* Fills in `lease` and adds it to the node. It keeps its owner, and a forecast if the job has none.
 */
void plan_take_start(const Plan *decided, Node *node, Lease *lease, int64_t now_ms);

void plan_free(Plan *decided);
