#include "check/model/range.h"

static void pin_each(World *world, const char *const *names, Range range)
{
    for (; *names; names++)
        world_pin(world, *names, range);
}

void world_pin(World *world, const char *name, Range range)
{
    if (world->pin_count < MAX_PINS)
        world->pins[world->pin_count++] = (Pin){name, range};
}

World world_of_status(const Checker *checker, JobStatus status)
{
    World world = {.checker = checker, .status = (int)status};
    world_pin(&world, "JobStatus", range_exactly(status));
    return world;
}

World world_of_exit(const Checker *checker, bool by_signal)
{
    World world = {.checker = checker};
    world_pin(&world, "ExitBySignal", range_exactly(by_signal));
    world_pin(&world, by_signal ? "ExitCode" : "ExitSignal", (Range){.undefined = true});
    return world;
}

World world_of_young_run(const Checker *checker, double seconds)
{
    static const char *const starts[] = {"QDate",
                                         "EnteredCurrentStatus",
                                         "JobStartDate",
                                         "JobCurrentStartDate",
                                         "JobCurrentStartExecutingDate",
                                         "ShadowBday",
                                         "JobStart",
                                         "EnteredCurrentState",
                                         "EnteredCurrentActivity",
                                         NULL};
    static const char *const durations[] = {"TotalJobRunTime", "RemoteWallClockTime",
                                            "RemoteUserCpu", "RemoteSysCpu", NULL};
    World world = world_of_status(checker, JOB_RUNNING);
    pin_each(&world, starts, range_between(WORLD_NOW - seconds, WORLD_NOW));
    pin_each(&world, durations, range_between(0, seconds));
    return world;
}

World world_of_usage(const Checker *checker, double share)
{
    enum { MEMORY_MIB = 1024, DISK_KIB = 1 << 20 };
    static const char *const memories[] = {"RequestMemory", "MemoryProvisioned", "Memory", NULL};
    static const char *const sizes[] = {"ResidentSetSize", "ResidentSetSize_RAW", "ImageSize",
                                        NULL};
    static const char *const disks[] = {"RequestDisk", "Disk", NULL};
    static const char *const counts[] = {"NumJobStarts", "JobRunCount", "NumShadowStarts",
                                         "RequestCpus",  "Cpus",        NULL};
    World world = world_of_young_run(checker, 1);
    pin_each(&world, memories, range_exactly(MEMORY_MIB));
    pin_each(&world, disks, range_exactly(DISK_KIB));
    pin_each(&world, counts, range_exactly(1));
    pin_each(&world, sizes, range_exactly(share * MEMORY_MIB * KIB));
    world_pin(&world, "MemoryUsage", range_exactly(share * MEMORY_MIB));
    world_pin(&world, "DiskUsage", range_exactly(share * DISK_KIB));
    world_pin(&world, "JobUniverse", range_exactly(UNIVERSE_VANILLA));
    return world;
}
