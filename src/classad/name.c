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

/* The linker puts all of the program that cannot change, and so its literals, between these. */
extern const char image_start[] __asm__("__executable_start");
extern const char data_start[] __asm__("__data_start");

static bool is_literal(const char *text)
{
    return (uintptr_t)text >= (uintptr_t)image_start && (uintptr_t)text < (uintptr_t)data_start;
}

const Name *name_of(const char *spelling)
{
    enum { RECENT_COUNT = 1024 };
    static struct Recent {
        const char *literal; /* or NULL, if the text at its address may have changed since */
        const Name *name;
    } recents[RECENT_COUNT];
    struct Recent *recent = &recents[(uintptr_t)spelling / 2 % RECENT_COUNT];
    if (recent->literal == spelling)
        return recent->name;
    if (!recent->name || strcmp(recent->name->text.ptr, spelling) != 0)
        recent->name = name_intern(str_from(spelling));
    recent->literal = is_literal(spelling) ? spelling : NULL;
    return recent->name;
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
