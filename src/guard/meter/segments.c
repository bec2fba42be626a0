#include "guard/meter/segments.h"

#include "base/units.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/kernel_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    SYSV_DEVICE = 0, /* no filesystem has it */
    BLOCK_BYTES = 512,
    RESCAN_NS = 1000 * 1000 * 1000,
    /* The rest after a scan, in multiples of its cost. */
    REST_WHILE_GROWING = 3,
    REST_OTHERWISE = 200,
};

typedef struct {
    uint64_t device, inode;
} SegmentId;

typedef struct {
    SegmentId id;
    char *path; /* by which to find a file once it is closed; or NULL */
    int64_t bytes;
    int64_t inherited_bytes; /* what it held before the job came */
    bool is_seen;            /* in the scan under way */
} Segment;

typedef struct Device {
    dev_t id;
    bool is_tmpfs;
} Device;

static void forget(Segments *segments, Segment *segment)
{
    map_remove(&segments->by_id, MAP_KEY(segment->id));
    free(segment->path);
    free(segment);
}

/* Forgets those that the scan did not see, and adds up the rest. */
static void conclude_scan(Segments *segments)
{
    AUTO_VEC VEC(Segment *) gone = {0};
    segments->total_bytes = 0;
    MAP_EACH(entry, &segments->by_id) {
        Segment *segment = entry->value;
        if (segment->is_seen)
            segments->total_bytes += segment->bytes - segment->inherited_bytes;
        else
            VEC_PUSH(&gone, segment);
        segment->is_seen = false;
    }
    VEC_EACH(segment, &gone)
        forget(segments, *segment);
}

static int64_t machine_shared_bytes(void)
{
    struct sysinfo machine = {0};
    sysinfo(&machine);
    return (int64_t)machine.sharedram * machine.mem_unit;
}

void segments_reset(Segments *segments)
{
    conclude_scan(segments);
    segments->devices.count = 0;
    segments->job_began_epoch_ns = clock_read_ns(CLOCK_REALTIME_COARSE); /* as files are stamped */
    segments->machine_bytes = machine_shared_bytes();
    segments->scanned_at_ns = clock_steady_ns();
    segments->rest_until_ns = segments->found_at_ns = 0;
}

void segments_free(Segments *segments)
{
    conclude_scan(segments);
    map_free(&segments->by_id);
    VEC_FREE(&segments->devices);
    buf_free(&segments->text);
}

static Segment *find(const Segments *segments, SegmentId id)
{
    return map_get(&segments->by_id, MAP_KEY(id));
}

static Segment *add(Segments *segments, SegmentId id)
{
    Segment *segment = xmalloc(sizeof *segment);
    *segment = (Segment){.id = id};
    map_put(&segments->by_id, MAP_KEY(segment->id), segment);
    segments->found_at_ns = clock_steady_ns();
    return segment;
}

static void note_size(Segment *segment, int64_t bytes)
{
    segment->bytes = bytes;
    segment->inherited_bytes = MIN(segment->inherited_bytes, bytes);
    segment->is_seen = true;
}

/* It never waits for a file server. */
static bool examine(const char *path, struct statx *file, SegmentId *id)
{
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_BASIC_STATS | STATX_BTIME, file) != 0)
        return false;
    *id = (SegmentId){makedev(file->stx_dev_major, file->stx_dev_minor), file->stx_ino};
    return S_ISREG(file->stx_mode) && file->stx_dev_major == 0;
}

static bool is_on_tmpfs(Segments *segments, dev_t id, const char *path)
{
    VEC_EACH(device, &segments->devices) {
        if (device->id == id)
            return device->is_tmpfs;
    }
    /* The descriptor may have been closed and reused since, so hold what it is now and check. */
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat file;
    struct statfs filesystem;
    if (fd < 0 || fstat(fd, &file) != 0 || file.st_dev != id || fstatfs(fd, &filesystem) != 0)
        return false;
    VEC_PUSH(&segments->devices, (Device){id, filesystem.f_type == TMPFS_MAGIC});
    return VEC_LAST(&segments->devices).is_tmpfs;
}

/* Before Linux 5.18 tmpfs keeps no birth time; a file with no name is then taken to be new. */
static bool is_new(const Segments *segments, const struct statx *file)
{
    if (!(file->stx_mask & STATX_BTIME))
        return file->stx_nlink == 0;
    return file->stx_btime.tv_sec * 1000000000 + file->stx_btime.tv_nsec >=
           segments->job_began_epoch_ns;
}

