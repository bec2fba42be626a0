#include "engine/run/dataflow.h"

#include "base/url.h"
#include "engine/run/program.h"
#include "engine/run/spooled_inputs.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

/* When each of a set of files last changed, in seconds since 1970. */
typedef struct {
    double earliest_s, latest_s;
} Changes;

#define NO_CHANGES ((Changes){INFINITY, -INFINITY})

/* A folder's time tells only when a file came or went. A link to one may lead round in a circle. */
static bool add_changes(Changes *changes, const char *path, bool is_within)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    double changed_s = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
    changes->latest_s = MAX(changes->latest_s, changed_s);
    if (!S_ISDIR(status.st_mode)) {
        changes->earliest_s = MIN(changes->earliest_s, changed_s);
        return true;
    }
    AUTO_ARENA Arena arena = {0};
    StrVec names = {0};
    Error ignored; /* the run will say so */
    if ((is_within && path_of_link(&arena, path)) || !folder_list(&arena, path, &names, &ignored))
        return false;
    VEC_EACH(name, &names) {
        if (!add_changes(changes, path_join(&arena, path, name->ptr), true))
            return false;
    }
    return true;
}

/* As in HTCondor, what is downloaded does not count. */
static bool add_inputs(Changes *changes, const Run *run)
{
    Arena *arena = run->job->arena;
    StrVec inputs = transfer_input_list(run->job);
    VEC_PUSH_IN(arena, &inputs, str_from(ad_get_string(run->job, "Cmd", "")));
    if (run->image)
        VEC_PUSH_IN(arena, &inputs, str_from(run->image));
    if (stream_destination(run, STDIN_FILENO))
        VEC_PUSH_IN(arena, &inputs, str_from(ad_get_string(run->job, "In", "")));
    VEC_EACH(input, &inputs) {
        if (!url_is_remote(*input) &&
            !add_changes(changes, path_join(arena, run->iwd, url_local_path(arena, input->ptr)),
                         false))
            return false;
    }
    return true;
}

/* Where each output would be delivered; NULL for one whose names only a run can tell. */
typedef VEC(const char *) Destinations;

static Destinations find_destinations(const Run *run)
{
    Arena *arena = run->job->arena;
    Remaps remaps = run_remaps(run);
    TreeCopy copy = {.arena = arena,
                     .from = run->iwd,
                     .to = remaps.folder,
                     .keeps_paths = transfer_keeps_paths(run->job),
                     .remaps = &remaps};
    Destinations found = {0};
    StrVec outputs = transfer_list(run->job, "TransferOutput");
    VEC_EACH(output, &outputs) {
        VEC_PUSH_IN(arena, &found, tree_copy_destination(&copy, *output));
        const char *folder = arena_printf(arena, "%s/", path_name(arena, output->ptr));
        MAP_EACH(remap, &remaps.places) {
            if (str_find(remap->key, str_from(folder)) >= 0)
                VEC_PUSH_IN(arena, &found, remaps_find(&remaps, arena, remap->key.ptr));
        }
    }
    return found;
}

static const char *mark_of_output(const Run *run, const char *path)
{
    Arena *arena = run->job->arena;
    return arena_printf(arena, "%s/unfinished/%016" PRIx64, run->site->home,
                        str_hash_lasting(str_from(path_tidy(arena, path))));
}

static bool is_result(const Run *run, const char *path, const Changes *inputs)
{
    Changes output = NO_CHANGES;
    return path && access(mark_of_output(run, path), F_OK) != 0 && errno == ENOENT &&
           add_changes(&output, path, false) && isfinite(output.earliest_s) &&
           output.earliest_s > inputs->latest_s;
}

/* A spooled job reads copies, whose times say nothing. */
bool dataflow_is_up_to_date(const Run *run)
{
    Changes inputs = NO_CHANGES;
    if (run->id.attempt > 1 || spooled_folder(run->job) || !add_inputs(&inputs, run))
        return false;
    Destinations outputs = find_destinations(run);
    VEC_EACH(path, &outputs) {
        if (!is_result(run, *path, &inputs))
            return false;
    }
    return outputs.count > 0;
}

bool dataflow_mark_unfinished(const Run *run, Error *err)
{
    Destinations outputs = find_destinations(run);
    VEC_EACH(path, &outputs) {
        const char *mark = *path ? mark_of_output(run, *path) : NULL;
        if (mark && !(folder_make(path_folder(run->job->arena, mark), S_IRWXU, err) &&
                      file_replace(mark, str_from(*path), S_IRUSR | S_IWUSR, FILE_ATOMIC, err)))
            return false;
    }
    return true;
}

/* A mark that stays costs only a needless run. */
void dataflow_mark_finished(const Run *run)
{
    Destinations outputs = find_destinations(run);
    VEC_EACH(path, &outputs) {
        if (*path)
            unlink(mark_of_output(run, *path));
    }
}
