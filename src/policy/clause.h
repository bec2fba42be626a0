/* Which part of an expression decided its value. Each function leaves `eval` as it found it. */
#pragma once

#include "classad/eval.h"

typedef VEC(const Expr *) ExprVec;

/* Whether it is `a && b` or `a || b`. */
bool clause_is_chain(const Expr *expr);

/* The operands of a run of one operator: a, b and c for `a && (b && c)`. */
ExprVec clause_operands(Arena *arena, const Expr *chain);

/* Whether it is `c ? a : b` or `ifThenElse(c, a, b)`. Either has those three children. */
bool clause_is_conditional(const Expr *expr);

/*
 * The expression that an EXPR_ATTR stands for, or NULL. `*within` is where that is evaluated: an
 * attribute of TARGET sees the two ads the other way round.
 */
const Expr *clause_definition(const Eval *eval, const Expr *reference, Eval *within);

/*
 * What the clauses read, "MemoryUsage = 201, Memory = 128"; or NULL if nothing. A span of time
 * counts as one value.
 */
const char *clause_values(const Eval *eval, const Expr *const *clauses, size_t count);

/* Either may be NULL. */
typedef struct {
    const char *text;
    const char *values;
} Clause;

/* The parts of a condition that made it true or false, unless it is only a literal. */
Clause clause_deciding(const Eval *eval, const Expr *condition);

/* "SENTENCE: TEXT (VALUES)", with as much as there is. */
const char *clause_sentence(Arena *arena, const char *sentence, Clause clause);
