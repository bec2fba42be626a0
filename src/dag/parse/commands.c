/* The table of DAG commands, and those of them that describe nodes or the DAG as a whole. */
#include "base/suggest.h"
#include "dag/parse/graph.h"
#include "dag/parse/parser.h"
#include "dag/parse/vars.h"
#include "sys/path.h"

enum { SUGGESTIONS_TRIED = 2000 };

/* The nodes that a statement is about. */
typedef struct {
    Node *only; /* NULL for ALL_NODES, which means the scope's own ordinary nodes */
    const DagScope *scope;
    size_t next;
} Targets;

static Node *next_target(Targets *targets)
{
    if (targets->only)
        return targets->next++ ? NULL : targets->only;
    while (targets->next < targets->scope->nodes.count) {
        Node *node = targets->scope->nodes.items[targets->next++];
        if (node->common_vars)
            return node;
    }
    return NULL;
}

Node *parser_find_node(DagParser *parser, const Statement *statement, Str name)
{
    arena_reset(&parser->scratch);
    Str full_name = parser_full_name(parser, &parser->scratch, name);
    Node *node = map_get(&parser->dag->by_name, full_name);
    if (node)
        return node;
    Suggestion nearest = {.typed = full_name};
    for (size_t i = 0; i < MIN(parser->scope->nodes.count, SUGGESTIONS_TRIED); i++)
        suggestion_offer(&nearest, parser->scope->nodes.items[i]->name.ptr);
    const char *hint =
        map_get(&parser->scope->splices, name) ? ", only a splice, which this cannot apply to"
        : nearest.best ? arena_printf(parser->dag->arena, "; did you mean %s?", nearest.best)
                       : "";
    parser_report(parser, statement, SEVERITY_ERROR, "unknown-node",
                  "there is no node " STR_FMT "%s", STR_ARG(name), hint);
    return NULL;
}

static bool take_targets(DagParser *parser, Statement *statement, Targets *targets)
{
    Str name;
    *targets = (Targets){.scope = parser->scope};
    if (statement_take(statement, "ALL_NODES"))
        return true;
    if (!statement_next(statement, &name))
        return parser_misused(parser, statement);
    targets->only = parser_find_node(parser, statement, name);
    return targets->only != NULL;
}

bool parser_take_int(DagParser *parser, Statement *statement, int least, int most, int *value)
{
    Str word;
    int64_t number;
    if (!statement_next(statement, &word))
        return parser_misused(parser, statement);

    /* A program that writes a DAG may print ten as 10.0. */
    Str whole, fraction = STR("");
    str_cut(word, '.', &whole, &fraction);
    int64_t dropped = 0;
    if (!str_to_int(whole, &number) || (fraction.len && !str_to_int(fraction, &dropped)))
        return parser_misused(parser, statement);
    if (dropped)
        parser_report(parser, statement, SEVERITY_WARNING, "ignored-command",
                      "the fraction is dropped");
    if (number < least || number > most)
        return parser_fail(parser, statement, "this must be from %d to %d", least, most);
    *value = (int)number;
    return true;
}

static bool take_rule(DagParser *parser, Statement *statement, ExitRule *rule)
{
    rule->is_set = true;
    return parser_take_int(parser, statement, INT32_MIN, INT32_MAX, &rule->code);
}

bool parser_take_path(DagParser *parser, Statement *statement, const char **path)
{
    Str word;
    if (!statement_next(statement, &word))
        return parser_misused(parser, statement);
    *path = arena_cstr(parser->dag->arena, word);
    return true;
}

static Str take_rest(Statement *statement)
{
    Str rest = str_trim(statement->rest);
    statement->rest = STR("");
    return rest;
}

static void count_kept_line(DagParser *parser, Statement *statement)
{
    if (++parser->kept_line_count > DAG_MAX_KEPT_LINES)
        parser_give_up(parser, statement, "lines of VARS, SCRIPT, ENV and SET_JOB_ATTR",
                       DAG_MAX_KEPT_LINES);
}

