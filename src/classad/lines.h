/*
 * Ads as lines of "Name = expression". In SYNTAX_STORED, which is how the pool keeps and sends
 * them, any ad comes back exactly as it was. Reading only indexes the lines, and writing copies
 * those that were never changed, so an ad costs little more than the attributes looked at.
 */
#pragma once

#include "classad/ad.h"

/*
 * Adds the lines of `text`, which is borrowed; a later line overrides an earlier one. Blank lines
 * and # comments are passed over. Returns how many other lines were not "Name = something".
 */
size_t ad_add_lines(Ad *ad, Str text, Syntax syntax);

/* An ad from stored lines, which are copied. `parent` may be NULL. */
Ad *ad_load(Arena *arena, Str text, const Ad *parent);

/* Appends stored lines: of the ad's own attributes, or of all that shows through it. */
void ad_store(Buf *out, const Ad *ad);
void ad_store_merged(Buf *out, const Ad *ad);

/* Appends one stored line, to build a delta with no ad. */
void line_store_value(Buf *out, const char *name, Value value);
void line_store_expr(Buf *out, const char *name, const Expr *expr);

/* Takes and adds lines from `*rest`, up to one that is not "Name = something". Gives how many. */
size_t ad_take_lines(Ad *ad, Str *rest, Syntax syntax);

/* Appends "Name = expression" and a newline. */
void line_print(Buf *out, const Ad *owner, const Attr *attr, Syntax syntax);
