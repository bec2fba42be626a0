#include "store/reader.h"

#include "classad/eval.h"
#include "classad/lines.h"
#include "store/schema.h"
#include "sys/path.h"

#include <errno.h>
#include <unistd.h>

enum {
    FIRST_PAGE_ROWS = 64,
    PAGE_ROWS = 4096,
    PAGE_JOBS = 1024,
    PAGE_BYTES = 1 << 20,
    CACHED_CLUSTERS = 1024
};

struct StoreReader {
    Db db;
    bool is_open;
    bool has_tables;
    JobScan *paging; /* the scan that is reading a page */
    Arena id_arena;
    Ad *ids;
};

typedef struct {
    int32_t id;
    Ad *ad;
    Tally tally;
} CachedCluster;

typedef struct {
    ScannedJob job;
    Str text;
    const CachedCluster *cluster;
} PagedJob;

struct JobScan {
    StoreReader *reader;
    ScanSpec spec;
    KeyRange unread; /* of ids in the queue, and of numbers in history */
    int page_rows;   /* small at first, for those who want only the latest */
    int rows_left;   /* that the page being read may yet look at */
    size_t page_bytes;
    bool finished;

    Arena page_arena;
    VEC(PagedJob) page;
    size_t next;
    Arena job_arena;
    Arena cluster_arena;
    Map clusters;
    const CachedCluster *last_cluster;
};

/* Called from SQL, so that a row that fails is never fetched. */
static void passes_id_test(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    StoreReader *reader = sqlite3_user_data(context);
    JobId id = job_of_key(sqlite3_value_int64(values[0]));
    ad_put(reader->ids, NAME("ProcId"), value_int(id.proc));
    ad_put(reader->ids, NAME("ClusterId"), value_int(id.cluster));
    Eval eval = {.arena = &reader->id_arena, .my = reader->ids};
    sqlite3_result_int(context, value_is_true(expr_eval(&eval, reader->paging->spec.id_test)));
}

static void take_row(sqlite3_context *context, int count, sqlite3_value **values);

static void add_function(StoreReader *reader, const char *name, int count,
                         void (*function)(sqlite3_context *, int, sqlite3_value **))
{
    if (!reader->db.failed &&
        sqlite3_create_function(reader->db.sqlite, name, count, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                reader, function, NULL, NULL) != SQLITE_OK)
        db_note_failure(&reader->db);
}

StoreReader *store_reader_open(const char *home, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    StoreReader *reader = xcalloc(1, sizeof *reader);
    if (access(path_join(&arena, home, STORE_FILE), F_OK) != 0 && errno == ENOENT)
        return reader;

    reader->is_open = true;
    db_open(&reader->db, home, SQLITE_OPEN_READONLY);
    reader->has_tables = schema_exists(&reader->db);
    reader->ids = ad_new(&reader->id_arena, NULL);
    add_function(reader, "passes_id_test", 1, passes_id_test);
    add_function(reader, "take_row", -1, take_row);
    /* A scan reads each page once, and reusing a few is quicker than touching fresh memory. */
    db_script(&reader->db, "PRAGMA cache_size = 24");
    if (db_check(&reader->db, err))
        return reader;
    store_reader_close(reader);
    return NULL;
}

void store_undo_torn_commit(const char *home)
{
    Db db;
    db_open(&db, home, SQLITE_OPEN_READWRITE);
    schema_exists(&db);
    db_close(&db);
}

void store_reader_close(StoreReader *reader)
{
    if (reader && reader->is_open) {
        db_close(&reader->db);
        arena_free(&reader->id_arena);
    }
    free(reader);
}

bool store_tally(StoreReader *reader, int32_t first, int32_t last, Tally *tally, Error *err)
{
    *tally = reader->has_tables ? db_sum_tallies(&reader->db, first, last) : (Tally){0};
    return db_check(&reader->db, err);
}

JobScan *job_scan_open(StoreReader *reader, ScanSpec spec)
{
    JobScan *scan = xmalloc(sizeof *scan);
    *scan = (JobScan){.reader = reader,
                      .spec = spec,
                      .unread = key_range(spec.table == SCAN_HISTORY ? (JobId){0} : spec.only),
                      .page_rows = FIRST_PAGE_ROWS,
                      .finished = !reader->has_tables};
    return scan;
}

