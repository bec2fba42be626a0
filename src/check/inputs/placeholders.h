/* Files that another program fills in before HTCondor reads them. */
#pragma once

#include "check/finding.h"

/* Where the first tag of Jinja, ERB or their like is, outside comments; a line of 0 if none is. */
MacroPlace find_template_tag(const MacroSource *source);

/* Whether the finding is an error on a line with a plainer placeholder: {name}, ${NAME}, @NAME@. */
bool is_at_placeholder(const Finding *finding);

Finding template_note(MacroPlace tag);
