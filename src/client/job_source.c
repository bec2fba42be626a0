#include "client/job_source.h"

#include "base/map.h"
#include "client/ad_file.h"
#include "client/client.h"
#include "client/home.h"
#include "client/log_jobs.h"
#include "engine/live.h"
#include "policy/usage.h"
#include "store/reader.h"
#include "sys/clock.h"

struct JobSource {
    JobQuery query;
    Arena arena;

    AdReader *file;
    size_t ads_read;
    bool is_loaded; /* all the ads of the file are in `loaded` */
    Ads loaded;
    size_t handed_out;
    Arena scratch;

    StoreReader *store;
    JobScan *scan;
    ScanTable table;
    Map running; /* from RunId, and from JobId, to RunUsage */
    int64_t now;
};

/* For a file that can only be read forwards, and is wanted backwards. */
static bool load_file(JobSource *source, Error *err)
{
    for (Ad *ad; ad_file_next(source->file, &source->ads_read, &ad, err);) {
        if (!ad)
            return true;
        VEC_PUSH_IN(&source->arena, &source->loaded, ad_copy(&source->arena, ad));
    }
    return false;
}

static bool open_file(JobSource *source, Error *err)
{
    source->is_loaded = source->query.is_log;
    if (source->query.is_log)
        return log_jobs_read(&source->arena, source->query.file, &source->loaded, err);
    AdDirection direction = source->query.newest_first ? AD_READ_BACKWARDS : AD_READ_FORWARDS;
    source->file = ad_reader_open(source->query.file, direction, err);
    if (!source->file)
        return false;
    source->is_loaded = ad_reader_direction(source->file) != direction;
    return !source->is_loaded || load_file(source, err);
}

static bool read_from_file(JobSource *source, Ad **job, Error *err)
{
    if (!source->is_loaded)
        return ad_file_next(source->file, &source->ads_read, job, err);
    *job = NULL;
    size_t left = source->loaded.count - source->handed_out;
    if (left) {
        size_t index = source->query.newest_first ? left - 1 : source->handed_out;
        source->handed_out++;
        arena_reset(&source->scratch);
        *job = ad_copy(&source->scratch, source->loaded.items[index]);
    }
    return true;
}

static bool is_wanted(const JobQuery *query, const Ad *job)
{
    return (!query->only.cluster || job_id_covers(query->only, job_id_of(job))) &&
           (!query->status || int_of(job, NAME("JobStatus"), 0) == query->status) &&
           (!query->selection || selection_matches(query->selection, job));
}

static bool next_from_file(JobSource *source, Ad **job, Error *err)
{
    while (read_from_file(source, job, err)) {
        if (!*job || is_wanted(&source->query, *job))
            return true;
    }
    return false;
}

static void add_usage(Ad *job, const RunUsage *usage)
{
    const double us_per_s = 1e6;
    int64_t peak_kib = divide_up(usage->peak_bytes, KIB);
    if (peak_kib)
        usage_write_memory(job, NULL, peak_kib, MAX(int_of(job, NAME("ImageSize"), 0), peak_kib));
    ad_put(job, NAME("MemoryInUse"), value_int(divide_up(usage->memory_bytes, MIB)));
    if (usage->lease_bytes)
        ad_put(job, NAME("PlimsollLease"), value_int(usage->lease_bytes / MIB));
    if (usage->timeline.count) {
        AUTO_BUF Buf timeline = {0};
        timeline_format(&timeline, &usage->timeline);
        ad_put(job, NAME("MemoryTimeline"), value_string(buf_str(&timeline)));
    }
    if (usage->is_held)
        ad_put(job, NAME("PlimsollWaitsForMemory"), value_bool(true));
    ad_put(job, NAME("RemoteUserCpu"), value_real((double)usage->user_cpu_us / us_per_s));
    ad_put(job, NAME("RemoteSysCpu"), value_real((double)usage->system_cpu_us / us_per_s));
}

static void bring_cluster_up_to_date(void *context, Ad *cluster, const Tally *tally)
{
    const JobSource *source = context;
    if (source->table != SCAN_QUEUE)
        return;
    ad_put(cluster, NAME("ServerTime"), value_int(source->now));
    if (tally->pending)
        ad_put(cluster, NAME("JobMaterializeNextProcId"), value_int(tally_next_proc(tally)));
}

