/* What the operators make of values. Short cuts, which spare an operand, are the evaluator's. */
#pragma once

#include "classad/expr.h"

Value operate_unary(Operator op, Value operand);
Value operate_binary(Operator op, Value left, Value right);
