/*
 * What read.c and commands.c share. A scope is one DAG file with all that it includes; a splice
 * has a scope of its own. Its definitions are taken as they come, and its other statements once
 * the whole scope has been read, so that they may name a node from further down. Those are read
 * a second time for that, since there may be too many to keep.
 */
#pragma once

#include "dag/parse/graph.h"

typedef struct DagCommand DagCommand;

typedef struct {
    const DagCommand *command;
    Str text;         /* all of it, with continued lines joined */
    Str rest;         /* the words not yet taken */
    Str word;         /* the last that was */
    MacroPlace place; /* of its start */
} Statement;

/* The lines of a file that are yet to be read. */
typedef struct {
    const MacroSource *source;
    Str rest;
    int line;
} DagLines;

/* Statements in a row, none of them a definition. */
typedef struct {
    DagLines start;
    size_t count;
} Stretch;

typedef VEC(Stretch) Stretches;

enum { PINS_IN, PINS_OUT, MOST_PINS = 100 * 1000 };

typedef struct {
    NodeIds initial, terminal;
    VEC(NodeIds) pins[2]; /* the nodes on each pin, from pin 1 */
} Splice;

typedef struct {
    const char *prefix; /* of its nodes' names */
    const char *folder;
    Splice *splice; /* or NULL, for the DAG itself */
    Map splices, descriptions;
    VEC(Node *) nodes; /* its own */
    const VarsLine **common_vars;
    Stretches later;
} DagScope;

typedef struct {
    Dag *dag;
    DagScope *scope;
    DagLines *lines;
    Map categories;
    Map descriptions; /* of all scopes; the first of each name */
    int depth;
    size_t file_count, byte_count, node_count, description_count, kept_line_count, weak_count;
    size_t written_dependencies, dependencies; /* before and after splices stand for their nodes */
    uint32_t vars_line_count;
    Edges edges;
    Stretches stretches; /* of all scopes, so that a cycle can be placed */
    Buf joined;          /* the latest statement, if it was written on several lines */
    Arena scratch;
    bool gave_up; /* a limit was passed, or there are mistakes enough */
    Error *err;
} DagParser;

struct DagCommand {
    const char *name;
    const char *usage;
    bool (*run)(DagParser *parser, Statement *statement);
    bool is_definition;
    int variant; /* tells apart the commands that share a `run` */

    /* Holds it against a limit as soon as it is met; or NULL. */
    void (*count)(DagParser *parser, Statement *statement);
};

/* Ends in a zeroed row. */
extern const DagCommand dag_commands[];

/* Takes the next word, without any quotes around it. */
bool statement_next(Statement *statement, Str *word);

/* Takes the next word if it is `keyword`, in any case, and with _ for -. */
bool statement_take(Statement *statement, const char *keyword);

MacroPlace statement_word_place(const Statement *statement, Str word);

/* Leaves a finding at the last word taken. It is false for an error. */
bool parser_report(DagParser *parser, const Statement *statement, Severity severity,
                   const char *kind, const char *format, ...) PRINTF_LIKE(5);

#define parser_fail(parser, statement, ...)                                                        \
    (parser_report(parser, statement, SEVERITY_ERROR, "dag-syntax", __VA_ARGS__), failed())

/* Fails by showing how the command is written. */
bool parser_misused(DagParser *parser, const Statement *statement);

/* Fails, and ends the reading. */
bool parser_give_up(DagParser *parser, const Statement *statement, const char *limit, long most);

/* Adds to the size of the DAG's text, and gives up if that is too large. */
bool parser_count_bytes(DagParser *parser, const Statement *statement, size_t bytes);

/* Reads a file into the current scope, or into a new one. `asked` is where it was named. */
bool parser_include(DagParser *parser, const char *path, const Statement *asked);
bool parser_read_scope(DagParser *parser, DagScope *scope, const char *path,
                       const Statement *asked);

/* Takes the lines up to one that begins with `closing`, whose rest then continues the statement. */
const Description *parser_take_block(DagParser *parser, Statement *statement, Str closing);

/* `name` as it is known outside the scope; it ends in NUL. */
Str parser_full_name(const DagParser *parser, Arena *arena, Str name);

/* commands.c. Each reports what is wrong. */
Node *parser_find_node(DagParser *parser, const Statement *statement, Str name);
bool parser_take_int(DagParser *parser, Statement *statement, int least, int most, int *value);
bool parser_take_path(DagParser *parser, Statement *statement, const char **path);

/* dependencies.c */
bool run_parent(DagParser *parser, Statement *statement); /* its variant is whether it is WEAK */
bool run_pin(DagParser *parser, Statement *statement);
bool run_connect(DagParser *parser, Statement *statement);
void count_dependencies(DagParser *parser, Statement *statement);

/* reports.c */
bool run_status_file(DagParser *parser, Statement *statement);
bool run_jobstate_log(DagParser *parser, Statement *statement);
bool run_dot(DagParser *parser, Statement *statement);
bool run_save_point(DagParser *parser, Statement *statement);

/* definitions.c */
bool define_node(DagParser *parser, Statement *statement);
bool define_description(DagParser *parser, Statement *statement);
bool define_splice(DagParser *parser, Statement *statement);
bool define_by_include(DagParser *parser, Statement *statement);
