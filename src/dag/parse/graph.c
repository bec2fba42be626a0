#include "dag/parse/graph.h"

enum {
    BLOCK_EDGES = 1 << 16,
    JOIN_COST = 32, /* the edges that would fit in the memory of a node */
};

Node *graph_add_node(Dag *dag, NodeKind kind, MacroPlace place)
{
    Node *node = ARENA_NEW(dag->arena, Node);
    *node = (Node){.id = (NodeId)dag->nodes.count, .kind = kind, .place = place, .name = STR("")};
    VEC_PUSH_IN(dag->arena, &dag->nodes, node);
    return node;
}

static void connect_each(Dag *dag, Edges *edges, const NodeIds *parents, const NodeIds *children)
{
    VEC_EACH(parent, parents) {
        dag->nodes.items[*parent]->children.count += children->count;
        VEC_EACH(child, children) {
            if (edges->count % BLOCK_EDGES == 0)
                VEC_PUSH(&edges->blocks, xmalloc(BLOCK_EDGES * sizeof(Edge)));
            VEC_LAST(&edges->blocks)[edges->count++ % BLOCK_EDGES] = (Edge){*parent, *child};
            dag->nodes.items[*child]->parents.count++;
        }
    }
}

size_t graph_cost(size_t parent_count, size_t child_count)
{
    return MIN(parent_count * child_count, parent_count + child_count + JOIN_COST);
}

static Node *connect_by_join(Dag *dag, Edges *edges, const NodeIds *parents,
                             const NodeIds *children, MacroPlace place)
{
    Node *node = graph_add_node(dag, NODE_JOIN, place);
    NodeIds join = {&node->id, 1, 1};
    connect_each(dag, edges, parents, &join);
    connect_each(dag, edges, &join, children);
    return node;
}

void graph_connect(Dag *dag, Edges *edges, const NodeIds *parents, const NodeIds *children,
                   MacroPlace place)
{
    if (graph_cost(parents->count, children->count) == parents->count * children->count)
        connect_each(dag, edges, parents, children);
    else
        connect_by_join(dag, edges, parents, children, place);
}

void graph_connect_weakly(Dag *dag, Edges *edges, const NodeIds *parents, const NodeIds *children,
                          MacroPlace place)
{
    connect_by_join(dag, edges, parents, children, place)->is_weak = true;
}

/* Gives a list that has only been counted its room, and empties it. */
static void make_room(Dag *dag, NodeIds *ids)
{
    *ids = (NodeIds){arena_alloc(dag->arena, ids->count * sizeof(NodeId)), 0, ids->count};
}

void graph_finish(Dag *dag, Edges *edges)
{
    VEC_EACH(node, &dag->nodes)
        make_room(dag, &(*node)->parents);
    for (size_t i = 0; i < edges->count; i++) {
        Edge edge = edges->blocks.items[i / BLOCK_EDGES][i % BLOCK_EDGES];
        NodeIds *parents = &dag->nodes.items[edge.child]->parents;
        parents->items[parents->count++] = edge.parent;
    }
    VEC_EACH(block, &edges->blocks)
        free(*block);
    VEC_FREE(&edges->blocks);

    VEC_EACH(node, &dag->nodes)
        make_room(dag, &(*node)->children);
    VEC_EACH(node, &dag->nodes) {
        VEC_EACH(parent, &(*node)->parents) {
            NodeIds *children = &dag->nodes.items[*parent]->children;
            children->items[children->count++] = (*node)->id;
        }
    }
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
