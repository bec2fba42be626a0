/*
 * For the job 12.3, the spool has the checkpoint "12.3". That is "12.3.new" as it is written, and
 * the one before it is "12.3.old" between two renames. "12.3.kept" holds folders, or links to them.
 */
#include "engine/run/saved_files.h"

#include "engine/run/scratch.h"
#include "engine/run/worker.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* A checkpoint says whose it is, as ids are used again when a pool's store has been deleted. */
#define OWNER_FILE JOB_AD_FILE

#define KEPT_PREFIX "plimsoll_kept_"

enum { OWNER_LIMIT_BYTES = 64 };

static const char *spool_entry(Arena *arena, const char *home, JobId job, const char *suffix)
{
    return arena_printf(arena, "%s/spool/%s%s", home, job_id_text(job).text, suffix);
}

static Str owner_text(const Ad *job)
{
    return str_from(arena_printf(job->arena, "QDate = %" PRId64 "\n", ad_get_int(job, "QDate", 0)));
}

static bool copy_result(const TreeCopy *copy, Error *err)
{
    if (copy->failed)
        *err = copy->err;
    return !copy->failed;
}

static bool write_draft(const Transfer *transfer, const char *draft, Buf *names, Error *err)
{
    const Ad *job = transfer->job;
    if (!folder_remove(draft, err) || !folder_make(draft, 0700, err))
        return false;
    TreeCopy copy = transfer_begin_out(transfer, draft, COPY_PRIVATE);
    copy.keeps_paths = true;
    copy.keeps_links = transfer_is_optional(job);
    if (transfer_list(job, "TransferCheckpoint").count)
        transfer_listed(transfer, &copy, "TransferCheckpoint", MISSING_FAILS);
    else
        transfer_outputs(transfer, &copy, MISSING_IS_PASSED_OVER);

    StrVec saved = {0};
    if (!copy_result(&copy, err) || !folder_list(job->arena, draft, &saved, err))
        return false;
    VEC_EACH(name, &saved)
        buf_printf(names, "%s%s", names->len ? "," : "", name->ptr);

    static const char *const streams[] = {SCRATCH_STDOUT, SCRATCH_STDERR};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        if (access(path_join(job->arena, transfer->scratch, streams[i]), F_OK) == 0)
            tree_copy_item(&copy, str_from(streams[i]));
    }
    tree_copy_sync(&copy);
    return copy_result(&copy, err) && file_replace(path_join(job->arena, draft, OWNER_FILE),
                                                   owner_text(job), 0600, FILE_DURABLE, err);
}

static bool put_in_place(Arena *arena, SavedFiles saved, const char *draft, Error *err)
{
    const char *current = spool_entry(arena, saved.home, saved.run.job, "");
    const char *old = spool_entry(arena, saved.home, saved.run.job, ".old");
    if (access(current, F_OK) == 0) {
        if (!folder_remove(old, err))
            return false;
        if (rename(current, old) != 0)
            return fail_errno(err, "cannot rename %s", current);
    }
    if (rename(draft, current) != 0)
        return fail_errno(err, "cannot make %s", current);
    if (!folder_sync(path_folder(arena, current), err) || !folder_sync(saved.home, err))
        return false;
    Error ignored; /* the next save tries again, and reports it */
    folder_remove(old, &ignored);
    return true;
}

bool checkpoint_save(SavedFiles saved, const Transfer *transfer, Buf *names, Error *err)
{
    Arena *arena = transfer->job->arena;
    const char *draft = spool_entry(arena, saved.home, saved.run.job, ".new");
    bool ok = write_draft(transfer, draft, names, err) &&
              (!names->len || put_in_place(arena, saved, draft, err));
    Error ignored; /* the next save tries again, and reports it */
    folder_remove(draft, &ignored);
    return ok;
}

