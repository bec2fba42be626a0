#include "engine/run/transfer.h"

#include "base/url.h"
#include "engine/run/scratch.h"
#include "engine/run/spooled_inputs.h"
#include "sys/clock.h"
#include "sys/copy.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h> /* NOLINT(readability-duplicate-include): not our "sys/file.h" */
#include <unistd.h>

static Str job_text(const Ad *job, const char *name)
{
    return str_trim(str_from(ad_get_string(job, name, "")));
}

StrVec transfer_list(const Ad *job, const char *attribute)
{
    StrVec items = {0};
    Str rest = job_text(job, attribute), item;
    while (str_next_token(&rest, ",", &item)) {
        if (str_trim(item).len)
            VEC_PUSH_IN(job->arena, &items, arena_str(job->arena, str_trim(item)));
    }
    return items;
}

static const char *const input_lists[] = {"TransferInput", "CommonInputFiles", "PublicInputFiles",
                                          "JarFiles"};

StrVec transfer_input_list(const Ad *job)
{
    StrVec all = {0};
    for (size_t i = 0; i < COUNT_OF(input_lists); i++) {
        StrVec items = transfer_list(job, input_lists[i]);
        VEC_EACH(item, &items)
            VEC_PUSH_IN(job->arena, &all, *item);
    }
    return all;
}

JobPlugins transfer_plugins(const Ad *job)
{
    JobPlugins plugins = {0};
    Str rest = job_text(job, "TransferPlugins"), schemes, name;
    for (Str entry; str_next_token(&rest, ";\"", &entry);) {
        if (str_cut(entry, '=', &schemes, &name))
            VEC_PUSH_IN(job->arena, &plugins,
                        (JobPlugin){schemes, arena_cstr(job->arena, str_trim(name))});
    }
    return plugins;
}

bool transfer_is_optional(const Ad *job)
{
    return str_is(job_text(job, "ShouldTransferFiles"), "IF_NEEDED") && !spooled_folder(job);
}

bool transfer_is_wanted(const Ad *job)
{
    if (!transfer_is_optional(job))
        return str_is(job_text(job, "ShouldTransferFiles"), "YES") || spooled_folder(job);
    for (size_t i = 0; i < COUNT_OF(input_lists); i++) {
        if (str_find_char(job_text(job, input_lists[i]), '/') >= 0)
            return true;
    }
    return job_text(job, "TransferOutput").len || job_text(job, "TransferOutputRemaps").len ||
           job_text(job, "OutputDestination").len || job_text(job, "OutputDirectory").len ||
           url_scheme(job_text(job, "In")).len || url_scheme(job_text(job, "Out")).len ||
           url_scheme(job_text(job, "Err")).len;
}

const char *transfer_standard_input(const Ad *job)
{
    const char *name = ad_get_string(job, "In", "");
    return (url_is_remote(str_from(name)) ? url_file_name : url_local_path)(job->arena, name);
}

bool transfer_happens(const Ad *job, const char *moment)
{
    return str_is(job_text(job, "WhenToTransferOutput"), moment);
}

bool transfer_keeps_paths(const Ad *job)
{
    return ad_get_bool(job, "PreserveRelativePaths", false);
}

/* The name of `path` if it lies at the top of the scratch folder, else NULL. */
static const char *top_name(const Transfer *transfer, const char *path)
{
    size_t length = strlen(transfer->scratch);
    if (strncmp(path, transfer->scratch, length) != 0)
        return NULL;
    const char *name = path + length;
    while (strncmp(name, "/./", strlen("/./")) == 0)
        name += 2;
    return *name == '/' && !strchr(name + 1, '/') ? name + 1 : NULL;
}

static bool is_credential(const Transfer *transfer, const char *path)
{
    return credentials_include(transfer->credentials, transfer->scratch, path);
}

