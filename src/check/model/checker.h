/*
 * What the analyses share. A check turns each setting that will be evaluated into a Formula, judges
 * each formula alone (formula_analyse), and then judges how they work together.
 */
#pragma once

#include "base/map.h"
#include "check/check.h"
#include "check/kinds.h"
#include "classad/catalogue.h"
#include "classad/expr.h"
#include "config/config.h"

/* What a formula's value is used for. */
typedef enum {
    ROLE_HOLD, /* these three are periodic rules that stop a job */
    ROLE_REMOVE,
    ROLE_VACATE,
    ROLE_RELEASE,
    ROLE_EXIT_HOLD,
    ROLE_JOB_TEST, /* any other condition on the job alone */
    ROLE_JOB_REASON,
    ROLE_JOB_NUMBER,
    ROLE_ADMISSION, /* a submit requirement */
    ROLE_ADMISSION_REASON,
    ROLE_PREEMPT,
    ROLE_WANT_HOLD,
    ROLE_KILL,
    ROLE_SLOT_TEST,
    ROLE_SLOT_REASON,
    ROLE_SLOT_NUMBER,
    ROLE_REQUIREMENTS,
    ROLE_MEMORY, /* a request in MiB */
    ROLE_DISK,   /* a request in KiB */
    ROLE_COUNT,  /* any other request */
    ROLE_RETRY,
    ROLE_RANK,
    ROLE_MATCH,       /* a negotiator's condition on a slot and a job */
    ROLE_DAEMON_TEST, /* these three are evaluated on ads of which little is known */
    ROLE_DAEMON_NUMBER,
    ROLE_DAEMON_VALUE,
    ROLE_ATTRIBUTE, /* of the user's own */
    ROLE_CONSTANT,  /* a knob that is evaluated once, with no ad */
} Role;

typedef struct {
    AttrAds my, target; /* 0 where there is no such ad */
    TypeSet type;       /* that its value must have */
    bool stops_job;
} RoleInfo;

const RoleInfo *role_info(Role role);

typedef struct Comparison Comparison;

/* A part of a formula that is certain to be ERROR, or else UNDEFINED. */
typedef struct {
    const Expr *node;
    bool is_error;
} VoidPart;

typedef struct {
    const char *name;
    const MacroAssignment *assignment;
    Role role;
    AttrAds published_in; /* for an attribute of the files' own */
    bool is_policy;       /* a pool here would evaluate it */
    bool guessed;   /* stand-ins took the place of a queue's items, so its numbers mean nothing */
    bool faulty;    /* it has drawn a warning or an error */
    bool broken;    /* it has drawn an error */
    bool regrouped; /* a pasted macro has come apart, so its operands are not those meant */
    bool partial;   /* it has stand-ins for macros that are set elsewhere */
    bool of_job;    /* it is a rule in the job's own ad */
    bool narrowed;  /* it is given only to the jobs that meet some other condition */
    Syntax syntax;
    MacroPlace place; /* where it begins, if that is not its assignment */
    MacroText text;
    const Expr *expr; /* NULL if it is empty, does not parse, or is a size such as 4GB */
    int64_t size;     /* that size, in the unit of its role; or 0 */
    VEC(Comparison) comparisons;
    VEC(VoidPart) void_parts;
} Formula;

typedef VEC(struct Checker *) Checkers;

typedef struct Checker {
    Arena *arena;
    size_t arena_bytes_before; /* the check began */
    MacroScope scope;
    bool is_submit;
    const Config *site;
    Extent extent;      /* of the files being checked */
    Extent site_extent; /* of the config; the same, unless they are a submit file */
    bool has_unread;    /* a file or a command that they name */
    bool out_of_room;
    bool has_startd_cron;     /* which may publish any attribute */
    StrVec declared, ignored; /* names, and kinds of finding */
    Checkers pool;            /* of every host's config, this one's included */
    VEC(Formula *) expanded;  /* every setting that was looked at, even as plain text */
    VEC(Formula *) formulas;
    Map formulas_by_name;
    Map attributes;       /* that the files themselves give to ads: each is a Formula */
    Map transformed;      /* the names of attributes that a job transform may set */
    Map transform_macros; /* that the bodies of transforms set for themselves */
    Map mentions;         /* see name_is_mentioned */
    VEC(const MacroAssignment *) long_statements;
    Map site_words;               /* see site_mentions */
    struct KnobIndex *knob_index; /* made when first needed */
    StrVec unset_members;         /* the knobs of rules and the like that are listed, and not set */
    VEC(Formula *) erring;        /* of each finding, or NULL */
    Map reported;
    size_t counts[SEVERITY_ERROR + 1];
    Findings findings;
    Finding dropped;
} Checker;

Checker checker_new(Arena *arena, MacroSet *set, const Config *site, Extent extent, bool is_submit);

/* The severity of a finding that a line which was not read could overturn. */
static inline Severity unless_unseen(const Checker *checker, Severity severity)
{
    return checker->extent == EXTENT_FRAGMENT ? SEVERITY_NOTE
           : checker->extent == EXTENT_LIKELY ? MIN(severity, SEVERITY_WARNING)
                                              : severity;
}

