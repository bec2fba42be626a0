#include "engine/run/tool.h"

#include "base/url.h"
#include "engine/run/invocation.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/path.h"
#include "sys/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    KEPT_OUTPUT_BYTES = 64 << 10,
    LAST_WORDS_BYTES = 400,
    NOT_STARTED = 127,
    SIGNALLED = 128,
    WAKE_MS = 200, /* a worker that uses no CPU is taken to be stuck */
};

/* Stands between the worker, which may be killed outright, and the tool. */
static _Noreturn void keep_tool(const Tool *tool, pid_t worker, int input_fd, int output_fd)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (getppid() != worker)
        _exit(NOT_STARTED);

    Error err;
    int fds[] = {input_fd, output_fd, tool->drops_errors ? -1 : output_fd};
    pid_t pid = spawn_start(&(Spawn){.argv = tool->argv,
                                     .env = tool->env,
                                     .fds = fds,
                                     .fd_count = COUNT_OF(fds),
                                     .new_session = true},
                            &err);
    if (pid < 0) {
        fd_write_all(output_fd, str_from(err.message));
        _exit(NOT_STARTED);
    }
    /* It is left unreaped, so that the number of its group stays its own. */
    siginfo_t end = {0};
    while (sigwaitinfo(&signals, NULL) != SIGTERM &&
           waitid(P_PID, (id_t)pid, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && !end.si_pid)
        continue;
    kill(-pid, SIGKILL);
    int status = spawn_wait(pid);
    while (waitpid(-pid, NULL, 0) > 0)
        continue;
    if (tool->draft && !end.si_pid)
        folder_remove(tool->draft, &err);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status));
}

/* False at the end of it. */
static bool take_output(int fd, Buf *output)
{
    ssize_t got = read(fd, buf_reserve(output, KEPT_OUTPUT_BYTES), KEPT_OUTPUT_BYTES);
    output->len += got > 0 ? (size_t)got : 0;
    if (output->len > KEPT_OUTPUT_BYTES)
        buf_drop_front(output, output->len - KEPT_OUTPUT_BYTES);
    return got > 0;
}

static int await_tool(const Tool *tool, pid_t keeper, int fd, Buf *output, Error *err)
{
    int64_t began_ms = clock_steady_ms();
    int status = 0;
    for (pid_t ended = 0; !ended;) {
        if (tool->limit_s && (clock_steady_ms() - began_ms) / 1000 >= tool->limit_s) {
            kill(keeper, SIGTERM);
            spawn_wait(keeper);
            error_set(err, NO_ORIGIN, ETIME, "%s did not finish in %lld s", tool->argv[0],
                      (long long)tool->limit_s);
            return -1;
        }
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, WAKE_MS) <= 0)
            ended = waitpid(keeper, &status, WNOHANG);
        else if (!take_output(fd, output))
            ended = waitpid(keeper, &status, 0);
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
}

int tool_call(const Tool *tool, Buf *output, Error *err)
{
    int ends[2] = {-1, -1};
    AUTO_CLOSE int input = memfd_create("input", MFD_CLOEXEC);
    bool is_ready = input >= 0 && fd_write_all(input, tool->input) &&
                    lseek(input, 0, SEEK_SET) == 0 && pipe2(ends, O_CLOEXEC) == 0;
    AUTO_CLOSE int reader = ends[0];
    pid_t worker = getpid(), keeper = is_ready ? fork() : -1;
    if (keeper == 0)
        keep_tool(tool, worker, input, ends[1]);
    fd_close(&ends[1]);
    buf_clear(output);
    if (keeper > 0)
        return await_tool(tool, keeper, reader, output, err);
    error_set_errno(err, "cannot run %s", tool->argv[0]);
    return -1;
}

void tool_explain(const char *name, int status, Str output, const char *url, Error *err)
{
    AUTO_BUF Buf words = {0};
    Str last = STR("");
    for (Str line; str_next_token(&output, "\r\n", &line);) {
        /* Apptainer's verdict may run on for lines that mean nothing alone. */
        bool has_verdict = str_starts_with(last, STR("FATAL:"));
        if (str_trim(line).len && (!has_verdict || str_starts_with(line, STR("FATAL:"))))
            last = str_trim(line);
    }
    url_hide_secrets(&words, last, url);
    if (words.len > LAST_WORDS_BYTES)
        buf_drop_front(&words, words.len - LAST_WORDS_BYTES);
    error_set(err, NO_ORIGIN, EIO, "%s exited with status %d%s%s", name, status,
              words.len ? ": " : "", buf_cstr(&words));
}

const char *tool_locate(Arena *arena, const char *name)
{
    Str folders = strchr(name, '/') ? STR("/") : str_from(getenv("PATH") ?: SYSTEM_PATH);
    for (Str folder; str_next_token(&folders, ":", &folder);) {
        const char *path = path_join(arena, arena_cstr(arena, folder), name);
        if (path[0] == '/' && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

const char *const *tool_environment(Arena *arena, const StrVec *settings)
{
    StrVec all = {0};
    inherit_variables(arena, (const char *const[]){"", NULL}, &all);
    VEC_EACH(setting, settings)
        VEC_PUSH_IN(arena, &all, *setting);
    return variables_settle(arena, &all);
}
