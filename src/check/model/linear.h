/*
 * Arithmetic on attributes, reduced to a sum of terms and a constant, so that `RSS / 1024 > 2 * R`
 * and `RSS > R * 2048` can be seen to say the same.
 */
#pragma once

#include "check/model/checker.h"

typedef struct {
    const AttrInfo *attribute; /* time() counts as CurrentTime */
    const Expr *node;
    double factor;
} Term;

enum { MAX_TERMS = 4, MAX_ALTERNATIVES = 4 };

typedef struct {
    Term terms[MAX_TERMS];
    size_t count;
    double constant;
    bool partial;          /* it has a further addend, of which nothing is known */
    Term divisor;          /* of the whole sum, if it has an attribute */
    const Expr *truncated; /* a division of one whole-number attribute by another, or NULL */
} Linear;

/* What an expression may come to: several sums if it chooses. */
typedef struct {
    Linear items[MAX_ALTERNATIVES];
    size_t count;
} Alternatives;

Alternatives linear_forms(const Checker *checker, const Expr *expr);

/* Of `left - right`, multiplied through by any divisor. */
Alternatives linear_difference(const Checker *checker, const Expr *left, const Expr *right);

void linear_scale(Linear *linear, double factor);

/* Whether it is a number that depends on no ad and no clock. */
bool constant_value(const Checker *checker, const Expr *expr, double *value);

/* For an EXPR_ATTR: what the checked files define it as, or NULL. */
const Expr *own_attribute(const Checker *checker, const Expr *reference);

/* For an EXPR_ATTR: its row in the catalogue, unless the checked files define it; or NULL. */
const AttrInfo *standard_attribute(const Checker *checker, const Expr *reference);

/* The bytes in one of the attribute's unit, or 0 if it is not a size. */
double bytes_per_unit(const AttrInfo *attribute);
