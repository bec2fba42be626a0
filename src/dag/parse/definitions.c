/* The commands that bring nodes into being. */
#include "dag/parse/graph.h"
#include "dag/parse/parser.h"
#include "sys/path.h"

static bool take_new_name(DagParser *parser, Statement *statement, Str *name, Str *full_name)
{
    if (!statement_next(statement, name) || !name->len)
        return parser_misused(parser, statement);
    if (str_is(*name, "PARENT") || str_is(*name, "CHILD") || str_is(*name, "ALL_NODES"))
        return parser_fail(parser, statement, "`" STR_FMT "` is a reserved word", STR_ARG(*name));
    if (str_find_char(*name, '+') >= 0)
        return parser_fail(parser, statement,
                           "a name cannot have a +, which marks a splice's nodes");
    *full_name = parser_full_name(parser, parser->dag->arena, *name);
    if (!parser_count_bytes(parser, statement, full_name->len - name->len))
        return false;
    const Node *other = map_get(&parser->dag->by_name, *full_name);
    if (other)
        return parser_fail(parser, statement,
                           "there is already a node " STR_FMT ", on line %d of %s", STR_ARG(*name),
                           other->place.line, other->place.source->name);
    return !map_get(&parser->scope->splices, *name) ||
           parser_fail(parser, statement, "there is already a splice " STR_FMT, STR_ARG(*name));
}

static const char *in_scope(const DagParser *parser, const char *folder, Str path)
{
    Arena *arena = parser->dag->arena;
    return path_join(arena, folder, arena_cstr(arena, path));
}

/* What ends the description that `word` begins: "{" ends at "}", and "@=TAG" at "@TAG". */
static Str closing_of(DagParser *parser, Str word)
{
    if (str_starts_with(word, STR("@=")) && word.len > 2)
        return str_from(arena_printf(parser->dag->arena, "@" STR_FMT, STR_ARG(str_skip(word, 2))));
    return str_equal(word, STR("{")) ? STR("}") : STR("");
}

static bool take_node_options(DagParser *parser, Statement *statement, Node *node)
{
    for (Str folder;;) {
        if (statement_take(statement, "NOOP"))
            node->noop = true;
        else if (statement_take(statement, "DONE"))
            node->done = node->kind != NODE_FINAL;
        else if (!statement_take(statement, "DIR"))
            return true;
        else if (statement_next(statement, &folder))
            node->folder = in_scope(parser, parser->scope->folder, folder);
        else
            return parser_misused(parser, statement);
    }
}

bool define_node(DagParser *parser, Statement *statement)
{
    Dag *dag = parser->dag;
    NodeKind kind = (NodeKind)statement->command->variant;
    Str name, full_name = {0}, file;
    if (++parser->node_count > DAG_MAX_NODES)
        return parser_give_up(parser, statement, "nodes", DAG_MAX_NODES);
    if (kind == NODE_FINAL && (dag->final || parser->scope->splice))
        return parser_fail(parser, statement,
                           "there can be only one FINAL node, and not in a splice");
    if (kind == NODE_SUBDAG && !statement_take(statement, "EXTERNAL"))
        return parser_misused(parser, statement);
    if (!take_new_name(parser, statement, &name, &full_name))
        return false;
    if (!statement_next(statement, &file))
        return parser_misused(parser, statement);

    Node *node = graph_add_node(dag, kind, statement_word_place(statement, file));
    node->name = full_name;
    node->file = arena_cstr(dag->arena, file);
    node->folder = parser->scope->folder;
    node->common_vars = kind == NODE_JOB || kind == NODE_SUBDAG ? parser->scope->common_vars : NULL;
    map_put(&dag->by_name, node->name, node);
    VEC_PUSH(&parser->scope->nodes, node);
    if (kind == NODE_FINAL)
        dag->final = node;

    Str closing = kind == NODE_SUBDAG ? STR("") : closing_of(parser, file);
    if (!take_node_options(parser, statement, node))
        return false;
    if (!closing.len)
        return true;
    node->description = parser_take_block(parser, statement, closing);
    return node->description && take_node_options(parser, statement, node);
}

bool define_description(DagParser *parser, Statement *statement)
{
    Str name, opening;
    if (!statement_next(statement, &name) || !statement_next(statement, &opening) ||
        !closing_of(parser, opening).len)
        return parser_misused(parser, statement);
    const Description *description =
        parser_take_block(parser, statement, closing_of(parser, opening));
    if (!description)
        return false;
    if (++parser->description_count > DAG_MAX_NODES)
        return parser_give_up(parser, statement, "descriptions", DAG_MAX_NODES);
    if (map_get(&parser->scope->descriptions, name))
        parser_report(parser, statement, SEVERITY_WARNING, "ignored-command",
                      "this replaces an earlier description " STR_FMT, STR_ARG(name));
    Description *kept = arena_copy(parser->dag->arena, description, sizeof *description);
    if (map_get(&parser->descriptions, name) == map_get(&parser->scope->descriptions, name))
        map_put(&parser->descriptions, name, kept);
    map_put(&parser->scope->descriptions, name, kept);
    return true;
}

bool define_splice(DagParser *parser, Statement *statement)
{
    Dag *dag = parser->dag;
    Str name, full_name = {0}, file, folder;
    if (!take_new_name(parser, statement, &name, &full_name))
        return false;
    if (!statement_next(statement, &file))
        return parser_misused(parser, statement);
    Statement at_file = *statement;
    DagScope scope = {
        .prefix = arena_printf(dag->arena, "%s+", full_name.ptr),
        .folder = parser->scope->folder,
        .splice = ARENA_NEW(dag->arena, Splice),
    };
    if (statement_take(statement, "DIR")) {
        if (!statement_next(statement, &folder))
            return parser_misused(parser, statement);
        scope.folder = in_scope(parser, scope.folder, folder);
    }
    Splice *splice = scope.splice;
    map_put(&parser->scope->splices, name, splice);
    size_t first = dag->nodes.count;
    bool read = parser_read_scope(parser, &scope, in_scope(parser, scope.folder, file), &at_file);
    for (size_t i = first; i < dag->nodes.count && !parser->gave_up; i++) {
        const Node *node = dag->nodes.items[i];
        if (node_counts(node) && !node->parents.count)
            VEC_PUSH_IN(dag->arena, &splice->initial, node->id);
        if (node_counts(node) && !node->children.count)
            VEC_PUSH_IN(dag->arena, &splice->terminal, node->id);
    }
    return read;
}

bool define_by_include(DagParser *parser, Statement *statement)
{
    Str file;
    return statement_next(statement, &file)
               ? parser_include(parser, in_scope(parser, parser->scope->folder, file), statement)
               : parser_misused(parser, statement);
}
