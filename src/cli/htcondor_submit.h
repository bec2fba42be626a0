/* Sending jobs and DAGs to a real schedd: --htcondor. */
#pragma once

#include "cli/args.h"
#include "cli/submitting.h"
#include "schedd/tools.h"

/* The flag, for the tables of the commands that have it. Its id is above those of any other. */
extern const Flag htcondor_flags[];

/* Whether the flag is among the words not yet read. If so, the command reads none of them. */
bool htcondor_is_asked_for(const Args *args);

typedef struct {
    Schedd schedd;
    SubmitSource source;
    ToolCommand passed; /* the words for HTCondor's own program */
    bool is_dag;
    bool is_dry_run;
    const char *dry_run_path; /* NULL for standard output */
    bool is_quiet;            /* DAGMan reads what is printed */
} HtcondorRequest;

/* A word that is not known here is for condor_submit, or condor_submit_dag. */
HtcondorRequest htcondor_read_arguments(Args *args, Arena *arena, bool is_dag);

/* Submits, or prints what would be; and gives an exit status. */
int htcondor_submit(Arena *arena, HtcondorRequest *request);

/* Submits, and gives the clusters: of a DAG, its manager's. */
bool htcondor_queue(Arena *arena, HtcondorRequest *request, QueuedClusters *clusters, Error *err);

/* The whole of `submit --htcondor` and `submit-dag --htcondor`. */
int htcondor_submit_command(Args *args, bool is_dag);

/* The program as a real DAGMan's condor_submit. */
int htcondor_submit_node(char **words);
