/*
 * A DAG as its files describe it, with includes and splices laid out flat. Nothing in it changes
 * while it runs: see progress/progress.h for that. It all lives in the arena that it was read into.
 */
#pragma once

#include "base/map.h"
#include "check/finding.h"

enum {
    DAG_MAX_NODES = 1000 * 1000,
    DAG_MAX_DEPENDENCIES = 20 * 1000 * 1000,
    DAG_MAX_KEPT_LINES = 5 * 1000 * 1000, /* of the commands that each take memory */
    DAG_MAX_NESTING = 32,                 /* of INCLUDE and SPLICE */
    DAG_MAX_FILES = 50 * 1000,
    DAG_MAX_BYTES = 256 << 20, /* of all its files */
};

typedef uint32_t NodeId; /* its place in Dag.nodes */
typedef VEC(NodeId) NodeIds;

typedef enum {
    NODE_JOB,
    NODE_SUBDAG,
    NODE_FINAL,
    NODE_SERVICE, /* runs beside the others, is removed at the end, and never counts */
    NODE_JOIN,    /* stands between many parents and many children, or WEAK ones */
} NodeKind;

typedef enum { SCRIPT_PRE, SCRIPT_POST, SCRIPT_HOLD, SCRIPT_KINDS } ScriptKind;

extern const char *const script_kind_names[SCRIPT_KINDS];

typedef struct {
    Str command; /* words parted by blanks; quotes mean nothing */
    MacroPlace place;
    bool defers; /* an exit with `defer_status` means "run me again in `defer_s`" */
    int defer_status, defer_s;
    const char *debug_path; /* gains its output; or NULL */
    bool debug_stdout, debug_stderr;
} Script;

typedef enum { VAR_BY_CONFIG, VAR_PREPENDED, VAR_APPENDED } VarPosition;

typedef struct VarsLine {
    Str text; /* its pairs, for parse/vars.h */
    MacroPlace place;
    VarPosition position;
    uint32_t order; /* of two pairs with one name, the later wins */
    const struct VarsLine *earlier;
} VarsLine;

/* An exit code that means something to a node. */
typedef struct {
    bool is_set;
    int code;
} ExitRule;

static inline bool exit_rule_matches(ExitRule rule, int code)
{
    return rule.is_set && rule.code == code;
}

typedef struct {
    int max_jobs; /* or -1 */
    size_t index;
} Category;

typedef enum { ON_FAILURE_BY_CONFIG, ON_FAILURE_REMOVE, ON_FAILURE_WAIT } OnFailure;

/* How many of a node's jobs may fail, and what then becomes of the rest. */
typedef struct {
    bool is_set, is_percent;
    int failures;
    OnFailure others;
} Tolerance;

/* A submit description within a DAG file. */
typedef struct {
    Str text;
    MacroPlace place; /* of the line before its first */
} Description;

typedef struct {
    Str name; /* ends in NUL; "SPLICE+NODE" within a splice */
    NodeId id;
    NodeKind kind;
    MacroPlace place;               /* of the word that gave `file` */
    const char *file;               /* the submit file or DAG, as seen from `folder` */
    const Description *description; /* which, if there is one, stands in for that file */
    const char *folder;             /* empty for the manager's own */
    bool noop, done;
    bool is_weak; /* a join, for which a parent that has failed has ended too */

    const VarsLine *vars;               /* the last, or NULL */
    const VarsLine *const *common_vars; /* those of ALL_NODES; NULL if it is not among them */
    const Script *scripts[SCRIPT_KINDS];
    int retries, priority;
    int retries_spent; /* in the run that the rescue file tells of */
    ExitRule unless_exit, pre_skip, abort_on, abort_return;
    const Category *category;
    Tolerance tolerance;
    const char *save_file; /* or NULL */
    NodeIds parents, children;
} Node;

/* The files through which other programs follow a DAG. A path is NULL if it is not asked for. */
typedef struct {
    const char *status_path;
    int status_every_s;
    bool status_always;
    const char *jobstate_path;
    const char *dot_path, *dot_header_path;
    bool dot_updates, dot_keeps_earlier;
} DagReports;

typedef struct {
    Arena *arena;
    VEC(Node *) nodes;
    Map by_name;
    VEC(Category *) categories;
    const Node *final;
    bool is_too_large; /* reading it was given up at a limit */

    const char *config_path; /* or NULL */
    StrVec attributes;       /* SET_JOB_ATTR: "Name = expression" */
    StrVec env_get, env_set; /* lists of names; lists of NAME=VALUE parted by semicolons */

    DagReports reports;

    Findings findings; /* its mistakes, and the commands that are ignored */
} Dag;

typedef struct {
    StrVec paths;     /* each ends in NUL. With several, their nodes are named 0.NAME, 1.NAME... */
    bool use_dag_dir; /* paths within a file are seen from that file's folder */
    const char *folder; /* else from this one; NULL is the working folder */
} DagFiles;

/* On failure `err` has the first mistake, and `dag->findings` all that have a place. */
bool dag_read(Dag *dag, Arena *arena, const DagFiles *files, Error *err);

/* Applies the DONE and RETRY lines of a rescue file. */
bool dag_apply_rescue(Dag *dag, const MacroSource *source, Error *err);
bool dag_read_rescue(Dag *dag, const char *path, Error *err);

/* Whether it is among the nodes that DAG_NodesTotal counts. */
static inline bool node_counts(const Node *node)
{
    return node->kind != NODE_SERVICE && node->kind != NODE_JOIN;
}

/* Whether the node's failure holds back none of its children, of which it has some. */
static inline bool node_is_only_weak_parent(const Dag *dag, const Node *node)
{
    VEC_EACH(id, &node->children) {
        if (!dag->nodes.items[*id]->is_weak)
            return false;
    }
    return node->children.count > 0;
}

/* DAGMan takes such a line for a comment, also within a description. */
static inline bool dag_is_slashed_comment(Str line)
{
    return str_starts_with(str_trim_left(line), STR("//"));
}
