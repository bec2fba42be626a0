/*
 * Reads the language that config and submit files share into a MacroSet: assignments, continued
 * lines, `@=` blocks, if/elif/else/endif, include, use, error and warning.
 */
#pragma once

#include "macro/set.h"

/* The rest of the source that a statement stands in. */
typedef struct MacroLines MacroLines;

typedef struct {
    bool submit_syntax;  /* "+Attr = 1" assigns MY.Attr; "-Attr" empties it */
    bool allow_commands; /* else a command is not run, and leaves a notice */
    bool keep_going;     /* a bad statement leaves a notice and is skipped */

    /* Gives the body of `use CATEGORY : NAME`; with an empty name, whether the category exists. */
    bool (*find_template)(void *context, Str category, Str name, Str *body);

    /* A queue statement goes to `statement`, trimmed and unexpanded. It lives in the set's arena.
     */
    bool takes_queue;
    bool (*statement)(void *context, const MacroText *line, MacroLines *rest, Error *err);
    bool takes_any_verb; /* so does every line with a verb, as in a transform */

    /* Optional: sees each file's text before it is read, and may put another in its place. */
    void (*filter)(void *context, const char *path, Str *text);
    void *context; /* for all the callbacks */
} MacroSyntax;

/* A `path` of "-" is standard input. */
bool macro_read_file(MacroSet *set, const MacroSyntax *syntax, const char *path, Error *err);

/* The same for a file that was named at `asked`. Under `keep_going`, it may be missing. */
bool macro_include_file(MacroSet *set, const MacroSyntax *syntax, const char *path,
                        MacroPlace asked, Error *err);

/* `name` stands where a path would in messages. Both are copied. */
bool macro_read_text(MacroSet *set, const MacroSyntax *syntax, const char *name, Str text,
                     Error *err);

/* Runs `command`, which has no shell, and reads its output. `asked` is where it was named. */
bool macro_read_command(MacroSet *set, const MacroSyntax *syntax, Str command, MacroPlace asked,
                        Error *err);

/* Whether a trimmed line is neither an assignment nor a statement of this layer's own. */
bool macro_line_has_verb(Str line);

/* Whether it begins with `queue`, or with `iterate`, which may be cut down as far as `iter`. */
bool macro_line_is_queue(Str line);

/* Takes the next logical line: continued lines joined, trimmed, never blank or a comment. */
bool macro_lines_next(MacroLines *lines, Arena *arena, MacroText *line);
