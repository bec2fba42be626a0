#include "sys/cgroup.h"

#include "base/units.h"
#include "sys/fd.h"
#include "sys/kernel_file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The names by which the two versions differ. */
typedef struct {
    const char *members_file, *charge_file, *limit_file, *no_limit, *events_file, *oom_key;
    const char *anon_key, *shmem_key, *swap_cache_key;
} Dialect;

/* Through "tasks", a thread moves itself without the global lock that cgroup.procs takes. */
static const Dialect version_1 = {
    .members_file = "tasks",
    .charge_file = "memory.usage_in_bytes",
    .limit_file = "memory.limit_in_bytes",
    .no_limit = "-1",
    .events_file = "memory.oom_control",
    .oom_key = "oom_kill",
    .anon_key = "total_rss",
    .shmem_key = "total_shmem",
    .swap_cache_key = "total_swapcached",
};

static const Dialect version_2 = {
    .members_file = "cgroup.procs",
    .charge_file = "memory.current",
    .limit_file = "memory.max",
    .no_limit = "max",
    .events_file = "memory.events.local",
    .oom_key = "oom",
    .anon_key = "anon",
    .shmem_key = "shmem",
    .swap_cache_key = "swapcached",
};

struct Cgroup {
    const Dialect *dialect;
    char *path;
    int folder_fd, members_fd, charge_fd, stat_fd, events_fd;
    int swap_fd; /* v2, where swap is accounted; else -1 */
    int alarm_fd;
    int64_t limit_bytes;
    Buf text;
};

static int open_file(const Cgroup *group, const char *name, int access)
{
    return openat(group->folder_fd, name, access | O_CLOEXEC);
}

static char *child_path(const CgroupHome *home, const char *name)
{
    Buf path = {0};
    buf_printf(&path, "%s/%s", home->path, name);
    buf_cstr(&path);
    return path.ptr;
}

Cgroup *cgroup_new(const CgroupHome *home, const char *name, Error *err)
{
    AUTO_FREE char *path = child_path(home, name);
    if (mkdir(path, 0755) != 0) {
        error_set_errno(err, "cannot make a cgroup in %s", home->path);
        return NULL;
    }
    Cgroup *group = xmalloc(sizeof *group);
    *group = (Cgroup){
        .dialect = home->version == 2 ? &version_2 : &version_1,
        .path = xstrdup(path),
        .folder_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
        .alarm_fd = -1,
        .limit_bytes = CGROUP_NO_LIMIT,
    };
    group->swap_fd = open_file(group, "memory.swap.current", O_RDONLY);
    group->members_fd = open_file(group, group->dialect->members_file, O_WRONLY);
    group->charge_fd = open_file(group, group->dialect->charge_file, O_RDONLY);
    group->stat_fd = open_file(group, "memory.stat", O_RDONLY);
    group->events_fd = open_file(group, group->dialect->events_file, O_RDONLY);
    if (group->members_fd < 0 || group->charge_fd < 0 || group->stat_fd < 0 ||
        group->events_fd < 0) {
        error_set_errno(err, "cannot use the cgroup %s", path);
        cgroup_free(group);
        return NULL;
    }
    kernel_file_write(group->folder_fd, "memory.oom.group", "1");
    return group;
}

static int remove_folder(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)place;
    return kind == FTW_DP ? rmdir(path) : 0;
}

static bool remove_tree(const char *path)
{
    return rmdir(path) == 0 || errno == ENOENT ||
           nftw(path, remove_folder, 8, FTW_DEPTH | FTW_PHYS) == 0;
}

bool cgroup_remove(const CgroupHome *home, const char *name)
{
    AUTO_FREE char *path = child_path(home, name);
    return remove_tree(path);
}