static void bring_up_to_date(const JobSource *source, const ScannedJob *job)
{
    if (source->table != SCAN_QUEUE || (job->status != JOB_RUNNING && job->status != JOB_SUSPENDED))
        return;
    RunId run = {job->id, job->attempt};
    const RunUsage *usage = map_get(&source->running, MAP_KEY(run));
    if (usage)
        add_usage(job->ad, usage);
}

/* What the store has of a running job is out of date, so it is judged only once that is mended. */
static bool is_judged_late(const JobSource *source, JobId id)
{
    return source->running.count && map_get(&source->running, MAP_KEY(id));
}

static bool may_be_selected(void *context, JobId id, const Ad *job)
{
    const JobSource *source = context;
    return is_judged_late(source, id) || selection_matches(source->query.selection, job);
}

static void start_scan(JobSource *source, ScanTable table)
{
    const JobQuery *query = &source->query;
    if (source->scan)
        job_scan_close(source->scan);
    source->table = table;
    ScanSpec spec = {table,
                     query->only,
                     query->status,
                     query->newest_first,
                     .amend_cluster = bring_cluster_up_to_date,
                     .context = source};
    if (query->selection && !selection_takes_all(query->selection)) {
        spec.id_test = selection_id_test(query->selection);
        spec.wants = may_be_selected;
    }
    source->scan = job_scan_open(source->store, spec);
}

static bool open_pool(JobSource *source, Error *err)
{
    const char *home = home_find(&source->arena, err);
    if (!home || !client_revive(home, err) || !(source->store = store_reader_open(home, err)))
        return false;
    source->now = clock_epoch_s();
    source->running.arena = &source->arena;
    if (source->query.part != FROM_HISTORY) {
        RunUsages usages = live_usage_list(&source->arena, home);
        VEC_EACH(usage, &usages) {
            map_put(&source->running, MAP_KEY(usage->run), usage);
            map_put(&source->running, MAP_KEY(usage->run.job), usage);
        }
    }
    start_scan(source, source->query.part == FROM_HISTORY ? SCAN_HISTORY : SCAN_QUEUE);
    return true;
}

static bool next_scanned(JobSource *source, const ScannedJob **scanned, Error *err)
{
    if (!job_scan_next(source->scan, scanned, err))
        return false;
    PoolPart part = source->query.part;
    if (*scanned || source->table != SCAN_QUEUE || part == FROM_QUEUE)
        return true;
    start_scan(source, part == FROM_QUEUE_AND_HISTORY ? SCAN_HISTORY : SCAN_PENDING);
    return job_scan_next(source->scan, scanned, err);
}

static bool next_from_pool(JobSource *source, Ad **job, Error *err)
{
    const Selection *selection = source->query.selection;
    const ScannedJob *scanned;
    do {
        if (!next_scanned(source, &scanned, err))
            return false;
        if (scanned)
            bring_up_to_date(source, scanned);
    } while (scanned && selection && is_judged_late(source, scanned->id) &&
             !selection_matches(selection, scanned->ad));
    *job = scanned ? scanned->ad : NULL;
    if (*job && source->query.shown_whole)
        ad_put(*job, NAME("GlobalJobId"), value_string(text_of(*job, NAME("GlobalJobId"))));
    return true;
}

JobSource *job_source_open(JobQuery query, Error *err)
{
    JobSource *source = xcalloc(1, sizeof *source);
    source->query = query;
    if (query.selection && !query.file)
        source->query.only = selection_scope(query.selection);
    if (query.file ? open_file(source, err) : open_pool(source, err))
        return source;
    job_source_close(source);
    return NULL;
}

bool job_source_next(JobSource *source, Ad **job, Error *err)
{
    return source->query.file ? next_from_file(source, job, err) : next_from_pool(source, job, err);
}

bool job_source_tally(JobSource *source, int32_t first, int32_t last, Tally *tally, Error *err)
{
    return store_tally(source->store, first, last, tally, err);
}

void job_source_close(JobSource *source)
{
    if (!source)
        return;
    ad_reader_close(source->file);
    if (source->scan)
        job_scan_close(source->scan);
    if (source->store)
        store_reader_close(source->store);
    arena_free(&source->scratch);
    arena_free(&source->arena);
    free(source);
}