void job_scan_close(JobScan *scan)
{
    if (!scan)
        return;
    arena_free(&scan->page_arena);
    arena_free(&scan->job_arena);
    arena_free(&scan->cluster_arena);
    map_free(&scan->clusters);
    VEC_FREE(&scan->page);
    free(scan);
}

/*
 * A page begins at a position. Unless ?3 says that all will do, its rows have ids within a range
 * and a status. They go to take_row, and only those that it takes are returned: to return a row
 * costs more than to judge it.
 */
#define PAGE(position, table, columns, order)                                                      \
    "SELECT status, attempt FROM " table " WHERE " position                                        \
    " BETWEEN ?1 AND ?2 AND CASE WHEN ?3 OR"                                                       \
    " (?4 OR passes_id_test(id)) AND id BETWEEN ?5 AND ?6 AND (?7 = 0 OR status = ?7)"             \
    " THEN take_row(" columns ") END ORDER BY " position order

static const char *const page_queries[2][2] = {
    [SCAN_QUEUE] = {PAGE("id", "jobs", "ad, id", ""), PAGE("id", "jobs", "ad, id", " DESC")},
    [SCAN_HISTORY] = {PAGE("number", "history", "ad, id, number", ""),
                      PAGE("number", "history", "ad, id, number", " DESC")},
};

/* A cluster's jobs are usually close together in history, so the index gives a short stretch. */
static void narrow_history(JobScan *scan, KeyRange ids)
{
    ROWS rows = db_query(&scan->reader->db,
                         "SELECT min(+number), max(+number) FROM history WHERE id BETWEEN ? AND ?",
                         ARGS(INT(ids.first), INT(ids.last)));
    if (db_next(&rows))
        scan->unread = (KeyRange){db_int(&rows, 0), db_int(&rows, 1)};
}

static const CachedCluster *find_cluster(JobScan *scan, int32_t id)
{
    if (scan->last_cluster && scan->last_cluster->id == id)
        return scan->last_cluster;
    CachedCluster *cluster = map_get(&scan->clusters, MAP_KEY(id));
    if (cluster)
        return scan->last_cluster = cluster;

    cluster = ARENA_NEW(&scan->cluster_arena, CachedCluster);
    cluster->id = id;
    cluster->ad = ad_new(&scan->cluster_arena, NULL);
    Str text;
    if (db_cluster(&scan->reader->db, id, &scan->cluster_arena, &text, &cluster->tally))
        ad_add_lines(cluster->ad, text, SYNTAX_STORED);
    else
        db_note_damage(&scan->reader->db, "a job has no cluster");
    if (scan->spec.amend_cluster)
        scan->spec.amend_cluster(scan->spec.context, cluster->ad, &cluster->tally);
    map_put(&scan->clusters, MAP_KEY(cluster->id), cluster);
    return cluster;
}

static void forget_page(JobScan *scan)
{
    arena_reset(&scan->page_arena);
    scan->page.count = scan->next = scan->page_bytes = 0;
    if (scan->clusters.count >= CACHED_CLUSTERS) {
        map_free(&scan->clusters);
        arena_reset(&scan->cluster_arena);
        scan->last_cluster = NULL;
    }
}

static Ad *job_ad(JobScan *scan, const CachedCluster *cluster, Str text)
{
    arena_reset(&scan->job_arena);
    Ad *ad = ad_new(&scan->job_arena, cluster->ad);
    ad_add_lines(ad, text, SYNTAX_STORED);
    return ad;
}

/* Adds the job to the page, as an idle one, if it is wanted. */
static bool offer(JobScan *scan, JobId id, Str text)
{
    const CachedCluster *cluster = find_cluster(scan, id.cluster);
    if (scan->spec.wants && !scan->spec.wants(scan->spec.context, id, job_ad(scan, cluster, text)))
        return false;
    scan->page_bytes += text.len;
    VEC_PUSH(&scan->page, (PagedJob){{id, JOB_IDLE}, arena_str(&scan->page_arena, text), cluster});
    return true;
}

