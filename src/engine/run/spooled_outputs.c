#include "engine/run/spooled_outputs.h"

#include "engine/run/spooled_inputs.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define LINK_SUFFIX ".to"

static const char *const kind_names[] = {
    [WITHHELD_STREAM] = "stream", [WITHHELD_FOLDER] = "folder", [WITHHELD_REMAP] = "remap"};

const char *spooled_outputs_folder(const Ad *job)
{
    const char *inputs = spooled_folder(job);
    return inputs ? arena_printf(job->arena, "%s.%d", inputs, (int)ad_get_int(job, "ProcId", 0))
                  : NULL;
}

const char *spooled_outputs_place(const Ad *job, WithheldKind kind, const char *destination)
{
    return arena_printf(job->arena, "%s/%s-%016" PRIx64, spooled_outputs_folder(job),
                        kind_names[kind], str_hash_lasting(str_from(destination)));
}

bool spooled_outputs_prepare(const Ad *job, const Remaps *remaps, Error *err)
{
    const char *folder = spooled_outputs_folder(job);
    if (!folder_make(folder, S_IRWXU, err))
        return false;
    VEC_EACH(each, &remaps->withheld) {
        const char *link = arena_printf(job->arena, "%s" LINK_SUFFIX, each->place);
        if (symlink(each->destination, link) != 0 && errno != EEXIST)
            return fail_errno(err, "cannot make %s", link);
    }
    return folder_sync(folder, err) && folder_sync(path_folder(job->arena, folder), err);
}

static int compare_names(const void *a, const void *b)
{
    return str_compare(*(const Str *)a, *(const Str *)b);
}

static bool list_places(Arena *arena, const char *folder, StrVec *places, Error *err)
{
    StrVec names = {0};
    if (!folder_list(arena, folder, &names, err))
        return err->code == ENOENT;
    VEC_SORT(&names, compare_names);
    for (size_t kind = 0; kind < COUNT_OF(kind_names); kind++) {
        VEC_EACH(name, &names) {
            if (str_starts_with(*name, str_from(kind_names[kind])) &&
                !str_ends_with(*name, STR(LINK_SUFFIX)))
                VEC_PUSH_IN(arena, places, *name);
        }
    }
    return true;
}

bool spooled_outputs_wait(const Ad *job, const char *folder)
{
    if (!folder || ad_has(job, ATTR_FETCHED))
        return false;
    AUTO_ARENA Arena arena = {0};
    StrVec places = {0};
    Error unreadable;
    if (!list_places(&arena, folder, &places, &unreadable))
        return true;
    VEC_EACH(name, &places) {
        struct stat status;
        if (!str_starts_with(*name, str_from(kind_names[WITHHELD_STREAM])) ||
            stat(path_join(&arena, folder, name->ptr), &status) != 0 || status.st_size)
            return true;
    }
    return false;
}

bool spooled_outputs_fetch(const char *folder, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    StrVec places = {0};
    if (!list_places(&arena, folder, &places, err))
        return false;
    TreeCopy copy = {.arena = &arena, .from = folder, .to = folder, .manner = COPY_DELIVERY_KEPT};
    VEC_EACH(name, &places) {
        const char *place = path_join(&arena, folder, name->ptr);
        const char *link = arena_printf(&arena, "%s" LINK_SUFFIX, place);
        const char *destination = path_of_link(&arena, link);
        if (!destination)
            return fail_errno(err, "cannot read %s", link);
        tree_copy_file(&copy, place, destination);
    }
    tree_copy_sync(&copy);
    if (copy.failed)
        *err = copy.err;
    return !copy.failed;
}
