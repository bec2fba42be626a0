#include "engine/slurm/spool.h"

#include "base/map.h"
#include "engine/live_page.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/resources.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define CLAIM_SUFFIX "claim"
#define AMENDMENT_SUFFIX "word"

/* A shell exits with this plus the signal that killed its command. */
enum { SHELL_SIGNAL_BASE = 128 };

ShortText task_id_text(TaskId task)
{
    ShortText text;
    snprintf(text.text, sizeof text.text, "%" PRIu32 "_%" PRIu32, (uint32_t)task.array,
             (uint32_t)task.index);
    return text;
}

const char *spool_path(Arena *arena, const char *home, const char *name)
{
    return arena_printf(arena, "%s/" SPOOL_FOLDER "/%s", home, name);
}

const char *spool_batch_path(Arena *arena, const char *home, const char *batch, const char *name)
{
    return arena_printf(arena, "%s/" SPOOL_FOLDER "/%s/%s/%s", home,
                        batch_name_is_backlog(batch) ? WORKERS_FOLDER : BATCHES_FOLDER, batch,
                        name);
}

const char *spool_result_path(Arena *arena, SpooledRun run, const char *suffix)
{
    const char *name =
        arena_printf(arena, RESULTS_FOLDER "/%s.%" PRId64 ".%s", run.batch, run.index, suffix);
    return spool_path(arena, run.home, name);
}

const char *spool_live_path(Arena *arena, const char *home, RunId run)
{
    return live_page_path(arena, home,
                          arena_printf(arena, "%s.%d", job_id_text(run.job).text, run.attempt));
}

static const char *run_file(Arena *arena, SpooledRun run, const char *suffix)
{
    return spool_batch_path(arena, run.home, run.batch,
                            arena_printf(arena, "%" PRId64 ".%s", run.index, suffix));
}

/* The file is a table of the offsets at which its parts begin and end: the head, then each order.
 */
typedef uint64_t Offset;

static void add_offset(Buf *table, size_t offset)
{
    Offset stored = htole64(offset);
    buf_add(table, MAP_KEY(stored));
}

bool spool_write_batch(const char *home, const char *batch, const BatchHead *head,
                       const Str *orders, Error *err)
{
    AUTO_BUF Buf file = {0};
    AUTO_BUF Buf parts = {0};
    size_t table_bytes = ((size_t)head->count + 2) * sizeof(Offset);
    add_offset(&file, table_bytes);
    wire_put_int(&parts, ENGINE_FORMAT_VERSION);
    wire_put_int(&parts, head->count);
    wire_put_int(&parts, head->pack_ms);
    wire_put_str(&parts, head->shape);
    add_offset(&file, table_bytes + parts.len);
    for (int64_t i = 0; i < head->count; i++) {
        buf_add(&parts, orders[i]);
        add_offset(&file, table_bytes + parts.len);
    }
    buf_add(&file, buf_str(&parts));

    AUTO_ARENA Arena arena = {0};
    bool is_backlog = batch_name_is_backlog(batch);
    return folder_make(spool_batch_path(&arena, home, batch, ""), 0700, err) &&
           file_replace(spool_batch_path(&arena, home, batch, ORDERS_FILE), buf_str(&file), 0600,
                        is_backlog ? FILE_ATOMIC : FILE_DURABLE, err) &&
           (is_backlog || folder_sync(spool_path(&arena, home, BATCHES_FOLDER), err));
}

void spool_remove_batch(const char *home, const char *batch)
{
    /* The orders go first: while claims are being removed, a late task must find nothing to run. */
    AUTO_ARENA Arena arena = {0};
    Error ignored; /* the next recovery tries again */
    if (unlink(spool_batch_path(&arena, home, batch, ORDERS_FILE)) == 0 || errno == ENOENT)
        folder_remove(spool_batch_path(&arena, home, batch, ""), &ignored);
}

