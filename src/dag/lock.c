#include "dag/lock.h"

#include "sys/file.h"

#include <errno.h>
#include <unistd.h>

#define LOCK_SUFFIX ".lock"

enum { LOCK_MAX_BYTES = 4096 };

/* Ids start again in a new pool, so the job must also be a manager, and of this DAG. */
static bool is_managing(StoreReader *store, int32_t cluster, const char *submit_file,
                        bool *managing, Error *err)
{
    JobScan *scan = job_scan_open(store, (ScanSpec){.table = SCAN_QUEUE, .only = {cluster, 0}});
    const ScannedJob *job = NULL;
    bool scanned = job_scan_next(scan, &job, err);
    *managing =
        scanned && job && job->status != JOB_COMPLETED &&
        strcmp(basename(ad_get_string(job->ad, "JobSubmitFile", "")), basename(submit_file)) == 0;
    job_scan_close(scan);
    return scanned;
}

bool lock_read(const DagOptions *options, StoreReader *store, int32_t own, int32_t *holder,
               Error *err)
{
    AUTO_ARENA Arena arena = {0};
    Str text = STR("");
    JobId id;
    bool managing = false;
    if (!file_read(&arena, dag_file(&arena, options, LOCK_SUFFIX), LOCK_MAX_BYTES, &text, err) &&
        err->code != ENOENT)
        return false;
    bool locked = job_id_parse(str_trim(text), &id);
    *holder = locked ? id.cluster : 0;
    if (locked && *holder != own &&
        !is_managing(store, *holder, dag_file(&arena, options, ".condor.sub"), &managing, err))
        return false;
    return !managing || fail(err, "job %d is still running %s; `plimsoll rm %d` ends it", *holder,
                             dag_file(&arena, options, ""), *holder);
}

bool lock_write(const DagOptions *options, int32_t own, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    return file_replace(dag_file(&arena, options, LOCK_SUFFIX),
                        str_from(arena_printf(&arena, "%d\n", own)), 0666, FILE_DURABLE, err);
}

bool lock_remove(const DagOptions *options, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const char *path = dag_file(&arena, options, LOCK_SUFFIX);
    return unlink(path) == 0 || errno == ENOENT || fail_errno(err, "cannot remove %s", path);
}