/* The same, for one that is so seldom overturned that it is always worth a warning. */
static inline Severity error_if_whole(const Checker *checker)
{
    return checker->extent == EXTENT_WHOLE ? SEVERITY_ERROR : SEVERITY_WARNING;
}

/* Whether the name is declared to be set elsewhere, or is a stand-in for what is. */
bool name_is_declared(const Checker *checker, Str name);

/* What takes the place of a macro that is set elsewhere. It parses, as an attribute. */
#define STAND_IN "_unseen_"

/* Whether it may expand another value: what is parsed takes a hundred times the room of its text.
 */
static inline bool checker_has_room(const Checker *checker)
{
    return arena_bytes(checker->arena) - checker->arena_bytes_before < (size_t)128 << 20;
}

/* Sorted. `states` may be NULL. */
Findings checker_finish(Checker *checker, SettingStates *states);

/* What a finding points at. */
typedef struct {
    MacroPlace place;
    size_t length;
    bool whole; /* `length` covers all that was meant, and is as somebody wrote it */
    const MacroLink *via;
    Formula *formula; /* or NULL */
} Spot;

Spot spot_in_text(const MacroText *text, size_t start, size_t end);
Spot spot_in(Formula *formula, size_t start, size_t end);
Spot spot_of_node(Formula *formula, const Expr *node);
Spot spot_of_name(const MacroAssignment *assignment);
Spot spot_of_value(const MacroAssignment *assignment);
Spot spot_of_formula(Formula *formula);

/* The `$(...)` that starts at `place`. */
Spot spot_of_reference(MacroPlace place);

/* What somebody wrote there. */
Str spot_text(Spot spot);

/*
 * The result may be changed until the next report. A finding that is silenced, or repeats another
 * of its kind at that spot, goes nowhere.
 */
__attribute__((returns_nonnull)) Finding *report(Checker *checker, Kind kind, Severity severity,
                                                 Spot spot, const char *format, ...) PRINTF_LIKE(5);

typedef enum { EDIT_LIKELY, EDIT_CERTAIN } Certainty;

/* The text of a macro may be right as it is for another rule that uses it. */
static inline Certainty certain_unless_shared(Spot spot)
{
    return spot.via ? EDIT_LIKELY : EDIT_CERTAIN;
}

/* Offers to replace the spot; where that cannot be done in one piece, it becomes advice. */
void propose(Checker *checker, Finding *finding, Spot spot, Certainty certainty, const char *format,
             ...) PRINTF_LIKE(5);

/* For a part that has just been reported. */
void formula_note_void(Checker *checker, Formula *formula, const Expr *node, bool is_error);

/* False if its faults leave it with no value to act on, whatever the job. */
bool formula_works(const Checker *checker, const Formula *formula);

/* The first formula of that name or role which has a value, or NULL. */
Formula *formula_named(const Checker *checker, const char *name);
Formula *formula_with_role(const Checker *checker, Role role);

/* The text of a node, as it stands after expansion. */
static inline Str node_text(const Formula *formula, const Expr *node)
{
    return str_slice(formula->text.text, node->start, node->end);
}

/* Where the operator of a unary, binary or conditional node stands. */
size_t operator_offset(const Formula *formula, const Expr *node);

static inline bool is_operation(const Expr *node, Operator op)
{
    return (node->kind == EXPR_BINARY || node->kind == EXPR_UNARY) && node->op == op;
}

static inline bool is_call(const Expr *node, const char *function)
{
    return node->kind == EXPR_CALL && str_is(node->name->text, function);
}

/* <, <=, > or >=. */
static inline bool is_ordering(const Expr *node)
{
    return node->kind == EXPR_BINARY && node->op >= OP_LESS && node->op <= OP_GREATER_EQUAL;
}

static inline bool only_rounds(const Expr *node)
{
    return node->count == 1 &&
           (is_call(node, "int") || is_call(node, "real") || is_call(node, "floor") ||
            is_call(node, "ceiling") || is_call(node, "round"));
}

/* a ? b : c, or ifThenElse(a, b, c). */
static inline bool is_choice(const Expr *node)
{
    return node->count == 3 && (node->kind == EXPR_TERNARY || is_call(node, "ifThenElse"));
}

static inline bool node_holds(const Expr *outer, const Expr *node)
{
    return outer->start <= node->start && node->end <= outer->end;
}

/* Of a formula `a || b || c`, the alternative that holds `node`, without its brackets. */
const Expr *alternative_of(const Formula *formula, const Expr *node);

/* Whether the node's value is used as a condition, and not as a number or a string. */
bool is_used_as_condition(const Formula *formula, const Expr *node);

/* The first reference to that attribute, or NULL. */
const Expr *find_attribute(const Expr *expr, const char *name);

/* Calls `visit` on each node of the formula, with its parent (NULL for the root). */
typedef void Visit(Checker *checker, Formula *formula, const Expr *node, const Expr *parent);
void formula_visit(Checker *checker, Formula *formula, Visit *visit);
