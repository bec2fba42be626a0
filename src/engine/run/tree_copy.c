#include "engine/run/tree_copy.h"

#include "sys/copy.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Each sync takes milliseconds, so past this many files it is quicker to sync their whole disk. */
enum { MANY_FILES = 100 };

typedef struct {
    uint64_t device, inode;
} FileIdentity;

void file_set_add(FileSet *set, const struct stat *file)
{
    FileIdentity *identity = ARENA_NEW(set->by_identity.arena, FileIdentity);
    *identity = (FileIdentity){file->st_dev, file->st_ino};
    map_put(&set->by_identity, MAP_KEY(*identity), identity);
}

bool file_set_has(const FileSet *set, const struct stat *file)
{
    FileIdentity identity = {file->st_dev, file->st_ino};
    return map_get(&set->by_identity, MAP_KEY(identity));
}

/* A folder that is being filled. It is made only when something is to go in it. */
typedef struct Target {
    struct Target *parent; /* NULL if it is not within another Target */
    const char *path;
    bool exists, is_new;
} Target;

static void note_failure(TreeCopy *copy, const Error *cause, bool is_left_behind)
{
    if (!copy->failed)
        copy->err = *cause;
    copy->failed = true;
    copy->left_behind |= is_left_behind;
}

static void note_unreadable(TreeCopy *copy, const char *path)
{
    Error cause;
    error_set_errno(&cause, "cannot read %s", path);
    note_failure(copy, &cause, cause.code != ENOENT);
}

static void note_unsynced(TreeCopy *copy, const char *path)
{
    copy->unsynced.arena = copy->arena;
    if (!map_get(&copy->unsynced, str_from(path)))
        map_put(&copy->unsynced, arena_str(copy->arena, str_from(path)), copy);
}

void tree_copy_include(TreeCopy *copy, const char *path)
{
    AUTO_ARENA Arena arena = {0};
    struct stat status;
    AUTO_FREE char *resolved = path_of_link(&arena, path) ? realpath(path, NULL) : NULL;
    path = resolved ? resolved : path;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    note_unsynced(copy, path);
    note_unsynced(copy, path_folder(&arena, path));
}

/* Syncing comes last, so that one commit of the filesystem's journal serves for many files. */
void tree_copy_sync(TreeCopy *copy)
{
    struct stat disk;
    bool is_disk_synced =
        copy->unsynced.count > MANY_FILES && stat(copy->to, &disk) == 0 && disk_sync(copy->to);
    MAP_EACH(entry, &copy->unsynced) {
        struct stat file;
        if (is_disk_synced && stat(entry->key.ptr, &file) == 0 && file.st_dev == disk.st_dev)
            continue;
        Error cause;
        /* What may be written but not read cannot be synced; the user may have taken the rest. */
        if (!file_sync(entry->key.ptr, &cause) && cause.code != EACCES && cause.code != ENOENT)
            note_failure(copy, &cause, true);
    }
}

static bool make_target(TreeCopy *copy, Target *target, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    if (target->exists)
        return true;
    const char *parent_path = path_folder(&arena, target->path);
    target->is_new = access(target->path, F_OK) != 0 && errno == ENOENT;
    if (target->is_new) {
        if (!make_target(copy, target->parent ?: &(Target){.path = parent_path}, err))
            return false;
        note_unsynced(copy, parent_path);
    }
    return target->exists = folder_make(target->path, ACCESSPERMS, err);
}

/* One thing to copy. */
typedef struct {
    const char *from, *to;
    const char *name; /* what the remaps call it */
    Target *parent;   /* the folder of `to`, or NULL */
    bool is_listed;
} Entry;

static void copy_entry(TreeCopy *copy, Entry entry);

