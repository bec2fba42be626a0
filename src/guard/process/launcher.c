/*
 * The child shares our memory, as after vfork, because to copy it would cost a third of a trivial
 * job. Unlike vfork, we need not wait for ever. The child first does what cannot block, and we
 * wait for that. From then on it reads only its own LaunchChild, and does not touch errno.
 */
#include "guard/process/launcher.h"

#include "base/arena.h"
#include "sys/exec_array.h"
#include "sys/fd.h"
#include "sys/raw_call.h"
#include "sys/spawn.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

enum {
    PATIENCE_MS = 20,
    STACK_BYTES = 8 << 20, /* execvpe puts a script's arguments there; few pages are ever used */
};

/* A sanitizer does not know the child's stack. */
#define IN_CHILD __attribute__((no_sanitize("address", "undefined")))

/* It is mapped as shared, since a child that is born in a cgroup has memory of its own. */
typedef struct LaunchChild {
    LaunchOutcome outcome;
    _Atomic bool may_block;
    char *stack;
    Arena arena;
    Launch launch;
    const Launcher *launcher; /* these two only until `may_block` */
    const Cgroup *join;
} LaunchChild;

static void *map_memory(size_t bytes, int flags)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        out_of_memory();
    return memory;
}

Launcher launcher_open(GuardMark mark)
{
    Launcher launcher = {.mark = mark,
                         .ignored_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN,
                         .child = map_memory(sizeof(LaunchChild), MAP_SHARED)};
    launcher.child->stack = map_memory(STACK_BYTES, MAP_PRIVATE | MAP_STACK | MAP_NORESERVE);
    madvise(launcher.child->stack, STACK_BYTES, MADV_NOHUGEPAGE);
    sigprocmask(SIG_BLOCK, NULL, &launcher.first_mask);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL)
            sigaddset(&launcher.set_signals, number);
    }
    return launcher;
}

void launcher_close(Launcher *launcher)
{
    arena_free(&launcher->child->arena);
    munmap(launcher->child->stack, STACK_BYTES);
    munmap(launcher->child, sizeof *launcher->child);
}

IN_CHILD static void arrange_signals(const Launcher *launcher, bool attached)
{
    sigset_t mask = launcher->first_mask;
    if (!attached) {
        setsid();
        sigemptyset(&mask);
        for (int number = 1; number < NSIG; number++) {
            if (sigismember(&launcher->set_signals, number) == 1)
                sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        }
    } else if (launcher->ignored_children) {
        sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
}

IN_CHILD static bool take_limits(const ProcessLimits *limits)
{
    umask(limits->umask);
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        if (resource != RLIMIT_LOCKS &&
            setrlimit((__rlimit_resource_t)resource, &limits->of[resource]) != 0)
            return false;
    }
    return (setpriority(PRIO_PROCESS, 0, limits->nice) == 0 || errno == EACCES);
}

/* All that cannot block. */
IN_CHILD static bool become_job(const LaunchChild *child)
{
    const Launch *launch = &child->launch;
    if (child->join && !cgroup_join(child->join))
        return false;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int fd = 0; launch->streams && fd < STREAM_COUNT; fd++) {
        if (dup2(launch->streams[fd], fd) < 0)
            return false;
    }
    if (launch->limits && !take_limits(launch->limits))
        return false;
    mark_self(child->launcher->mark);
    arrange_signals(child->launcher, launch->attached);
    return true;
}

IN_CHILD static bool is_standard_input(const char *path)
{
    struct statx input, file;
    unsigned wanted = STATX_TYPE | STATX_INO;
    return raw_call(SYS_statx, STDIN_FILENO, (long)"", AT_EMPTY_PATH, wanted, (long)&input) == 0 &&
           raw_call(SYS_statx, AT_FDCWD, (long)path, 0, wanted, (long)&file) == 0 &&
           S_ISREG(file.stx_mode) && /* NOLINT(clang-analyzer-core.*): the kernel has filled them */
           file.stx_ino == input.stx_ino && file.stx_dev_major == input.stx_dev_major &&
           file.stx_dev_minor == input.stx_dev_minor;
}

IN_CHILD static long open_stream(const LaunchFile *file, int stream)
{
    long fd = raw_call(SYS_openat, AT_FDCWD, (long)file->path, file->flags | O_NOCTTY, 0666, 0);
    if (fd < 0 || fd == stream)
        return fd;
    long result = raw_call(SYS_dup3, fd, stream, 0, 0, 0);
    raw_call(SYS_close, fd, 0, 0, 0, 0);
    return result;
}

