/* What `submit-dag`, `run` and the manager of a DAG share. */
#pragma once

#include "cli/args.h"
#include "client/client.h"
#include "dag/options.h"

/* The flags that say how a DAG is run. Their ids are above those of any command's own. */
extern const Flag dag_flags[];

/* Takes the flag just read, which must be one of them; or an operand, as a DAG file. */
void dag_flags_take(Arena *arena, DagOptions *options, Args *args);

/* What --pack does: the nodes take it from their manager. */
void dag_ask_to_pack(Arena *arena, DagOptions *options);

typedef struct {
    int32_t manager; /* its cluster; 0 if it was not submitted */
    int rescue;      /* the number of the rescue file that it starts from, or 0 */
} SubmittedDag;

/*
 * Reads the DAG, writes FILE.condor.sub and, unless `client` is NULL, submits that. Findings on
 * the DAG and its submit files go to standard error; standard output is left alone.
 */
bool submitting_dag(Arena *arena, Client *client, const DagOptions *options,
                    SubmittedDag *submitted, Error *err);