CopySelection transfer_select_all(const void *transfer, const char *path, const struct stat *entry)
{
    static const char *const reserved[] = {JOB_AD_FILE,    MACHINE_AD_FILE,   SCRATCH_STDOUT,
                                           SCRATCH_STDERR, SCRATCH_TEMPORARY, SCRATCH_URLS};
    (void)entry;
    const char *name = top_name(transfer, path);
    for (size_t i = 0; name && i < COUNT_OF(reserved); i++) {
        if (strcmp(name, reserved[i]) == 0)
            return SELECT_NONE;
    }
    return is_credential(transfer, path) ? SELECT_NONE : SELECT_ENTRY;
}

/* Enough of a stat to tell that a file has changed. */
typedef struct {
    int64_t inode, size, changed_s, changed_ns;
} Stamp;

static Stamp stamp_of(const struct stat *file)
{
    return (Stamp){(int64_t)file->st_ino, file->st_size, file->st_mtim.tv_sec,
                   file->st_mtim.tv_nsec};
}

static bool note_staged(Transfer *transfer, const char *folder, Error *err)
{
    Arena *arena = transfer->job->arena;
    AUTO_ARENA Arena listing = {0};
    StrVec names = {0};
    if (!folder_list(&listing, folder, &names, err))
        return false;
    VEC_EACH(name, &names) {
        const char *path = path_join(arena, folder, name->ptr);
        struct stat status;
        if (lstat(path, &status) != 0)
            return fail_errno(err, "cannot read %s", path);
        Stamp stamp = stamp_of(&status);
        map_put(&transfer->staged, str_from(path), arena_copy(arena, &stamp, sizeof stamp));
        if (S_ISDIR(status.st_mode) && !note_staged(transfer, path, err))
            return false;
    }
    return true;
}

