#include "dag/node_file.h"

#include "dag/parse/vars.h"
#include "sys/fd.h"

#include <fcntl.h>
#include <unistd.h>

enum { PARENT_NAMES_MAX_BYTES = 2000 };

typedef struct {
    SubmitVariable variable;
    bool is_appended;
} NodeVar;

static bool add_parent_names(Buf *names, Map *seen, const Dag *dag, const Node *node)
{
    VEC_EACH(id, &node->parents) {
        const Node *parent = dag->nodes.items[*id];
        if (parent->kind == NODE_JOIN)
            add_parent_names(names, seen, dag, parent);
        else if (!map_get(seen, parent->name))
            buf_printf(names, "%s%s", names->len ? "," : "", parent->name.ptr);
        map_put(seen, parent->name, seen);
        if (names->len > PARENT_NAMES_MAX_BYTES)
            return false;
    }
    return true;
}

Str node_parent_names(Arena *arena, const Dag *dag, const Node *node)
{
    AUTO_BUF Buf names = {0};
    Map seen = {.arena = arena};
    return add_parent_names(&names, &seen, dag, node) ? arena_str(arena, buf_str(&names)) : STR("");
}

static void add_variable(Arena *arena, SubmitSource *source, const char *name, Str value)
{
    VEC_PUSH_IN(arena, &source->before, (SubmitVariable){.name = str_from(name), .value = value});
}

static void add_number(Arena *arena, SubmitSource *source, const char *name, int64_t number)
{
    add_variable(arena, source, name, str_from(arena_printf(arena, "%lld", (long long)number)));
}

/*
 * Merges the node's own with those for all nodes, in the order in which they were written. As in
 * DAGMan, a name that comes again takes the new value and stays prepended or appended.
 */
static void add_vars(Arena *arena, SubmitSource *source, const Node *node, bool append_vars)
{
    AUTO_VEC VEC(const VarsLine *) lines = {0};
    const VarsLine *own = node->vars, *common = node->common_vars ? *node->common_vars : NULL;
    while (own || common) {
        const VarsLine **later = !common || (own && own->order > common->order) ? &own : &common;
        VEC_PUSH(&lines, *later);
        *later = (*later)->earlier;
    }
    Map by_name = {.arena = arena};
    AUTO_VEC VEC(NodeVar *) vars = {0};
    while (lines.count) {
        const VarsLine *line = lines.items[--lines.count];
        bool appended =
            line->position == VAR_BY_CONFIG ? append_vars : line->position == VAR_APPENDED;
        for (Str rest = line->text, name, value;
             vars_next(arena, &rest, &name, &value) == VAR_READ;) {
            NodeVar *var = map_get(&by_name, name);
            if (!var) {
                var = ARENA_NEW(arena, NodeVar);
                var->is_appended = appended;
                map_put(&by_name, name, var);
                VEC_PUSH(&vars, var);
            }
            var->variable = (SubmitVariable){name, value, vars_place(line, name)};
        }
    }
    VEC_EACH(var, &vars)
        VEC_PUSH_IN(arena, (*var)->is_appended ? &source->after : &source->before,
                    (*var)->variable);
}

/* A submit file has only comments that begin with #. Every offset stays as it was. */
static Str with_hashed_comments(Arena *arena, Str text)
{
    char *copy = NULL;
    for (Str rest = text, line; str_next_line(&rest, &line);) {
        if (dag_is_slashed_comment(line)) {
            copy = copy ?: (char *)arena_cstr(arena, text);
            copy[line.ptr - text.ptr] = '#';
        }
    }
    return (Str){copy ?: text.ptr, text.len};
}

SubmitFile *node_file_read(Arena *arena, const Dag *dag, const Node *node, const char *path,
                           const NodeContext *context, Error *err)
{
    SubmitSource source = {.path = path,
                           .config = context->config,
                           .knobs = context->knobs,
                           .allow_commands = context->allow_commands,
                           .reads_one_queue = !context->reads_every_queue,
                           .keep_going = context->keep_going};
    if (node->description) {
        source.path = INLINE_DESCRIPTION;
        Str text = with_hashed_comments(arena, node->description->text);
        source.text = arena_copy(arena, &text, sizeof text);
    }
    add_variable(arena, &source, "JOB", node->name);
    add_variable(arena, &source, "NODE_NAME", node->name);
    add_variable(arena, &source, "DAG_PARENT_NAMES", node_parent_names(arena, dag, node));
    add_number(arena, &source, "RETRY", context->retry);
    add_number(arena, &source, "DAG_STATUS", context->dag_status);
    add_number(arena, &source, "FAILED_COUNT", context->failed_count);
    add_number(arena, &source, "DAGManJobId", context->manager);
    VEC_EACH(variable, &context->handed_down)
        VEC_PUSH_IN(arena, &source.before, *variable);
    VEC_EACH(variable, &context->imposed)
        VEC_PUSH_IN(arena, &source.after, *variable);
    add_vars(arena, &source, node, context->append_vars);
    return submit_read(arena, &source, err);
}

bool node_visit(const Node *node, bool (*work)(void *context, Error *err), void *context,
                Error *err)
{
    if (!node->folder[0])
        return work(context, err);
    AUTO_CLOSE int here = open(".", O_PATH | O_CLOEXEC);
    if (here < 0 || chdir(node->folder) != 0)
        return fail_errno(err, "cannot enter %s", node->folder);
    bool done = work(context, err);
    return fchdir(here) == 0 ? done : fail_errno(err, "cannot come back from %s", node->folder);
}
