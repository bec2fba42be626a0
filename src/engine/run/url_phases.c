#include "engine/run/url_phases.h"

#include "base/url.h"
#include "engine/run/program.h"
#include "engine/run/url_move.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <errno.h>

static UrlMove begin_move(const Run *run, bool is_upload)
{
    const char *folder = path_join(run->job->arena, run->space->scratch.path, SCRATCH_URLS);
    return (UrlMove){.run = run, .is_upload = is_upload, .folder = folder};
}

static UrlFiles list_downloads(const Run *run)
{
    Arena *arena = run->job->arena;
    StrVec inputs = transfer_input_list(run->job);
    VEC_PUSH_IN(arena, &inputs, str_from(ad_get_string(run->job, "In", "")));
    UrlFiles files = {0};
    VEC_EACH(input, &inputs) {
        if (!url_is_remote(*input))
            continue;
        const char *name = url_file_name(arena, input->ptr);
        const char *path = arena_printf(arena, "%s/%s", run->space->scratch.path, name);
        VEC_PUSH_IN(arena, &files, (UrlFile){input->ptr, path});
    }
    return files;
}

bool urls_are_inputs(const Run *run)
{
    return run_is_on_its_way(run) && run->transfers && list_downloads(run).count;
}

static bool check_names(const UrlMove *move, const UrlFiles *files, Error *err)
{
    VEC_EACH(file, files) {
        struct stat status;
        if (lstat(file->path, &status) != 0)
            continue;
        error_set(err, NO_ORIGIN, EINVAL, "it does not end in a name that a file could have");
        return url_move_fail(move, file->url, err);
    }
    return true;
}

void urls_download(Run *run)
{
    UrlMove move = begin_move(run, false);
    UrlFiles files = list_downloads(run);
    Error *err = &run->progress.failure.err;
    if (!check_names(&move, &files, err) || !url_move_all(&move, &files, err)) {
        error_add_context(err, NO_ORIGIN, "Transfer input files failure");
        run_fail(run, REASON_INPUT_TRANSFER);
        return;
    }
    VEC_EACH(file, &files) {
        struct stat status;
        if (stat(file->path, &status) == 0)
            run->progress.staged.bytes += status.st_size;
    }
}

bool urls_are_outputs(const Run *run)
{
    return run->transfers && run->progress.end == PROGRAM_EXITED && run->progress.has_delivered &&
           run_remaps(run).uploads.count;
}

/* Links have been followed by the delivery; one that is left leads to a folder, or nowhere. */
static bool list_uploads(Arena *arena, UrlFile top, UrlFiles *files, Error *err)
{
    struct stat status;
    if (lstat(top.path, &status) != 0)
        return errno == ENOENT || fail_errno(err, "cannot read %s", top.path);
    if (S_ISREG(status.st_mode))
        VEC_PUSH_IN(arena, files, top);
    StrVec names = {0};
    if (S_ISDIR(status.st_mode) && !folder_list(arena, top.path, &names, err))
        return false;
    VEC_EACH(name, &names) {
        UrlFile within = {url_join(arena, top.url, name->ptr),
                          path_join(arena, top.path, name->ptr)};
        if (!list_uploads(arena, within, files, err))
            return false;
    }
    return true;
}

void urls_upload(Run *run)
{
    RunProgress *progress = &run->progress;
    Remaps remaps = run_remaps(run);
    UrlMove move = begin_move(run, true);
    UrlFiles files = {0};
    Error err;
    bool is_listed = true;
    VEC_EACH(upload, &remaps.uploads)
        is_listed &=
            list_uploads(run->job->arena, (UrlFile){upload->url, upload->place}, &files, &err);
    if (is_listed && url_move_all(&move, &files, &err)) {
        progress->owes_delivery = progress->has_left_behind;
    } else if (!run_has_failed(run)) {
        error_add_context(&err, NO_ORIGIN, "Transfer output files failure");
        progress->failure = (RunFailure){REASON_OUTPUT_TRANSFER, err};
    }
}