static bool page_is_over(const JobScan *scan)
{
    return !scan->rows_left || scan->page.count >= PAGE_JOBS || scan->page_bytes >= PAGE_BYTES ||
           scan->clusters.count >= CACHED_CLUSTERS;
}

/* Called from SQL with an ad, an id, and last a position. True if it was taken or ends the page. */
static void take_row(sqlite3_context *context, int count, sqlite3_value **values)
{
    StoreReader *reader = sqlite3_user_data(context);
    JobScan *scan = reader->paging;
    int64_t key = sqlite3_value_int64(values[1]);
    int64_t position = count > 2 ? sqlite3_value_int64(values[2]) : key;
    if (scan->spec.newest_first)
        scan->unread.last = position - 1;
    else
        scan->unread.first = position + 1;
    scan->rows_left--;

    const char *bytes = sqlite3_value_blob(values[0]);
    Str text = bytes ? (Str){bytes, (size_t)sqlite3_value_bytes(values[0])} : STR("");
    sqlite3_result_int(context, offer(scan, job_of_key(key), text) || page_is_over(scan));
}

/* The open statement keeps one snapshot, so each job's cluster is sure to be there. */
static void read_page(JobScan *scan)
{
    ScanSpec spec = scan->spec;
    KeyRange ids = key_range(spec.only);
    if (spec.table == SCAN_HISTORY && spec.only.cluster && scan->page_rows == FIRST_PAGE_ROWS)
        narrow_history(scan, ids);

    forget_page(scan);
    scan->reader->paging = scan;
    scan->rows_left = scan->page_rows;
    bool takes_all = !spec.id_test && !spec.only.cluster && !spec.status;
    ROWS rows = db_query(&scan->reader->db, page_queries[spec.table][spec.newest_first],
                         ARGS(INT(scan->unread.first), INT(scan->unread.last), INT(takes_all),
                              INT(!spec.id_test), INT(ids.first), INT(ids.last), INT(spec.status)));
    for (size_t filled = 0; !scan->finished && !page_is_over(scan); filled++) {
        scan->finished = !db_next(&rows);
        if (!scan->finished && filled < scan->page.count) {
            scan->page.items[filled].job.status = db_status(&rows, 0);
            scan->page.items[filled].job.attempt = (int32_t)db_int(&rows, 1);
        }
    }
    scan->page_rows = PAGE_ROWS;
}

static void read_pending_page(JobScan *scan)
{
    Db *db = &scan->reader->db;
    PendingBatch batch;
    forget_page(scan);
    db_run(db, "BEGIN", NULL);
    scan->finished = !db_next_pending(db, scan->unread, &scan->page_arena, &batch);
    for (size_t i = 0; !scan->finished && i < batch.deltas.count; i++) {
        JobId id = pending_job_id(&batch, i);
        const CachedCluster *cluster = find_cluster(scan, id.cluster);
        if (job_key(id) < scan->unread.first)
            continue;
        if (id.proc >= tally_next_proc(&cluster->tally)) {
            Str text = str_from(arena_printf(&scan->page_arena, STR_FMT "ProcId = %d\n",
                                             STR_ARG(batch.deltas.items[i]), id.proc));
            offer(scan, id, text);
        }
        scan->finished = job_key(id) == scan->unread.last;
        scan->unread.first = job_key(id) + 1;
    }
    db_run(db, "COMMIT", NULL);
}

bool job_scan_next(JobScan *scan, const ScannedJob **job, Error *err)
{
    *job = NULL;
    while (scan->next == scan->page.count && !scan->finished) {
        if (scan->spec.table == SCAN_PENDING)
            read_pending_page(scan);
        else
            read_page(scan);
        if (!db_check(&scan->reader->db, err))
            return false;
    }
    if (scan->next == scan->page.count)
        return true;

    PagedJob *paged = &scan->page.items[scan->next++];
    paged->job.ad = job_ad(scan, paged->cluster, paged->text);
    *job = &paged->job;
    return true;
}
