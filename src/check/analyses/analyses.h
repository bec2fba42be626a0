/* The analyses, a file each. Private to this layer. */
#pragma once

#include "check/model/checker.h"
#include "config/vocabulary.h"
#include "submit/commands.h"

/* formula.c: a formula with no text yet, which lies somewhere within the assignment. */
Formula *formula_new(Checker *checker, const MacroAssignment *assignment, const char *name,
                     Role role);

/* Expands an assignment. The formula is not yet parsed or one of the checker's. */
Formula *formula_expand(Checker *checker, MacroAssignment *assignment, Role role, bool is_policy);

/* Parses it, reports why if that fails, and makes it one of the checker's. */
void formula_parse(Checker *checker, Formula *formula);

/* Runs every analysis of one formula on each, once all have been parsed. */
void formulas_analyse(Checker *checker);

/* syntax.c: says why a formula does not parse; or, with no error, what expansion lost from it. */
void explain_syntax(Checker *checker, Formula *formula, const Error *error);

/* The same for a setting that is plain text. */
void check_plain_text(Checker *checker, Formula *setting);

/* macros.c: reports what expansion lost. `fatal` is whether it then failed to parse. */
bool explain_flaws(Checker *checker, Formula *formula, bool fatal);
void check_macros_of_text(Checker *checker, Formula *setting);

/* Whether what it lacks may be set elsewhere; and if so, the report of that. */
bool has_unseen_macros(const Checker *checker, const Formula *formula);
bool explain_unseen_macros(Checker *checker, Formula *formula, bool fatal);

/* syntax.c */
bool is_in_string(Str text, size_t offset);

/* Each of these judges one node. */
Visit check_function;      /* functions.c */
Visit check_attribute;     /* attributes.c */
Visit check_operand_types; /* types.c */
Visit check_grouping;      /* grouping.c */

/* types.c: TYPE_ANY if it is not known. */
TypeSet type_of(const Checker *checker, const Expr *expr);
void check_result_type(Checker *checker, Formula *formula);

void check_contradictions(Checker *checker, Formula *formula); /* contradictions.c */
void check_limits(Checker *checker, Formula *formula);         /* limits.c */
void check_clocks(Checker *checker, Formula *formula);         /* clocks.c */
void check_outcomes(Checker *checker, Formula *formula);       /* outcomes.c */
void check_request(Checker *checker, Formula *formula);        /* requests.c */

/* requests.c: what the first run asks for, or 0 if that is not known. */
double first_request_mib(const Checker *checker, const Formula *request);

/* Each of these judges the formulas together. */
void check_retries(Checker *checker);  /* requests.c */
void check_releases(Checker *checker); /* releases.c */
void check_startd(Checker *checker);   /* startd.c */

void check_wrapper(Checker *checker); /* wrapper.c */

/* values.c: a knob whose value is a word, a list or a path. `knob` is its name with no prefix. */
void check_knob_value(Checker *checker, Formula *setting, Str knob, KnownType type);

/* commands.c: the same for a submit command. */
void check_command_value(Checker *checker, Formula *setting, const SubmitCommand *command);

/* spelling.c: an assignment to a name that is not a knob. `name` is the end of its own. */
void check_knob_spelling(Checker *checker, const MacroAssignment *assignment, Str name);
Str nearest_knob(Checker *checker, Str name);

/* settings.c */
void check_notices(Checker *checker);

/* Whether the release that is asked for has this knob, command, template or attribute. */
void check_version(Checker *checker, Spot spot, const KnownName *known);

/* Whether the name is a word of the config under which a submit file is checked. */
bool site_mentions(Checker *checker, Str name);

/* What kind of thing a name holds, which decides when replacing it is a mistake. */
typedef enum {
    OVERWRITTEN_RULE,   /* a knob or a command: if it was more than a constant */
    OVERWRITTEN_HELPER, /* a macro for rules to use: the same, within one file */
    OVERWRITTEN_LIST,   /* the names of rules: always */
    OVERWRITTEN_VALUE,  /* a request, or a list of files or variables: within one file */
} Overwritten;

/* `later` has replaced the assignment before it, and no job was queued between the two. */
void check_overwrite(Checker *checker, MacroAssignment *later, Overwritten what, Role role);

/* Whether any line, in force or not, could refer to the macro. */
bool name_is_mentioned(Checker *checker, Str name);

/* A faulty reference was meant for this macro, which need not be reported as unused too. */
void note_mention(Checker *checker, Str name);

/* The assignment's name, as seen by the daemon that reads it: without "STARTD." or "SCHEDD.". */
Str name_without_daemon(Str name);
