#include "engine/local/link.h"

#include "engine/live_page.h"
#include "engine/local/slot.h"
#include "engine/run/scratch_place.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/path.h"
#include "sys/procfs.h"
#include "sys/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h> /* NOLINT(readability-duplicate-include): not our "sys/file.h" */
#include <unistd.h>

Link *link_new(const char *home, const char *name)
{
    Link *link = xcalloc(1, sizeof *link);
    link->home = home;
    link->channel.fd = -1;
    if (name) {
        link->folder = arena_printf(&link->arena, "%s/" GUARDS_FOLDER "/%s", home, name);
        link->name = path_name(&link->arena, link->folder);
    }
    return link;
}

void link_free(Link *link)
{
    channel_close(&link->channel);
    buf_free(&link->ticket);
    arena_free(&link->arena);
    free(link);
}

static bool connect_to_guard(Link *link, Error *err)
{
    link->channel.fd = socket_connect(path_join(&link->arena, link->folder, GUARD_SOCKET), err);
    return link->channel.fd >= 0 && (fcntl(link->channel.fd, F_SETFL, O_NONBLOCK) == 0 ||
                                     fail_errno(err, "cannot set up a guard's socket"));
}

static bool is_absent(const Error *err)
{
    return err->code == ENOENT || err->code == ENOTDIR || err->code == ECONNREFUSED;
}

bool link_reconnect(Link *link, Error *err)
{
    return connect_to_guard(link, err) || is_absent(err);
}

bool link_spawn(Link *link, const char *pool_home, Error *err)
{
    Arena *arena = &link->arena;
    if (!folder_make(path_join(arena, link->home, GUARDS_FOLDER), 0700, err) ||
        !folder_make(path_join(arena, link->home, LIVE_FOLDER), 0700, err))
        return false;
    char *folder = arena_printf(arena, "%s/" GUARDS_FOLDER "/XXXXXX", link->home);
    if (!mkdtemp(folder))
        return fail_errno(err, "cannot make a folder in %s/" GUARDS_FOLDER, link->home);
    link->folder = folder;
    link->name = path_name(arena, folder);

    const char *log = path_join(arena, folder, GUARD_LOG);
    AUTO_CLOSE int log_fd = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log_fd < 0)
        return fail_errno(err, "cannot write %s", log);
    flock(log_fd, LOCK_EX | LOCK_NB); /* it lasts as long as the guard: see presence.h */
    AUTO_CLOSE int listen_fd = socket_listen(path_join(arena, folder, GUARD_SOCKET), err);
    if (listen_fd < 0 || !connect_to_guard(link, err))
        return false;

    Spawn guard = {
        .program = SPAWN_SELF,
        .argv = (const char *[]){"plimsoll", SLOT_COMMAND, link->home, link->name, pool_home, NULL},
        .folder = "/",
        .fds = (int[]){-1, -1, log_fd, [GUARD_LISTEN_FD] = listen_fd},
        .fd_count = GUARD_LISTEN_FD + 1,
        .new_session = true};
    pid_t child = spawn_start(&guard, err);
    link->child = MAX(child, 0);
    return child > 0;
}

bool link_await(Link *link, int64_t deadline_ms, Str *frame)
{
    while (!channel_next(&link->channel, frame)) {
        struct pollfd source = {.fd = link->channel.fd, .events = POLLIN};
        int left_ms = (int)MAX(0, deadline_ms - clock_steady_ms());
        if (link->channel.ended || TEMP_FAILURE_RETRY(poll(&source, 1, left_ms)) <= 0)
            return false;
        channel_fill(&link->channel);
    }
    return true;
}

void link_begin_request(Link *link, Request request, Buf *out)
{
    buf_clear(out);
    wire_put_int(out, request);
    wire_put_int(out, link->committed);
    link->told = link->committed;
}

void link_occupy(Link *link, RunId run, Str ticket)
{
    link->busy = true;
    link->run = run;
    buf_clear(&link->ticket);
    buf_add(&link->ticket, ticket);
}

static bool read_own_file(const Link *link, Arena *arena, const char *name, Str *text, Error *err)
{
    *text = STR("");
    return !link->folder ||
           file_read(arena, path_join(arena, link->folder, name), FRAME_LIMIT_BYTES, text, err) ||
           is_absent(err);
}

bool link_read_journal(const Link *link, Arena *arena, Str *journal, Error *err)
{
    return read_own_file(link, arena, GUARD_JOURNAL, journal, err);
}

Str link_read_log(const Link *link, Arena *arena)
{
    Str words;
    Error unknown;
    return read_own_file(link, arena, GUARD_LOG, &words, &unknown) ? str_trim(words) : STR("");
}

/* Whether the guard lives in another pool, from which its folder here has been copied. */
static bool lives_elsewhere(const Link *link)
{
    AUTO_VEC PidVec pids = {0};
    AUTO_BUF Buf command = {0};
    const Str start = STR("plimsoll\0" SLOT_COMMAND "\0");
    proc_list(0, NULL, &pids);
    VEC_EACH(pid, &pids) {
        Str home, name;
        if (proc_read(*pid, "cmdline", &command) && str_starts_with(buf_str(&command), start) &&
            str_cut(str_skip(buf_str(&command), start.len), '\0', &home, &name) &&
            str_equal(name, (Str){link->name, strlen(link->name) + 1}))
            return access(home.ptr, F_OK) == 0 && !path_is_same_file(home.ptr, link->home);
    }
    return false;
}

void link_clear_remains(Link *link, const char *execute)
{
    if (!link->folder)
        return;
    bool is_ours = link->child || !lives_elsewhere(link);
    if (link->child)
        spawn_wait(link->child);
    link->child = 0;

    AUTO_ARENA Arena arena = {0};
    const char *page_path = live_page_path(&arena, link->home, link->name);
    LivePage page;
    if (is_ours && live_page_read(page_path, &page) && page.mark)
        sweep_marked(page.mark);
    unlink(page_path);

    scratch_remove_remains(link->home, link->name, is_ours ? execute : "");
}

void link_remove_folder(const Link *link)
{
    Error ignored; /* the next recovery tries again */
    if (link->folder)
        folder_remove(link->folder, &ignored);
}
