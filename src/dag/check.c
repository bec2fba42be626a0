#include "dag/check.h"

#include "check/check.h"
#include "dag/node_file.h"
#include "submit/expand.h"
#include "sys/path.h"

#include <errno.h>
#include <unistd.h>

enum {
    MOST_FINDINGS = 200,
    ANALYSED_NODES = 16, /* of one file; the others are only expanded */
    SAMPLED_FILES = 32,
    MOST_SUBDAGS = 1000,
};

typedef struct {
    Arena *arena;
    Findings *findings;
    NodeContext context;
    bool thorough;
    Map uses; /* of each file, script and sub-DAG, and each finding */
    size_t file_count, subdag_count;
} DagCheck;

typedef struct {
    DagCheck *check;
    const Dag *dag;
    const Node *node;
    Arena *arena;
    bool analysed;
    SubmitFile *file;
    Findings found;
} NodeCheck;

/* How many times `key` has come up before. */
static size_t count_use(DagCheck *check, const char *key, bool counts)
{
    size_t *uses = map_get(&check->uses, str_from(key));
    if (!uses && !counts)
        return 0;
    if (!uses) {
        uses = ARENA_NEW(check->arena, size_t);
        map_put(&check->uses, arena_str(check->arena, str_from(key)), uses);
    }
    *uses += counts;
    return *uses - counts;
}

static void report(DagCheck *check, Severity severity, const char *kind, MacroPlace place,
                   size_t length, const char *message)
{
    if (check->findings->count < MOST_FINDINGS)
        VEC_PUSH_IN(check->arena, check->findings,
                    (Finding){.severity = severity,
                              .kind = kind,
                              .message = arena_cstr(check->arena, str_from(message)),
                              .place = place,
                              .length = length,
                              .statement = place});
}

static bool analyse(void *context, Error *err)
{
    NodeCheck *one = context;
    one->file =
        node_file_read(one->arena, one->dag, one->node, one->node->file, &one->check->context, err);
    if (one->file && (one->analysed || !submit_sample_job(one->file, one->file->queues.items, err)))
        one->found = check_submit_offline(one->arena, one->file);
    MacroPlace unread = one->file ? one->file->unread_queue : (MacroPlace){0};
    if (unread.source)
        VEC_PUSH_IN(one->arena, &one->found,
                    (Finding){SEVERITY_WARNING, "ignored-command", UNREAD_QUEUE, unread,
                              strlen("queue"), .statement = unread});
    return one->file != NULL;
}

static bool is_of_submit_file(const NodeCheck *one, const MacroSource *source)
{
    VEC_EACH(each, &one->file->macros.sources) {
        if (*each == source)
            return true;
    }
    return source->kind != SOURCE_FILE;
}

/* A place in the node's submit file, as it is seen from where the DAG is checked. */
static void relocate(const NodeCheck *one, MacroPlace *place)
{
    const Description *description = one->node->description;
    if (!place->source || !is_of_submit_file(one, place->source))
        return;
    if (description && strcmp(place->source->name, INLINE_DESCRIPTION) == 0) {
        Str rest = description->text, line;
        for (int i = 1; !place->source->text.len && i < place->line; i++)
            str_next_line(&rest, &line);
        place->source = description->place.source;
        place->offset += (uint32_t)(rest.ptr - place->source->text.ptr);
        place->line += description->place.line;
    } else if (place->source->name[0] != '<') {
        MacroSource *moved = arena_copy(one->arena, place->source, sizeof *moved);
        moved->name = path_join(one->arena, one->node->folder, moved->name);
        place->source = moved;
    }
}

/* VARS for all nodes are expected to go unused by some. */
static bool is_about_common_var(const Node *node, const Finding *finding)
{
    if (!node->common_vars || finding->severity == SEVERITY_ERROR)
        return false;
    for (const VarsLine *line = *node->common_vars; line; line = line->earlier) {
        if (line->place.source == finding->place.source && line->place.line == finding->place.line)
            return true;
    }
    return false;
}

/* Returns whether the node shows anything that no other has; and with `keeps`, keeps that. */
static bool find_news(NodeCheck *one, bool keeps)
{
    DagCheck *check = one->check;
    Error err;
    bool news = false;
    one->found = (Findings){0};
    if (!node_visit(one->node, analyse, one, &err)) {
        AUTO_BUF Buf text = {0};
        error_format(&text, &err);
        report(check, SEVERITY_ERROR, "refused", one->node->place, strlen(one->node->file),
               buf_cstr(&text));
    }
    VEC_EACH(finding, &one->found) {
        relocate(one, &finding->place);
        relocate(one, &finding->statement);
        relocate(one, &finding->edit.place);
        Origin origin = macro_place_origin(finding->place);
        const char *key = arena_printf(one->arena, "%s %s:%d:%d", finding->kind,
                                       origin.file ? origin.file : "", origin.line, origin.column);
        if (is_about_common_var(one->node, finding) || count_use(check, key, keeps))
            continue;
        news = true;
        if (!keeps)
            continue;
        if (one->node->vars && finding->severity == SEVERITY_ERROR)
            finding->message =
                arena_printf(one->arena, "for node %s: %s", one->node->name.ptr, finding->message);
        VEC_PUSH_IN(check->arena, check->findings, *finding);
    }
    return news;
}

