#include "pool/runs/shapes.h"

#include "engine/slots/slot.h"
#include "job/ladder.h"
#include "job/memory.h"
#include "job/program.h"
#include "pool/runs/pilots.h"

typedef struct {
    Shape shape; /* first */
    bool is_stale;
    Program *program; /* if its jobs' forecast or sizing bears on it */

    /* Its first job. */
    JobRow row;
    Buf ad;
    int64_t sized_mib; /* the request that the pool chose for it, or 0 */
    JobId withheld;
    char text[];
} StoredShape;

static void add_figure(Buf *out, const char *mark, int64_t figure)
{
    buf_add_cstr(out, mark);
    buf_add_int(out, figure);
    buf_add_char(out, ' ');
}

void shape_describe(Buf *out, const Site *site, const Job *job)
{
    Amounts need = job->need;
    Terms terms = job_terms(site, job);
    bool is_sized = job_awaits_sizing(job);
    if (job->state.is_favoured)
        buf_add_char(out, 'f');
    if (terms != TERMS_RESERVED)
        add_figure(out, "t", terms);
    if (terms != TERMS_RESERVED || is_sized)
        add_figure(out, "p", job_program_key(job->ad));
    if (job->state.least_mib)
        add_figure(out, "l", job->state.least_mib);
    if (is_sized)
        need.of[RESOURCE_MEMORY] = 0;

    /* Disk is requested by the byte, and seldom holds a job back: its size class will do. */
    need.of[RESOURCE_DISK] = 64 - __builtin_clzll((uint64_t)need.of[RESOURCE_DISK] | 1);

    size_t count = MAX_RESOURCES;
    while (need.of[count - 1] == 0)
        count--;
    for (size_t i = 0; i < count; i++)
        add_figure(out, "", need.of[i]);
}

static void mark_stale(Pool *pool, StoredShape *stored)
{
    if (!stored->is_stale)
        VEC_PUSH(&pool->stale_shapes, &stored->shape);
    stored->is_stale = pool->plan_due = true;
}

void shape_touch(Pool *pool, Str text)
{
    if (text.len == 0)
        return;
    StoredShape *stored = map_get(&pool->shapes, text);
    if (!stored) {
        stored = xcalloc(1, sizeof *stored + text.len + 1);
        memcpy(stored->text, text.ptr, text.len);
        map_put(&pool->shapes, str_from(stored->text), stored);
    }
    mark_stale(pool, stored);
}

void shapes_touch_program(Pool *pool, int64_t key)
{
    const Program *program = program_find(pool, key);
    for (size_t i = 0; program && i < program->sized_shapes.count; i++)
        mark_stale(pool, (StoredShape *)program->sized_shapes.items[i]);
}

void shapes_load(Pool *pool)
{
    AUTO_ARENA Arena arena = {0};
    for (Str text = STR(""); store_next_shape(pool->store, text, &arena, &text);)
        shape_touch(pool, text);
}

static void leave_program(Pool *pool, StoredShape *stored)
{
    Program *program = stored->program;
    for (size_t i = stored->sized_mib ? program->sized_shapes.count : 0; i-- > 0;) {
        if (program->sized_shapes.items[i] == &stored->shape) {
            VEC_REMOVE(&program->sized_shapes, i);
            break;
        }
    }
    program_release(pool, program);
    stored->program = NULL;
    stored->sized_mib = 0;
}

static void list(Pool *pool, const Site *site, StoredShape *stored, const Entry *entry)
{
    const Job *job = &entry->job;
    Applicant first = slot_applicant(site, job, NULL);
    bool is_sized = job_awaits_sizing(job);
    leave_program(pool, stored);
    if (first.terms != TERMS_RESERVED || is_sized) {
        stored->program = program_take(pool, job->ad);
        first.forecast = &stored->program->forecast;
    }
    if (is_sized) {
        stored->sized_mib = job_request_mib(job->ad, site_now(site));
        VEC_PUSH(&stored->program->sized_shapes, &stored->shape);
    }
    buf_clear(&stored->ad);
    buf_add(&stored->ad, entry->row.ad);
    stored->row = entry->row;
    if (job_id_equal(job->id, stored->withheld) ||
        (is_sized && pilots_hold_back(pool, stored->program, job)))
        waiting_remove(&pool->waiting, &stored->shape);
    else
        waiting_put(&pool->waiting, &stored->shape, &first);
}

/* Returns whether the shape still has a job. */
static bool refresh(Pool *pool, const Site *site, StoredShape *stored)
{
    for (;;) {
        JobRow row;
        Entry entry;
        Job *job = &entry.job;
        arena_reset(&pool->scratch);
        clusters_trim(pool);
        if (!store_first_of_shape(pool->store, str_from(stored->text), &pool->scratch, &row) ||
            !queue_open_row(pool, &row, &entry))
            return false;
        job_size(site, job);
        if (job_is_unslotted(job->ad) ||
            machine_need(site->machine, job->ad, site_now(site), &job->need, NULL)) {
            list(pool, site, stored, &entry);
            return true;
        }

        /* The machine has shrunk, and the sweep has not come to this job yet. */
        queue_save(pool, site, &entry);
    }
}

static void shape_free(Pool *pool, StoredShape *stored)
{
    leave_program(pool, stored);
    buf_free(&stored->ad);
    free(stored);
}

void shapes_refresh(Pool *pool, const Site *site)
{
    while (pool->stale_shapes.count) {
        StoredShape *stored = (StoredShape *)pool->stale_shapes.items[--pool->stale_shapes.count];
        if (refresh(pool, site, stored)) {
            stored->is_stale = false;
            continue;
        }
        waiting_remove(&pool->waiting, &stored->shape);
        shape_free(pool, map_remove(&pool->shapes, str_from(stored->text)));
    }
}

bool shape_open_first(Pool *pool, Shape *shape, Entry *entry)
{
    StoredShape *stored = (StoredShape *)shape;
    JobRow row = stored->row;
    arena_reset(&pool->scratch);
    row.shape = str_from(stored->text);
    row.ad = arena_str(&pool->scratch, buf_str(&stored->ad));
    mark_stale(pool, stored);
    if (!queue_open_row(pool, &row, entry))
        return false;
    if (stored->sized_mib)
        ad_set_int(entry->job.ad, "RequestMemory", stored->sized_mib);
    return true;
}

void shape_withhold_first(Shape *shape)
{
    ((StoredShape *)shape)->withheld = shape->first.id;
}

void shapes_free(Pool *pool)
{
    MAP_EACH(entry, &pool->shapes)
        shape_free(pool, entry->value);
    map_free(&pool->shapes);
    VEC_FREE(&pool->stale_shapes);
}