static void copy_folder(TreeCopy *copy, const Entry *entry, mode_t mode, CopySelection selection)
{
    /* An input folder may hold the pool's own, and so the very folder that is being filled. */
    if (path_is_same_file(entry->from, copy->to))
        return;
    AUTO_ARENA Arena arena = {0};
    StrVec names = {0};
    Target target = {.parent = entry->parent, .path = entry->to};
    Error cause;
    if (!folder_list(&arena, entry->from, &names, &cause) ||
        (selection == SELECT_ENTRY && !names.count && !make_target(copy, &target, &cause))) {
        note_failure(copy, &cause, true);
        return;
    }
    VEC_EACH(name, &names)
        copy_entry(copy, (Entry){.from = path_join(&arena, entry->from, name->ptr),
                                 .to = path_join(&arena, entry->to, name->ptr),
                                 .name = path_join(&arena, entry->name, name->ptr),
                                 .parent = &target});

    /* Some filesystems have no modes to set. A folder of ours must stay open to the next input. */
    struct stat made;
    if (target.is_new && *entry->name && stat(target.path, &made) == 0)
        chmod(target.path, (made.st_mode & S_ISGID) | (mode & ACCESSPERMS) |
                               (copy->manner == COPY_PRIVATE ? S_IRWXU : 0));
}

/* Whether the link names a file beside it, which is copied too and stays beside it. */
static bool travels_with_target(const TreeCopy *copy, const Entry *entry)
{
    AUTO_ARENA Arena arena = {0};
    const char *name = path_of_link(&arena, entry->from);
    if (!name || strchr(name, '/') || !entry->parent)
        return false;
    const char *path = path_join(&arena, path_folder(&arena, entry->from), name);
    const char *folder = strchr(entry->name, '/') ? path_folder(&arena, entry->name) : "";
    struct stat target;
    return lstat(path, &target) == 0 &&
           (!copy->select || copy->select(copy->context, path, &target) == SELECT_ENTRY) &&
           !(copy->remaps && remaps_find(copy->remaps, &arena, path_join(&arena, folder, name)));
}

/* A link to a folder, or to nothing, has no contents to stand for it. */
static bool stays_a_link(const TreeCopy *copy, const Entry *entry, const struct stat *target)
{
    if (!target || !S_ISREG(target->st_mode))
        return true;
    AUTO_ARENA Arena arena = {0};
    AUTO_FREE char *real = realpath(entry->from, NULL);
    AUTO_FREE char *root = realpath(copy->from, NULL);
    struct stat present;
    return copy->keeps_links && real && root &&
           (!str_starts_with(str_from(real), str_from(path_join(&arena, root, ""))) ||
            travels_with_target(copy, entry)) &&
           (lstat(entry->to, &present) != 0 || S_ISLNK(present.st_mode));
}

/* What an earlier delivery made read-only cannot be replaced, and need not be. */
static bool is_delivered(const Entry *entry)
{
    struct stat present;
    return stat(entry->to, &present) == 0 && S_ISREG(present.st_mode) &&
           files_have_same_bytes(entry->from, entry->to);
}

static bool place(TreeCopy *copy, const Entry *entry, bool is_link, Error *err)
{
    if (is_link)
        return link_copy(entry->from, entry->to, err);
    if (copy->manner == COPY_PRIVATE)
        return file_copy(entry->from, entry->to, err);
    if (copy->manner == COPY_DELIVERY_KEPT)
        return file_deliver(entry->from, entry->to, SOURCE_KEPT, err) ||
               (err->code == EACCES && is_delivered(entry));
    if (copy->unsynced.count > MANY_FILES && !copy->has_tried_sync) {
        copy->has_tried_sync = true;
        copy->is_source_synced = disk_sync(copy->from);
    }
    return file_deliver(entry->from, entry->to,
                        copy->is_source_synced ? SOURCE_SYNCED : SOURCE_SPENT, err);
}

static bool back_up(TreeCopy *copy, const Entry *entry, Error *err)
{
    const char *backup =
        copy->name_backup ? copy->name_backup(copy->context, entry->from, entry->to) : NULL;
    if (!backup)
        return true;
    if (!file_copy(entry->to, backup, err) || !file_sync(backup, err))
        return false;
    tree_copy_include(copy, backup);
    copy->backup_count++;
    copy->last_backup = backup;
    return true;
}

