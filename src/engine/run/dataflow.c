#include "engine/run/dataflow.h"

#include "base/url.h"
#include "engine/run/program.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <math.h>
#include <unistd.h>

/* When each of a set of files last changed, in seconds since 1970. */
typedef struct {
    double earliest_s, latest_s;
} Changes;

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

/* Each is looked for where it would be delivered. */
static bool add_outputs(Changes *changes, const Run *run)
{
    Remaps remaps = run_remaps(run);
    TreeCopy copy = {.arena = run->job->arena,
                     .from = run->iwd,
                     .to = remaps.folder,
                     .keeps_paths = transfer_keeps_paths(run->job),
                     .remaps = &remaps};
    StrVec outputs = transfer_list(run->job, "TransferOutput");
    VEC_EACH(output, &outputs) {
        const char *path = tree_copy_destination(&copy, *output);
        if (!path || !add_changes(changes, path, false))
            return false;
    }
    return true;
}

/* A later attempt may find what a run that failed, or was stopped, has left. */
bool dataflow_is_up_to_date(const Run *run)
{
    Changes inputs = {INFINITY, -INFINITY}, outputs = inputs;
    return run->id.attempt == 1 && add_inputs(&inputs, run) && add_outputs(&outputs, run) &&
           isfinite(outputs.earliest_s) && outputs.earliest_s > inputs.latest_s;
}
