#include "check/inputs/preferences.h"

#include "base/suggest.h"
#include "base/words.h"
#include "check/kinds.h"

#include <unistd.h>

/* The search ends at the top of a repository. */
static const char *find_file(Arena *arena, const char *path)
{
    AUTO_FREE char *folder = realpath(path, NULL);
    for (char *end = folder ? strchr(folder, '\0') : NULL; end; end = strrchr(folder, '/')) {
        *end = '\0';
        const char *file = arena_printf(arena, "%s/" PREFERENCES_FILE, folder);
        if (access(file, F_OK) == 0)
            return file;
        if (access(arena_printf(arena, "%s/.git", folder), F_OK) == 0)
            break;
    }
    return NULL;
}

static bool read_file(Arena *arena, const char *file, Preferences *preferences, Error *err)
{
    MacroSet set = {.arena = arena};
    if (!macro_read_file(&set, &(MacroSyntax){0}, file, err))
        return false;
    VEC_EACH(each, &set.assignments) {
        Str name = (*each)->name, value = (*each)->value.text;
        if (str_is(name, "declare") || str_is(name, "ignore"))
            words_split_plain(arena, value, CONFIG_LIST_SEPARATORS,
                              str_is(name, "ignore") ? &preferences->ignored
                                                     : &preferences->declared);
        else if (str_is(name, "htcondor_version"))
            preferences->version = preferences->version ?: arena_cstr(arena, value);
        else
            return fail_at(err, macro_place_origin((*each)->place),
                           "'" STR_FMT "' is not one of declare, ignore and htcondor_version",
                           STR_ARG(name));
    }
    return true;
}

/* With no third number, it is the series as it stands after all its patches. */
static bool complete_version(Arena *arena, const char **version, Error *err)
{
    int64_t numbers[] = {0, 0, 99};
    size_t count = 0;
    Str rest = str_from(*version), part;
    bool sound = true;
    while (sound && str_next_token(&rest, ".", &part))
        sound = count < COUNT_OF(numbers) && str_to_int(part, &numbers[count]) &&
                (uint64_t)numbers[count++] < 100;
    if (!sound || count < 2 || numbers[0] < 8)
        return fail(err, "'%s' is not a release of HTCondor from 8.0 on, such as 24.0 or 23.9.6",
                    *version);
    *version = arena_printf(arena, "%d.%d.%d", (int)numbers[0], (int)numbers[1], (int)numbers[2]);
    return true;
}

static bool check_kind(Str name, Error *err)
{
    Suggestion meant = {.typed = name};
    for (Kind kind = 0; kind < KIND_COUNT; kind++) {
        if (str_is(name, all_kinds[kind].name))
            return true;
        suggestion_offer(&meant, all_kinds[kind].name);
    }
    for (const char *const *kind = dag_kinds; *kind; kind++)
        if (str_is(name, *kind))
            return true;
    return meant.best ? fail(err, "there is no kind of finding '%s'; did you mean %s?", name.ptr,
                             meant.best)
                      : fail(err, "there is no kind of finding '%s'", name.ptr);
}

bool preferences_read(Arena *arena, const char *path, Preferences *preferences, Error *err)
{
    const char *file = find_file(arena, path);
    if (file && !read_file(arena, file, preferences, err))
        return false;
    VEC_EACH(kind, &preferences->ignored)
        if (!check_kind(*kind, err))
            return false;
    return !preferences->version || complete_version(arena, &preferences->version, err);
}

static void extend_knob(Config *config, const char *knob, const StrVec *items)
{
    AUTO_BUF Buf value = {0};
    buf_printf(&value, "$(%s)", knob);
    VEC_EACH(item, items)
        buf_printf(&value, " %s", item->ptr);
    if (items->count)
        macro_assign(config->macros, str_from(knob), buf_str(&value), "<Command line>");
}

void preferences_apply(const Preferences *preferences, Config *config)
{
    extend_knob(config, "PLIMSOLL_CHECK_DECLARE", &preferences->declared);
    extend_knob(config, "PLIMSOLL_CHECK_IGNORE", &preferences->ignored);
}

bool preferences_ignore(const Preferences *preferences, const char *kind)
{
    VEC_EACH(ignored, &preferences->ignored)
        if (str_is(*ignored, kind))
            return true;
    return false;
}
