/* What the operators make of values. Short cuts, which spare an operand, are the evaluator's. */
#pragma once

#include "classad/expr.h"

Value operate_unary(Operator op, Value operand);
Value operate_binary(Operator op, Value left, Value right);

/* The same for two integers, which is most often the case and needs no Value copied. */
Value operate_on_ints(Operator op, int64_t left, int64_t right);
