#include "dag/parse/graph.h"

Node *graph_add_node(Dag *dag, NodeKind kind, MacroPlace place)
{
    Node *node = ARENA_NEW(dag->arena, Node);
    *node = (Node){.id = (NodeId)dag->nodes.count, .kind = kind, .place = place, .name = STR("")};
    VEC_PUSH_IN(dag->arena, &dag->nodes, node);
    return node;
}

static void connect_each(Dag *dag, const NodeIds *parents, const NodeIds *children)
{
    VEC_EACH(parent, parents) {
        VEC_EACH(child, children) {
            VEC_PUSH_IN(dag->arena, &dag->nodes.items[*parent]->children, *child);
            VEC_PUSH_IN(dag->arena, &dag->nodes.items[*child]->parents, *parent);
        }
    }
}

void graph_connect(Dag *dag, const NodeIds *parents, const NodeIds *children, MacroPlace place)
{
    if (parents->count < 2 || children->count < 2) {
        connect_each(dag, parents, children);
        return;
    }
    NodeIds join = {&graph_add_node(dag, NODE_JOIN, place)->id, 1, 1};
    connect_each(dag, parents, &join);
    connect_each(dag, &join, children);
}

static int compare_ids(const void *a, const void *b)
{
    NodeId left = *(const NodeId *)a, right = *(const NodeId *)b;
    return (left > right) - (left < right);
}

void graph_sort_children(Dag *dag)
{
    VEC_EACH(node, &dag->nodes)
        VEC_SORT(&(*node)->children, compare_ids);
}

/* Peels off the nodes that can run, and leaves for each of the rest how many parents hold it. */
static void count_stuck_parents(const Dag *dag, size_t *stuck)
{
    AUTO_VEC NodeIds free_nodes = {0};
    VEC_EACH(node, &dag->nodes) {
        stuck[(*node)->id] = (*node)->parents.count;
        if (!(*node)->parents.count)
            VEC_PUSH(&free_nodes, (*node)->id);
    }
    while (free_nodes.count) {
        const Node *node = dag->nodes.items[free_nodes.items[--free_nodes.count]];
        VEC_EACH(child, &node->children) {
            if (--stuck[*child] == 0)
                VEC_PUSH(&free_nodes, *child);
        }
    }
}

static NodeId stuck_parent(const Dag *dag, const size_t *stuck, NodeId id)
{
    const NodeId *parent = dag->nodes.items[id]->parents.items;
    while (!stuck[*parent])
        parent++;
    return *parent;
}

NodeIds graph_find_cycle(const Dag *dag)
{
    size_t count = dag->nodes.count;
    AUTO_FREE size_t *stuck = xcalloc(count + 1, sizeof *stuck);
    count_stuck_parents(dag, stuck);
    NodeId start = 0;
    while (start < count && !stuck[start])
        start++;
    NodeIds cycle = {0};
    if (start == count)
        return cycle;

    /* Going from stuck parent to stuck parent must come round; `child` is the way back. */
    AUTO_FREE const Node **child = xcalloc(count, sizeof(const Node *));
    NodeId parent;
    for (; !child[parent = stuck_parent(dag, stuck, start)]; start = parent)
        child[parent] = dag->nodes.items[start];
    child[parent] = dag->nodes.items[start];
    NodeId first = parent;
    for (NodeId id = child[parent]->id; id != parent; id = child[id]->id)
        first = MIN(first, id);
    for (NodeId id = first; !cycle.count || id != first; id = child[id]->id)
        VEC_PUSH_IN(dag->arena, &cycle, id);
    return cycle;
}
