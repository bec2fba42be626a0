/*
 * Expands $(NAME), $(NAME:default) and the $FUNCTION(...) forms; $$(...) is left for match time.
 * An undefined name leaves nothing. It fails on a cycle, a function that cannot be evaluated, or a
 * result past the limit. Results are not trimmed.
 */
#pragma once

#include "macro/set.h"

enum { MACRO_MAX_TEXT_BYTES = 16 << 20 };

/* What $(name) gives, with its pieces and flaws. */
bool macro_expand(MacroScope *scope, Str name, Arena *arena, MacroText *result, Error *err);

/* The same for one assignment, which need not be in force. */
bool macro_expand_assignment(MacroScope *scope, MacroAssignment *assignment, Arena *arena,
                             MacroText *result, Error *err);

/* The same for any text, such as a statement. */
bool macro_expand_text(MacroScope *scope, const MacroText *text, Arena *arena, MacroText *result,
                       Error *err);

/* These two append the bare text and keep no map, which suits work that is done for each job. */
bool macro_append_assignment(MacroScope *scope, MacroAssignment *assignment, Buf *out, Error *err);
bool macro_append_text(MacroScope *scope, Str text, Buf *out, Error *err);

/* Appends a value with only its references to itself replaced, as HTCondor stores it. */
bool macro_append_raw(MacroScope *scope, MacroAssignment *assignment, Buf *out, Error *err);
