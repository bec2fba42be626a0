#include "engine/run/image.h"

#include "base/url.h"
#include "engine/run/container.h"
#include "engine/run/invocation.h"
#include "engine/run/spooled_inputs.h"
#include "engine/run/tool.h"
#include "engine/run/url_move.h"
#include "sys/clock.h"
#include "sys/copy.h"
#include "sys/disk.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/*
 * In `images`, a folder that is named by a Key holds an `image`, and a link so named leads to what
 * a submission found at a remote name. KEY.draft is being made. A key has two bytes in the lock
 * file: its users share one, and whoever makes it has the other.
 */
typedef int64_t Key;
enum { LOCK_USE, LOCK_MAKE, LOCKS_PER_KEY, KEY_DIGITS = 16, KEY_SPARE_BITS = 3 };

enum { SIF_MAGIC_AT = 32, CHUNK_BYTES = 1 << 20, DAY_S = 86400 };

typedef struct {
    const Run *run;
    Arena *arena;
    const char *folder;
    int lock_fd;
} Store;

static const char *named_in(const Ad *job, const char *attribute)
{
    Str name = str_from(ad_get_string(job, attribute, ""));
    if (name.len >= 2 && name.ptr[0] == '"' && str_ends_with(name, STR("\"")))
        return arena_cstr(job->arena, str_slice(name, 1, name.len - 1));
    return name.len ? name.ptr : NULL;
}

const char *image_of_job(const Ad *job)
{
    const char *name = named_in(job, "ContainerImage");
    if (name)
        return name;
    name = named_in(job, "DockerImage");
    if (name && !url_scheme(str_from(name)).len)
        return arena_printf(job->arena, "docker://%s", name);
    return name ?: named_in(job, "SingularityImage");
}

static Key key_of(const Store *store, const char *text)
{
    const char *whole =
        arena_printf(store->arena, "%d %s", store->run->settings->unpacks_images, text);
    return (Key)(str_hash(str_from(whole)) >> KEY_SPARE_BITS);
}

static const char *path_of(const Store *store, Key key, const char *suffix)
{
    return arena_printf(store->arena, "%s/%016" PRIx64 "%s", store->folder, key, suffix);
}

static bool set_lock(int fd, int command, short type, Key key, int which)
{
    struct flock lock = {.l_type = type, .l_start = key * LOCKS_PER_KEY + which, .l_len = 1};
    return TEMP_FAILURE_RETRY(fcntl(fd, command, &lock)) == 0;
}

static bool wait_for_lock(const Store *store, short type, Key key, int which, Error *err)
{
    return set_lock(store->lock_fd, F_OFD_SETLKW, type, key, which) ||
           fail_errno(err, "cannot lock %s/lock", store->folder);
}

/* Whether it is there. Its date is that of its last use. */
static bool touch(const Store *store, Key key)
{
    const char *path = path_of(store, key, "");
    return utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW) == 0 && access(path, F_OK) == 0;
}

static void remove_unused(const Store *store)
{
    StrVec names = {0};
    Error ignored; /* the next sweep tries again */
    AUTO_CLOSE int fd = open(path_join(store->arena, store->folder, "lock"), O_RDWR | O_CLOEXEC);
    int64_t oldest = clock_epoch_s() - store->run->settings->image_days * DAY_S;
    folder_list(store->arena, store->folder, &names, &ignored);
    VEC_EACH(name, &names) {
        char *suffix;
        Key key = strtoll(name->ptr, &suffix, 16);
        if (suffix != name->ptr + KEY_DIGITS || key < 0 || key > INT64_MAX / LOCKS_PER_KEY ||
            !set_lock(fd, F_OFD_SETLK, F_WRLCK, key, LOCK_USE))
            continue;
        const char *path = path_of(store, key, ""), *draft = path_of(store, key, ".draft");
        struct stat status;
        folder_remove(draft, &ignored);
        if (lstat(path, &status) == 0 && status.st_mtime <= oldest && rename(path, draft) == 0)
            folder_remove(draft, &ignored);
        set_lock(fd, F_OFD_SETLK, F_UNLCK, key, LOCK_USE);
    }
}

/* Fills the folder `draft`, and renames it or something in it to `path`. */
typedef bool Maker(const Store *store, const char *source, const char *draft, const char *path,
                   Error *err);

