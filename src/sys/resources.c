#include "sys/resources.h"

#include "base/arena.h"
#include "base/units.h"
#include "sys/kernel_file.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

enum { MAX_CPUS = 8192 };

static Str read_or_empty(Arena *arena, const char *path)
{
    AUTO_BUF Buf text = {0};
    return kernel_file_read(AT_FDCWD, path, &text) ? arena_str(arena, buf_str(&text)) : STR("");
}

/* "max", -1, 0 and nothing at all each mean that there is no limit. */
static int64_t parse_limit(Str text)
{
    int64_t limit;
    return str_to_int(text, &limit) && limit > 0 ? limit : INT64_MAX;
}

static Str read_control(Arena *arena, const char *folder, const char *name)
{
    return read_or_empty(arena, arena_printf(arena, "%s/%s", folder, name));
}

static int64_t memory_limit_bytes(Arena *arena, const char *folder, bool unified)
{
    return parse_limit(
        read_control(arena, folder, unified ? "memory.max" : "memory.limit_in_bytes"));
}

static int64_t cpu_limit(Arena *arena, const char *folder, bool unified)
{
    Str quota, period;
    if (unified) {
        str_cut(read_control(arena, folder, "cpu.max"), ' ', &quota, &period);
    } else {
        quota = read_control(arena, folder, "cpu.cfs_quota_us");
        period = read_control(arena, folder, "cpu.cfs_period_us");
    }
    int64_t quota_us = parse_limit(quota), period_us = parse_limit(period);
    return quota_us == INT64_MAX || period_us == INT64_MAX ? INT64_MAX
                                                           : divide_up(quota_us, period_us);
}

static bool lists(Str controllers, const char *wanted)
{
    for (Str each; str_next_token(&controllers, ",", &each);)
        if (str_is(each, wanted))
            return true;
    return false;
}

/*
 * The tightest limit from this process's cgroup up to the root. A container may show only the upper
 * part of the path, so folders that are missing are passed over.
 *
 *     0::/user.slice/session-3.scope
 *     4:cpu,cpuacct:/slurm/uid_1000/job_7
 */
static int64_t cgroup_limit(const char *root, const char *controller,
                            int64_t (*limit_in)(Arena *, const char *folder, bool unified))
{
    AUTO_ARENA Arena arena = {0};
    Str rest = read_or_empty(&arena, arena_printf(&arena, "%s/proc/self/cgroup", root));
    int64_t tightest = INT64_MAX;
    for (Str line, id, controllers, path; str_next_line(&rest, &line);) {
        if (!str_cut(line, ':', &id, &line) || !str_cut(line, ':', &controllers, &path))
            continue;
        bool unified = controllers.len == 0;
        if (!unified && !lists(controllers, controller))
            continue;
        for (size_t end = 0; end <= path.len; end++) {
            if (end < path.len && path.ptr[end] != '/')
                continue;
            const char *folder = arena_printf(&arena, "%s/sys/fs/cgroup/%s%.*s", root,
                                              unified ? "" : controller, (int)end, path.ptr);
            int64_t limit = limit_in(&arena, folder, unified);
            tightest = MIN(tightest, limit);
        }
    }
    return tightest;
}

const char *slurm_allocation(void)
{
    return getenv("SLURM_JOB_ID") ?: "";
}

static int64_t slurm_limit(const char *variable)
{
    return parse_limit(str_from(getenv(variable)));
}

int64_t usable_cpus(const char *root)
{
    cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];
    int64_t cpus = sched_getaffinity(0, sizeof allowed, allowed) == 0
                       ? CPU_COUNT_S(sizeof allowed, allowed)
                       : sysconf(_SC_NPROCESSORS_ONLN);
    int64_t quota = cgroup_limit(root, "cpu", cpu_limit),
            granted = slurm_limit("SLURM_CPUS_ON_NODE");
    return MAX(MIN(cpus, MIN(quota, granted)), 1);
}

