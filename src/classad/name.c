#include "classad/name.h"

#include "base/map.h"
#include "classad/name_of.h"

static Arena names;
static Map by_spelling;
static Map by_folded = {.ignore_case = true};

const Name *name_intern(Str spelling)
{
    Name *name = map_get(&by_spelling, spelling);
    if (name)
        return name;

    name = ARENA_NEW(&names, Name);
    name->text = arena_str(&names, spelling);
    map_put(&by_spelling, name->text, name);

    const Name *first = map_get(&by_folded, spelling);
    if (!first)
        map_put(&by_folded, name->text, name);
    name->id = first ? first->id : (uint32_t)by_folded.count;
    return name;
}

const Name *name_of(const char *spelling)
{
    enum { RECENT_COUNT = 1021 };
    static const Name *recent[RECENT_COUNT];
    const Name **name = &recent[(uintptr_t)spelling % RECENT_COUNT];
    if (!*name || strcmp((*name)->text.ptr, spelling) != 0)
        *name = name_intern(str_from(spelling));
    return *name;
}

bool name_is_plain(Str spelling)
{
    for (size_t i = 0; i < spelling.len; i++) {
        if (!ascii_is_word(spelling.ptr[i]))
            return false;
    }
    return spelling.len > 0 && !ascii_is_digit(spelling.ptr[0]);
}

const Name *name_find(Str spelling)
{
    return map_get(&by_folded, spelling);
}