static bool make_once(const Store *store, Key key, Maker *make, const char *source, Error *err)
{
    if (!wait_for_lock(store, F_RDLCK, key, LOCK_USE, err))
        return false;
    if (touch(store, key))
        return true;
    if (!wait_for_lock(store, F_WRLCK, key, LOCK_MAKE, err))
        return false;
    const char *draft = path_of(store, key, ".draft");
    bool is_made = touch(store, key);
    if (!is_made) {
        Error ignored; /* remove_unused tries again */
        is_made = folder_remove(draft, err) && folder_make(draft, S_IRWXU, err) &&
                  make(store, source, draft, path_of(store, key, ""), err);
        folder_remove(draft, &ignored);
        remove_unused(store);
    }
    set_lock(store->lock_fd, F_OFD_SETLK, F_UNLCK, key, LOCK_MAKE);
    return is_made;
}

/* Runs `apptainer VERB [FLAG] TO FROM`, with its temporary files in `draft`. */
static bool convert(const Store *store, const char *verb, const char *flag, const char *to,
                    const char *from, const char *draft, Error *err)
{
    Arena *arena = store->arena;
    const char *runtime = store->run->progress.runtime;
    StrVec words = {0}, variables = {0};
    if (container_needs_user_namespace()) /* these verbs have no --userns that does this */
        words_add(arena, &words, "unshare", "--user", "--map-root-user", NULL);
    words_add(arena, &words, runtime, "--silent", "--nocolor", verb, NULL);
    words_add(arena, &words, flag, NULL);
    words_add(arena, &words, to, from, NULL);
    words_add(arena, &variables, container_runtime_path(arena, runtime),
              arena_printf(arena, "%s_TMPDIR=%s", container_prefix(runtime), draft), NULL);
    Tool tool = {.argv = words_as_array(arena, &words),
                 .env = tool_environment(arena, &variables),
                 .limit_s = store->run->settings->url_limit_s,
                 .draft = draft};
    AUTO_BUF Buf output = {0};
    int status = tool_call(&tool, &output, err);
    if (status > 0)
        tool_explain(arena_printf(arena, "%s %s", path_name(arena, runtime), verb), status,
                     buf_str(&output), from, err);
    return status == 0;
}

static bool publish(const char *from, const char *path, Error *err)
{
    return rename(from, path) == 0 || fail_errno(err, "cannot make %s", path);
}

/* Apptainer would take any other file for a recipe, and build it. */
static bool check_kind(const char *file, Error *err)
{
    char start[SIF_MAGIC_AT + sizeof "SIF_MAGIC"] = {0};
    AUTO_CLOSE int fd = open(file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || read(fd, start, sizeof start - 1) < 0)
        return fail_errno(err, "cannot read it");
    if (strcmp(start + SIF_MAGIC_AT, "SIF_MAGIC") == 0 || memcmp(start, "hsqs", 4) == 0)
        return true;
    error_set(err, NO_ORIGIN, ENOEXEC, "it is neither a SIF file nor a folder");
    return false;
}

static bool unpack(const Store *store, const char *file, const char *draft, const char *path,
                   Error *err)
{
    const char *image = path_join(store->arena, draft, "image");
    if (!check_kind(file, err))
        return false;
    bool is_there = store->run->settings->unpacks_images
                        ? convert(store, "build", "--sandbox", image, file, draft, err)
                        : file_copy(file, image, err);
    if (is_there)
        disk_sync(draft); /* a server has each file once it is closed */
    return is_there && publish(draft, path, err);
}

/* For a file that is a new copy each time. */
static bool key_by_contents(const Store *store, const char *file, Key *key, Error *err)
{
    AUTO_CLOSE int fd = open(file, O_RDONLY | O_CLOEXEC);
    AUTO_BUF Buf chunk = {0};
    AUTO_BUF Buf hashes = {0};
    ssize_t got = -1;
    while (fd >= 0 && (got = read(fd, buf_reserve(&chunk, CHUNK_BYTES), CHUNK_BYTES)) > 0)
        buf_printf(&hashes, "%" PRIx64, str_hash((Str){chunk.ptr, (size_t)got}));
    *key = key_of(store, buf_cstr(&hashes));
    return got == 0 || fail_errno(err, "cannot read %s", file);
}

