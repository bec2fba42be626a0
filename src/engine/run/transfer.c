#include "engine/run/transfer.h"

#include "engine/run/scratch.h"
#include "sys/copy.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* One movement of files. It goes on after a failure, and remembers the first. */
typedef struct {
    Transfer *transfer;
    const char *from, *to; /* folders */
    bool keep_paths;       /* a relative path stays as it is, rather than lose its folders */
    bool is_final;         /* remaps apply, and the sources will not change again */
    int64_t bytes;
    bool failed;
    Error *err;
} Carry;

static Str job_text(const Ad *job, const char *name)
{
    return str_trim(str_from(ad_get_string(job, name, "")));
}

static StrVec job_list(const Transfer *transfer, const char *name)
{
    StrVec items = {0};
    Str rest = job_text(transfer->job, name), item;
    while (str_next_token(&rest, ",", &item)) {
        if (str_trim(item).len)
            VEC_PUSH_IN(transfer->arena, &items, arena_str(transfer->arena, str_trim(item)));
    }
    return items;
}

static bool is_if_needed(const Ad *job)
{
    return str_is(job_text(job, "ShouldTransferFiles"), "IF_NEEDED");
}

bool transfer_is_wanted(const Ad *job)
{
    if (!is_if_needed(job))
        return str_is(job_text(job, "ShouldTransferFiles"), "YES");
    return str_find_char(job_text(job, "TransferInput"), '/') >= 0 ||
           job_text(job, "TransferOutput").len || job_text(job, "TransferOutputRemaps").len;
}

const char *transfer_spool_folder(Arena *arena, const char *home, JobId job)
{
    return arena_printf(arena, "%s/spool/%s", home, job_id_text(job).text);
}

/* Takes text up to the first of `stops` that no backslash hides. */
static Str take_remap_part(Arena *arena, Str *rest, const char *stops)
{
    AUTO_BUF Buf part = {0};
    size_t at = 0;
    for (; at < rest->len && !strchr(stops, rest->ptr[at]); at++) {
        if (rest->ptr[at] == '\\' && at + 1 < rest->len && strchr(";=", rest->ptr[at + 1]))
            at++;
        buf_add_char(&part, rest->ptr[at]);
    }
    *rest = str_skip(*rest, at + 1);
    return arena_str(arena, str_trim(buf_str(&part)));
}

/* "name = new name; folder = other/folder" */
static void read_remaps(Transfer *transfer)
{
    for (Str rest = job_text(transfer->job, "TransferOutputRemaps"); rest.len;) {
        if (rest.ptr[0] == ';' || ascii_is_space(rest.ptr[0])) {
            rest = str_skip(rest, 1);
            continue;
        }
        Str name = take_remap_part(transfer->arena, &rest, "=");
        Str place = take_remap_part(transfer->arena, &rest, ";");
        if (place.len)
            map_put(&transfer->remaps, name, arena_cstr(transfer->arena, place));
    }
}

/* Where a remap sends `name`, or NULL. One that ends in a slash names the folder to put it in. */
static const char *remapped(const Transfer *transfer, const char *name)
{
    Arena *arena = transfer->arena;
    const char *place = map_get(&transfer->remaps, str_from(name));
    if (place && str_ends_with(str_from(place), STR("/")))
        place = arena_printf(arena, "%s%s", place, path_name(arena, name));
    return place ? path_join(arena, transfer->iwd, place) : NULL;
}

const char *transfer_destination(const Transfer *transfer, const char *name)
{
    return remapped(transfer, name) ?: path_join(transfer->arena, transfer->iwd, name);
}

static void carry_failed(Carry *carry, const Error *cause)
{
    if (!carry->failed)
        *carry->err = *cause;
    carry->failed = true;
}

static bool copy_link(const char *from, const char *to, Error *err)
{
    char target[PATH_MAX] = "";
    unlink(to);
    return (readlink(from, target, sizeof target - 1) >= 0 && symlink(target, to) == 0) ||
           fail_errno(err, "cannot copy the link %s to %s", from, to);
}

static void carry_contents(Carry *carry, const char *from, const char *to, const char *name);

