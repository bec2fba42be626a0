/*
 * A MacroSet is all that some files assigned, in order. Nothing is expanded or forgotten on the
 * way in: `A = $(A) x` is kept as written, and its $(A) means the assignment before. So the set can
 * be viewed as it stood at any point, such as at each `queue` statement.
 *
 * Start with {.arena = arena}, in which everything lives, and whichever other options apply.
 */
#pragma once

#include "base/map.h"
#include "classad/value.h"
#include "macro/text.h"

typedef struct MacroAssignment {
    Str name;         /* as written, but that "+Attr" in a submit file is "MY.Attr" */
    MacroPlace place; /* of the name */
    MacroText value;  /* unexpanded */
    size_t index;     /* in the set's assignments */
    const struct MacroAssignment *previous; /* to the same name */
    bool conditional;                       /* it stands within an `if` */
    bool used;                              /* it has been expanded or referred to */
} MacroAssignment;

typedef enum {
    NOTICE_ERROR,           /* a statement that was skipped under `keep_going` */
    NOTICE_WARNING,         /* a `warning :` statement */
    NOTICE_SKIPPED_COMMAND, /* the text is the command */
    NOTICE_INNER_COMMENT,   /* a comment that HTCondor takes for the end of a continued line */
    NOTICE_ODD_ASSIGNMENT,  /* accepted, with the text between name and '=' ignored: A += 1 */
    NOTICE_UNREADABLE,      /* a file that was skipped under `keep_going` */
} MacroNoticeKind;

typedef struct {
    MacroNoticeKind kind;
    Str text;
    MacroPlace place;
} MacroNotice;

typedef struct {
    Arena *arena;

    /* Gives the unexpanded value of a name that nothing assigns. */
    bool (*find_default)(void *context, Str name, Str *value);
    void *default_context;

    /* With "STARTD" here, STARTD.X hides X. The first that is assigned wins. */
    Str prefixes[2];

    const char *version; /* of the HTCondor that reads it; NULL for MACRO_LANGUAGE_VERSION */
    const Ad *job;       /* in a transform, what `if` and $EVAL() evaluate against */

    VEC(MacroAssignment *) assignments;
    VEC(const MacroSource *) sources;
    VEC(MacroNotice) notices;
    Map by_name;
    size_t source_bytes, statement_lines; /* read so far, against the limits */
} MacroSet;

/* A variable whose value the caller changes from job to job. It hides any assignment. */
typedef struct {
    Str name;
    Str value;
    bool read; /* set by any expansion that refers to it */
} MacroLive;

/* A view of a set: {.set = set} is all of it. */
typedef struct {
    MacroSet *set;
    bool bounded; /* if so, only the first `bound` assignments are seen */
    size_t bound;
    MacroLive *live;
    size_t live_count;
    Str stand_in; /* if set, there are live variables of unknown names, and this is their value */
    const char *folder; /* where $Ff() starts a relative path; if NULL, it stays relative */
    bool varied; /* set by any expansion that reads a live variable, `folder` or a random number */
} MacroScope;

/* The release of HTCondor that `if version` compares with, unless the set names another. */
#define MACRO_LANGUAGE_VERSION "25.7.2"

static inline const char *macro_version(const MacroSet *set)
{
    return set->version ? set->version : MACRO_LANGUAGE_VERSION;
}

/* Its major number * 100 + its minor number. */
int macro_series(const MacroSet *set);

/* Copies `name` and `value`. `from` says where they came from: "<Command line>". */
void macro_assign(MacroSet *set, Str name, Str value, const char *from);

/* Takes a value that already lives in the set's arena. */
void macro_assign_text(MacroSet *set, Str name, MacroPlace place, MacroText value);

/* The assignment in force, or NULL. Live variables and defaults are not assignments. */
MacroAssignment *macro_find(const MacroScope *scope, Str name);

/* Whether the name has a value or a default that is not empty, as `if defined` asks. */
bool macro_is_defined(const MacroScope *scope, Str name);

/* The assignment in force when only the first `bound` had been made, or NULL. */
MacroAssignment *macro_find_before(const MacroSet *set, Str name, size_t bound);

/* The live variable of that name, or NULL. */
MacroLive *macro_find_live(const MacroScope *scope, Str name);

/* `text` lives in the set's arena. */
void macro_notice(MacroSet *set, MacroNoticeKind kind, MacroPlace place, Str text);