static bool is_in_registry(Str scheme)
{
    static const char *const schemes[] = {"docker",         "oras",        "library",      "shub",
                                          "docker-archive", "oci-archive", "docker-daemon"};
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        if (str_is(scheme, schemes[i]))
            return true;
    }
    return false;
}

static bool look_up(const Store *store, const char *name, const char *draft, const char *path,
                    Error *err)
{
    Arena *arena = store->arena;
    UrlFile file = {name, path_join(arena, draft, "image.sif")};
    UrlMove move = {.run = store->run, .folder = draft, .draft = draft};
    bool is_fetched = is_in_registry(url_scheme(str_from(name)))
                          ? convert(store, "pull", NULL, file.path, name, draft, err)
                          : url_move_all(&move, &(UrlFiles){&file, 1, 1}, err);
    Key key;
    if (!is_fetched || !key_by_contents(store, file.path, &key, err) ||
        !make_once(store, key, unpack, file.path, err))
        return false;
    const char *link = path_join(arena, draft, "link");
    return (symlink(path_name(arena, path_of(store, key, "")), link) == 0 ||
            fail_errno(err, "cannot make %s", link)) &&
           publish(link, path, err);
}

/* A tag may be moved to another image, but a digest may not. A DAG counts as one submission. */
static bool find_remote(const Store *store, const char *name, Key *key, Error *err)
{
    const Run *run = store->run;
    int64_t submission =
        strstr(name, "@sha256:") ? 0 : ad_get_int(run->job, "DAGManJobId", run->id.job.cluster);
    Key link = key_of(store, arena_printf(store->arena, "%" PRId64 " %s", submission, name));
    do { /* a sweep may take the image before we have its lock */
        if (!make_once(store, link, look_up, name, err))
            return false;
        const char *target = path_of_link(store->arena, path_of(store, link, ""));
        if (!target)
            return fail_errno(err, "cannot read %s", path_of(store, link, ""));
        *key = strtoll(target, NULL, 16);
        if (!wait_for_lock(store, F_RDLCK, *key, LOCK_USE, err))
            return false;
    } while (!touch(store, *key) && errno == ENOENT);
    return true;
}

static bool find_file(const Store *store, const char *file, const struct stat *status, Key *key,
                      Error *err)
{
    /* The nodes of a cluster give one device different numbers. */
    *key = key_of(store, arena_printf(store->arena, "%ju %jd %jd.%ld", (uintmax_t)status->st_ino,
                                      (intmax_t)status->st_size, (intmax_t)status->st_mtime,
                                      status->st_mtim.tv_nsec));
    bool is_input = path_is_within(str_from(file), str_from(store->run->space->scratch.path));
    return (!is_input || key_by_contents(store, file, key, err)) &&
           make_once(store, *key, unpack, file, err);
}

/* An image that is not in the job's Iwd may have come among its inputs. */
static const char *locate(const Run *run, const char *name, struct stat *status, Error *err)
{
    Arena *arena = run->job->arena;
    const char *staged = path_join(arena, run->space->scratch.path, name);
    const char *path = spooled_input(run->job, path_join(arena, run->iwd, name));
    if (stat(path, status) == 0)
        return path;
    error_set_errno(err, "cannot read %s", path);
    return stat(staged, status) == 0 ? staged : NULL;
}

const char *image_make_ready(const Run *run, Error *err)
{
    Arena *arena = run->job->arena;
    const char *name = url_local_path(arena, run->image);
    bool is_remote = url_is_remote(str_from(name));
    struct stat status;
    if (!is_remote) {
        name = locate(run, name, &status, err);
        if (!name || S_ISDIR(status.st_mode) || !run->settings->unpacks_images)
            return name;
    }
    Store store = {run, arena, path_join(arena, run->site->home, "images"), -1};
    if (!folder_make(store.folder, S_IRWXU, err))
        return NULL;
    /* It is never closed, so that its locks last. */
    store.lock_fd = open(path_join(arena, store.folder, "lock"), O_RDWR | O_CREAT | O_CLOEXEC,
                         S_IRUSR | S_IWUSR);
    Key key;
    bool is_ready = (store.lock_fd >= 0 || fail_errno(err, "cannot write in %s", store.folder)) &&
                    (is_remote ? find_remote(&store, name, &key, err)
                               : find_file(&store, name, &status, &key, err));
    return is_ready ? path_of(&store, key, "/image") : NULL;
}
