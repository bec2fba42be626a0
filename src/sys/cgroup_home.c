#include "sys/cgroup_home.h"

#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/kernel_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define LEAF "plimsoll-guards"

enum { FAREWELL_MS = 1000, RETRY_US = 2000 };

static bool made_leaf;

static bool lists_memory(Str list)
{
    for (Str word; str_next_token(&list, ", \n", &word);) {
        if (str_equal(word, STR("memory")))
            return true;
    }
    return false;
}

/* "4:memory:/batch/job7" on v1, which wins if it has the controller; "0::/user.slice" on v2. */
static int parse_membership(Str text, Str *path)
{
    int version = 0;
    for (Str line, id, controllers, place; str_next_line(&text, &line);) {
        str_cut(line, ':', &id, &line);
        str_cut(line, ':', &controllers, &place);
        if (lists_memory(controllers)) {
            *path = place;
            return 1;
        }
        if (str_equal(id, STR("0"))) {
            *path = str_ends_with(place, STR("/" LEAF))
                        ? str_slice(place, 0, place.len - strlen("/" LEAF))
                        : place;
            version = 2;
        }
    }
    return version;
}

/* 36 25 0:31 /batch /sys/fs/cgroup/memory rw shared:9 - cgroup cgroup rw,memory */
static bool parse_mount(Str line, int version, Str *root, Str *mount_point)
{
    ptrdiff_t dash = str_find(line, STR(" - "));
    if (dash < 0)
        return false;
    Str filesystem = str_skip(line, (size_t)dash + 3);
    for (int field = 0; field < 4; field++)
        str_next_token(&line, " ", root);
    str_next_token(&line, " ", mount_point);
    return version == 2 ? str_starts_with(filesystem, STR("cgroup2 "))
                        : str_starts_with(filesystem, STR("cgroup ")) && lists_memory(filesystem);
}

static Str without_last_slash(Str path)
{
    return str_ends_with(path, STR("/")) ? str_slice(path, 0, path.len - 1) : path;
}

bool cgroup_home_parse(Str membership, Str mounts, CgroupHome *home, Error *err)
{
    Str path = {0}, root = {0}, mount_point = {0};
    home->version = parse_membership(membership, &path);
    if (!home->version)
        return fail(err, "this process is in no memory cgroup");
    path = without_last_slash(path);

    for (Str line; str_next_line(&mounts, &line);) {
        if (!parse_mount(line, home->version, &root, &mount_point))
            continue;
        root = without_last_slash(root);
        Str below = str_skip(path, root.len);
        if (str_starts_with(path, root) && (!below.len || below.ptr[0] == '/') &&
            !str_starts_with(below, STR("/.."))) {
            snprintf(home->path, sizeof home->path, STR_FMT STR_FMT, STR_ARG(mount_point),
                     STR_ARG(below));
            return true;
        }
    }
    return fail(err, "this process's memory cgroup is not mounted");
}

bool cgroup_home_find(CgroupHome *home, Error *err)
{
    AUTO_BUF Buf membership = {0};
    AUTO_BUF Buf mounts = {0};
    if (!kernel_file_read(AT_FDCWD, "/proc/self/cgroup", &membership) ||
        !kernel_file_read(AT_FDCWD, "/proc/self/mountinfo", &mounts))
        return fail_errno(err, "cannot find this process's cgroup");
    return cgroup_home_parse(buf_str(&membership), buf_str(&mounts), home, err);
}

static bool file_lists_memory(int home_fd, const char *name)
{
    AUTO_BUF Buf text = {0};
    return kernel_file_read(home_fd, name, &text) && lists_memory(buf_str(&text));
}

static bool is_alone_in(int home_fd, const char *members_file)
{
    AUTO_BUF Buf text = {0};
    int64_t only_pid;
    return kernel_file_read(home_fd, members_file, &text) &&
           str_to_int(buf_str(&text), &only_pid) && only_pid == getpid();
}

static void leave_leaf(int home_fd)
{
    if (kernel_file_write(home_fd, "cgroup.procs", "0"))
        unlinkat(home_fd, LEAF, AT_REMOVEDIR);
}

static bool prepare_v2(int home_fd, const char *path, Error *err)
{
    if (file_lists_memory(home_fd, "cgroup.subtree_control"))
        return true;
    if (!file_lists_memory(home_fd, "cgroup.controllers"))
        return fail(err, "%s has not been given the memory controller", path);
    if (!is_alone_in(home_fd, "cgroup.procs"))
        return fail(err, "%s holds other processes too", path);

    if ((mkdirat(home_fd, LEAF, 0755) == 0 || errno == EEXIST) &&
        kernel_file_write(home_fd, LEAF "/cgroup.procs", "0") &&
        kernel_file_write(home_fd, "cgroup.subtree_control", "+memory")) {
        made_leaf = true;
        return true;
    }
    error_set_errno(err, "cannot pass on the memory controller of %s", path);
    leave_leaf(home_fd);
    return false;
}

/* Without use_hierarchy, a child would take the job out from under its parent's limit. */
static bool prepare_v1(int home_fd, const char *path, Error *err)
{
    AUTO_BUF Buf text = {0};
    return (kernel_file_read(home_fd, "memory.use_hierarchy", &text) &&
            str_starts_with(buf_str(&text), STR("1"))) ||
           fail(err, "%s does not account for its children", path);
}

bool cgroup_home_prepare(const CgroupHome *home, Error *err)
{
    AUTO_CLOSE int home_fd = open(home->path, O_PATH | O_CLOEXEC);
    if (home_fd < 0 || access(home->path, W_OK) != 0)
        return fail_errno(err, "cannot make a cgroup in %s", home->path);
    return (home->version == 2 ? prepare_v2 : prepare_v1)(home_fd, home->path, err);
}

static bool is_last_to_leave(int home_fd)
{
    AUTO_BUF Buf text = {0};
    return is_alone_in(home_fd, LEAF "/cgroup.procs") &&
           kernel_file_read(home_fd, "cgroup.stat", &text) &&
           kernel_keyed_number(buf_str(&text), "nr_descendants", 0) == 1;
}

void cgroup_home_restore(void)
{
    Error ignored;
    CgroupHome home;
    if (!cgroup_home_find(&home, &ignored) || home.version != 2)
        return;
    AUTO_CLOSE int home_fd = open(home.path, O_PATH | O_CLOEXEC);

    /* Of several that leave together, none would be the last unless one of them waited. */
    int64_t deadline_ms = clock_steady_ms() + (made_leaf ? FAREWELL_MS : 0);
    made_leaf = false;
    while (!is_last_to_leave(home_fd)) {
        if (clock_steady_ms() >= deadline_ms)
            return;
        usleep(RETRY_US);
    }
    if (kernel_file_write(home_fd, "cgroup.subtree_control", "-memory"))
        leave_leaf(home_fd);
}
