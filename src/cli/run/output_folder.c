#include "cli/run/output_folder.h"

#include "classad/lines.h"
#include "cli/output.h"
#include "cli/run/shell_jobs.h"
#include "client/home.h"
#include "client/job_source.h"
#include "engine/run/capture.h"
#include "listing/selection.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { KEPT_S = 7 * 24 * 3600, QUIET_WAIT_MS = 2000 };

static const struct {
    const char *attribute, *extension;
    int capture_bit;
} streams[] = {{"Out", "out", CAPTURE_OUTPUT}, {"Err", "err", CAPTURE_ERRORS}};

static bool is_in_queue(int32_t cluster)
{
    Error ignored;
    Tally tally;
    AUTO_JOB_SOURCE JobSource *store = job_source_open((JobQuery){0}, &ignored);
    return !store || !job_source_tally(store, cluster, cluster, &tally, &ignored) ||
           tally.pending || tally_in_queue(&tally);
}

/* An old folder is marked once its jobs have gone, and its week begins then. */
static void sweep(Arena *arena, const char *parent)
{
    Error ignored;
    StrVec names = {0};
    folder_list(arena, parent, &names, &ignored);
    VEC_EACH(name, &names) {
        const char *path = path_join(arena, parent, name->ptr),
                   *mark = path_join(arena, path, "ended");
        struct stat status;
        JobId id;
        if (!job_id_parse(*name, &id) || stat(path, &status) != 0 ||
            clock_epoch_s() - status.st_mtime < KEPT_S || is_in_queue(id.cluster))
            continue;
        if (access(mark, F_OK) == 0)
            folder_remove(path, &ignored);
        else
            file_replace(mark, STR(""), 0600, FILE_ATOMIC, &ignored);
    }
}

bool output_folder_make(OutputFolder *folder, int32_t cluster, Error *err)
{
    Arena *arena = folder->arena;
    const char *home = home_find(arena, err);
    if (!home)
        return false;
    const char *parent = path_join(arena, home, "output");
    sweep(arena, parent);
    folder->path = arena_printf(arena, "%s/%d", parent, cluster);
    folder->cluster = cluster;
    folder->began_ms = clock_steady_ms();
    Error ignored; /* a submission that was killed may have had this number */
    folder_remove(folder->path, &ignored);
    return folder_make(folder->path, 0700, err);
}

static const char *stream_path(Buf *room, const OutputFolder *folder, int32_t proc, size_t stream)
{
    buf_clear(room);
    buf_printf(room, "%s/%d.%s", folder->path, proc, streams[stream].extension);
    return buf_cstr(room);
}

/* As on a terminal, or after 2>&1. */
static bool our_streams_are_one(void)
{
    struct stat output, errors;
    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
           output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

void output_folder_assign(const OutputFolder *folder, const Ad *cluster, int32_t proc, Buf *lines)
{
    AUTO_BUF Buf room = {0};
    bool are_one = folder->is_live && our_streams_are_one();
    int capture = folder->is_live ? CAPTURE_EVERY_RUN : 0;
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        if (strcmp(ad_get_string(cluster, streams[i].attribute, "/dev/null"), "/dev/null") != 0)
            continue;
        line_store_literal(lines, streams[i].attribute,
                           str_from(stream_path(&room, folder, proc, are_one ? 0 : i)));
        capture |= streams[i].capture_bit;
    }
    line_store_value(lines, ATTR_CAPTURE, value_int(capture));
}

const char *output_folder_take_input(const OutputFolder *folder, const char *name, Error *err)
{
    AUTO_CLOSE int from_fd = file_open_input(name);
    if (from_fd < 0) {
        error_set_errno(err, "cannot read %s", name);
        return NULL;
    }
    const char *path = path_join(folder->arena, folder->path, "input");
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    char bytes[65536];
    for (ssize_t got; fd >= 0 && (got = read(from_fd, bytes, sizeof bytes)) >= 0;) {
        if (!got)
            return path;
        if (!fd_write_all(fd, (Str){bytes, (size_t)got}))
            break;
    }
    error_set_errno(err, "cannot copy the input to %s", path);
    return NULL;
}

