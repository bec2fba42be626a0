#include "classad/lines.h"
#include "engine/kinds.h"
#include "engine/slurm/worker/state.h"
#include "job/program.h"
#include "sys/folder.h"

#include <errno.h>
#include <inttypes.h>

enum { MOST_PROGRAMS = 1024 };

/* It has no padding, being a key. */
typedef struct {
    Amounts need;
    int64_t terms, least_mib, program;
} LineKey;

/* Runs that need the same, in the order in which they start. */
typedef struct {
    Shape shape; /* first */
    LineKey key;
    VEC(BacklogRun *) runs;
    size_t head;
} Line;

static const char *batch_name(Arena *arena, const NodeWorker *worker, int64_t number)
{
    return arena_printf(arena, "%s/%" PRId64, worker_name(arena, worker->own), number);
}

SpooledRun backlog_place(Arena *arena, const NodeWorker *worker, const BacklogRun *run)
{
    return (SpooledRun){worker->own.home, batch_name(arena, worker, run->batch), run->index};
}

/* The pool hears from every worker, so its forecast is taken while it knows more. */
static KnownProgram *take_program(NodeWorker *worker, const Ad *job, const Ad *slot)
{
    int64_t key = job_program_key(job);
    KnownProgram *program = map_get(&worker->programs, MAP_KEY(key));
    if (!program) {
        program = xcalloc(1, sizeof *program);
        program->key = key;
        map_put(&worker->programs, MAP_KEY(program->key), program);
    }
    Forecast given = program->forecast;
    if (forecast_parse(str_from(ad_get_string(slot, SLOT_FORECAST, "")), &given) &&
        given.finished > program->forecast.finished && !program->forecast.running)
        program->forecast = given;
    program->users++;
    return program;
}

void backlog_run_free(NodeWorker *worker, BacklogRun *run)
{
    if (--run->program->users == 0 && worker->programs.count > MOST_PROGRAMS)
        free(map_remove(&worker->programs, MAP_KEY(run->program->key)));
    free(run);
}

BacklogRun *backlog_first(const Shape *shape)
{
    const Line *line = (const Line *)shape;
    return line->runs.items[line->head];
}

static void list_line(NodeWorker *worker, Line *line)
{
    BacklogRun *first = backlog_first(&line->shape);
    waiting_put(&worker->waiting, &line->shape,
                &(Applicant){.id = first->id.job,
                             .priority = first->priority,
                             .terms = (Terms)line->key.terms,
                             .need = line->key.need,
                             .least_mib = line->key.least_mib,
                             .forecast = &first->program->forecast});
}

void backlog_pop(NodeWorker *worker, Shape *shape)
{
    Line *line = (Line *)shape;
    worker->backlog_count--;
    if (++line->head == line->runs.count) {
        waiting_remove(&worker->waiting, shape);
        map_remove(&worker->lines, MAP_KEY(line->key));
        VEC_FREE(&line->runs);
        free(line);
        return;
    }
    if (line->head > line->runs.count / 2) {
        line->runs.count -= line->head;
        memmove((void *)line->runs.items, (void *)(line->runs.items + line->head),
                line->runs.count * sizeof(BacklogRun *));
        line->head = 0;
    }
    list_line(worker, line);
}

static bool precedes(const BacklogRun *a, const BacklogRun *b)
{
    return a->priority != b->priority ? a->priority > b->priority
                                      : job_key(a->id.job) < job_key(b->id.job);
}

static void join_line(NodeWorker *worker, const LineKey *key, BacklogRun *run)
{
    Line *line = map_get(&worker->lines, MAP_KEY(*key));
    if (!line) {
        line = xcalloc(1, sizeof *line);
        line->key = *key;
        map_put(&worker->lines, MAP_KEY(line->key), line);
    }
    VEC_PUSH(&line->runs, run);
    size_t at = line->runs.count - 1;
    for (; at > line->head && precedes(run, line->runs.items[at - 1]); at--)
        line->runs.items[at] = line->runs.items[at - 1];
    line->runs.items[at] = run;
    worker->backlog_count++;
    if (at == line->head)
        list_line(worker, line);
}

