/* What the files that read statements share. Private to this layer. */
#pragma once

#include "macro/read.h"

/* Each takes a few hundred bytes. Past it, continued lines and blocks end early, to be refused. */
enum { MAX_STATEMENT_LINES = 2000000 };

/* One source, being read. */
struct MacroLines {
    MacroSet *set;
    const MacroSyntax *syntax;
    const MacroSource *source;
    Str rest;
    int line;  /* the last one taken */
    int depth; /* of includes and templates */
};

/* A logical line, cut up: `include ifexist : site.conf` has a name, options, a sign and a value. */
typedef struct {
    MacroText line;
    Str name;
    Str options;
    char sign; /* '=', ':', '@' for "@=", or 0 */
    Str value;
} Statement;

Statement statement_split(MacroText line);

/* `part` lies within the statement's line. */
MacroPlace statement_place(const Statement *statement, Str part);
Origin statement_origin(const Statement *statement, Str part);
MacroText statement_part(const MacroLines *lines, const Statement *statement, Str part);

/* Fails at a typographic quote, dash or space in `part`. */
bool statement_check_plain(const Statement *statement, Str part, Error *err);

/* The result is trimmed. */
bool statement_expand(const MacroLines *lines, const Statement *statement, Str part, Str *text,
                      Error *err);

/* Takes the lines up to "@TAG", joined by line breaks. False if that never comes. */
bool lines_take_block(MacroLines *lines, Str tag, MacroText *block);

/* Reads a source, whose text already lives in the set's arena, from within `from`. */
bool source_read(const MacroLines *from, MacroSource source, Error *err);

/* Evaluates what follows `if` or `elif`. */
bool condition_test(const MacroLines *lines, const Statement *statement, Str condition, bool *holds,
                    Error *err);

bool include_run(const MacroLines *lines, const Statement *statement, Error *err);
bool use_run(const MacroLines *lines, const Statement *statement, Error *err);
