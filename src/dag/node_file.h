/* A node's submit file, read with the node's VARS and the variables that a DAG gives every node. */
#pragma once

#include "dag/dag.h"
#include "submit/file.h"

/* What stands for the path of a description within a DAG file. Its lines count from its own top. */
#define INLINE_DESCRIPTION "<Inline description>"

#define UNREAD_QUEUE                                                                               \
    "a node has only the jobs of its first queue statement, unless DAGMAN_USE_DIRECT_SUBMIT is "   \
    "false"

/* Zeroed but for the config, it suits a check. */
typedef struct {
    const Config *config;
    const SubmitKnobs *knobs;
    bool allow_commands, keep_going;
    bool append_vars, reads_every_queue;
    SubmitVariables handed_down; /* by the manager; the file and VARS override them */
    SubmitVariables imposed;     /* and these override the file */
    int32_t manager;
    int retry, dag_status;
    int64_t failed_count;
} NodeContext;

/* `path` is the node's file, as seen from the working folder; a description of its own wins. */
SubmitFile *node_file_read(Arena *arena, const Dag *dag, const Node *node, const char *path,
                           const NodeContext *context, Error *err);

/* "A,B"; empty if that would be very long. It ends in NUL. */
Str node_parent_names(Arena *arena, const Dag *dag, const Node *node);

/* Runs `work` in the node's folder, and comes back. */
bool node_visit(const Node *node, bool (*work)(void *context, Error *err), void *context,
                Error *err);