/* A link in /proc/PID/fd has the permissions with which its file was opened. */
static bool is_open_for_writing(const char *link)
{
    struct stat status;
    return lstat(link, &status) == 0 && (status.st_mode & S_IWUSR);
}

static void scan_descriptor(Segments *segments, pid_t pid, int fd)
{
    char link[48];
    snprintf(link, sizeof link, "/proc/%d/fd/%d", pid, fd);
    struct statx file;
    SegmentId id;
    if (!examine(link, &file, &id) || !is_on_tmpfs(segments, id.device, link))
        return;
    int64_t bytes = (int64_t)file.stx_blocks * BLOCK_BYTES;
    Segment *segment = find(segments, id);
    if (!segment) {
        /* Others may be writing to an old file that the job has as a standard stream. */
        if (!is_open_for_writing(link) || (fd <= STDERR_FILENO && !is_new(segments, &file)))
            return;
        segment = add(segments, id);
        segment->inherited_bytes = is_new(segments, &file) ? 0 : bytes;
        segment->path = file.stx_nlink ? realpath(link, NULL) : NULL;
    }
    note_size(segment, bytes);
}

static void scan_closed_files(Segments *segments)
{
    MAP_EACH(entry, &segments->by_id) {
        Segment *segment = entry->value;
        struct statx file;
        SegmentId id;
        if (!segment->is_seen && segment->path && examine(segment->path, &file, &id) &&
            find(segments, id) == segment)
            note_size(segment, (int64_t)file.stx_blocks * BLOCK_BYTES);
    }
}

/* key shmid perms size cpid lpid nattch uid gid cuid cgid atime dtime ctime rss swap */
static void scan_sysv(Segments *segments, const Tree *tree)
{
    enum { SHMID = 1, CPID = 4, CTIME = 13, RSS, SWAP };
    if (!kernel_file_read(AT_FDCWD, "/proc/sysvipc/shm", &segments->text))
        return;
    for (Str rest = buf_str(&segments->text), line; str_next_line(&rest, &line);) {
        int64_t field[SWAP + 1];
        for (size_t i = 0; i < COUNT_OF(field); i++)
            field[i] = kernel_next_number(&line);
        SegmentId id = {SYSV_DEVICE, (uint64_t)field[SHMID]};
        Segment *segment = find(segments, id);
        if (!segment && tree_find(tree, (pid_t)field[CPID]) &&
            field[CTIME] >= segments->job_began_epoch_ns / 1000000000)
            segment = add(segments, id);
        if (segment)
            note_size(segment, field[RSS] + field[SWAP]);
    }
}

void segments_scan(Segments *segments, const Tree *tree)
{
    int64_t began_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t before_bytes = segments->total_bytes;
    segments->machine_bytes = machine_shared_bytes();

    AUTO_VEC PidVec fds = {0};
    VEC_EACH(process, &tree->processes) {
        fds.count = 0;
        proc_list((*process)->live_thread, "fd", &fds);
        VEC_EACH(fd, &fds)
            scan_descriptor(segments, (*process)->live_thread, *fd);
    }
    scan_closed_files(segments);
    scan_sysv(segments, tree);
    conclude_scan(segments);

    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_cpu_ns;
    bool is_growing = segments->total_bytes > before_bytes;
    segments->scanned_at_ns = clock_steady_ns();
    segments->rest_until_ns =
        segments->scanned_at_ns + cost_ns * (is_growing ? REST_WHILE_GROWING : REST_OTHERWISE);
}

void segments_follow(Segments *segments, const Tree *tree)
{
    int64_t now_ns = clock_steady_ns();
    if (now_ns < segments->rest_until_ns || tree->ran_at_ns < segments->scanned_at_ns)
        return;
    /* The machine's figure can stand still while one job gains what another frees. */
    if (now_ns - segments->rest_until_ns > RESCAN_NS ||
        llabs(machine_shared_bytes() - segments->machine_bytes) >= 256 * KIB)
        segments_scan(segments, tree);
}

int64_t segments_mapped_by(Segments *segments, const Process *process)
{
    if (!segments->total_bytes || !process->memory.shmem)
        return 0;
    if (!proc_read(process->live_thread, "smaps", &segments->text))
        return process->memory.shmem;
    int64_t bytes = 0;
    ProcMapping mapping;
    for (Str rest = buf_str(&segments->text); proc_next_mapping(&rest, &mapping);) {
        SegmentId id = {mapping.is_sysv ? SYSV_DEVICE : mapping.device, mapping.inode};
        if ((mapping.is_sysv || mapping.device) && find(segments, id))
            bytes += mapping.share_bytes;
    }
    return bytes;
}
