/* The inside of one evaluation, as the built-in functions see it. */
#pragma once

#include "classad/eval.h"

/* Where names are sought: in `ad`, then outwards. The outermost scope is MY or TARGET. */
struct Scope {
    const Ad *ad; /* NULL in the outermost scopes, which take theirs from the Eval */
    const Scope *outer;
};

typedef struct Frame Frame;

typedef struct {
    Eval *eval;
    const Frame *frame; /* the attribute being evaluated, which links to those waiting for it */
    int depth;
    size_t steps;
    size_t bytes;
} Evaluator;

Value evaluate(Evaluator *run, const Scope *scope, const Expr *expr);
Value evaluate_item(Evaluator *run, Value list, size_t index);

/* Evaluates `children[1]` or `children[2]` of `expr`, as `children[0]` says. */
Value evaluate_choice(Evaluator *run, const Scope *scope, const Expr *expr);

/* The expression of a name that is in `scope` or outside it, or NULL. `*scope` becomes its own. */
const Expr *scope_lookup(Evaluator *run, const Scope **scope, const Name *name);

/* An ad nested in `outer`. */
Value evaluator_nest(Evaluator *run, const Scope *outer, const Ad *ad);

int64_t evaluator_now(Evaluator *run);

/* Ends the whole evaluation, and gives ERROR. */
Value evaluator_give_up(Evaluator *run, EvalTrouble trouble);

/* These count against the limits, and give false once the evaluation has ended. */
bool evaluator_spend_steps(Evaluator *run, size_t steps);
bool evaluator_spend_bytes(Evaluator *run, size_t bytes);

/* Builds a VALUE_LIST of values. Start with {.run = run, .scope = scope}. */
typedef struct {
    Evaluator *run;
    const Scope *scope;
    VEC(const Expr *) items;
} ListBuilder;

void list_add(ListBuilder *list, Value item);
Value list_finish(const ListBuilder *list);
