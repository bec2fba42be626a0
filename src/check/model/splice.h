/* Formulas with other text put into them, which keeps the places where it was written. */
#pragma once

#include "check/model/checker.h"

/*
 * The text with STAND_IN for each macro that is not set, and for each $ENV(). False if there is
 * none. `*as_operands` is whether each stands where a whole value would.
 */
bool splice_stand_ins(Arena *arena, const MacroText *text, MacroText *result, bool *as_operands);

/* Replaces each attribute that the files define by its definition, and eval("x") by x. */
void splice_definitions(Checker *checker, Formula *formula);
