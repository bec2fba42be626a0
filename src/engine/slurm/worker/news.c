#include "engine/journal.h"
#include "engine/live_page.h"
#include "engine/slurm/worker/state.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    LEAST_REST_MS = 20,
    REST_PER_WRITE = 10, /* a slow filesystem gets fewer, larger bulletins */
    RETRY_MS = 1000,
};

void news_hasten(NodeWorker *worker, int64_t delay_ms)
{
    WorkerNews *news = &worker->news;
    news->due_ms = MIN(news->due_ms, MAX(clock_steady_ms() + delay_ms, news->rest_ms));
}

void news_add(NodeWorker *worker, const RunReport *report, int64_t delay_ms)
{
    journal_put(&worker->news.entries, &(JournalEntry){.report = *report});
    news_hasten(worker, delay_ms);
}

/* Until it hears of a job's start, the service counts that job as waiting. */
static NodeSize taken_size(const NodeWorker *worker)
{
    NodeSize taken = {0};
    MAP_EACH(entry, &worker->jobs) {
        const WorkerJob *job = entry->value;
        const int64_t *of = job->slot.lease.reserved.of;
        if (!job->job.state.started_ms)
            continue;
        taken.cpus += of[RESOURCE_CPUS];
        taken.memory_mib += of[RESOURCE_MEMORY];
        taken.gpus += of[RESOURCE_GPUS];
    }
    return taken;
}

bool news_publish(NodeWorker *worker, bool is_last, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf bytes = {0};
    WorkerNews *news = &worker->news;
    int64_t began_ms = clock_steady_ms(), number = news->number + 1;
    int64_t left_ms = worker->is_leaving ? 0 : MAX(worker->cutoff_ms - began_ms, 0);
    bulletin_put(&bytes, &(Bulletin){.number = number,
                                     .is_last = is_last,
                                     .taken = taken_size(worker),
                                     .left_ms = left_ms,
                                     .declined = news->declined,
                                     .entries = buf_str(&news->entries)});
    const char *suffix = is_last ? LAST_RESULT : arena_printf(&arena, "%" PRId64, number);
    if (!file_replace(spool_result_path(&arena, worker->own, suffix), buf_str(&bytes), 0600,
                      FILE_ATOMIC, err)) {
        news->due_ms = news->rest_ms = clock_steady_ms() + RETRY_MS;
        return false;
    }
    int64_t now_ms = clock_steady_ms();
    int64_t rest_ms = MAX((now_ms - began_ms) * REST_PER_WRITE, LEAST_REST_MS);
    news->number = number;
    news->due_ms = NEVER;
    news->rest_ms = now_ms + MIN(rest_ms, RETRY_MS);
    news->declined.count = 0;
    buf_clear(&news->entries);
    engine_committed(worker->engine);
    return true;
}

static const char *shown_pages_path(Arena *arena, const NodeWorker *worker)
{
    return live_page_path(arena, worker->own.home, worker_name(arena, worker->own));
}

/* One file has the pages of all its guards. */
static void show_pages(const NodeWorker *worker)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf pages = {0};
    StrVec names = {0};
    Error ignored; /* it is soon written again */
    folder_list(&arena, path_join(&arena, worker->guards_folder, LIVE_FOLDER), &names, &ignored);
    VEC_EACH(name, &names) {
        LivePage page;
        if (live_page_read(live_page_path(&arena, worker->guards_folder, name->ptr), &page) &&
            page.run.attempt)
            buf_add(&pages, MAP_KEY(page));
    }
    file_replace(shown_pages_path(&arena, worker), buf_str(&pages), 0600, FILE_ATOMIC, &ignored);
}

void worker_show(const NodeWorker *worker)
{
    int64_t left_s = (worker->cutoff_ms - clock_steady_ms()) / 1000;
    show_pages(worker);
    worker_status_write(
        worker->own,
        &(WorkerStatus){.task = worker->task,
                        .node = allocation_node_name(),
                        .size = worker->size,
                        .taken = taken_size(worker),
                        .running = (int64_t)worker->jobs.count,
                        .backlog = worker->backlog_count,
                        .ends_epoch_s = worker->cutoff_ms == NEVER ? 0 : clock_epoch_s() + left_s});
}

void worker_stop_showing(const NodeWorker *worker)
{
    AUTO_ARENA Arena arena = {0};
    unlink(shown_pages_path(&arena, worker));
    unlink(path_join(&arena, worker->folder, WORKER_AD_FILE));
}
