#include "schedd/tools.h"

#include "base/escape.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/path.h"
#include "sys/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_OUTPUT_BYTES = 256 << 20, MOST_COMPLAINT_BYTES = 400, LONGEST_NAP_MS = 20 };

void tool_add(Arena *arena, ToolCommand *command, const char *const *words)
{
    for (; *words; words++)
        VEC_PUSH_IN(arena, command, *words);
}

ToolCommand tool_command(Arena *arena, const Schedd *schedd, const char *program)
{
    ToolCommand command = {0};
    TOOL_ADD(arena, &command, program);
    if (schedd->pool)
        TOOL_ADD(arena, &command, "-pool", schedd->pool);
    if (schedd->name)
        TOOL_ADD(arena, &command, "-name", schedd->name);
    return command;
}

void tool_format(Buf *out, const ToolCommand *command)
{
    VEC_EACH(word, command) {
        buf_add_cstr(out, word == command->items ? "" : " ");
        escape_shell(out, str_from(*word));
    }
}

static bool is_plimsoll(const char *path)
{
    AUTO_FREE char *resolved = realpath(path, NULL);
    return path_is_same_file(path, SPAWN_SELF) ||
           (resolved && str_starts_with(str_from(basename(resolved)), STR("plimsoll")));
}

const char *tool_find(Arena *arena, const char *program, Error *err)
{
    bool passed_link = false;
    for (Str folders = str_from(getenv("PATH")), folder; str_next_token(&folders, ":", &folder);) {
        const char *path = path_join(arena, arena_cstr(arena, folder), program);
        if (access(path, X_OK) != 0)
            continue;
        if (!is_plimsoll(path))
            return path;
        passed_link = true;
    }
    error_set(err, NO_ORIGIN, ENOENT,
              "HTCondor's %s is not on the PATH%s; run this on the pool's access point", program,
              passed_link ? ", only plimsoll's link of that name" : "");
    return NULL;
}

static int memory_file(Str text, Error *err)
{
    AUTO_CLOSE int fd = memfd_create("plimsoll", MFD_CLOEXEC);
    if (fd >= 0 && fd_write_all(fd, text) && lseek(fd, 0, SEEK_SET) == 0)
        return fd_take(&fd);
    error_set_errno(err, "cannot make a file in memory");
    return -1;
}

static pid_t start(const ToolCommand *command, Spawn spawn, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const char **argv = ARENA_ARRAY(&arena, const char *, command->count + 1);
    memcpy((void *)argv, (const void *)command->items, command->count * sizeof *argv);
    spawn.argv = argv;
    spawn.program = tool_find(&arena, argv[0], err);
    return spawn.program ? spawn_start(&spawn, err) : -1;
}

/* False if it had to be killed. */
static bool wait_at_most(pid_t pid, int patience_s, int *status)
{
    int64_t deadline_ms = clock_steady_ms() + (int64_t)patience_s * 1000;
    for (int nap_ms = 1; patience_s; nap_ms = MIN(nap_ms + 1, LONGEST_NAP_MS)) {
        if (waitpid(pid, status, WNOHANG) != 0)
            return true;
        if (clock_steady_ms() > deadline_ms) {
            kill(-pid, SIGKILL);
            break;
        }
        poll(NULL, 0, nap_ms);
    }
    *status = spawn_wait(pid);
    return !patience_s;
}

/* The tools spread one complaint over many lines, and follow it with pages of general advice. */
static void add_complaint(Buf *out, int fd)
{
    char text[MOST_COMPLAINT_BYTES];
    ssize_t length = pread(fd, text, sizeof text, 0);
    Str rest = {text, (size_t)MAX(length, 0)};
    ptrdiff_t advice = str_find(rest, STR("Extra Info"));
    rest.len = advice < 0 ? rest.len : (size_t)advice;
    for (Str word; str_next_token(&rest, " \t\r\n", &word);)
        buf_printf(out, "%s" STR_FMT, out->len ? " " : ": ", STR_ARG(word));
}

int tool_run(const ToolCommand *command, ToolOptions options, Error *err)
{
    AUTO_CLOSE int input = memory_file(options.input, err);
    AUTO_CLOSE int output = memory_file(STR(""), err);
    AUTO_CLOSE int errors = memory_file(STR(""), err);
    if (input < 0 || output < 0 || errors < 0)
        return -1;
    Spawn spawn = {.fds = (int[]){input, output, errors},
                   .fd_count = options.speaks ? 2 : 3,
                   .new_session = true};
    pid_t pid = start(command, spawn, err);
    if (pid < 0)
        return -1;

    int status = -1;
    if (!wait_at_most(pid, options.patience_s, &status)) {
        error_set(err, NO_ORIGIN, ETIMEDOUT, "%s had no answer in %d s", command->items[0],
                  options.patience_s);
        return -1;
    }
    if (status == 0 && lseek(output, 0, SEEK_SET) == 0)
        return fd_take(&output);
    AUTO_BUF Buf complaint = {0};
    add_complaint(&complaint, errors);
    error_set(err, NO_ORIGIN, 0, "%s failed%s", command->items[0], buf_cstr(&complaint));
    return -1;
}

bool tool_capture(const ToolCommand *command, ToolOptions options, Buf *output, Error *err)
{
    AUTO_CLOSE int fd = tool_run(command, options, err);
    return fd >= 0 && (fd_read_all(fd, MOST_OUTPUT_BYTES, output) ||
                       fail_errno(err, "cannot read the output of %s", command->items[0]));
}

int tool_hand_over(const ToolCommand *command, Str input, Error *err)
{
    AUTO_CLOSE int fd = memory_file(input, err);
    pid_t pid = fd < 0 ? -1 : start(command, (Spawn){.fds = (int[]){fd}, .fd_count = 1}, err);
    if (pid < 0)
        return -1;
    int status = spawn_wait(pid);
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    error_set(err, NO_ORIGIN, 0, "%s was killed", command->items[0]);
    return -1;
}