static void take_order(NodeWorker *worker, Arena *arena, int64_t batch, int64_t index, Str bytes)
{
    RunOrder order = order_get(&(WireReader){.rest = bytes});
    Ad *job = ad_new(arena, NULL), *slot = ad_new(arena, NULL);
    ad_add_lines(job, order.job_ad, SYNTAX_STORED);
    ad_add_lines(slot, order.slot_ad, SYNTAX_STORED);
    int64_t least_s = MAX(ad_get_int(job, "BatchRuntime", 0), ad_get_int(job, LEAST_RUN_TIME, 0));
    BacklogRun *run = xmalloc(sizeof *run + bytes.len);
    *run = (BacklogRun){.id = order.run,
                        .priority = ad_get_int(job, "JobPrio", 0),
                        .batch = batch,
                        .index = index,
                        .program = take_program(worker, job, slot),
                        .least_ms = MIN(MAX(least_s, 0), INT32_MAX) * 1000,
                        .order = {run->bytes, bytes.len}};
    memcpy(run->bytes, bytes.ptr, bytes.len);

    /* Disk is not shared out on a node, so it keeps no runs apart. */
    LineKey key = {.terms = terms_of_name(ad_get_string(slot, SLOT_TERMS, "")),
                   .least_mib = ad_get_int(slot, SLOT_LEAST, 0)};
    key.need.of[RESOURCE_CPUS] = order.cpus;
    key.need.of[RESOURCE_MEMORY] = order.memory_mib;
    key.need.of[RESOURCE_GPUS] = order.gpus;
    key.program = key.terms == TERMS_RESERVED ? 0 : run->program->key;
    join_line(worker, &key, run);
}

static bool read_batch(NodeWorker *worker, int64_t number)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_ARENA Arena scratch = {0};
    StrVec orders = {0};
    Error later; /* it is being made, or removed */
    if (!spool_read_orders(&arena, worker->own.home, batch_name(&arena, worker, number), &orders,
                           &later))
        return false;
    for (size_t i = 0; i < orders.count; i++) {
        take_order(worker, &scratch, number, (int64_t)i, orders.items[i]);
        arena_reset(&scratch);
    }
    VEC_PUSH(&worker->batches_read, number);
    return true;
}

static bool is_removed(const NodeWorker *worker, int64_t number)
{
    AUTO_ARENA Arena arena = {0};
    return !spool_has_batch(worker->own.home, batch_name(&arena, worker, number)) &&
           errno == ENOENT;
}

static bool has_read(const NodeWorker *worker, int64_t number)
{
    VEC_EACH(each, &worker->batches_read) {
        if (*each == number)
            return true;
    }
    return false;
}

bool backlog_read(NodeWorker *worker)
{
    enum { SPARE_NUMBERS = 16 };
    AUTO_ARENA Arena arena = {0};
    StrVec names = {0};
    Error later;
    folder_list(&arena, worker->folder, &names, &later);
    bool found = false;
    VEC_EACH(name, &names) {
        int64_t number;
        found |=
            str_to_int(*name, &number) && !has_read(worker, number) && read_batch(worker, number);
    }
    size_t count = worker->batches_read.count;
    for (size_t i = count > names.count + SPARE_NUMBERS ? count : 0; i-- > 0;) {
        if (is_removed(worker, worker->batches_read.items[i]))
            VEC_REMOVE(&worker->batches_read, i);
    }
    worker->plan_due |= found;
    return found;
}

void backlog_drop_withdrawn(NodeWorker *worker)
{
    for (Shape *shape; (shape = waiting_first(&worker->waiting));) {
        AUTO_ARENA Arena arena = {0};
        BacklogRun *run = backlog_first(shape);
        TaskId holder;
        int64_t holder_job;
        if (!spool_read_claim(backlog_place(&arena, worker, run), &holder, &holder_job) &&
            !is_removed(worker, run->batch))
            return;
        backlog_pop(worker, shape);
        backlog_run_free(worker, run);
        worker->plan_due = true;
    }
}

void backlog_free(NodeWorker *worker)
{
    for (Shape *shape; (shape = waiting_first(&worker->waiting));) {
        BacklogRun *run = backlog_first(shape);
        backlog_pop(worker, shape);
        backlog_run_free(worker, run);
    }
    MAP_EACH(entry, &worker->programs)
        free(entry->value);
    map_free(&worker->programs);
    map_free(&worker->lines);
    VEC_FREE(&worker->batches_read);
}
