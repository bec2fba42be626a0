/* What `check` has to say about a file. Findings live in the arena that the check was given. */
#pragma once

#include "macro/text.h"

typedef enum {
    SEVERITY_NOTE,    /* sound, but it could be better */
    SEVERITY_WARNING, /* very likely not what was meant */
    SEVERITY_ERROR,   /* the rule certainly cannot do its job */
} Severity;

/* Replaces `length` bytes of a source, all on one line. */
typedef struct {
    MacroPlace place; /* nowhere, if there is no edit */
    size_t length;
    const char *text;
    bool certain; /* --fix may apply it unasked */
} Edit;

typedef struct {
    Severity severity;
    const char *kind; /* "unit-mismatch" */
    const char *message;
    MacroPlace place;
    size_t length;        /* of the text to underline */
    MacroPlace statement; /* where the assignment that holds `place` begins */
    const MacroLink *via; /* the references that brought the text into a rule */
    Edit edit;
    const char *advice; /* what to do, where there is no edit; or NULL */
    const char *rule;   /* the setting that it was found in; or NULL */
    bool repeats;       /* an earlier one says the same of this line, so only its edit counts */
    bool stops_pool;    /* an error in policy that a pool here would be asked to carry out */
} Finding;

/* In order of file and line. */
typedef VEC(Finding) Findings;

/* "error", "warning" or "note". */
const char *severity_name(Severity severity);

/* How many are at least that severe. */
size_t findings_count(const Findings *findings, Severity least);

/* Appends those that are at least that severe, as a compiler prints them. It is safe to print. */
void findings_render(Buf *out, const Findings *findings, Severity least, bool colour);

/* Each appends all of them: as a JSON list, and as a SARIF 2.1.0 log. */
void findings_render_json(Buf *out, const Findings *findings);
void findings_render_sarif(Buf *out, const Findings *findings);

/* What a setting comes to, by which the effect of an edit is judged. */
typedef struct {
    const char *name;
    Str text;    /* expanded */
    bool works;  /* it has a value that HTCondor acts on, right or wrong */
    bool faulty; /* it has drawn a warning or an error */
} SettingState;

typedef VEC(SettingState) SettingStates;
