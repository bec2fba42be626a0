/* The pool: a queue of jobs, a scheduler and the engines. The service (service.h) drives it. */
#pragma once

#include "client/protocol.h"
#include "pool/settings.h"
#include "sys/loop.h"
#include "sys/resources.h"

typedef struct Pool Pool;
typedef struct Intake Intake;

/* Names a client's connection, which may be gone by the time that its answer is ready. */
typedef uint64_t CallerId;

typedef struct {
    const char *home;
    bool on_network;
    int64_t cutoff_ms, span_ms; /* of its allocation's time for jobs; 0 if that has no end */
    Loop *loop;
    const EngineKind *engines; /* those with which the settings were loaded */
    MachineMemory (*measure)(void *context);
    void (*answer)(void *context, CallerId caller, Str reply);
    void (*log)(void *context, const char *line);
    void *context;
} PoolHost;

/* Takes up where the last service left off. `settings` is borrowed until it is replaced. */
Pool *pool_open(const PoolHost *host, Settings *settings, Error *err);

/* Runs go on. What is not committed is lost, as in a crash, and comes back by recovery. */
void pool_close(Pool *pool);

/* On failure, the old settings stay in force. */
bool pool_reconfigure(Pool *pool, Settings *settings, Error *err);

/*
 * Any request but RECONFIG and OFF. `*intake` is the caller's unfinished one: it starts as
 * NULL, and is freed with intake_free when the caller or the pool goes.
 */
void pool_serve(Pool *pool, CallerId caller, const Request *request, Intake **intake);
void intake_free(Pool *pool, Intake *intake);

/* Does a slice of what is due; call it after each turn of the loop. After a failure, close the
 * pool. */
bool pool_work(Pool *pool, Error *err);

/* Call it once a second. */
void pool_tick(Pool *pool);

/* Starts nothing more, and vacates every run. */
void pool_drain(Pool *pool, bool fast);

bool pool_has_work_in_hand(const Pool *pool); /* pool_work must be called again without waiting */
bool pool_is_committed(const Pool *pool);
size_t pool_count_runs(const Pool *pool, bool here_only);

/* Whether its allocation has no time left for the jobs that run, or for any that wait. */
bool pool_is_out_of_time(const Pool *pool);

/* Whether nothing will happen until a client asks for something. */
bool pool_is_idle(Pool *pool);