/* Opening a file makes NFS ask its server. */
bool spool_has_batch(const char *home, const char *batch)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_CLOSE int fd =
        open(spool_batch_path(&arena, home, batch, ORDERS_FILE), O_RDONLY | O_CLOEXEC);
    return fd >= 0;
}

static bool read_part(Arena *arena, const char *path, int64_t part, Str *bytes, Error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, "cannot read %s", path);
    Offset bounds[2];
    if (pread(fd, bounds, sizeof bounds, part * (off_t)sizeof(Offset)) == sizeof bounds) {
        size_t length = le64toh(bounds[1]) - le64toh(bounds[0]);
        char *text = length <= SPOOL_FILE_LIMIT_BYTES ? arena_alloc(arena, length) : NULL;
        *bytes = (Str){text, length};
        if (text && pread(fd, text, length, (off_t)le64toh(bounds[0])) == (ssize_t)length)
            return true;
    }
    return fail(err, "%s is damaged", path);
}

bool spool_read_head(Arena *arena, const char *home, const char *batch, BatchHead *head, Error *err)
{
    const char *path = spool_batch_path(arena, home, batch, ORDERS_FILE);
    WireReader reader = {0};
    if (!read_part(arena, path, 0, &reader.rest, err))
        return false;
    if (wire_get_int(&reader) != ENGINE_FORMAT_VERSION)
        return fail(err, "%s was written by another version of plimsoll", path);
    head->count = wire_get_bounded(&reader, 1, SPOOL_FILE_LIMIT_BYTES / sizeof(Offset));
    head->pack_ms = wire_get_int(&reader);
    head->shape = wire_get_str(&reader);
    return !reader.broken || fail(err, "%s is damaged", path);
}

bool spool_read_order(Arena *arena, SpooledRun run, Str *order, Error *err)
{
    const char *path = spool_batch_path(arena, run.home, run.batch, ORDERS_FILE);
    return read_part(arena, path, run.index + 1, order, err);
}

bool spool_read_orders(Arena *arena, const char *home, const char *batch, StrVec *orders,
                       Error *err)
{
    const char *path = spool_batch_path(arena, home, batch, ORDERS_FILE);
    BatchHead head;
    Str file;
    if (!spool_read_head(arena, home, batch, &head, err) ||
        !file_read(arena, path, SPOOL_FILE_LIMIT_BYTES, &file, err))
        return false;
    for (size_t part = 1; part <= (size_t)head.count; part++) {
        Offset bounds[2] = {1, 0};
        if ((part + 2) * sizeof(Offset) <= file.len)
            memcpy(bounds, file.ptr + part * sizeof(Offset), sizeof bounds);
        if (le64toh(bounds[0]) > le64toh(bounds[1]) || le64toh(bounds[1]) > file.len)
            return fail(err, "%s is damaged", path);
        VEC_PUSH_IN(arena, orders, str_slice(file, le64toh(bounds[0]), le64toh(bounds[1])));
    }
    return true;
}

bool spool_read_claim(SpooledRun run, TaskId *holder, int64_t *job_id)
{
    AUTO_ARENA Arena arena = {0};
    char text[128];
    ssize_t length = readlink(run_file(&arena, run, CLAIM_SUFFIX), text, sizeof text);
    Str rest = {text, (size_t)MAX(length, 0)}, task, process, array, index;
    str_cut(rest, ' ', &task, &rest);
    if (!str_cut(rest, ' ', &process, &rest) || !str_to_int(rest, job_id))
        *job_id = 0;
    return length > 0 && str_cut(task, '_', &array, &index) && str_to_int(array, &holder->array) &&
           str_to_int(index, &holder->index);
}

