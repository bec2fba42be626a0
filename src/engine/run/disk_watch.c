#include "engine/run/disk_watch.h"

#include "base/units.h"
#include "sys/clock.h"

#include <sys/statvfs.h>

enum {
    FIRST_LOOK_MS = 250,
    SLICE_ENTRIES = 64,
    SLICE_PAUSE_MS = 20,

    /* The pool's disk keeps this part of its size free, up to MOST_RESERVE_BYTES. */
    RESERVE_DIVISOR = 20,
    MOST_RESERVE_BYTES = 512 << 20,

    /* Free space is looked at before writing at this rate can have used it up. */
    FASTEST_BYTES_PER_MS = 4 << 20,
    SOONEST_LOOK_MS = 100,
};

void disk_watch_begin(DiskWatch *watch)
{
    disk_walk_end(&watch->walk);
    watch->due_ms = watch->measure_ms = clock_steady_ms() + FIRST_LOOK_MS;
}

typedef struct {
    int64_t size_bytes, spare_bytes; /* spare is what is free beyond the reserve */
} DiskRoom;

static DiskRoom room_on_pools_disk(const Run *run)
{
    struct statvfs disk;
    if (!run->space->place.is_pools_disk || statvfs(run->site->home, &disk) != 0 || !disk.f_blocks)
        return (DiskRoom){INT64_MAX, INT64_MAX};
    int64_t size_bytes = (int64_t)(disk.f_blocks * disk.f_frsize);
    return (DiskRoom){size_bytes, (int64_t)(disk.f_bavail * disk.f_frsize) -
                                      MIN(size_bytes / RESERVE_DIVISOR, MOST_RESERVE_BYTES)};
}

/* A job that keeps within its request is not to blame, unless it holds most of the disk. */
static void judge_room(Run *run, DiskRoom room, int64_t used_bytes)
{
    int64_t request_kib = ad_get_int(run->slot, "Disk", INT64_MAX);
    if (room.spare_bytes >= 0 ||
        (used_bytes / KIB <= request_kib && used_bytes <= room.size_bytes / 2))
        return;
    error_set(&run->progress.failure.err, NO_ORIGIN, SUBCODE_DISK,
              "Job has %s in its scratch folder, and was about to fill the disk that the pool "
              "needs. Set EXECUTE to a folder on a larger disk.",
              size_text(used_bytes).text);
    run_fail(run, REASON_OUT_OF_RESOURCES);
}

void disk_watch_look(DiskWatch *watch, Run *run)
{
    const Scratch *scratch = &run->space->scratch;
    int64_t now_ms = clock_steady_ms();
    DiskRoom room = room_on_pools_disk(run);
    if (now_ms >= watch->measure_ms || room.spare_bytes < 0) {
        bool is_untouched = scratch_is_untouched(scratch);
        bool is_whole = is_untouched || scratch_measure(scratch, &watch->walk, SLICE_ENTRIES);
        watch->measure_ms = now_ms + (is_whole ? DISK_INTERVAL_MS : SLICE_PAUSE_MS);
        if (!is_untouched) {
            run->progress.disk_bytes = MAX(run->progress.disk_bytes, watch->walk.bytes);
            judge_room(run, room, watch->walk.taken_bytes);
        }
    }
    int64_t safe_ms = MIN(room.spare_bytes / FASTEST_BYTES_PER_MS, DISK_INTERVAL_MS);
    watch->due_ms = MIN(watch->measure_ms, now_ms + MAX(safe_ms, SOONEST_LOOK_MS));
}