void cgroup_free(Cgroup *group)
{
    if (!group)
        return;
    int *fds[] = {&group->folder_fd, &group->members_fd, &group->charge_fd, &group->stat_fd,
                  &group->events_fd, &group->swap_fd,    &group->alarm_fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        fd_close(fds[i]);
    remove_tree(group->path);
    free(group->path);
    buf_free(&group->text);
    free(group);
}

bool cgroup_set_limit(Cgroup *group, int64_t limit_bytes)
{
    if (limit_bytes == group->limit_bytes)
        return true;
    ShortText number;
    snprintf(number.text, sizeof number.text, "%" PRId64, limit_bytes);
    const char *limit = limit_bytes == CGROUP_NO_LIMIT ? group->dialect->no_limit : number.text;
    if (!kernel_file_write(group->folder_fd, group->dialect->limit_file, limit))
        return false;
    group->limit_bytes = limit_bytes;
    return true;
}

int64_t cgroup_limit_bytes(const Cgroup *group)
{
    return group->limit_bytes;
}

static Str reread(Cgroup *group, int fd)
{
    return fd >= 0 && kernel_file_reread(fd, &group->text) ? buf_str(&group->text) : STR("");
}

int64_t cgroup_charged_bytes(Cgroup *group)
{
    Str charge = reread(group, group->charge_fd);
    return kernel_next_number(&charge);
}

int64_t cgroup_memory_bytes(Cgroup *group)
{
    Str swap = reread(group, group->swap_fd);
    int64_t swap_bytes = kernel_next_number(&swap);

    const Dialect *dialect = group->dialect;
    Str stat = reread(group, group->stat_fd);
    swap_bytes = kernel_keyed_number(stat, "total_swap", swap_bytes);
    /* A page that was read back from swap is in both places. */
    if (swap_bytes)
        swap_bytes = MAX(0, swap_bytes - kernel_keyed_number(stat, dialect->swap_cache_key, 0));
    return kernel_keyed_number(stat, dialect->anon_key, 0) +
           kernel_keyed_number(stat, dialect->shmem_key, 0) + swap_bytes;
}

/* It has descriptors of its own, so that the alarm can be cleared while it is being set. */
typedef struct {
    int control_fd, event_fd, charge_fd;
    int64_t charged_bytes;
} Threshold;

static void *register_threshold(void *context)
{
    AUTO_FREE Threshold *threshold = context;
    /* The cgroup may be gone by now, and glibc's dprintf leaks its buffer on such a file. */
    char order[64];
    snprintf(order, sizeof order, "%d %d %" PRId64, threshold->event_fd, threshold->charge_fd,
             threshold->charged_bytes);
    fd_write_all(threshold->control_fd, str_from(order));
    fd_close(&threshold->control_fd);
    fd_close(&threshold->event_fd);
    fd_close(&threshold->charge_fd);
    return NULL;
}

/* Registering waits out an RCU grace period, 5 to 20 ms, so a thread does it while we watch on. */
static bool set_threshold(Cgroup *group, int64_t charged_bytes)
{
    int control_fd = open_file(group, "cgroup.event_control", O_WRONLY);
    if (control_fd < 0)
        return false;
    group->alarm_fd = eventfd(0, EFD_CLOEXEC);
    Threshold *threshold = xmalloc(sizeof *threshold);
    *threshold = (Threshold){control_fd, fcntl(group->alarm_fd, F_DUPFD_CLOEXEC, 0),
                             fcntl(group->charge_fd, F_DUPFD_CLOEXEC, 0), charged_bytes};
    pthread_t thread;
    pthread_attr_t manner;
    sigset_t all;
    sigfillset(&all);
    pthread_attr_init(&manner);
    pthread_attr_setsigmask_np(&manner, &all);
    pthread_attr_setdetachstate(&manner, PTHREAD_CREATE_DETACHED);
    if (pthread_create(&thread, &manner, register_threshold, threshold) != 0)
        register_threshold(threshold);
    pthread_attr_destroy(&manner);
    return true;
}

/* A change to the events file, as when memory.high is passed, counts from its last reading. */
static bool set_high(Cgroup *group, int64_t charged_bytes)
{
    ShortText number;
    snprintf(number.text, sizeof number.text, "%" PRId64, charged_bytes);
    group->alarm_fd = open_file(group, group->dialect->events_file, O_RDONLY);
    return reread(group, group->alarm_fd).len &&
           kernel_file_write(group->folder_fd, "memory.high", number.text);
}

struct pollfd cgroup_set_alarm(Cgroup *group, int64_t charged_bytes)
{
    bool is_v2 = group->dialect == &version_2;
    cgroup_clear_alarm(group);
    if (!(is_v2 ? set_high : set_threshold)(group, charged_bytes))
        fd_close(&group->alarm_fd);
    return (struct pollfd){.fd = group->alarm_fd, .events = is_v2 ? POLLPRI : POLLIN};
}

void cgroup_clear_alarm(Cgroup *group)
{
    if (group->alarm_fd >= 0 && group->dialect == &version_2)
        kernel_file_write(group->folder_fd, "memory.high", "max");
    fd_close(&group->alarm_fd);
}

bool cgroup_ran_out(Cgroup *group)
{
    if (kernel_keyed_number(reread(group, group->events_fd), group->dialect->oom_key, 0) == 0)
        return false;
    /* V1 also counts the kills that were due to an ancestor's limit, or to the whole machine. */
    if (!kernel_file_read(group->folder_fd, "memory.max_usage_in_bytes", &group->text))
        return true;
    Str highest = buf_str(&group->text);
    return kernel_next_number(&highest) > group->limit_bytes - 4 * MIB;
}

void cgroup_kill(const Cgroup *group)
{
    kernel_file_write(group->folder_fd, "cgroup.kill", "1");
}

pid_t cgroup_fork_into(const Cgroup *group)
{
    if (group->dialect != &version_2)
        return -1;
    struct clone_args arguments = {
        .flags = CLONE_INTO_CGROUP,
        .exit_signal = SIGCHLD,
        .cgroup = (unsigned)group->folder_fd,
    };
    return (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
}

bool cgroup_join(const Cgroup *group)
{
    return write(group->members_fd, "0", 1) == 1;
}
