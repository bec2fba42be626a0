/*
 * A Draft is one job's ad in the making. Each step (steps.h) reads a few commands from it and
 * writes a few attributes. The first mistake is kept and later ones are dropped, and a command
 * with a mistake reads as absent, so a step need not check as it goes.
 */
#pragma once

#include "base/job_id.h"
#include "submit/commands.h"
#include "submit/expand.h"
#include "submit/probe.h"

typedef enum { TRANSFER_YES, TRANSFER_NO, TRANSFER_IF_NEEDED } TransferMode;

/* Where a command's value comes from. With neither source, the file does not give it. */
typedef struct {
    Str name;
    MacroAssignment *assignment;
    MacroLive *live;                 /* a queue variable, which wins */
    const Name *attribute;           /* past the table: what "MY.Tier" or "request_Licences" sets */
    bool forced;                     /* by "MY." */
    const ExtendedCommand *extended; /* if the site's config names it */
    size_t text_bytes, parsed_bytes; /* of its value in the latest job */
} Given;

typedef VEC(Given) Givens;

/* What steps leave for later ones. It lives in the arena of the job that it was worked out for. */
typedef struct {
    Universe universe;
    bool in_container;
    bool checks_files;
    const char *iwd;
    TransferMode transfer;
    int64_t executable_kib;
    FileSize stdin_size, inputs_size;
    StrVec arguments;
    bool auto_memory, has_disk_ladder;
} Facts;

typedef struct {
    SubmitFile *file;
    const ExpandOptions *options;
    const SubmitSink *sink;
    const char *folder; /* where submit runs */
    FileProbe probe;
    Map warned;

    const Queue *queue;
    MacroScope *scope;
    Givens givens; /* a command's `id` is its place here: the table's rows, then the others */
    Ad *forced;    /* has the attributes that "MY." sets, which no command can change */

    Arena *arena; /* the job's */
    Ad *ad;
    size_t text_bytes, parsed_bytes; /* the sums over `givens` */
    bool is_first;                   /* of its queue statement */
    Facts facts;
    Buf scratch; /* for any step, between two readings of commands */

    Error *err;
    bool failed;
} Draft;

static inline bool draft_gives(const Draft *draft, size_t id)
{
    return draft->givens.items[id].assignment || draft->givens.items[id].live;
}

/* For a plain command, which has no CMD_ constant. */
static inline size_t draft_command_id(const char *name)
{
    return (size_t)(submit_command_find(str_from(name)) - submit_commands);
}

static inline bool draft_gives_named(const Draft *draft, const char *name)
{
    return draft_gives(draft, draft_command_id(name));
}

static inline bool draft_has_slot(const Draft *draft)
{
    return draft->facts.universe != UNIVERSE_SCHEDULER && draft->facts.universe != UNIVERSE_LOCAL;
}

static inline Str draft_knob(const Draft *draft, SiteKnob knob)
{
    return draft->file->source.knobs->settings[knob].text;
}

/* Reading. A command that is empty is absent. */

/* Expanded and trimmed; it ends in NUL. */
Str draft_text(Draft *draft, size_t id);

/* The command, or failing that the knob. */
Str draft_text_or(Draft *draft, size_t id, SiteKnob knob);

/* Parses `text`, which is all or part of the command's value. NULL if it is empty. */
const Expr *draft_parse(Draft *draft, size_t id, Str text);
const Expr *draft_expr(Draft *draft, size_t id);

/* Evaluates in the ad as it stands. */
Value draft_eval(Draft *draft, const Expr *expr);

bool draft_bool(Draft *draft, size_t id, bool fallback);
bool draft_int(Draft *draft, size_t id, int64_t *value); /* whether it is there */

/* The place of `word` in `words`, which ends in NULL; `fallback` if it is empty. */
int draft_keyword(Draft *draft, size_t id, Str word, const char *const *words, int fallback);

/* Writing. Strings are copied, and expressions borrowed; a NULL one sets nothing. */

const Name *draft_attribute(const Draft *draft, size_t id);
void draft_put(Draft *draft, const Name *name, Value value);
void draft_put_expr(Draft *draft, const Name *name, const Expr *expr);
void draft_put_string(Draft *draft, const Name *name, Str text);

/* An expression of our own making, in the stored syntax. It is copied. */
void draft_put_source(Draft *draft, const Name *name, Str text);

/* Complaints, each placed at the command. A command is warned of once. */

void draft_fail(Draft *draft, size_t id, const char *format, ...) PRINTF_LIKE(3);
void draft_warn(Draft *draft, size_t id, const char *format, ...) PRINTF_LIKE(3);

/* In a real submit, fails because plimsoll does not do `lack`. */
void draft_refuse(Draft *draft, size_t id, const char *lack);

/* For a command that is in use: refuses it or notes it, if its row says so. */
void draft_check_support(Draft *draft, size_t id);

/* Drops one pair of double quotes from around `text`. */
Str text_unquoted(Str text);

/* Whether `expr`, which may be NULL, refers to `name`: in any way, or other than as MY.name. */
bool expr_refers_to(const Expr *expr, const Name *name);
bool expr_mentions(const Expr *expr, const Name *name);

/* As expr_binary, but either may be NULL, and a chain of `op` gets no brackets. */
const Expr *expr_joined(Arena *arena, Operator op, const Expr *left, const Expr *right);
