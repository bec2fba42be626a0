/* What a pool has to give, and what a job needs of it. Under Slurm, it is the largest node. */
#pragma once

#include "base/buf.h"
#include "classad/ad.h"
#include "place/amounts.h"

typedef struct {
    const Name *name;        /* "GPUs" */
    const Name *request;     /* "RequestGPUs" */
    const Name *provisioned; /* "GPUsProvisioned" */
    const Name *assigned;    /* "AssignedGPUs" */
    const Expr *rounding;    /* from the request to what the slot has; may be NULL */
    StrVec ids;              /* empty if it is only counted */
} Resource;

typedef struct {
    Ad *ad; /* of the whole machine, with nothing running */
    Resource resources[MAX_RESOURCES];
    size_t count;
    Amounts total;
    StrVec uncounted_limits; /* patterns: concurrency limits that are set, but are no resource */
} Machine;

/* Adds a resource, also to the ad, in whose arena its parts must live. NULL if there is no room. */
Resource *machine_add_resource(Machine *machine, const char *name, int64_t total);
void machine_set_total(Machine *machine, size_t index, int64_t total);

/* The size of the job's slot. False if the machine can never give it; `why`, if given, says so. */
bool machine_need(const Machine *machine, const Ad *job, int64_t now, Amounts *need, Buf *why);

/* The slot's Memory for the job's present request, at most the machine's. */
int64_t machine_slot_mib(const Machine *machine, const Ad *job, int64_t now);

/* The step in which slots' Memory is cut. */
int64_t machine_quantum_mib(const Machine *machine);

/* What a job that has a run was given, by its ad. */
Amounts machine_provisioned(const Machine *machine, const Ad *job);
