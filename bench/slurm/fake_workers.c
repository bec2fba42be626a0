/*
 * Stands in for any number of Slurm workers, through the real spool. Their jobs only take time.
 *
 *     fake-workers HOME MEAN_JOB_MS
 *
 * Each line of standard input is a task that has been granted: "ARRAY INDEX BATCH". At the end of
 * the input it prints how many jobs ended, and how often the results' folder was listed.
 */
#include "engine/journal.h"
#include "engine/slurm/bulletin.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

enum { TURN_US = 20000, FETCH_MS = 1000 };

typedef struct {
    RunId id;
    int64_t batch, index, end_ms;
} FakeRun;

typedef struct {
    SpooledRun own;
    TaskId task;
    int64_t cpus, bulletins, last_batch, fetch_ms;
    VEC(FakeRun) backlog, running;
} FakeWorker;

typedef struct {
    const char *home;
    int64_t mean_ms, ended, listings;
    Arena arena;
    Buf input;
    VEC(FakeWorker) workers;
} Fakes;

static void add_worker(Fakes *fakes, Str line)
{
    Str array, index, order;
    FakeWorker worker = {0};
    Error err;
    if (!str_cut(line, ' ', &array, &line) || !str_cut(line, ' ', &index, &line) ||
        !str_to_int(array, &worker.task.array) || !str_to_int(index, &worker.task.index))
        return;
    worker.own = (SpooledRun){fakes->home, arena_cstr(&fakes->arena, line), worker.task.index};
    if (!spool_read_order(&fakes->arena, worker.own, &order, &err) ||
        spool_claim(worker.own, worker.task, &err) != CLAIM_WON)
        return;
    worker.cpus = order_get(&(WireReader){.rest = order}).cpus;
    VEC_PUSH(&fakes->workers, worker);
}

static bool read_input(Fakes *fakes)
{
    enum { READ_BYTES = 1 << 20 };
    ssize_t got = read(STDIN_FILENO, buf_reserve(&fakes->input, READ_BYTES), READ_BYTES);
    fakes->input.len += (size_t)MAX(got, 0);
    for (Str line, rest; str_cut(buf_str(&fakes->input), '\n', &line, &rest);) {
        add_worker(fakes, line);
        buf_drop_front(&fakes->input, line.len + 1);
    }
    return got != 0;
}

static const char *batch_name(Arena *arena, const FakeWorker *worker, int64_t number)
{
    return arena_printf(arena, "%s/%" PRId64, worker_name(arena, worker->own), number);
}

static void fetch(FakeWorker *worker, Arena *arena)
{
    StrVec names = {0};
    Error err;
    int64_t known = worker->last_batch, number;
    folder_list(arena, worker_folder(arena, worker->own), &names, &err);
    VEC_EACH(name, &names) {
        StrVec orders = {0};
        if (!str_to_int(*name, &number) || number <= known ||
            !spool_read_orders(arena, worker->own.home, batch_name(arena, worker, number), &orders,
                               &err))
            continue;
        worker->last_batch = MAX(worker->last_batch, number);
        for (size_t i = 0; i < orders.count; i++) {
            RunId id = order_get(&(WireReader){.rest = orders.items[i]}).run;
            VEC_PUSH(&worker->backlog, (FakeRun){id, number, (int64_t)i});
        }
    }
}

static void add_report(Buf *entries, RunId id, RunReportKind kind)
{
    RunReport report = {id, kind, kind == RUN_STARTED ? 1 : 2, clock_epoch_ms()};
    report.attributes =
        kind == RUN_STARTED ? STR("RemoteHost = \"slot1_1@node\"\n") : STR("MemoryUsage = 50\n");
    journal_put(entries, &(JournalEntry){.report = report});
}

static void publish(FakeWorker *worker, Arena *arena, Str entries)
{
    AUTO_BUF Buf bytes = {0};
    Error err;
    bulletin_put(&bytes, &(Bulletin){.number = ++worker->bulletins,
                                     .taken.cpus = (int64_t)worker->running.count,
                                     .left_ms = INT32_MAX,
                                     .entries = entries});
    file_replace(
        spool_result_path(arena, worker->own, arena_printf(arena, "%" PRId64, worker->bulletins)),
        buf_str(&bytes), 0600, FILE_ATOMIC, &err);
}

static void take_turn(Fakes *fakes, FakeWorker *worker, int64_t now_ms)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf entries = {0};
    Error err;
    for (size_t i = worker->running.count; i-- > 0;) {
        if (worker->running.items[i].end_ms > now_ms)
            continue;
        add_report(&entries, worker->running.items[i].id, RUN_ENDED);
        VEC_REMOVE(&worker->running, i);
        fakes->ended++;
    }
    if (now_ms >= worker->fetch_ms) {
        fetch(worker, &arena);
        worker->fetch_ms = now_ms + FETCH_MS;
    }
    while (worker->backlog.count && (int64_t)worker->running.count < worker->cpus) {
        FakeRun run = worker->backlog.items[0];
        VEC_REMOVE(&worker->backlog, 0);
        SpooledRun place = {fakes->home, batch_name(&arena, worker, run.batch), run.index};
        if (spool_claim(place, worker->task, &err) != CLAIM_WON)
            continue;
        run.end_ms = now_ms + fakes->mean_ms / 2 + random() % fakes->mean_ms;
        add_report(&entries, run.id, RUN_STARTED);
        VEC_PUSH(&worker->running, run);
    }
    if (entries.len || !worker->bulletins)
        publish(worker, &arena, buf_str(&entries));
}

/* An event with no name is of the folder itself. Closings keep like events from being merged. */
static void count_listings(Fakes *fakes, int fd)
{
    _Alignas(struct inotify_event) char events[1 << 16];
    for (ssize_t got; (got = read(fd, events, sizeof events)) > 0;) {
        for (const char *at = events; at < events + got;) {
            const struct inotify_event *event = (const struct inotify_event *)at;
            fakes->listings += !event->len && event->mask & IN_OPEN;
            at += sizeof *event + event->len;
        }
    }
}

int main(int count, char **words)
{
    static Fakes fakes;
    if (count != 3 || !str_to_int(str_from(words[2]), &fakes.mean_ms) || fakes.mean_ms < 1)
        return 2;
    fakes.home = words[1];
    int watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    inotify_add_watch(watcher, spool_path(&fakes.arena, fakes.home, RESULTS_FOLDER),
                      IN_OPEN | IN_CLOSE_NOWRITE);
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    for (; read_input(&fakes); usleep(TURN_US)) {
        VEC_EACH(worker, &fakes.workers)
            take_turn(&fakes, worker, clock_steady_ms());
        count_listings(&fakes, watcher);
    }
    printf("%zu %" PRId64 " %" PRId64 "\n", fakes.workers.count, fakes.ended, fakes.listings);
    return 0;
}
