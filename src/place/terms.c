#include "place/terms.h"

#include "base/alloc.h"

#include <string.h>

static const char *const names[] = {
    [TERMS_RESERVED] = "reserved", [TERMS_PACKED] = "packed", [TERMS_AUTO] = "auto"};

const char *terms_name(Terms terms)
{
    return names[terms];
}

Terms terms_of_name(const char *name)
{
    size_t terms = COUNT_OF(names) - 1;
    while (terms > TERMS_RESERVED && strcmp(name, names[terms]) != 0)
        terms--;
    return (Terms)terms;
}