static bool is_binary(const char *program)
{
    char magic[SELFMAG];
    struct stat status;
    if (stat(program, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    AUTO_CLOSE int fd = open(program, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && read(fd, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

/* Returns whether the program is to be run from the scratch folder. */
static bool stage_program(const Transfer *transfer, TreeCopy *copy)
{
    const Ad *job = transfer->job;
    const char *name = ad_get_string(job, "Cmd", "");
    const char *program = path_join(job->arena, transfer->iwd, name);
    const char *staged = path_join(job->arena, transfer->scratch, path_name(job->arena, name));
    if (!ad_get_bool(job, "TransferExecutable", true)) /* it may be among the inputs */
        return name[0] != '/' && (spooled_folder(job) || access(program, F_OK) != 0) &&
               access(staged, F_OK) == 0;

    /* A program such as a virtual environment's python finds its libraries by where it lies. */
    if (transfer_is_optional(job) && is_binary(program) && access(program, X_OK) == 0)
        return false;
    tree_copy_file(copy, program, staged);
    chmod(staged, 0755); /* if this fails, so does the launch */
    return true;
}

/* A pipe or a device is read where it is. So is a file whose name another input has taken. */
static bool stage_standard_input(const Transfer *transfer, TreeCopy *copy, bool *is_spooled)
{
    const Ad *job = transfer->job;
    if (url_is_remote(job_text(job, "In")))
        return true;
    const char *name = transfer_standard_input(job);
    const char *path = path_join(job->arena, transfer->iwd, name);
    const char *staged = path_join(job->arena, transfer->scratch, path_name(job->arena, name));
    const char *source = spooled_input(job, path);
    *is_spooled = source != path;
    struct stat status;
    if (!*name || !ad_get_bool(job, "TransferIn", true) || access(staged, F_OK) == 0 ||
        (stat(source, &status) == 0 && !S_ISREG(status.st_mode)))
        return false;
    tree_copy_file(copy, path, staged);
    if (copy->keeps_paths && strchr(name, '/'))
        tree_copy_item(copy, str_from(name));
    return true;
}

/* The folder of an earlier job may be an input, and its ads are not this job's. */
static CopySelection select_input(const void *transfer, const char *path, const struct stat *entry)
{
    (void)transfer, (void)entry;
    Str text = str_from(path);
    bool is_ad =
        str_ends_with(text, STR("/" JOB_AD_FILE)) || str_ends_with(text, STR("/" MACHINE_AD_FILE));
    return is_ad ? SELECT_NONE : SELECT_ENTRY;
}

static const char *find_input(const void *transfer, const char *path)
{
    return spooled_input(((const Transfer *)transfer)->job, path);
}

bool transfer_in(Transfer *transfer, Staged *staged, Error *err)
{
    transfer->fetched_epoch_ns = clock_read_ns(CLOCK_REALTIME);
    const Ad *job = transfer->job;
    AUTO_ARENA Arena arena = {0};
    transfer->staged.arena = transfer->sources.by_identity.arena = job->arena;
    TreeCopy copy = {.arena = &arena,
                     .from = transfer->iwd,
                     .to = transfer->scratch,
                     .keeps_paths = transfer_keeps_paths(job),
                     .sources = &transfer->sources,
                     .select = select_input,
                     .find_source = find_input,
                     .context = transfer};
    for (size_t i = 0; i < COUNT_OF(input_lists); i++)
        transfer_listed(transfer, &copy, input_lists[i], MISSING_FAILS);
    staged->has_program = stage_program(transfer, &copy);
    staged->has_standard_input = stage_standard_input(transfer, &copy, &staged->has_spooled_input);
    staged->bytes += copy.bytes;
    if (copy.failed) {
        *err = copy.err;
        return false;
    }
    const char *temporary = path_join(&arena, transfer->scratch, SCRATCH_TEMPORARY);
    return transfer->has_staged = note_staged(transfer, transfer->scratch, err) &&
                                  (!transfer_is_optional(job) || folder_make(temporary, 0700, err));
}

TreeCopy transfer_begin_out(const Transfer *transfer, const char *to, CopyManner manner)
{
    return (TreeCopy){.arena = transfer->job->arena,
                      .from = transfer->scratch,
                      .to = to,
                      .manner = manner,
                      .select = transfer_select_all,
                      .context = transfer};
}

void transfer_listed(const Transfer *transfer, TreeCopy *copy, const char *attribute,
                     MissingFile missing)
{
    StrVec items = transfer_list(transfer->job, attribute);
    VEC_EACH(item, &items) {
        if (url_is_remote(*item))
            continue;
        *item = str_from(url_local_path(copy->arena, item->ptr));
        const char *path = path_join(copy->arena, copy->from, item->ptr);
        if (!is_credential(transfer, path) &&
            (missing == MISSING_FAILS || access(path, F_OK) == 0 || errno != ENOENT))
            tree_copy_item(copy, *item);
    }
}

typedef struct {
    const Transfer *transfer;
    FileSet listed;
    bool is_thorough; /* else it takes only the files at the top, as HTCondor's transfer does */
    int folder_fd;    /* of the destination */
} Changes;

static CopySelection select_change(const void *context, const char *path, const struct stat *entry)
{
    const Changes *changes = context;
    if (transfer_select_all(changes->transfer, path, entry) == SELECT_NONE ||
        file_set_has(&changes->listed, entry))
        return SELECT_NONE;
    const Stamp *before = map_get(&changes->transfer->staged, str_from(path));
    if (S_ISDIR(entry->st_mode)) {
        struct statx status;
        if (!changes->is_thorough ||
            (entry_stat(AT_FDCWD, path, &status) && entry_is_mount(&status)))
            return SELECT_NONE;
        return before ? SELECT_WITHIN : SELECT_ENTRY;
    }
    struct stat target;
    if (!changes->is_thorough && (stat(path, &target) != 0 || !S_ISREG(target.st_mode)))
        return SELECT_NONE;
    Stamp now = stamp_of(entry);
    return before && memcmp(before, &now, sizeof now) == 0 ? SELECT_NONE : SELECT_ENTRY;
}

/* Whether somebody has written to an input's original since the job took its copy. */
static bool is_newer_than_copy(const Changes *changes, const char *from, const char *to)
{
    const Transfer *transfer = changes->transfer;
    if (!changes->is_thorough || !map_get(&transfer->staged, str_from(from)))
        return false;
    /* Jobs that end together take turns, where the filesystem has locks. */
    TEMP_FAILURE_RETRY(flock(changes->folder_fd, LOCK_EX));
    struct stat now;
    return stat(to, &now) == 0 &&
           now.st_ctim.tv_sec * 1000000000 + now.st_ctim.tv_nsec > transfer->fetched_epoch_ns;
}

/*
 * HTCondor would have discarded this output, or let the job see the user's file of that name and
 * perhaps add to it. What has been written since the submit is taken to be another job's, or a
 * thousand jobs with a working file of one name would leave a thousand copies; but jobs that each
 * changed the same input would have seen one another's changes.
 */
static const char *name_backup(const void *context, const char *from, const char *to)
{
    const Transfer *transfer = ((const Changes *)context)->transfer;
    const Ad *job = transfer->job;
    bool is_expected = top_name(transfer, from) && !ad_get_string(job, "TransferOutput", NULL);
    struct stat old;
    bool is_overtaken = is_newer_than_copy(context, from, to);
    if (stat(to, &old) != 0 || !S_ISREG(old.st_mode) || !old.st_size)
        return NULL;
    bool is_unseen = !is_expected && old.st_ctime <= ad_get_int(job, "QDate", 0) &&
                     !file_set_has(&transfer->sources, &old);
    if (!(is_overtaken || is_unseen) || files_have_same_bytes(from, to))
        return NULL;
    const char *backup =
        arena_printf(job->arena, "%s.before-%" PRId64 ".%" PRId64, to,
                     ad_get_int(job, "ClusterId", 0), ad_get_int(job, "ProcId", 0));
    return access(backup, F_OK) == 0 ? path_unique(job->arena, backup) : backup;
}

static void copy_unlisted_changes(const Transfer *transfer, TreeCopy *copy)
{
    AUTO_CLOSE int folder_fd = open(copy->to, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    Changes changes = {.transfer = transfer,
                       .folder_fd = folder_fd,
                       .listed.by_identity.arena = copy->arena,
                       .is_thorough = transfer_is_optional(transfer->job)};
    StrVec items = transfer_list(transfer->job, "TransferOutput");
    struct stat status;
    VEC_EACH(item, &items) {
        if (lstat(path_join(copy->arena, copy->from, item->ptr), &status) == 0 &&
            (S_ISDIR(status.st_mode) || status.st_nlink == 1))
            file_set_add(&changes.listed, &status);
    }
    /* A job may have listed its whole folder, or removed it. */
    if (lstat(copy->from, &status) != 0 ? errno == ENOENT : file_set_has(&changes.listed, &status))
        return;
    copy->select = select_change;
    copy->context = &changes;
    copy->name_backup = copy->manner == COPY_DELIVERY ? name_backup : NULL;
    bool kept_links = copy->keeps_links;
    copy->keeps_links = changes.is_thorough;
    tree_copy_contents(copy);
    copy->name_backup = NULL;
    copy->select = transfer_select_all;
    copy->context = transfer;
    copy->keeps_links = kept_links;
}

/* What is listed comes last, so that it wins if two files have one destination. */
void transfer_outputs(const Transfer *transfer, TreeCopy *copy, MissingFile missing)
{
    if (!transfer->has_staged) {
        error_set(&copy->err, NO_ORIGIN, ECHILD,
                  "the process that could tell its outputs from its inputs was killed");
        copy->failed = copy->left_behind = true;
        return;
    }
    if (transfer_is_optional(transfer->job) ||
        !ad_get_string(transfer->job, "TransferOutput", NULL))
        copy_unlisted_changes(transfer, copy);
    transfer_listed(transfer, copy, "TransferOutput", missing);
}
