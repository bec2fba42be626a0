/* The commands that ask for a file about the run. */
#include "dag/parse/parser.h"
#include "sys/path.h"

enum { STATUS_EVERY_S = 60 };

static bool warn_of_second(DagParser *parser, Statement *statement, const char *first)
{
    statement->rest = STR("");
    return parser_report(parser, statement, SEVERITY_WARNING, "ignored-command",
                         "the DAG already has the %s %s", statement->command->name, first);
}

bool run_status_file(DagParser *parser, Statement *statement)
{
    DagReports *reports = &parser->dag->reports;
    if (reports->status_path)
        return warn_of_second(parser, statement, reports->status_path);
    if (!parser_take_path(parser, statement, &reports->status_path))
        return false;
    reports->status_every_s = STATUS_EVERY_S;
    while (str_trim(statement->rest).len) {
        if (statement_take(statement, "ALWAYS-UPDATE"))
            reports->status_always = true;
        else if (!parser_take_int(parser, statement, 0, INT32_MAX, &reports->status_every_s))
            return false;
    }
    return true;
}

bool run_jobstate_log(DagParser *parser, Statement *statement)
{
    const char **path = &parser->dag->reports.jobstate_path;
    return *path ? warn_of_second(parser, statement, *path)
                 : parser_take_path(parser, statement, path);
}

bool run_dot(DagParser *parser, Statement *statement)
{
    DagReports *reports = &parser->dag->reports;
    for (bool sound = parser_take_path(parser, statement, &reports->dot_path); sound;) {
        if (statement_take(statement, "UPDATE"))
            reports->dot_updates = true;
        else if (statement_take(statement, "DONT-UPDATE"))
            reports->dot_updates = false;
        else if (statement_take(statement, "OVERWRITE"))
            reports->dot_keeps_earlier = false;
        else if (statement_take(statement, "DONT-OVERWRITE"))
            reports->dot_keeps_earlier = true;
        else if (statement_take(statement, "INCLUDE"))
            sound = parser_take_path(parser, statement, &reports->dot_header_path);
        else
            return true;
    }
    return false;
}

bool run_save_point(DagParser *parser, Statement *statement)
{
    Arena *arena = parser->dag->arena;
    Str name, file;
    if (!statement_next(statement, &name))
        return parser_misused(parser, statement);
    Node *node = parser_find_node(parser, statement, name);
    if (!node)
        return false;
    node->save_file = statement_next(statement, &file)
                          ? arena_cstr(arena, file)
                          : arena_printf(arena, STR_FMT "-%s.save", STR_ARG(name),
                                         path_name(arena, statement->place.source->name));
    return true;
}