/* `name` is what the remaps call it. A link within a folder stays a link unless it is to a file. */
static void carry_entry(Carry *carry, const char *from, const char *to, const char *name,
                        bool is_listed)
{
    AUTO_ARENA Arena arena = {0};
    Error cause;
    struct stat entry, target;
    bool exists = stat(from, &target) == 0;
    if (!exists && is_listed) {
        error_set_errno(&cause, "cannot read %s", from);
        carry_failed(carry, &cause);
        return;
    }
    to = (carry->is_final ? remapped(carry->transfer, name) : NULL) ?: to;
    bool ok = folder_make(path_folder(&arena, to), 0777, &cause);
    if (ok && exists && S_ISREG(target.st_mode)) {
        ok = (carry->is_final ? file_link_or_copy : file_copy)(from, to, &cause);
        carry->bytes += target.st_size;
    } else if (ok && !is_listed && lstat(from, &entry) == 0 && S_ISLNK(entry.st_mode)) {
        ok = copy_link(from, to, &cause);
    } else if (ok && exists && S_ISDIR(target.st_mode)) {
        carry_contents(carry, from, to, name);
    }
    if (!ok) {
        carry_failed(carry, &cause);
        carry->transfer->undelivered |= carry->is_final;
    }
}

static bool is_ad_file(const char *name)
{
    return strcmp(name, JOB_AD_FILE) == 0 || strcmp(name, MACHINE_AD_FILE) == 0;
}

static void carry_contents(Carry *carry, const char *from, const char *to, const char *name)
{
    /* An input folder may hold the pool's own, and so the very folder that is being filled. */
    if (file_is_same(from, carry->to))
        return;
    AUTO_ARENA Arena arena = {0};
    StrVec children = {0};
    Error cause;
    if (!folder_list(&arena, from, &children, &cause) || !folder_make(to, 0777, &cause)) {
        carry_failed(carry, &cause);
        carry->transfer->undelivered |= carry->is_final;
        return;
    }
    VEC_EACH(child, &children) {
        if (!is_ad_file(child->ptr))
            carry_entry(carry, path_join(&arena, from, child->ptr),
                        path_join(&arena, to, child->ptr),
                        *name ? path_join(&arena, name, child->ptr) : child->ptr, false);
    }
}

/* An item of a job's list. One that ends in a slash stands for what the folder holds. */
static void carry_item(Carry *carry, Str item)
{
    Arena *arena = carry->transfer->arena;
    const char *from = path_join(arena, carry->from, item.ptr);
    const char *name = path_name(arena, item.ptr);
    bool is_contents = str_ends_with(item, STR("/")) || str_is(str_from(name), ".") ||
                       str_is(str_from(name), "..");
    if (carry->keep_paths && item.ptr[0] != '/' && str_find(item, STR("../")) < 0)
        name = arena_cstr(arena, str_slice(item, 0, item.len - str_ends_with(item, STR("/"))));
    else if (is_contents)
        name = "";
    const char *to = path_join(arena, carry->to, name);
    bool remapped_by_path = carry->is_final && remapped(carry->transfer, item.ptr);
    carry_entry(carry, from, to, remapped_by_path ? item.ptr : name, true);
}

static bool carry_items(Carry *carry, const StrVec *items)
{
    VEC_EACH(item, items)
        carry_item(carry, *item);
    return !carry->failed;
}

static StrVec scratch_names(const Transfer *transfer)
{
    StrVec names = {0};
    Error ignored; /* a job that has removed its folder has no outputs */
    folder_list(transfer->arena, transfer->scratch, &names, &ignored);
    return names;
}

static void note_staged(Transfer *transfer)
{
    StrVec names = scratch_names(transfer);
    VEC_EACH(name, &names) {
        struct stat *status = ARENA_NEW(transfer->arena, struct stat);
        if (stat(path_join(transfer->arena, transfer->scratch, name->ptr), status) == 0)
            map_put(&transfer->staged, *name, status);
    }
}

