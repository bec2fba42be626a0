/*
 * The jobs that could start. Those that need the same, on the same terms and with the same
 * forecast, are one Shape, of which only the first is known here. So the queue's length costs
 * nothing.
 *
 * Shapes are kept in order in a treap. Each knows the least that any beneath it needs, which lets a
 * search pass over thousands that cannot fit.
 */
#pragma once

#include "base/job_id.h"
#include "place/node.h"

typedef struct Shape Shape;

/* The first job of a shape. */
typedef struct {
    JobId id;
    int64_t priority;
    bool is_unslotted; /* it takes nothing from the node, so it starts at once */
    bool is_favoured;  /* loans were called in for it, so the borrowers must not get back first */
    Terms terms;
    Amounts need;       /* with TERMS_AUTO, the memory is only had if it is plentiful */
    int64_t least_mib;  /* what an earlier run of it reached, or 0 */
    Forecast *forecast; /* as in a Lease */
} Applicant;

/* The caller owns it, zeroed at first, and writes only `owner`. */
struct Shape {
    void *owner;
    Applicant first;
    int overtakes; /* of its first job */

    bool is_listed;
    uint64_t rank;
    Shape *before, *after;
    Amounts least;
};

/* Zeroed, it is empty. */
typedef struct {
    Shape *root;
    uint64_t puts;
} Waiting;

/* Lists the shape, or moves it, now that this is its first job. */
void waiting_put(Waiting *waiting, Shape *shape, const Applicant *first);

/* It need not be listed. */
void waiting_remove(Waiting *waiting, Shape *shape);

/* By priority and then age. NULL if there is none. */
Shape *waiting_first(const Waiting *waiting);

/* The next after `previous` that fits in `room`. Memory counts only if it must be reserved. */
Shape *waiting_next_fitting(const Waiting *waiting, const Shape *previous, const Amounts *room);

int64_t applicant_limit_mib(const Applicant *applicant, const Node *node);

/* What the job cannot start without. */
Amounts applicant_least(const Applicant *applicant);