/* One that an earlier release saved names no owner, and the job's ad vouches for it. */
static bool check_owner(SavedFiles saved, const Ad *job, const char *folder, bool *is_own,
                        Error *err)
{
    Str owner;
    *is_own = false;
    if (saved.run.attempt == 1)
        return true;
    if (file_read(job->arena, path_join(job->arena, folder, OWNER_FILE), OWNER_LIMIT_BYTES, &owner,
                  err))
        *is_own = str_equal(owner, owner_text(job));
    else if (err->code == ENOENT)
        *is_own = ad_has(job, "SpooledOutputFiles");
    else
        return false;
    return true;
}

static CopySelection select_state(const void *owner_path, const char *path,
                                  const struct stat *entry)
{
    (void)entry;
    return strcmp(path, owner_path) == 0 ? SELECT_NONE : SELECT_ENTRY;
}

bool checkpoint_restore(SavedFiles saved, const Transfer *transfer, bool *found, int64_t *bytes,
                        Error *err)
{
    static const char *const suffixes[] = {"", ".old"};
    Arena *arena = transfer->job->arena;
    *found = false;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *folder = spool_entry(arena, saved.home, saved.run.job, suffixes[i]);
        if (access(folder, F_OK) != 0) {
            if (errno == ENOENT)
                continue;
            return fail_errno(err, "cannot read %s", folder);
        }
        if (!check_owner(saved, transfer->job, folder, found, err) ||
            (!*found && !folder_remove(folder, err)))
            return false;
        if (!*found)
            continue;
        TreeCopy copy = {.arena = arena,
                         .from = folder,
                         .to = transfer->scratch,
                         .keeps_links = true,
                         .select = select_state,
                         .context = path_join(arena, folder, OWNER_FILE)};
        tree_copy_contents(&copy);
        *bytes += copy.bytes;
        return copy_result(&copy, err);
    }
    return true;
}

static bool copy_to_spool(const Transfer *transfer, const char *place)
{
    TreeCopy copy = {
        .arena = transfer->job->arena, .from = transfer->scratch, .to = place, .keeps_links = true};
    tree_copy_contents(&copy);
    tree_copy_sync(&copy);
    Error ignored; /* one whole folder is left, whatever remains of the other */
    folder_remove(copy.failed ? place : transfer->scratch, &ignored);
    return !copy.failed;
}

const char *scratch_keep(SavedFiles saved, const Transfer *transfer, bool may_copy)
{
    Arena *arena = transfer->job->arena;
    const char *scratch = transfer->scratch;
    const char *list = spool_entry(arena, saved.home, saved.run.job, ".kept");
    const char *name =
        path_unique(arena, arena_printf(arena, KEPT_PREFIX "%s_", job_id_text(saved.run.job).text));
    const char *in_spool = path_join(arena, list, name);
    Error ignored; /* a full disk can still rename it where it is */
    if (folder_make(list, 0700, &ignored) &&
        (rename(scratch, in_spool) == 0 || (may_copy && copy_to_spool(transfer, in_spool))))
        return in_spool;

    const char *beside = path_join(arena, path_folder(arena, scratch), name);
    if (rename(scratch, beside) != 0)
        return scratch;
    (void)!symlink(beside, in_spool); /* without it, the folder only outlives its job */
    return beside;
}

/* A link leads off the pool's disk, to what may be large or may hang. */
static void remove_linked_folders(Arena *arena, const char *list)
{
    StrVec names = {0};
    if (!folder_list_at(arena, AT_FDCWD, list, &names))
        return;
    VEC_EACH(name, &names) {
        const char *target = path_of_link(arena, path_join(arena, list, name->ptr));
        if (target && strcmp(path_name(arena, target), name->ptr) == 0)
            remove_in_background(target);
    }
}

void saved_files_forget(const char *home, JobId job)
{
    static const char *const suffixes[] = {"", ".new", ".old", ".kept"};
    AUTO_ARENA Arena arena = {0};
    remove_linked_folders(&arena, spool_entry(&arena, home, job, ".kept"));
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        Error ignored; /* what is left can reach no other job */
        folder_remove(spool_entry(&arena, home, job, suffixes[i]), &ignored);
    }
}