ClaimOutcome spool_claim(SpooledRun run, TaskId claimant, Error *err)
{
    /*
     * NFS may refuse a link that it has just made, if its first answer was lost. The signature
     * tells that link from one made by an earlier start of the same task.
     */
    AUTO_ARENA Arena arena = {0};
    const char *path = run_file(&arena, run, CLAIM_SUFFIX);
    const char *ours = claimant.array
                           ? arena_printf(&arena, "%s %d %s", task_id_text(claimant).text, getpid(),
                                          slurm_allocation())
                           : "0_0 0";
    if (symlink(ours, path) == 0)
        return CLAIM_WON;
    if (errno != EEXIST) {
        error_set_errno(err, "cannot make %s", path);
        return CLAIM_FAILED;
    }
    char found[128] = "";
    bool is_ours = readlink(path, found, sizeof found - 1) > 0 && strcmp(found, ours) == 0;
    return is_ours ? CLAIM_WON : CLAIM_LOST;
}

void spool_list_claims(const char *home, const char *batch, bool *claimed, int64_t count)
{
    AUTO_ARENA Arena arena = {0};
    StrVec names = {0};
    Error ignored; /* a claim that is missed here is found by trying to make it */
    folder_list(&arena, spool_batch_path(&arena, home, batch, ""), &names, &ignored);
    VEC_EACH(name, &names) {
        Str number, suffix;
        int64_t index;
        if (str_cut(*name, '.', &number, &suffix) && str_is(suffix, CLAIM_SUFFIX) &&
            str_to_int(number, &index) && index >= 0 && index < count)
            claimed[index] = true;
    }
}

bool spool_write_amendment(SpooledRun run, const Amendment *amendment, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf bytes = {0};
    wire_put_str(&bytes, amendment->order);
    wire_put_int(&bytes, amendment->stops);
    wire_put_int(&bytes, amendment->manner);
    return file_replace(run_file(&arena, run, AMENDMENT_SUFFIX), buf_str(&bytes), 0600, FILE_ATOMIC,
                        err);
}

bool spool_read_amendment(Arena *arena, SpooledRun run, Amendment *amendment)
{
    /* Opening the folder makes NFS forget that the file was not there before. */
    AUTO_CLOSE int folder =
        open(spool_batch_path(arena, run.home, run.batch, ""), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    WireReader reader = {0};
    Error ignored;
    if (folder < 0 || !file_read(arena, run_file(arena, run, AMENDMENT_SUFFIX),
                                 SPOOL_FILE_LIMIT_BYTES, &reader.rest, &ignored))
        return false;
    amendment->order = wire_get_str(&reader);
    amendment->stops = wire_get_int(&reader);
    amendment->manner = (StopManner)wire_get_bounded(&reader, 0, STOP_NO_MEMORY);
    return !reader.broken;
}

bool spool_read_settings(Arena *arena, const char *home, Str *settings, Error *err)
{
    return file_read(arena, spool_path(arena, home, SETTINGS_FILE), SPOOL_FILE_LIMIT_BYTES,
                     settings, err);
}

int64_t spool_look_pause_ms(int64_t age_ms)
{
    enum { SOONEST_MS = 250, LATEST_MS = 5000, LOOKS_PER_AGE = 20 };
    return MAX(SOONEST_MS, MIN(age_ms / LOOKS_PER_AGE, LATEST_MS));
}

bool keep_if_changed(Buf *kept, Str bytes)
{
    if (str_equal(buf_str(kept), bytes))
        return false;
    buf_clear(kept);
    buf_add(kept, bytes);
    return true;
}

bool ending_is_in_doubt(const RunReport *ending)
{
    if (ending->ending != ENDED_BY_EXIT && ending->code != REASON_OUTPUT_TRANSFER)
        return ending->ending == ENDED_BY_LOSS;
    int signal = ending->exit_signal ?: ending->exit_code - SHELL_SIGNAL_BASE;

    /* The kernel may have killed just one of a job's processes, which then fails as it likes. */
    bool failed_when_full =
        (ending->exit_code || ending->exit_signal) && ending->used_mib * 4 > ending->claim_mib * 3;
    return signal == SIGKILL || signal == SIGTERM || failed_when_full;
}