static bool check_var(DagParser *parser, Statement *statement)
{
    Str value;
    arena_reset(&parser->scratch);
    VarStatus status = vars_next(&parser->scratch, &statement->rest, &statement->word, &value);
    if (status == VAR_MALFORMED)
        return parser_misused(parser, statement);
    if (str_starts_with_nocase(statement->word, STR("queue")))
        return parser_fail(parser, statement, "a variable's name cannot begin with `queue`");
    if (status == VAR_RUNS_ON)
        return parser_fail(parser, statement,
                           "text follows the quote that ends this value; pairs are parted by "
                           "blanks, and a quote within a value is written \\\"");
    return status == VAR_READ ||
           parser_fail(parser, statement, "the quote that begins this value is never closed");
}

static bool run_vars(DagParser *parser, Statement *statement)
{
    Targets targets;
    if (!take_targets(parser, statement, &targets))
        return false;
    const VarsLine **latest = targets.only ? &targets.only->vars : parser->scope->common_vars;
    VarsLine line = {.position = statement_take(statement, "PREPEND")  ? VAR_PREPENDED
                                 : statement_take(statement, "APPEND") ? VAR_APPENDED
                                                                       : VAR_BY_CONFIG};
    line.text = statement->rest;
    line.place = statement_word_place(statement, line.text);
    line.order = parser->vars_line_count++;
    line.earlier = *latest;
    do {
        if (!check_var(parser, statement))
            return false;
    } while (statement->rest.len);
    *latest = arena_copy(parser->dag->arena, &line, sizeof line);
    return true;
}

static bool take_script_options(DagParser *parser, Statement *statement, Script *script)
{
    script->defers = statement_take(statement, "DEFER");
    if (script->defers &&
        !(parser_take_int(parser, statement, INT32_MIN, INT32_MAX, &script->defer_status) &&
          parser_take_int(parser, statement, 0, INT32_MAX, &script->defer_s)))
        return false;
    if (!statement_take(statement, "DEBUG"))
        return true;
    if (!parser_take_path(parser, statement, &script->debug_path))
        return false;
    bool all = statement_take(statement, "ALL");
    script->debug_stdout = all || statement_take(statement, "STDOUT");
    script->debug_stderr = all || (!script->debug_stdout && statement_take(statement, "STDERR"));
    return script->debug_stdout || script->debug_stderr || parser_misused(parser, statement);
}

static bool run_script(DagParser *parser, Statement *statement)
{
    Script *script = ARENA_NEW(parser->dag->arena, Script);
    if (!take_script_options(parser, statement, script))
        return false;
    ScriptKind kind = SCRIPT_PRE;
    while (kind < SCRIPT_KINDS && !statement_take(statement, script_kind_names[kind]))
        kind++;
    if (kind == SCRIPT_KINDS)
        return parser_misused(parser, statement);
    Targets targets;
    if (!take_targets(parser, statement, &targets))
        return false;
    script->command = take_rest(statement);
    script->place = statement_word_place(statement, script->command);
    if (!script->command.len)
        return parser_misused(parser, statement);
    for (Node *node; (node = next_target(&targets));)
        node->scripts[kind] = script;
    return true;
}

static bool run_retry(DagParser *parser, Statement *statement)
{
    Targets targets;
    int retries = 0;
    ExitRule unless = {0};
    if (!take_targets(parser, statement, &targets) ||
        !parser_take_int(parser, statement, 0, INT32_MAX, &retries) ||
        (statement_take(statement, "UNLESS-EXIT") && !take_rule(parser, statement, &unless)))
        return false;
    for (Node *node; (node = next_target(&targets));) {
        node->retries = retries;
        node->unless_exit = unless;
    }
    return true;
}

static bool run_abort(DagParser *parser, Statement *statement)
{
    Targets targets;
    ExitRule on, returned = {0};
    if (!take_targets(parser, statement, &targets) || !take_rule(parser, statement, &on))
        return false;
    returned.is_set = statement_take(statement, "RETURN");
    if (returned.is_set && !parser_take_int(parser, statement, 0, UINT8_MAX, &returned.code))
        return false;
    for (Node *node; (node = next_target(&targets));) {
        node->abort_on = on;
        node->abort_return = returned;
    }
    return true;
}

static bool run_pre_skip(DagParser *parser, Statement *statement)
{
    Targets targets;
    ExitRule rule;
    if (!take_targets(parser, statement, &targets) || !take_rule(parser, statement, &rule))
        return false;
    for (Node *node; (node = next_target(&targets));)
        node->pre_skip = rule;
    return true;
}

