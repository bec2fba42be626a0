/* What an engine implements. Its own struct begins with an Engine. */
#pragma once

#include "engine/engine.h"

typedef struct {
    void (*close)(Engine *engine);
    bool (*configure)(Engine *engine, const Config *config, Str machine_ad, Error *err);
    bool (*recover)(Engine *engine, Error *err);
    bool (*has_room)(const Engine *engine); /* NULL if it always has */
    void (*start)(Engine *engine, const RunOrder *order);
    void (*stop)(Engine *engine, RunId run, StopManner manner);
    void (*update)(Engine *engine, const RunOrder *order);
    void (*set_lease)(Engine *engine, RunId run, LeaseOrder order); /* may be NULL */
    void (*committed)(Engine *engine);
} EngineMethods;

struct Engine {
    const EngineMethods *methods;
    EngineHost host;
    MeterNote meter; /* it has no name until there is one */
};

/* The sequence of an ending that an engine reports itself, after any that the guard numbered. */
enum { LAST_SEQUENCE = INT32_MAX };

void engine_report(Engine *engine, const RunReport *report);
void engine_log(Engine *engine, const char *format, ...) PRINTF_LIKE(2);

/* An ENDED report, dated now, for a run whose guard did not make one. */
RunReport ending_without_guard(RunId run, Str ticket, RunEnding ending, const char *reason);

/* A RUN_ALIVE report, dated now. */
RunReport sign_of_life(RunId run, Str ticket);

typedef VEC(RunReport) RunReports;

/* Reports what a recovery found: in the order in which it happened, and then the RUN_ALIVEs. */
void engine_replay(Engine *engine, RunReports *reports);
