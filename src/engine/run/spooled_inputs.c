#include "engine/run/spooled_inputs.h"

#include "base/url.h"
#include "engine/run/image.h"
#include "engine/run/transfer.h"
#include "sys/path.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

const char *spooled_folder_name(Arena *arena, const char *home, int32_t cluster)
{
    return path_unique(arena, arena_printf(arena, "%s/" SPOOLED_FOLDER "/%d-", home, cluster));
}

int32_t spooled_folder_cluster(Str name)
{
    Str number, rest;
    int64_t cluster;
    bool is_inputs = str_cut(name, '-', &number, &rest) && str_find_char(rest, '.') < 0 &&
                     str_to_int(number, &cluster) && cluster <= INT32_MAX;
    return is_inputs ? (int32_t)cluster : 0;
}

const char *spooled_input_place(const Ad *job, const char *path)
{
    return arena_printf(job->arena, "%s/%016" PRIx64, spooled_folder(job),
                        str_hash_lasting(str_from(path)));
}

const char *spooled_input(const Ad *job, const char *path)
{
    const char *place = spooled_folder(job) ? spooled_input_place(job, path) : NULL;
    return place && (access(place, F_OK) == 0 || errno != ENOENT) ? place : path;
}

bool spooled_inputs_check(const Ad *job, Error *err)
{
    const char *folder = spooled_folder(job);
    return !folder || access(folder, X_OK) == 0 ||
           fail_errno(err, "cannot read the inputs that were spooled in %s", folder);
}

static const char *in_iwd(const Ad *job, const char *name)
{
    return path_join(job->arena, ad_get_string(job, "Iwd", "/"), url_local_path(job->arena, name));
}

static void copy_once(TreeCopy *copy, const Ad *job, const char *name)
{
    const char *path = in_iwd(job, name), *place = spooled_input_place(job, path);
    if (!copy->failed && !url_is_remote(str_from(name)) && access(place, F_OK) != 0)
        tree_copy_file(copy, path, place);
}

static mode_t kind_of(const Ad *job, const char *name)
{
    struct stat status;
    return stat(in_iwd(job, name), &status) == 0 ? status.st_mode & S_IFMT : 0;
}

void spooled_inputs_copy(TreeCopy *copy, const Ad *job)
{
    StrVec names = transfer_input_list(job);
    VEC_EACH(name, &names)
        copy_once(copy, job, name->ptr);
    JobPlugins plugins = transfer_plugins(job);
    VEC_EACH(plugin, &plugins)
        copy_once(copy, job, plugin->name);
    if (ad_get_bool(job, "TransferExecutable", true))
        copy_once(copy, job, ad_get_string(job, "Cmd", ""));

    /* A pipe or a device is read where it is, and so is an image that is a folder. */
    const char *input = ad_get_string(job, "In", ""), *image = image_of_job(job);
    if (*input && ad_get_bool(job, "TransferIn", true) &&
        (!kind_of(job, input) || kind_of(job, input) == S_IFREG))
        copy_once(copy, job, input);
    if (image && ad_get_bool(job, "TransferContainer", true) &&
        !str_starts_with(str_from(image), STR("/cvmfs/")) && kind_of(job, image) == S_IFREG)
        copy_once(copy, job, image);
}
