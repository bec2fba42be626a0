/* The ways in which HTCondor's tables show a value. */
#pragma once

#include "classad/eval.h"

/*
 * Appends the text of a cell, from the column's `value` or from the rest of the ad, `eval->my`.
 * False, with nothing appended, if the ad lacks what it needs.
 */
typedef bool Renderer(Buf *out, Eval *eval, Value value);

Renderer render_string;
Renderer render_date;     /* " 1/2  06:12" */
Renderer render_duration; /* "  0+00:01:40" */
Renderer render_age;      /* of a date in a slot's ad, as a duration */
Renderer render_count;    /* "_" for none */

Renderer render_job_id;
Renderer render_job_state; /* "R " */
Renderer render_universe;
Renderer render_run_time;       /* of the current run */
Renderer render_total_run_time; /* of all runs */
Renderer render_size;           /* in MiB, in four columns if that loses only decimals */
Renderer render_command;
Renderer render_dag_owner; /* the node's name in a DAG, else the owner */
Renderer render_hold_code; /* "  34/102" */

/* By the name that follows PRINTAS in a print format; or NULL. */
Renderer *renderer_find(Str name);
