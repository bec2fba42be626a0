/* What the forms of output share. Private to this layer. */
#pragma once

#include "check/finding.h"

enum { SHOWN_LINKS = 6 };

/* Tools go by the line on which a statement begins, however far it is continued. */
Origin reported_origin(const Finding *finding);

/* "$(OVER) in use POLICY:WANT_HOLD_IF at site.conf:4" */
void add_link(Buf *out, const MacroLink *link);

/* The finding's line with every edit that is proposed for it, so that one change mends them all. */
bool add_corrected_line(Buf *out, const Findings *findings, const Finding *finding);