/* `file` is NULL for a link. */
static void copy_leaf(TreeCopy *copy, const Entry *entry, const struct stat *file)
{
    AUTO_ARENA Arena arena = {0};
    struct stat present;
    if (path_is_same_file(entry->from, entry->to) ||
        (copy->manner == COPY_DELIVERY_NEW && lstat(entry->to, &present) == 0))
        return;
    Error cause;
    Target *parent = entry->parent ?: &(Target){.path = path_folder(&arena, entry->to)};
    if (!make_target(copy, parent, &cause) || (file && !back_up(copy, entry, &cause)) ||
        !place(copy, entry, !file, &cause)) {
        note_failure(copy, &cause, true);
        return;
    }
    if (!file) {
        note_unsynced(copy, parent->path);
        return;
    }
    copy->bytes += file->st_size;
    tree_copy_include(copy, entry->to);
    if (copy->sources)
        file_set_add(copy->sources, file);
}

/* Nothing of the job is left to write to a pipe of its own, and a device may have no end. */
static bool can_be_read_whole(const TreeCopy *copy, const Entry *entry, mode_t mode)
{
    return S_ISREG(mode) || (entry->is_listed && ((S_ISFIFO(mode) && copy->sources) ||
                                                  path_is_same_file(entry->from, "/dev/null")));
}

static void copy_entry(TreeCopy *copy, Entry entry)
{
    AUTO_ARENA Arena arena = {0};
    struct stat status, target;
    if (entry.is_listed && copy->find_source)
        entry.from = copy->find_source(copy->context, entry.from);
    if ((entry.is_listed ? stat : lstat)(entry.from, &status) != 0) {
        if (entry.is_listed || errno != ENOENT)
            note_unreadable(copy, entry.from);
        return;
    }
    CopySelection selection = copy->select && !entry.is_listed
                                  ? copy->select(copy->context, entry.from, &status)
                                  : SELECT_ENTRY;
    if (selection == SELECT_NONE)
        return;
    const char *remapped = copy->remaps ? remaps_find(copy->remaps, &arena, entry.name) : NULL;
    if (remapped)
        entry = (Entry){entry.from, remapped, entry.name, .is_listed = entry.is_listed};

    if (S_ISLNK(status.st_mode)) {
        bool is_link = stays_a_link(copy, &entry, stat(entry.from, &target) == 0 ? &target : NULL);
        copy_leaf(copy, &entry, is_link ? NULL : &target);
    } else if (S_ISDIR(status.st_mode)) {
        copy_folder(copy, &entry, status.st_mode, selection);
    } else if (can_be_read_whole(copy, &entry, status.st_mode)) {
        copy_leaf(copy, &entry, &status);
    } else if (entry.is_listed) {
        Error cause;
        error_set(&cause, NO_ORIGIN, EINVAL, "%s is neither a file nor a folder", entry.from);
        note_failure(copy, &cause, false);
    }
}

static Entry entry_of_item(const TreeCopy *copy, Arena *arena, Str item)
{
    const char *name = path_name(arena, item.ptr);
    bool has_slash = str_ends_with(item, STR("/"));
    bool is_contents = has_slash || strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
    if (copy->keeps_paths && item.ptr[0] != '/' && str_find(item, STR("../")) < 0 &&
        strcmp(name, "..") != 0)
        name = arena_cstr(arena, str_slice(item, 0, item.len - has_slash));
    else if (is_contents)
        name = "";
    bool is_remapped_by_path = copy->remaps && remaps_find(copy->remaps, arena, item.ptr);
    return (Entry){.from = path_join(arena, copy->from, item.ptr),
                   .to = path_join(arena, copy->to, name),
                   .name = is_remapped_by_path ? item.ptr : name,
                   .is_listed = true};
}

void tree_copy_item(TreeCopy *copy, Str item)
{
    AUTO_ARENA Arena arena = {0};
    copy_entry(copy, entry_of_item(copy, &arena, item));
}

const char *tree_copy_destination(const TreeCopy *copy, Str item)
{
    Entry entry = entry_of_item(copy, copy->arena, item);
    return *entry.name ? remaps_find(copy->remaps, copy->arena, entry.name) ?: entry.to : NULL;
}

void tree_copy_contents(TreeCopy *copy)
{
    copy_folder(copy, &(Entry){.from = copy->from, .to = copy->to, .name = ""}, ACCESSPERMS,
                SELECT_WITHIN);
}

void tree_copy_file(TreeCopy *copy, const char *from, const char *to)
{
    copy_entry(copy, (Entry){.from = from, .to = to, .name = "", .is_listed = true});
}