/* A finding points into the file as it was read, so a file is kept only if it has one. */
static void check_job(DagCheck *check, const Dag *dag, const Node *node, size_t earlier_uses)
{
    AUTO_ARENA Arena scratch = {0};
    NodeCheck one = {check, dag, node, &scratch, .analysed = earlier_uses < ANALYSED_NODES};
    if (find_news(&one, false)) {
        one.arena = check->arena;
        find_news(&one, true);
    }
}

static void check_dag(DagCheck *check, Dag *dag);

/* The paths within a sub-DAG are seen from its node's folder. */
static void check_subdag(DagCheck *check, const Node *node, const char *path)
{
    Dag dag;
    Error err;
    DagFiles files = {.folder = node->folder};
    VEC_PUSH_IN(check->arena, &files.paths, arena_str(check->arena, str_from(path)));
    if (!dag_read(&dag, check->arena, &files, &err) && !dag.findings.count)
        report(check, SEVERITY_ERROR, "refused", node->place, strlen(node->file), err.message);
    check_dag(check, &dag);
}

static void check_script(DagCheck *check, const Node *node, const Script *script, Arena *scratch)
{
    Str rest = script->command, program;
    str_next_token(&rest, " \t", &program);
    const char *path = path_join(scratch, node->folder, arena_cstr(scratch, program));
    if (count_use(check, arena_printf(scratch, "script %s", path), true) == 0 &&
        access(path, X_OK) != 0)
        report(check, SEVERITY_ERROR, "missing-file", script->place, program.len,
               arena_printf(scratch, "cannot run the script %s: %s", path, strerror(errno)));
}

static void check_node(DagCheck *check, const Dag *dag, const Node *node, Arena *scratch)
{
    for (ScriptKind kind = 0; kind < SCRIPT_KINDS; kind++) {
        if (node->scripts[kind])
            check_script(check, node, node->scripts[kind], scratch);
    }
    if (node->noop)
        return;
    const char *path = node->description
                           ? arena_printf(scratch, "%p", (const void *)node->description)
                           : path_join(scratch, node->folder, node->file);
    size_t uses = count_use(check, path, true);
    if (!check->thorough && (uses || check->file_count++ >= SAMPLED_FILES))
        return;
    if (!node->description && access(path, R_OK) != 0) {
        /* A parent may write a sub-DAG, and a PRE script any node's file. */
        bool may_appear =
            node->scripts[SCRIPT_PRE] || (node->kind == NODE_SUBDAG && node->parents.count);
        if (!uses)
            report(check, may_appear ? SEVERITY_NOTE : SEVERITY_ERROR, "missing-file", node->place,
                   strlen(node->file),
                   arena_printf(scratch, "cannot read %s, the file of node %s: %s", path,
                                node->name.ptr, strerror(errno)));
    } else if (node->kind != NODE_SUBDAG) {
        check_job(check, dag, node, uses);
    } else if (check->thorough && !uses && check->subdag_count++ < MOST_SUBDAGS) {
        check_subdag(check, node, path);
    }
}

static void check_nodes(DagCheck *check, const Dag *dag)
{
    AUTO_ARENA Arena scratch = {0};
    for (size_t i = 0; i < dag->nodes.count && check->findings->count < MOST_FINDINGS; i++) {
        const Node *node = dag->nodes.items[i];
        arena_reset(&scratch);
        if (node->kind != NODE_JOIN && !node->done)
            check_node(check, dag, node, &scratch);
    }
}

static void check_dag(DagCheck *check, Dag *dag)
{
    VEC_EACH(finding, &dag->findings)
        VEC_PUSH_IN(check->arena, check->findings, *finding);
    if (!dag->is_too_large)
        check_nodes(check, dag);
}

static DagCheck check_start(Arena *arena, Findings *findings, const Config *config)
{
    Error ignored; /* each file's reading then meets it again, and reports it */
    return (DagCheck){
        .arena = arena,
        .findings = findings,
        .context = {.config = config,
                    .knobs = submit_knobs_load(arena, config, &ignored),
                    .keep_going = true},
        .uses = {.arena = arena},
    };
}

static void follow_settings(DagCheck *check, const DagSettings *settings)
{
    check->context.append_vars = settings->of[DAG_APPEND_VARS];
    check->context.reads_every_queue = !settings->of[DAG_DIRECT_SUBMIT];
}

bool dag_check_file(Arena *arena, const char *path, const Config *config, bool allow_commands,
                    Findings *findings, Error *err)
{
    Dag dag;
    DagFiles files = {0};
    VEC_PUSH_IN(arena, &files.paths, str_from(path));
    if (!dag_read(&dag, arena, &files, err) && !dag.findings.count)
        return false;
    DagCheck check = check_start(arena, findings, config);
    check.thorough = true;
    check.context.allow_commands = allow_commands;
    DagSettings settings;
    Error unread;
    if (dag_settings_load(&settings, &(DagOptions){0}, &dag, config, &unread))
        follow_settings(&check, &settings);
    else
        report(&check, SEVERITY_ERROR, "refused", (MacroPlace){0}, 0, unread.message);
    count_use(&check, path, true);
    check_dag(&check, &dag);
    return true;
}

void dag_check_sample(Dag *dag, const DagSettings *settings, const Config *config)
{
    DagCheck check = check_start(dag->arena, &dag->findings, config);
    follow_settings(&check, settings);
    check_nodes(&check, dag);
}
