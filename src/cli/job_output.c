#include "cli/job_output.h"

#include "base/escape.h"
#include "base/utf8.h"
#include "base/words.h"
#include "cli/output.h"
#include "client/job_source.h"
#include "engine/run/capture.h"
#include "engine/run/error_tail.h"
#include "engine/run/invocation.h"
#include "engine/run/program.h"
#include "engine/run/spooled_inputs.h"
#include "engine/run/spooled_outputs.h"
#include "job/run.h"
#include "listing/selection.h"
#include "sys/fd.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { LONGEST_DESCRIPTION = 300, BRIEF_DESCRIPTION = 28, COPY_BYTES = 65536 };

static bool find_in(PoolPart part, Arena *arena, JobId id, Ad **job, Error *err)
{
    AUTO_JOB_SOURCE JobSource *source = job_source_open((JobQuery){.part = part, .only = id}, err);
    if (!source || !job_source_next(source, job, err))
        return false;
    *job = *job ? ad_flatten(arena, *job) : NULL;
    return true;
}

/* In the order in which a job moves, after a first look where it is most likely. */
bool job_find(Arena *arena, JobId id, Ad **job, Error *err)
{
    *job = NULL;
    if (!id.cluster) /* to a query, that is every cluster */
        return true;
    return find_in(FROM_QUEUE_AND_PENDING, arena, id, job, err) &&
           (*job || find_in(FROM_QUEUE_AND_HISTORY, arena, id, job, err));
}

bool job_succeeded(const Ad *job)
{
    return ad_get_int(job, "JobStatus", 0) == JOB_COMPLETED && job_exited_well(job);
}

/* A `$$` that is to be no macro is kept in the ad as one that gives `$$`. */
static Str as_typed(Arena *arena, Str text)
{
    AUTO_BUF Buf typed = {0};
    for (ptrdiff_t at; (at = str_find(text, STR(LITERAL_DOLLARS))) >= 0;
         text = str_skip(text, (size_t)at + strlen(LITERAL_DOLLARS)))
        buf_add(&typed, str_slice(text, 0, (size_t)at + strlen("$$")));
    buf_add(&typed, text);
    return arena_str(arena, buf_str(&typed));
}

static void describe(Buf *out, const Ad *job, int most_characters)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf text = {0};
    Error ignored;
    const char *program = basename(ad_get_string(job, "Cmd", ""));
    StrVec words = {0};
    job_words(ad_new(&arena, job), "Arguments", "Args", ARGS_SEPARATORS, &words, &ignored);
    VEC_EACH(word, &words)
        *word = as_typed(&arena, *word);
    if (strcmp(program, "sh") == 0 && words.count == 2 && str_equal(words.items[0], STR("-c"))) {
        buf_add(&text, words.items[1]);
    } else {
        escape_shell(&text, as_typed(&arena, str_from(program)));
        VEC_EACH(word, &words) {
            buf_add_char(&text, ' ');
            escape_shell(&text, *word);
        }
    }
    Str rest = buf_str(&text);
    for (int count = 0; rest.len && count < most_characters; count++)
        utf8_next(&rest);
    Str shown = str_slice(buf_str(&text), 0, text.len - rest.len);
    buf_printf(out, STR_FMT "%s", STR_ARG(shown), rest.len ? "..." : "");
    Str item = text_of(job, NAME(ATTR_ITEM));
    if (item.len && str_find(shown, item) < 0)
        buf_printf(out, " (item " STR_FMT ")", STR_ARG(item));
}

void job_describe(Buf *out, const Ad *job)
{
    describe(out, job, LONGEST_DESCRIPTION);
}

void job_describe_briefly(Buf *out, const Ad *job)
{
    describe(out, job, BRIEF_DESCRIPTION);
}

static const char *stream_path(Ad *job, int stream, bool transfers)
{
    Run run = {.job = job, .iwd = ad_get_string(job, "Iwd", "/"), .transfers = transfers};
    const char *path = stream_destination(&run, stream);
    return str_starts_with(str_from(path), STR(NO_STAGING)) ? NULL : path;
}

const char *job_stream_final_path(Arena *arena, const Ad *job, int stream)
{
    Ad *unspooled = ad_new(arena, job);
    ad_put(unspooled, NAME(ATTR_SPOOL), UNDEFINED_VALUE);
    return stream_path(unspooled, stream, transfer_is_wanted(job));
}