int64_t usable_memory_mib(const char *root)
{
    int64_t installed = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    int64_t limit = cgroup_limit(root, "memory", memory_limit_bytes);
    int64_t granted_mib = slurm_limit("SLURM_MEM_PER_NODE");
    if (granted_mib == INT64_MAX &&
        __builtin_mul_overflow(slurm_limit("SLURM_MEM_PER_CPU"), slurm_limit("SLURM_CPUS_ON_NODE"),
                               &granted_mib))
        granted_mib = INT64_MAX;
    return MAX(MIN(MIN(installed, limit) / MIB, granted_mib), 1);
}

/* A fiftieth, but not less than a fast job takes between two looks, nor more than is ever needed.
 */
static int64_t reserve_bytes(int64_t total_bytes)
{
    return MIN(MIN(MAX(total_bytes / 50, 256 * MIB), total_bytes / 10), 2 * GIB);
}

static int64_t cgroup_spare_bytes(Arena *arena, const char *folder, bool unified, int reserve_parts)
{
    int64_t limit = memory_limit_bytes(arena, folder, unified);
    if (limit >= TIB << 10)
        return INT64_MAX;
    Str usage = read_control(arena, folder, unified ? "memory.current" : "memory.usage_in_bytes");
    Str stat = read_control(arena, folder, "memory.stat");
    int64_t cache =
        kernel_keyed_number(stat, unified ? "inactive_file" : "total_inactive_file", 0) +
        kernel_keyed_number(stat, unified ? "active_file" : "total_active_file", 0);
    /* V1 does not tell cached names and inodes from the kernel's other memory, which is small. */
    Str kernel = unified ? STR("") : read_control(arena, folder, "memory.kmem.usage_in_bytes");
    cache += kernel_keyed_number(stat, "slab_reclaimable", kernel_next_number(&kernel));
    return limit - reserve_bytes(limit) / reserve_parts - (kernel_next_number(&usage) - cache);
}

static int64_t bytes_beyond_reserve(Arena *arena, const char *folder, bool unified)
{
    return cgroup_spare_bytes(arena, folder, unified, 1);
}

static int64_t bytes_beyond_half_reserve(Arena *arena, const char *folder, bool unified)
{
    return cgroup_spare_bytes(arena, folder, unified, 2);
}

/*
 * ZFS gives up its cache when memory is wanted, but MemAvailable leaves that out.
 *
 *     size    4    8589934592
 */
static int64_t zfs_cache_bytes(Arena *arena, const char *root)
{
    Str rest = read_or_empty(arena, arena_printf(arena, "%s/proc/spl/kstat/zfs/arcstats", root));
    int64_t bytes = 0;
    for (Str line, name; str_next_line(&rest, &line);) {
        if (!str_next_token(&line, " ", &name) || !(str_is(name, "size") || str_is(name, "c_min")))
            continue;
        kernel_next_number(&line);
        bytes += (str_is(name, "size") ? 1 : -1) * kernel_next_number(&line);
    }
    return MAX(bytes, 0);
}

MachineMemory machine_memory(const char *root)
{
    AUTO_ARENA Arena arena = {0};
    Str meminfo = read_or_empty(&arena, arena_printf(&arena, "%s/proc/meminfo", root));
    int64_t reserve = reserve_bytes(kernel_keyed_number(meminfo, "MemTotal:", 0) * KIB);
    int64_t available =
        kernel_keyed_number(meminfo, "MemAvailable:", TIB) * KIB + zfs_cache_bytes(&arena, root);
    int64_t in_cgroups = cgroup_limit(root, "memory", bytes_beyond_reserve);
    return (MachineMemory){
        .spare_mib = MIN(available - reserve, in_cgroups) / MIB,
        .is_threatened =
            available < reserve / 2 ||
            (in_cgroups < 0 && cgroup_limit(root, "memory", bytes_beyond_half_reserve) < 0)};
}
