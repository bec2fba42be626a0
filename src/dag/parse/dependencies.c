/* The commands that put nodes in order. */
#include "dag/parse/parser.h"

/* A splice stands for its last nodes as a parent, and for its first as a child. */
static bool take_relatives(DagParser *parser, Statement *statement, bool parents, NodeIds *ids)
{
    size_t taken = 0;
    for (Str name; !(parents && statement_take(statement, "CHILD"));) {
        if (!statement_next(statement, &name))
            return (!parents && taken) || parser_misused(parser, statement);
        if (str_is(name, "CHILD"))
            continue;
        taken++;
        const Splice *splice = map_get(&parser->scope->splices, name);
        if (splice) {
            VEC_EACH(id, parents ? &splice->terminal : &splice->initial)
                VEC_PUSH(ids, *id);
        } else {
            const Node *node = parser_find_node(parser, statement, name);
            if (!node)
                return false;
            if (!node->common_vars)
                return parser_fail(parser, statement,
                                   "a FINAL or SERVICE node has no parents or children");
            VEC_PUSH(ids, node->id);
        }
        if (ids->count > DAG_MAX_DEPENDENCIES)
            return parser_give_up(parser, statement, "dependencies", DAG_MAX_DEPENDENCIES);
    }
    return taken || parser_misused(parser, statement);
}

static bool add_dependencies(DagParser *parser, const Statement *statement, size_t *total,
                             size_t parent_count, size_t child_count)
{
    *total += graph_cost(parent_count, child_count);
    return *total <= DAG_MAX_DEPENDENCIES ||
           parser_give_up(parser, statement, "dependencies", DAG_MAX_DEPENDENCIES);
}

/* By its words alone, which is far quicker than looking them up. */
void count_dependencies(DagParser *parser, Statement *statement)
{
    size_t counts[2] = {0}, side = 0;
    for (Str word; statement_next(statement, &word);) {
        if (word.len == strlen("CHILD") && str_is(word, "CHILD"))
            side = 1;
        else
            counts[side]++;
    }
    add_dependencies(parser, statement, &parser->written_dependencies, counts[0], counts[1]);
}

bool run_parent(DagParser *parser, Statement *statement)
{
    AUTO_VEC NodeIds parents = {0};
    AUTO_VEC NodeIds children = {0};
    bool is_weak = statement->command->variant;
    if (is_weak && !statement_take(statement, "PARENT"))
        return parser_misused(parser, statement);
    if (is_weak && ++parser->weak_count > DAG_MAX_NODES)
        return parser_give_up(parser, statement, "WEAK lines", DAG_MAX_NODES);
    if (!take_relatives(parser, statement, true, &parents) ||
        !take_relatives(parser, statement, false, &children) ||
        !add_dependencies(parser, statement, &parser->dependencies, parents.count, children.count))
        return false;
    if (parents.count)
        (is_weak ? graph_connect_weakly : graph_connect)(parser->dag, &parser->edges, &parents,
                                                         &children, statement->place);
    return true;
}

bool run_pin(DagParser *parser, Statement *statement)
{
    Str name;
    int number = 0;
    if (!statement_next(statement, &name))
        return parser_misused(parser, statement);
    const Node *node = parser_find_node(parser, statement, name);
    if (!node || !parser_take_int(parser, statement, 1, MOST_PINS, &number))
        return false;
    if (!node->common_vars)
        return parser_fail(parser, statement, "a FINAL or SERVICE node has no pins");
    if (!parser->scope->splice)
        return true;
    __auto_type pins = &parser->scope->splice->pins[statement->command->variant];
    size_t added = (size_t)number - MIN(pins->count, (size_t)number);
    if (!parser_count_bytes(parser, statement, added * sizeof(NodeIds)))
        return false;
    while (added--)
        VEC_PUSH_IN(parser->dag->arena, pins, (NodeIds){0});
    VEC_PUSH_IN(parser->dag->arena, &pins->items[number - 1], node->id);
    return true;
}

static const Splice *take_splice(DagParser *parser, Statement *statement)
{
    Str name;
    if (!statement_next(statement, &name)) {
        parser_misused(parser, statement);
        return NULL;
    }
    const Splice *splice = map_get(&parser->scope->splices, name);
    if (!splice)
        (void)parser_fail(parser, statement, "there is no splice " STR_FMT, STR_ARG(name));
    return splice;
}

bool run_connect(DagParser *parser, Statement *statement)
{
    const Splice *from = take_splice(parser, statement);
    const Splice *to = from ? take_splice(parser, statement) : NULL;
    if (!to)
        return false;
    size_t count = from->pins[PINS_OUT].count;
    if (!count || count != to->pins[PINS_IN].count)
        return parser_fail(parser, statement,
                           "the first splice has %zu PIN_OUT pins and the second %zu PIN_IN pins; "
                           "they need the same number, above 0",
                           count, to->pins[PINS_IN].count);
    for (size_t i = 0; i < count; i++) {
        const NodeIds *parents = &from->pins[PINS_OUT].items[i];
        const NodeIds *children = &to->pins[PINS_IN].items[i];
        if (!parents->count || !children->count)
            return parser_fail(parser, statement, "no node is on %s %zu",
                               parents->count ? "PIN_IN" : "PIN_OUT", i + 1);
        if (!add_dependencies(parser, statement, &parser->dependencies, parents->count,
                              children->count))
            return false;
        graph_connect(parser->dag, &parser->edges, parents, children, statement->place);
    }
    VEC_EACH(id, &to->initial) {
        const Node *node = parser->dag->nodes.items[*id];
        if (!node->parents.count)
            return parser_fail(parser, statement, "node %s needs a PIN_IN or a parent",
                               node->name.ptr);
    }
    return true;
}