const char *job_stream_path(Ad *job, int stream)
{
    const char *path = stream_path(job, stream, transfer_is_wanted(job));
    bool has_moved = path && ad_has(job, ATTR_FETCHED) && access(path, F_OK) != 0;
    return has_moved ? job_stream_final_path(job->arena, job, stream) : path;
}

bool job_outputs_wait(const Ad *job)
{
    return spooled_outputs_wait(job, spooled_outputs_folder(job));
}

/*
 * Only a plain file: to read a FIFO or a terminal would take what is meant for another. On NFS, its
 * size is true only once it is open.
 */
static int open_plain(const char *path, struct stat *status)
{
    errno = ENOENT;
    if (!path || stat(path, status) != 0 || !S_ISREG(status->st_mode))
        return -1;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && fstat(fd, status) == 0 ? fd_take(&fd) : -1;
}

static void print_last_errors(const Ad *job)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf lines = {0};
    struct stat status;
    AUTO_CLOSE int fd = open_plain(job_stream_path(ad_new(&arena, job), STDERR_FILENO), &status);
    char end[ERROR_TAIL_BYTES];
    ssize_t got =
        fd < 0 ? 0 : pread(fd, end, sizeof end, MAX(status.st_size - ERROR_TAIL_BYTES, 0));
    if (got > 0)
        error_tail_format(&lines, (Str){end, (size_t)got});
    else
        buf_add(&lines, text_of(job, NAME(ATTR_ERROR_TAIL)));
    for (Str rest = buf_str(&lines), line; str_next_token(&rest, "\t", &line);)
        say("  | " STR_FMT, STR_ARG(line));
}

static void print_place_of_errors(const Ad *job)
{
    AUTO_ARENA Arena arena = {0};
    const char *path = job_stream_final_path(&arena, job, STDERR_FILENO);
    const char *name = ad_get_string(job, "Err", "");
    if (job_outputs_wait(job))
        say("  To fetch its outputs: plimsoll transfer-data %s", job_id_text(job_id_of(job)).text);
    else if (path && !ad_has(job, ATTR_IS_COMMAND))
        say("  Its standard error is in %s", path_is_same_file(name, path) ? name : path);
}

void job_print_failure(const Ad *job)
{
    AUTO_BUF Buf what = {0};
    job_describe(&what, job);
    bool by_signal = ad_get_bool(job, "ExitBySignal", false);
    say("Job %s failed with %s %" PRId64 ": %s", job_id_text(job_id_of(job)).text,
        by_signal ? "signal" : "exit code",
        ad_get_int(job, by_signal ? "ExitSignal" : "ExitCode", 0), buf_cstr(&what));
    print_last_errors(job);
    print_place_of_errors(job);
}

void job_print_particulars(const Ad *job)
{
    AUTO_BUF Buf what = {0};
    job_describe(&what, job);
    say("  It is: %s", buf_cstr(&what));
    bool was_shown = ad_get_int(job, ATTR_CAPTURE, 0) & CAPTURE_EVERY_RUN;
    if (ad_has(job, "JobStartDate") && !was_shown)
        print_last_errors(job);
}

void growing_file_skip(GrowingFile *file, int64_t bytes)
{
    struct stat status;
    if (file->path && stat(file->path, &status) == 0)
        file->offset = MAX(status.st_size - bytes, 0);
}

bool growing_file_has_news(const GrowingFile *file)
{
    struct stat status;
    AUTO_CLOSE int fd = open_plain(file->path, &status);
    return fd < 0 ? errno != ENOENT : status.st_size != file->offset;
}

bool growing_file_copy(GrowingFile *file, int to_fd, Error *err)
{
    struct stat status;
    AUTO_CLOSE int fd = open_plain(file->path, &status);
    if (fd < 0)
        return errno == ENOENT || fail_errno(err, "cannot read %s", file->path);
    if (status.st_size < file->offset)
        file->offset = 0;
    char bytes[COPY_BYTES];
    while (file->offset < status.st_size) {
        ssize_t got = pread(fd, bytes, sizeof bytes, file->offset);
        if (got <= 0)
            return got == 0 || fail_errno(err, "cannot read %s", file->path);
        if (!fd_write_all(to_fd, (Str){bytes, (size_t)got}))
            return fail_errno(err, "cannot write the output");
        file->offset += got;
        file->last_byte = bytes[got - 1];
    }
    return true;
}
