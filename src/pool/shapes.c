#include "pool/shapes.h"

#include "job/memory.h"
#include "pool/autosize.h"

#define FAVOUR_ATTRIBUTE "PlimsollGoesFirst"

enum { FAVOUR_MARK = 'f' };

static void add_program_mark(Buf *out, int64_t program)
{
    buf_add_char(out, 'p');
    buf_add_int(out, program);
    buf_add_char(out, ' ');
}

void shape_describe(Buf *out, const Job *job)
{
    Amounts need = job->need;
    if (ad_find_own(job->ad, NAME(FAVOUR_ATTRIBUTE)))
        buf_add_char(out, FAVOUR_MARK);
    if (job_awaits_sizing(job->ad)) {
        add_program_mark(out, autosize_program(job->ad));
        need.of[RESOURCE_MEMORY] = 0;
    }

    /* Disk is requested by the byte, and is seldom what holds a job back: its size class will do.
     */
    need.of[RESOURCE_DISK] = 64 - __builtin_clzll((uint64_t)need.of[RESOURCE_DISK] | 1);

    size_t count = MAX_RESOURCES;
    while (need.of[count - 1] == 0)
        count--;
    for (size_t i = 0; i < count; i++) {
        buf_add_int(out, need.of[i]);
        buf_add_char(out, ' ');
    }
}

void shape_touch(Pool *pool, Str text)
{
    if (text.len == 0)
        return;
    Shape *shape = map_get(&pool->shapes, text);
    if (!shape) {
        shape = xcalloc(1, sizeof *shape + text.len + 1);
        shape->text = memcpy(shape + 1, text.ptr, text.len);
        shape->is_favoured = text.ptr[0] == FAVOUR_MARK;
        map_put(&pool->shapes, str_from(shape->text), shape);
    }
    shape->is_stale = pool->schedule_due = true;
}

void shapes_touch_program(Pool *pool, int64_t program)
{
    AUTO_BUF Buf mark = {0};
    add_program_mark(&mark, program);
    MAP_EACH(entry, &pool->shapes) {
        if (str_find(entry->key, buf_str(&mark)) >= 0)
            shape_touch(pool, entry->key);
    }
}

void shapes_load(Pool *pool)
{
    AUTO_ARENA Arena arena = {0};
    for (Str text = STR(""); store_next_shape(pool->store, text, &arena, &text);)
        shape_touch(pool, text);
}

/* Returns whether the shape still has a job. */
static bool refresh(Pool *pool, const Site *site, Shape *shape)
{
    JobId first;
    Entry entry;
    while (store_first_of_shape(pool->store, str_from(shape->text), &first, &shape->priority) &&
           queue_load(pool, first, &entry)) {
        if (!job_id_equal(first, shape->first))
            shape->overtakes = 0;
        shape->first = first;
        shape->unslotted = job_is_unslotted(entry.job.ad);
        shape->need = (Amounts){0};
        shape->is_stale = false;
        autosize_job(site, &entry.job);
        if (shape->unslotted ||
            machine_need(site->machine, entry.job.ad, site_now(site), &shape->need, NULL))
            return true;

        /* The machine has shrunk, and the sweep has not come to this job yet. */
        queue_save(pool, site, &entry);
    }
    return false;
}

void shapes_refresh(Pool *pool, const Site *site)
{
    AUTO_VEC VEC(Shape *) stale = {0};
    MAP_EACH(entry, &pool->shapes) {
        if (((Shape *)entry->value)->is_stale)
            VEC_PUSH(&stale, entry->value);
    }
    VEC_EACH(shape, &stale) {
        if (!refresh(pool, site, *shape))
            free(map_remove(&pool->shapes, str_from((*shape)->text)));
    }
}

void shape_favour_first(Pool *pool, const Site *site, const Shape *shape)
{
    Entry entry;
    if (shape->is_favoured || !queue_load(pool, shape->first, &entry))
        return;
    ad_set_bool(entry.job.ad, FAVOUR_ATTRIBUTE, true);
    queue_save(pool, site, &entry);
}

void shape_end_favour(Job *job)
{
    ad_remove(job->ad, FAVOUR_ATTRIBUTE);
}

bool shape_precedes(const Shape *a, const Shape *b)
{
    if (a->is_favoured != b->is_favoured)
        return a->is_favoured;
    if (a->priority != b->priority)
        return a->priority > b->priority;
    return a->first.cluster != b->first.cluster ? a->first.cluster < b->first.cluster
                                                : a->first.proc < b->first.proc;
}

void shapes_free(Pool *pool)
{
    MAP_EACH(entry, &pool->shapes)
        free(entry->value);
    map_free(&pool->shapes);
}
