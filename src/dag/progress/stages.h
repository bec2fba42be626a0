/* How a node moves from stage to stage, in progress.c, for results.c to call. */
#pragma once

#include "dag/progress/progress.h"

static inline NodeState *state_of(const DagProgress *progress, const Node *node)
{
    return &progress->nodes[node->id];
}

void progress_tell(const DagProgress *progress, const char *format, ...) PRINTF_LIKE(2);
void progress_set_stage(DagProgress *progress, const Node *node, Stage stage);
void progress_line_up(DagProgress *progress, const Node *node, Stage stage, bool at_front);
void progress_release_children(DagProgress *progress, const Node *node);
void progress_begin_final_if_due(DagProgress *progress);
void progress_stop(DagProgress *progress, DagStatus status);
void progress_observe_script(const DagProgress *progress, const Node *node, ScriptKind kind,
                             int value);
void progress_take_pre(DagProgress *progress, const Node *node, int value);
void progress_end_by_value(DagProgress *progress, const Node *node, int value);
