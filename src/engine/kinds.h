/* The engines that there are, and what each can do. The pool goes by these rows, and names none. */
#pragma once

#include "engine/engine.h"

typedef struct {
    const char
        *name; /* as PLIMSOLL_ENGINE and a job's PlimsollEngine give it; the store keeps it */
    Engine *(*open)(const EngineHost *host);

    /* Its guards can keep a job within a lease, so packed and `auto` jobs need not reserve. */
    bool has_leases;

    /*
     * Both are NULL if its runs share this machine, where the pool plans their slots and leases.
     * Otherwise it places them itself, and is given the next in line whenever it has room.
     */
    NodeSize (*largest_node)(const Engine *engine,
                             const Ad *job);  /* for that job, or NULL for any */
    bool (*list_nodes)(Buf *ads, Error *err); /* for `status`; it may be slow */
} EngineKind;

enum { MAX_ENGINE_KINDS = 4 };

/* The first is this machine's, which also runs the unslotted jobs. The last has no name. */
extern const EngineKind engine_kinds[];

static inline bool engine_kind_is_here(const EngineKind *kind)
{
    return !kind->largest_node;
}

/* NULL if `kinds` has none of that name. */
const EngineKind *engine_kind_find(const EngineKind *kinds, const char *name);

/* What the slot's ad tells an engine that places runs itself, of a job that need not reserve. */
#define SLOT_TERMS "PlimsollTerms"       /* "packed" or "auto" */
#define SLOT_PROGRAM "PlimsollProgram"   /* an integer that is the same for siblings */
#define SLOT_FORECAST "PlimsollForecast" /* of that program, as forecast_format gives it */
#define SLOT_LEAST "PlimsollLeastMemory" /* the MiB that an earlier run reached */
