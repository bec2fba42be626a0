/* Making nodes: shared by the parser and the rest of this layer. */
#pragma once

#include "classad/expr.h"

/* `children` is copied, and sets the node's height. */
__attribute__((returns_nonnull)) Expr *node_new(Arena *arena, ExprKind kind,
                                                const Expr *const *children, size_t count);

/* Borrows the string of `value`. */
__attribute__((returns_nonnull)) Expr *node_literal(Arena *arena, Value value);

__attribute__((returns_nonnull)) Expr *node_record(Arena *arena, const Ad *record);

/* As ad_put_expr, but it keeps even a number's node, and so its place in the text. */
void ad_put_shared(Ad *ad, const Name *name, const Expr *expr);
