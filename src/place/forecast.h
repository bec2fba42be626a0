/*
 * What the jobs of one program do with memory: how long they run, how high they peak, and what
 * share of that peak they hold at each stage. A zeroed Forecast knows nothing.
 */
#pragma once

#include "base/buf.h"
#include "place/trace.h"

enum { FORECAST_STAGES = 16 };

/* A running mean and variance, in which old values fade. */
typedef struct {
    float mean;
    float variance;
} Spread;

/* The value gets the weight of one in `count`. */
void spread_add(Spread *spread, double value, int count);

typedef struct {
    /* From finished jobs. This is what the text holds. */
    int finished;
    Spread log_run_ms;
    Spread log_peak_mib;
    Spread peak_mib;
    Spread share[FORECAST_STAGES];

    /* From the jobs that run now. */
    int running;
    int64_t seen_mib;  /* the most that any has used */
    int64_t began_ms;  /* when the first started */
    int64_t rose_ms;   /* when `seen_mib` last rose by much */
    int64_t risen_mib; /* and to what */

    double extra_caution; /* from how long its jobs have waited; see node_caution */
} Forecast;

/* Learns from a job that ran to its end. The trace must not be empty. */
void forecast_learn(Forecast *forecast, const Trace *run, int64_t peak_mib);

/* The same from its MemoryTimeline, for a job that no lease followed. False if that is malformed.
 */
bool forecast_learn_timeline(Forecast *forecast, Str text, int64_t run_ms);

void forecast_note_start(Forecast *forecast, int64_t now_ms);
void forecast_note_use(Forecast *forecast, int64_t used_mib, int64_t now_ms);

/* Once a job has finished: the mean use over a run, the mean run time, and one that few pass. */
double forecast_mean_mib(const Forecast *forecast);
double forecast_run_ms(const Forecast *forecast);
double forecast_long_run_ms(const Forecast *forecast);

/* One line of integers, of about 200 bytes. */
void forecast_format(Buf *out, const Forecast *forecast);

/* On failure the forecast is untouched. */
bool forecast_parse(Str text, Forecast *forecast);
