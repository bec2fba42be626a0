#include "engine/run/remaps.h"

#include "sys/path.h"

/* Takes text up to the first of `stops` that no backslash hides. */
static Str take_part(Arena *arena, Str *rest, const char *stops)
{
    AUTO_BUF Buf part = {0};
    size_t at = 0;
    for (; at < rest->len && !strchr(stops, rest->ptr[at]); at++) {
        if (rest->ptr[at] == '\\' && at + 1 < rest->len && strchr(";=", rest->ptr[at + 1]))
            at++;
        buf_add_char(&part, rest->ptr[at]);
    }
    *rest = str_skip(*rest, at + 1);
    return arena_str(arena, str_trim(buf_str(&part)));
}

/* "name = new name; folder = other/folder" */
Remaps remaps_read(const Ad *job, const char *iwd)
{
    Remaps remaps = {.iwd = iwd, .places.arena = job->arena};
    for (Str rest = str_from(ad_get_string(job, "TransferOutputRemaps", "")); rest.len;) {
        if (rest.ptr[0] == ';' || ascii_is_space(rest.ptr[0])) {
            rest = str_skip(rest, 1);
            continue;
        }
        Str name = take_part(job->arena, &rest, "=");
        Str place = take_part(job->arena, &rest, ";");
        if (place.len)
            map_put(&remaps.places, name, arena_cstr(job->arena, place));
    }
    return remaps;
}

/* A place that ends in a slash names the folder to put it in. */
const char *remaps_find(const Remaps *remaps, Arena *arena, const char *name)
{
    const char *place = map_get(&remaps->places, str_from(name));
    if (place && str_ends_with(str_from(place), STR("/")))
        place = arena_printf(arena, "%s%s", place, path_name(arena, name));
    return place ? path_join(arena, remaps->iwd, place) : NULL;
}