/* Returns only if it fails. */
IN_CHILD static LaunchOutcome run_program(const Launch *launch)
{
    long result;
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        const LaunchFile *file = &launch->files[stream];
        if (file->path && stream != STDIN_FILENO && launch->files[STDIN_FILENO].path &&
            is_standard_input(file->path))
            return (LaunchOutcome){LAUNCH_OUTPUT_IS_INPUT, EEXIST, stream};
        if (file->path && (result = open_stream(file, stream)) < 0)
            return (LaunchOutcome){LAUNCH_NO_STREAM, (int)-result, stream};
    }
    if (launch->folder && (result = raw_call(SYS_chdir, (long)launch->folder, 0, 0, 0, 0)) < 0)
        return (LaunchOutcome){LAUNCH_NO_FOLDER, (int)-result};
    if (!launch->program) {
        execvpe(launch->argv[0], as_exec_array(launch->argv), as_exec_array(launch->env));
        return (LaunchOutcome){LAUNCH_NO_PROGRAM, errno};
    }
    result =
        raw_call(SYS_execve, (long)launch->program, (long)launch->argv, (long)launch->env, 0, 0);
    return (LaunchOutcome){LAUNCH_NO_PROGRAM, (int)-result};
}

IN_CHILD static int run_child(void *context)
{
    LaunchChild *child = context;
    const Launch launch = child->launch;
    if (become_job(child)) {
        child->may_block = true;
        child->outcome = run_program(&launch);
    } else {
        child->outcome = (LaunchOutcome){LAUNCH_NO_PROCESS, errno};
    }
    return (int)raw_call(SYS_exit_group, 127, 0, 0, 0, 0);
}

static const char *copy_text(Arena *arena, const char *text)
{
    return text ? arena_cstr(arena, str_from(text)) : NULL;
}

static const char *const *copy_texts(Arena *arena, const char *const *texts)
{
    size_t count = 0;
    while (texts[count])
        count++;
    const char **copies = ARENA_ARRAY(arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++)
        copies[i] = copy_text(arena, texts[i]);
    return copies;
}

static void copy_launch(Launch *copy, Arena *arena, const Launch *launch)
{
    *copy = *launch;
    copy->argv = copy_texts(arena, launch->argv);
    copy->env = copy_texts(arena, launch->env ? launch->env : (const char *const *)environ);
    copy->program = copy_text(arena, launch->program);
    copy->folder = copy_text(arena, launch->folder);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        copy->files[stream].path = copy_text(arena, launch->files[stream].path);
}

static pid_t start_child(LaunchChild *child, const Cgroup *cgroup)
{
    child->join = NULL;
    pid_t pid = cgroup ? cgroup_fork_into(cgroup) : -1;
    if (pid == 0)
        run_child(child);
    if (pid > 0)
        return pid;
    child->join = cgroup;
    return clone(run_child, child->stack + STACK_BYTES, CLONE_VM | SIGCHLD, child);
}

/* The child's end of the pipe closes as its program starts, or as it exits. */
static bool await_program(const LaunchChild *child, int pipe_fd)
{
    struct pollfd hang_up = {.fd = pipe_fd};
    while (poll(&hang_up, 1, child->launch.progress ? PATIENCE_MS : -1) <= 0) {
        if (child->launch.progress && child->may_block)
            return false;
    }
    return true;
}

static LaunchOutcome start_and_await(LaunchChild *child, const Cgroup *cgroup, pid_t *pid)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return (LaunchOutcome){LAUNCH_NO_PROCESS, errno};
    AUTO_CLOSE int reader = ends[0];
    *pid = start_child(child, cgroup);
    LaunchOutcome refusal = {LAUNCH_NO_PROCESS, errno};
    close(ends[1]);
    if (*pid < 0)
        return refusal;
    if (await_program(child, reader))
        return child->outcome;
    child->launch.progress->fd = fd_take(&reader);
    return (LaunchOutcome){LAUNCH_DONE};
}

static void describe_failure(const Launch *launch, LaunchOutcome outcome, Error *err)
{
    const char *program = launch->program ? launch->program : launch->argv[0];
    errno = outcome.code;
    if (outcome.result == LAUNCH_NO_FOLDER)
        error_set_errno(err, "cannot enter %s", launch->folder);
    else if (outcome.result == LAUNCH_NO_PROGRAM)
        error_set_errno(err, "cannot run %s", program);
    else if (outcome.result == LAUNCH_NO_PROCESS)
        error_set_errno(err, "cannot make a process for %s", program);
    else
        error_set_errno(err, "cannot open %s", launch->files[outcome.stream].path);
}

LaunchResult launcher_start(const Launcher *launcher, const Launch *launch, const Cgroup *cgroup,
                            pid_t *pid, Error *err)
{
    LaunchChild *child = launcher->child;
    arena_reset(&child->arena);
    copy_launch(&child->launch, &child->arena, launch);
    child->launcher = launcher;
    child->outcome = (LaunchOutcome){LAUNCH_DONE};
    child->may_block = false;
    if (launch->progress)
        *launch->progress = (LaunchProgress){.fd = -1, .outcome = &child->outcome};

    sigset_t all, ours;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &ours); /* no handler of ours may run in the child */
    *pid = -1;
    LaunchOutcome outcome = start_and_await(child, cgroup, pid);
    sigprocmask(SIG_SETMASK, &ours, NULL);
    if (outcome.result == LAUNCH_DONE)
        return LAUNCH_DONE;

    child->outcome = outcome;
    if (*pid > 0)
        spawn_wait(*pid);
    describe_failure(launch, outcome, err);
    return outcome.result;
}