static bool is_binary(const char *program)
{
    char magic[SELFMAG];
    AUTO_CLOSE int fd = open(program, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && read(fd, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static const char *stage_program(Carry *carry, const char *program)
{
    /* A program such as a virtual environment's python finds its libraries by where it lies. */
    if (is_if_needed(carry->transfer->job) && is_binary(program) && access(program, X_OK) == 0)
        return program;
    Arena *arena = carry->transfer->arena;
    const char *copy = path_join(arena, carry->to, path_name(arena, program));
    carry_entry(carry, program, copy, "", true);
    chmod(copy, 0755);
    return copy;
}

bool transfer_in(Transfer *transfer, const char **program, Error *err)
{
    const Ad *job = transfer->job;
    transfer->staged.arena = transfer->remaps.arena = transfer->arena;
    read_remaps(transfer);

    Carry carry = {.transfer = transfer,
                   .from = transfer->iwd,
                   .to = transfer->scratch,
                   .keep_paths = ad_get_bool(job, "PreserveRelativePaths", false),
                   .err = err};
    StrVec inputs = job_list(transfer, "TransferInput");
    Str standard_input = job_text(job, "In");
    if (standard_input.len && !str_starts_with(standard_input, STR("/dev/")) &&
        ad_get_bool(job, "TransferIn", true))
        VEC_PUSH_IN(transfer->arena, &inputs, arena_str(transfer->arena, standard_input));
    carry_items(&carry, &inputs);
    if (ad_get_bool(job, "TransferExecutable", true))
        *program = stage_program(&carry, *program);
    note_staged(transfer);

    /* Saved files come after that note, since they are outputs that are still to be delivered. */
    if (access(transfer->spool, F_OK) == 0)
        carry_contents(&carry, transfer->spool, transfer->scratch, "");
    transfer->bytes_in = carry.bytes;
    return !carry.failed;
}

static bool is_new_or_changed(const Transfer *transfer, Str name)
{
    struct stat now;
    if (is_ad_file(name.ptr) ||
        stat(path_join(transfer->arena, transfer->scratch, name.ptr), &now) != 0)
        return false;
    const struct stat *before = map_get(&transfer->staged, name);

    /* Such a job would have kept its new folders, had HTCondor run it on this machine. */
    if (S_ISDIR(now.st_mode))
        return !before && is_if_needed(transfer->job);
    return S_ISREG(now.st_mode) &&
           (!before || before->st_ino != now.st_ino || before->st_size != now.st_size ||
            before->st_mtim.tv_sec != now.st_mtim.tv_sec ||
            before->st_mtim.tv_nsec != now.st_mtim.tv_nsec);
}

static StrVec list_outputs(const Transfer *transfer)
{
    if (ad_get_string(transfer->job, "TransferOutput", NULL))
        return job_list(transfer, "TransferOutput");
    StrVec outputs = {0}, names = scratch_names(transfer);
    VEC_EACH(name, &names) {
        if (is_new_or_changed(transfer, *name))
            VEC_PUSH_IN(transfer->arena, &outputs, *name);
    }
    return outputs;
}

bool transfer_out(Transfer *transfer, Error *err)
{
    Carry carry = {.transfer = transfer,
                   .from = transfer->scratch,
                   .to = transfer->iwd,
                   .keep_paths = ad_get_bool(transfer->job, "PreserveRelativePaths", false),
                   .is_final = true,
                   .err = err};
    StrVec outputs = list_outputs(transfer);
    bool ok = carry_items(&carry, &outputs);
    transfer->bytes_out = carry.bytes;
    return ok;
}

bool transfer_save(Transfer *transfer, Buf *names, Error *err)
{
    Arena *arena = transfer->arena;
    StrVec files = job_list(transfer, "TransferCheckpoint");
    if (!files.count)
        files = list_outputs(transfer);

    /* What an earlier run saved is replaced only by a whole set. */
    const char *draft = arena_printf(arena, "%s.new", transfer->spool);
    if (!folder_remove(draft, err) || !folder_make(draft, 0700, err))
        return false;
    Carry carry = {.transfer = transfer,
                   .from = transfer->scratch,
                   .to = draft,
                   .keep_paths = true,
                   .err = err};
    VEC_EACH(file, &files) {
        if (access(path_join(arena, transfer->scratch, file->ptr), F_OK) != 0)
            continue;
        carry_item(&carry, *file);
        buf_printf(names, "%s%s", names->len ? "," : "", file->ptr);
    }
    if (!carry.failed && folder_remove(transfer->spool, err) &&
        (rename(draft, transfer->spool) == 0 || fail_errno(err, "cannot make %s", transfer->spool)))
        return true;
    Error ignored;
    folder_remove(draft, &ignored);
    return false;
}