static bool run_priority(DagParser *parser, Statement *statement)
{
    Targets targets;
    int priority = 0;
    if (!take_targets(parser, statement, &targets) ||
        !parser_take_int(parser, statement, INT32_MIN, INT32_MAX, &priority))
        return false;
    for (Node *node; (node = next_target(&targets));)
        node->priority = priority;
    return true;
}

static bool run_done(DagParser *parser, Statement *statement)
{
    Targets targets;
    if (!take_targets(parser, statement, &targets))
        return false;
    for (Node *node; (node = next_target(&targets));)
        node->done = node->kind != NODE_FINAL;
    return true;
}

/* A name that begins with + is shared by all splices. */
static Category *take_category(DagParser *parser, Statement *statement)
{
    Dag *dag = parser->dag;
    Str name;
    if (!statement_next(statement, &name)) {
        parser_misused(parser, statement);
        return NULL;
    }
    arena_reset(&parser->scratch);
    if (!str_starts_with(name, STR("+")))
        name = parser_full_name(parser, &parser->scratch, name);
    Category *category = map_get(&parser->categories, name);
    if (!category && dag->categories.count == DAG_MAX_NODES) {
        parser_give_up(parser, statement, "categories", DAG_MAX_NODES);
    } else if (!category) {
        category = ARENA_NEW(dag->arena, Category);
        *category = (Category){.max_jobs = -1, .index = dag->categories.count};
        map_put(&parser->categories, arena_str(dag->arena, name), category);
        VEC_PUSH_IN(dag->arena, &dag->categories, category);
    }
    return category;
}

static bool run_category(DagParser *parser, Statement *statement)
{
    Targets targets;
    const Category *category =
        take_targets(parser, statement, &targets) ? take_category(parser, statement) : NULL;
    if (!category)
        return false;
    for (Node *node; (node = next_target(&targets));)
        node->category = category;
    return true;
}

static bool run_max_jobs(DagParser *parser, Statement *statement)
{
    Category *category = take_category(parser, statement);
    if (!category || !parser_take_int(parser, statement, 0, INT32_MAX, &category->max_jobs))
        return false;
    return category->max_jobs || parser_report(parser, statement, SEVERITY_WARNING, "never-runs",
                                               "no node of this category can ever be submitted");
}

static bool run_config(DagParser *parser, Statement *statement)
{
    Dag *dag = parser->dag;
    const char *path = NULL;
    if (!parser_take_path(parser, statement, &path))
        return false;
    path = path_join(dag->arena, parser->scope->folder, path);
    if (parser->scope->splice)
        return parser_report(parser, statement, SEVERITY_WARNING, "ignored-command",
                             "CONFIG has no effect in a splice");
    if (dag->config_path && strcmp(dag->config_path, path) != 0 &&
        !path_is_same_file(dag->config_path, path))
        return parser_fail(parser, statement, "the DAG already has the config %s",
                           dag->config_path);
    dag->config_path = path;
    return true;
}

static bool run_set_job_attr(DagParser *parser, Statement *statement)
{
    Str assignment = take_rest(statement);
    if (str_find_char(assignment, '=') < 1)
        return parser_misused(parser, statement);
    VEC_PUSH_IN(parser->dag->arena, &parser->dag->attributes, assignment);
    return true;
}

static bool run_env(DagParser *parser, Statement *statement)
{
    Dag *dag = parser->dag;
    StrVec *list = statement_take(statement, "GET")   ? &dag->env_get
                   : statement_take(statement, "SET") ? &dag->env_set
                                                      : NULL;
    Str rest = take_rest(statement);
    if (!list || !rest.len)
        return parser_misused(parser, statement);
    VEC_PUSH_IN(dag->arena, list, rest);
    return true;
}

