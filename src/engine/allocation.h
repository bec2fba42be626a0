/* What a process that runs jobs within a Slurm allocation must know of it. */
#pragma once

#include "engine/run/run.h"
#include "place/forecast.h"

/* For a guard on a node: its scratch folder, and the variables that Slurm has for the job. */
GuardSite allocation_site(Arena *arena, const char *home, const char *name, bool has_all_gpus);

const char *allocation_temporary_folder(void);

const char *allocation_node_name(void);

/* INT64_MAX if it has no limit, or that cannot be found. It may call squeue, and wait. */
int64_t allocation_left_ms(void);

/* How long before its end jobs are told to stop. */
int64_t allocation_grace_ms(int64_t whole_ms);

/* The time that must be left for a run to start. `whole_ms` is what there was to begin with. */
int64_t run_expected_ms(int64_t stated_ms, const Forecast *forecast, int64_t whole_ms);

/* squeue's "2-03:04:05", "3:04:05" or "4:05"; INT64_MAX for anything else. */
int64_t time_left_parse_ms(Str text);

/* Slurm ends an allocation with SIGCONT, and then SIGTERM, to all of its processes. */
typedef struct {
    int fd; /* readable when there is something to read */
    int64_t warned_ms;
    bool has_come;
} Interruption;

bool interruption_open(Interruption *interruption, Error *err);
void interruption_read(Interruption *interruption);

/* For RunnerHost. A job may well exit, even with 0, before the same signal has reached us. */
bool interruption_await(Interruption *interruption);
