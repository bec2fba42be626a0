#include "macro/set.h"

/* Every assignment to one name, oldest first. */
typedef VEC(MacroAssignment *) History;

void macro_assign_text(MacroSet *set, Str name, MacroPlace place, MacroText value)
{
    MacroAssignment *assignment = ARENA_NEW(set->arena, MacroAssignment);
    *assignment = (MacroAssignment){
        .name = name, .place = place, .value = value, .index = set->assignments.count};
    VEC_PUSH_IN(set->arena, &set->assignments, assignment);

    set->by_name.ignore_case = true;
    set->by_name.arena = set->arena;
    History *history = map_get(&set->by_name, name);
    if (history) {
        assignment->previous = VEC_LAST(history);
        VEC_PUSH_IN(set->arena, history, assignment);
        return;
    }
    /* Most names are assigned once, so start with room for just that. */
    history = ARENA_NEW(set->arena, History);
    *history = (History){arena_copy(set->arena, &assignment, sizeof(void *)), 1, 1};
    map_put(&set->by_name, name, history);
}

void macro_assign(MacroSet *set, Str name, Str value, const char *from)
{
    static const char between[] = " = ";
    value = str_trim(value);
    MacroSource *source = ARENA_NEW(set->arena, MacroSource);
    source->kind = SOURCE_TEXT;
    source->name = arena_cstr(set->arena, str_from(from));
    source->text = str_from(
        arena_printf(set->arena, STR_FMT "%s" STR_FMT, STR_ARG(name), between, STR_ARG(value)));

    size_t value_start = name.len + strlen(between);
    MacroPiece whole = {.place = {.source = source}};
    MacroText line = {.text = source->text, .pieces = {&whole, 1, 1}};
    macro_assign_text(set, str_slice(source->text, 0, name.len), whole.place,
                      macro_text_slice(set->arena, &line, value_start, line.text.len));
}

static MacroAssignment *find_exactly(const MacroSet *set, Str name, size_t bound)
{
    const History *history = map_get(&set->by_name, name);
    if (!history)
        return NULL;
    size_t low = 0, high = history->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (history->items[middle]->index < bound)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? history->items[low - 1] : NULL;
}

MacroAssignment *macro_find_before(const MacroSet *set, Str name, size_t bound)
{
    for (size_t i = 0; i < COUNT_OF(set->prefixes); i++) {
        Str prefix = set->prefixes[i];
        char prefixed[256];
        if (prefix.len == 0 || name.len == 0 || prefix.len + 1 + name.len > sizeof prefixed)
            continue;
        memcpy(prefixed, prefix.ptr, prefix.len);
        prefixed[prefix.len] = '.';
        memcpy(prefixed + prefix.len + 1, name.ptr, name.len);
        MacroAssignment *found =
            find_exactly(set, (Str){prefixed, prefix.len + 1 + name.len}, bound);
        if (found)
            return found;
    }
    return find_exactly(set, name, bound);
}

MacroAssignment *macro_find(const MacroScope *scope, Str name)
{
    return macro_find_before(scope->set, name, scope->bounded ? scope->bound : SIZE_MAX);
}

MacroLive *macro_find_live(const MacroScope *scope, Str name)
{
    for (size_t i = 0; i < scope->live_count; i++)
        if (scope->live[i].name.len == name.len && str_equal_nocase(scope->live[i].name, name))
            return &scope->live[i];
    return NULL;
}

bool macro_is_defined(const MacroScope *scope, Str name)
{
    const MacroLive *live = macro_find_live(scope, name);
    if (live)
        return live->value.len > 0;
    const MacroAssignment *assignment = macro_find(scope, name);
    if (assignment)
        return assignment->value.text.len > 0;
    const MacroSet *set = scope->set;
    Str value = {0};
    return set->find_default && set->find_default(set->default_context, name, &value) && value.len;
}

void macro_notice(MacroSet *set, MacroNoticeKind kind, MacroPlace place, Str text)
{
    VEC_PUSH_IN(set->arena, &set->notices, (MacroNotice){kind, text, place});
}

int macro_series(const MacroSet *set)
{
    char *rest;
    long major = strtol(macro_version(set), &rest, 10);
    return (int)(major * 100 + strtol(rest + (*rest == '.'), NULL, 10));
}
