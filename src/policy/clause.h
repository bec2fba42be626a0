/* Which part of an expression decided its value. Each function leaves `eval` as it found it. */
#pragma once

#include "classad/eval.h"

typedef VEC(const Expr *) ExprVec;

/* The operands of a run of one operator: a, b and c for `a && (b && c)`. */
ExprVec clause_operands(Arena *arena, const Expr *chain);

/* Whether it is `c ? a : b` or `ifThenElse(c, a, b)`. Either has those three children. */
bool clause_is_conditional(const Expr *expr);

/*
 * The expression that an EXPR_ATTR stands for, or NULL. `*within` is where that is evaluated: an
 * attribute of TARGET sees the two ads the other way round.
 */
const Expr *clause_definition(const Eval *eval, const Expr *reference, Eval *within);

/* Appends "MemoryUsage = 201, Memory = 128": what the clauses read. A span of time counts as one.
 */
void clause_values(Buf *out, const Eval *eval, const Expr *const *clauses, size_t count);

/*
 * The clauses that made a condition true or false, and what they read:
 * "MemoryUsage > Memory (MemoryUsage = 201, Memory = 128)". NULL if it is only a literal.
 */
const char *clause_deciding(const Eval *eval, const Expr *condition);
