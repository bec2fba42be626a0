/* The bodies of `use CATEGORY : NAME`. */
#pragma once

#include "macro/set.h"

typedef struct {
    const char *category;
    const char *name;
    const char *body;
} Template;

/* Ends in a zeroed row. */
extern const Template all_templates[];

/* For MacroSyntax. A site's own template, assigned as $CATEGORY.NAME, comes first. */
bool template_find(const MacroSet *set, Str category, Str name, Str *body);
