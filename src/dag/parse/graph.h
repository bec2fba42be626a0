/* The edges of a DAG. */
#pragma once

#include "dag/dag.h"

typedef struct {
    NodeId parent, child;
} Edge;

/* Until graph_finish the edges wait here, and a node's parents and children are only counted. */
typedef struct {
    VEC(Edge *) blocks;
    size_t count;
} Edges;

Node *graph_add_node(Dag *dag, NodeKind kind, MacroPlace place);

/* Makes each of `children` wait for all of `parents`. */
void graph_connect(Dag *dag, Edges *edges, const NodeIds *parents, const NodeIds *children,
                   MacroPlace place);

/* The same, but a parent need only have run. */
void graph_connect_weakly(Dag *dag, Edges *edges, const NodeIds *parents, const NodeIds *children,
                          MacroPlace place);

/* The memory that this takes, in edges: their product at most. */
size_t graph_cost(size_t parent_count, size_t child_count);

/* Parents come in the order of their edges, and children in the order of their definitions. */
void graph_finish(Dag *dag, Edges *edges);

/* The nodes of one cycle, from the one defined first, each a parent of the next; or none. */
NodeIds graph_find_cycle(const Dag *dag);
