#include "engine/run/remaps.h"

#include "base/url.h"
#include "engine/run/spooled_inputs.h"
#include "engine/run/spooled_outputs.h"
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

static char *local_place(Remaps *remaps, const char *staging, const char *place)
{
    Arena *arena = remaps->places.arena;
    if (!url_is_remote(str_from(place)))
        return arena_cstr(arena, str_from(url_local_path(arena, place)));
    bool is_folder = place[strcspn(place, "?#") - 1] == '/';
    char *local =
        arena_printf(arena, "%s/%zu%s", staging, remaps->uploads.count, is_folder ? "/" : "");
    VEC_PUSH_IN(arena, &remaps->uploads, (Upload){local, place});
    return local;
}

typedef struct {
    const char *name, *is_transferred, *is_streamed;
} StreamAttributes;

static const StreamAttributes streams[] = {{"Out", "TransferOut", "StreamOut"},
                                           {"Err", "TransferErr", "StreamErr"}};

/*
 * Output and error may be URLs themselves. They go to output_destination by their last names, and
 * to output_directory by their relative paths.
 */
static void place_stream(Remaps *remaps, const Ad *job, const char *staging,
                         const StreamAttributes *stream)
{
    const char *name = ad_get_string(job, stream->name, "");
    Str key = str_from(name);
    if (map_get(&remaps->places, key))
        return;
    if (url_scheme(key).len)
        map_put(&remaps->places, key, local_place(remaps, staging, name));
    else if (*ad_get_string(job, "OutputDestination", ""))
        map_put(&remaps->places, key,
                arena_cstr(job->arena, str_from(path_name(job->arena, name))));
    else if (*ad_get_string(job, "OutputDirectory", "") && key.len && *name != '/' &&
             ad_get_bool(job, stream->is_transferred, true) &&
             !ad_get_bool(job, stream->is_streamed, false))
        map_put(&remaps->places, key, arena_cstr(job->arena, key));
}

static char *withhold(Remaps *remaps, const Ad *job, WithheldKind kind, const char *path)
{
    const char *destination = path_tidy(job->arena, path_join(job->arena, remaps->folder, path));
    if (path_names_descriptor(destination)) /* the job's own, and not one of transfer-data's */
        return arena_cstr(job->arena, str_from(destination));
    const char *place = spooled_outputs_place(job, kind, destination);
    VEC_PUSH_IN(job->arena, &remaps->withheld, (Withheld){place, destination});
    bool is_folder = kind == WITHHELD_REMAP && str_ends_with(str_from(path), STR("/"));
    return arena_printf(job->arena, "%s%s", place, is_folder ? "/" : "");
}

/* As in HTCondor, what goes to a URL does not wait to be fetched. */
static void withhold_all(Remaps *remaps, const Ad *job, const char *staging)
{
    MAP_EACH(entry, &remaps->places) {
        if (!path_is_within(str_from(entry->value), str_from(staging)))
            entry->value = withhold(remaps, job, WITHHELD_REMAP, entry->value);
    }
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        const char *name = ad_get_string(job, streams[i].name, "");
        if (*name && ad_get_bool(job, streams[i].is_transferred, true) &&
            !map_get(&remaps->places, str_from(name)))
            map_put(&remaps->places, str_from(name), withhold(remaps, job, WITHHELD_STREAM, name));
    }
    remaps->folder = withhold(remaps, job, WITHHELD_FOLDER, remaps->folder);
}

const char *remaps_local_folder(const Ad *job, const char *iwd)
{
    const char *directory = ad_get_string(job, "OutputDirectory", "");
    return *directory ? path_join(job->arena, iwd, directory) : iwd;
}

/* "name = new name; folder = other/folder" */
Remaps remaps_read(const Ad *job, const char *iwd, const char *staging)
{
    Remaps remaps = {.folder = remaps_local_folder(job, iwd), .places.arena = job->arena};
    const char *destination = ad_get_string(job, "OutputDestination", "");
    if (*destination)
        remaps.folder = path_join(job->arena, iwd, local_place(&remaps, staging, destination));
    for (Str rest = str_from(ad_get_string(job, "TransferOutputRemaps", "")); rest.len;) {
        if (rest.ptr[0] == ';' || ascii_is_space(rest.ptr[0])) {
            rest = str_skip(rest, 1);
            continue;
        }
        Str name = take_part(job->arena, &rest, "=");
        Str place = take_part(job->arena, &rest, ";");
        if (place.len)
            map_put(&remaps.places, name, local_place(&remaps, staging, place.ptr));
    }
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        place_stream(&remaps, job, staging, &streams[i]);
    if (spooled_folder(job) && !*destination)
        withhold_all(&remaps, job, staging);
    return remaps;
}

/* A place that ends in a slash names the folder to put it in. */
const char *remaps_find(const Remaps *remaps, Arena *arena, const char *name)
{
    const char *place = map_get(&remaps->places, str_from(name));
    if (place && str_ends_with(str_from(place), STR("/")))
        place = arena_printf(arena, "%s%s", place, path_name(arena, name));
    return place ? path_join(arena, remaps->folder, place) : NULL;
}