static bool run_tolerance(DagParser *parser, Statement *statement)
{
    Targets targets;
    Str word;
    int64_t failures;
    if (!take_targets(parser, statement, &targets))
        return false;
    if (!statement_next(statement, &word))
        return parser_misused(parser, statement);
    bool is_percent = str_ends_with(word, STR("%"));
    word.len -= is_percent;
    is_percent = is_percent || statement_take(statement, "%");
    if (!str_to_int(word, &failures) || failures < 0 || failures > (is_percent ? 100 : INT32_MAX))
        return parser_misused(parser, statement);
    OnFailure others = statement_take(statement, "FAIL-FAST") ? ON_FAILURE_REMOVE
                       : statement_take(statement, "WAIT")    ? ON_FAILURE_WAIT
                                                              : ON_FAILURE_BY_CONFIG;
    for (Node *node; (node = next_target(&targets));)
        node->tolerance = (Tolerance){true, is_percent, (int)failures, others};
    return true;
}

static bool run_refused(DagParser *parser, Statement *statement)
{
    return parser_report(parser, statement, SEVERITY_ERROR, "unsupported", "%s: %s",
                         statement->command->name, statement->command->usage);
}

const char *const script_kind_names[SCRIPT_KINDS] = {"PRE", "POST", "HOLD"};

/* clang-format off */
const DagCommand dag_commands[] = {
    {"JOB", "NAME FILE [DIR FOLDER] [NOOP] [DONE]", define_node, true, NODE_JOB},
    {"PARENT", "NAME... CHILD NAME...", run_parent, .count = count_dependencies},
    {"VARS", "NODE [PREPEND | APPEND] NAME=\"VALUE\"...", run_vars, .count = count_kept_line},
    {"RETRY", "NODE COUNT [UNLESS-EXIT CODE]", run_retry},
    {"SCRIPT", "[DEFER CODE SECONDS] [DEBUG FILE STDOUT|STDERR|ALL] "
               "PRE|POST|HOLD NODE PROGRAM [ARGUMENT...]", run_script,
     .count = count_kept_line},
    {"PRIORITY", "NODE NUMBER", run_priority},
    {"CATEGORY", "NODE CATEGORY", run_category},
    {"MAXJOBS", "CATEGORY COUNT", run_max_jobs},
    {"PRE_SKIP", "NODE CODE", run_pre_skip},
    {"ABORT-DAG-ON", "NODE CODE [RETURN CODE]", run_abort},
    {"DONE", "NODE", run_done},
    {"FINAL", "NAME FILE [DIR FOLDER] [NOOP]", define_node, true, NODE_FINAL},
    {"SERVICE", "NAME FILE [DIR FOLDER] [NOOP]", define_node, true, NODE_SERVICE},
    {"SUBDAG", "EXTERNAL NAME FILE [DIR FOLDER] [NOOP] [DONE]", define_node, true, NODE_SUBDAG},
    {"SUBMIT-DESCRIPTION", "NAME {", define_description, true},
    {"SPLICE", "NAME FILE [DIR FOLDER]", define_splice, true},
    {"INCLUDE", "FILE", define_by_include, true},
    {"CONFIG", "FILE", run_config},
    {"SET_JOB_ATTR", "NAME = EXPRESSION", run_set_job_attr, .count = count_kept_line},
    {"ENV", "GET NAME... or ENV SET NAME=VALUE;...", run_env, .count = count_kept_line},
    {"WEAK", "PARENT NAME... CHILD NAME...", run_parent, false, true, count_dependencies},
    {"TOLERANCE", "NODE COUNT[%] [FAIL-FAST | WAIT]", run_tolerance},
    {"DOT", "FILE [UPDATE | DONT-UPDATE] [OVERWRITE | DONT-OVERWRITE] [INCLUDE FILE]", run_dot},
    {"NODE_STATUS_FILE", "FILE [SECONDS] [ALWAYS-UPDATE]", run_status_file},
    {"JOBSTATE_LOG", "FILE", run_jobstate_log},
    {"SAVE_POINT_FILE", "NODE [FILE]", run_save_point},
    {"CONNECT", "SPLICE SPLICE", run_connect},
    {"PIN_IN", "NODE NUMBER", run_pin, false, PINS_IN, count_kept_line},
    {"PIN_OUT", "NODE NUMBER", run_pin, false, PINS_OUT, count_kept_line},
    {"PROVISIONER", "plimsoll does not run provisioners", run_refused},
    {"REJECT", "the DAG says that it must not be run", run_refused},
    {0},
};
/* clang-format on */