/* A reader that has had enough, as `head` does, ends the jobs. Any other failure leaves them be. */
static void copy_next_job(OutputFolder *folder, const ProgressView *view)
{
    AUTO_BUF Buf room = {0};
    for (size_t i = 0; i < COUNT_OF(streams) && folder->output_fd >= 0; i++) {
        GrowingFile file = {stream_path(&room, folder, folder->next, i), folder->offsets[i]};
        if (!growing_file_has_news(&file))
            continue;
        progress_clear(view);
        Error err;
        int fd = i ? STDERR_FILENO : folder->output_fd;
        bool is_copied = growing_file_copy(&file, fd, &err);
        /* The progress bar would be drawn over a line that has no end. */
        if (is_copied && !folder->is_live && file.last_byte != '\n' &&
            (i || (view->is_live && isatty(fd))))
            fputc('\n', stderr);
        folder->offsets[i] = file.offset;
        if (is_copied)
            continue;
        fd_close(&folder->output_fd);
        folder->is_lost = err.code != EPIPE;
        folder->is_unwanted = !folder->is_lost;
        if (folder->is_lost)
            complain("%s; it is kept in %s", err.message, folder->path);
    }
}

static bool watch_only_job(OutputFolder *folder, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    Ad *job;
    if (!job_find(&arena, (JobId){folder->cluster, 0}, &job, err))
        return false;
    int64_t starts = job ? ad_get_int(job, "NumJobStarts", 0) : folder->starts;
    if (starts > 1 && starts > folder->starts)
        complain(
            "job %d.0 has started again; unless it writes the same as before, its output begins again too",
            folder->cluster);
    folder->starts = starts;
    if (!starts && !folder->told_of_wait && clock_steady_ms() - folder->began_ms > QUIET_WAIT_MS) {
        complain("job %d.0 waits for its turn; see 'plimsoll why %d.0'", folder->cluster,
                 folder->cluster);
        folder->told_of_wait = true;
    }
    return true;
}

/* The tally is read first: a job that was let in by then, and is not in the queue later, has left.
 */
static bool find_first_unfinished(const OutputFolder *folder, int32_t *proc, Error *err)
{
    AUTO_JOB_SOURCE JobSource *queue =
        job_source_open((JobQuery){.only = {folder->cluster, ANY_PROC}}, err);
    Tally tally;
    Ad *job;
    if (!queue || !job_source_tally(queue, folder->cluster, folder->cluster, &tally, err) ||
        !job_source_next(queue, &job, err))
        return false;
    *proc = MIN(tally_next_proc(&tally), job ? job_id_of(job).proc : INT32_MAX);
    return true;
}

bool output_folder_show(void *context, const ProgressView *view, bool is_last, Error *err)
{
    OutputFolder *folder = context;
    int32_t end = folder->job_count;
    if (folder->is_live ? !watch_only_job(folder, err)
                        : !is_last && !find_first_unfinished(folder, &end, err))
        return false;
    /* NFS shows another machine's new files at once only in a folder that has just been opened. */
    AUTO_CLOSE int opened = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (opened < 0)
        return fail_errno(err, "cannot read the jobs' output in %s", folder->path);
    if (folder->is_live) {
        copy_next_job(folder, view);
        return true;
    }
    for (; folder->next < end; folder->next++) {
        copy_next_job(folder, view);
        folder->offsets[0] = folder->offsets[1] = 0;
    }
    return true;
}

void output_folder_remove(const OutputFolder *folder)
{
    Error ignored; /* a sweep will try again */
    if (folder->path && !folder->is_lost && !is_in_queue(folder->cluster))
        folder_remove(folder->path, &ignored);
}
