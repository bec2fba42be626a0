/* Private to this folder. */
#pragma once

#include "classad/name.h"

/* As name_intern, and quicker for text that comes from the same address each time: a literal. */
__attribute__((returns_nonnull)) const Name *name_of(const char *spelling);
