/* The edges of a DAG. */
#pragma once

#include "dag/dag.h"

Node *graph_add_node(Dag *dag, NodeKind kind, MacroPlace place);

/* Makes each of `children` wait for all of `parents`. */
void graph_connect(Dag *dag, const NodeIds *parents, const NodeIds *children, MacroPlace place);

/* Puts each node's children in the order in which they were defined. */
void graph_sort_children(Dag *dag);

/* The nodes of one cycle, from the one defined first, each a parent of the next; or none. */
NodeIds graph_find_cycle(const Dag *dag);
