/* The bodies of `use CATEGORY : NAME`. */
#pragma once

#include "base/str.h"

typedef struct {
    const char *category;
    const char *name;
    const char *body;
} Template;

/* Ends in a zeroed row. */
extern const Template all_templates[];

/* For MacroSyntax; it needs no context. */
bool template_find(void *context, Str category, Str name, Str *body);
