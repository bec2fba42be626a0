/* Which ads a command is about. */
#pragma once

#include "base/job_id.h"
#include "base/map.h"
#include "classad/eval.h"

/* An ad must be one of the ids or owners, if there are any, and meet the constraint. */
typedef struct {
    Arena *arena;
    VEC(JobId) ids; /* add to these with selection_add_id */
    Map id_set;
    StrVec owners;
    const Expr *constraint; /* may be NULL */
    bool with_dag_nodes;    /* a DAG's id names its nodes too */
} Selection;

/* An expression from the command line. The error quotes it. */
const Expr *parse_argument(Arena *arena, Str text, Error *err);

void selection_add_id(Selection *selection, JobId id);

/* The id of a job or a cluster, or else the name of an owner, which is borrowed. */
void selection_add_word(Selection *selection, const char *word);

/* Narrows it by one more constraint: a user's, or the program's own. */
void selection_narrow(Selection *selection, const Expr *constraint);
bool selection_constrain(Selection *selection, Str constraint, Error *err);
void selection_require(Selection *selection, const char *constraint);

bool selection_matches(const Selection *selection, const Ad *ad);

static inline bool selection_takes_all(const Selection *selection)
{
    return !selection->ids.count && !selection->owners.count && !selection->constraint;
}

/* Its ids and owners as an expression, or NULL if it has none. */
const char *selection_names_text(const Selection *selection);

/* All of it as an expression; empty if it takes every ad. */
Str selection_text(const Selection *selection);

/* A job, a cluster or all (cluster 0): the least that holds all that can match. */
JobId selection_scope(const Selection *selection);

/* What the constraint demands of ClusterId and ProcId alone, or NULL: a test that needs no ad. */
const Expr *selection_id_test(const Selection *selection);

/* -1 stands for a number that the ad lacks. */
JobId job_id_of(const Ad *job);

/* Whether `id`, which may be a cluster's, names `job`. */
static inline bool job_id_covers(JobId id, JobId job)
{
    return id.cluster == job.cluster && (id.proc == ANY_PROC || id.proc == job.proc);
}

static inline bool job_id_precedes(JobId a, JobId b)
{
    return a.cluster != b.cluster ? a.cluster < b.cluster : a.proc < b.proc;
}

/* As ad_get_int and ad_get_string, for a name that is already interned. */
int64_t int_of(const Ad *ad, const Name *name, int64_t fallback);
Str text_of(const Ad *ad, const Name *name);
