#include "engine/backend.h"
#include "engine/run/saved_files.h"
#include "sys/clock.h"

void engine_close(Engine *engine)
{
    if (engine)
        engine->methods->close(engine);
}

bool engine_configure(Engine *engine, const Config *config, Str machine_ad, Error *err)
{
    return engine->methods->configure(engine, config, machine_ad, err);
}

bool engine_recover(Engine *engine, Error *err)
{
    return engine->methods->recover(engine, err);
}

const MeterNote *engine_meter(const Engine *engine)
{
    return engine->meter.name ? &engine->meter : NULL;
}

bool engine_has_room(const Engine *engine)
{
    return !engine->methods->has_room || engine->methods->has_room(engine);
}

void engine_start(Engine *engine, const RunOrder *order)
{
    engine->methods->start(engine, order);
}

void engine_stop(Engine *engine, RunId run, StopManner manner)
{
    engine->methods->stop(engine, run, manner);
}

void engine_update(Engine *engine, const RunOrder *order)
{
    engine->methods->update(engine, order);
}

void engine_set_lease(Engine *engine, RunId run, LeaseOrder order)
{
    if (engine->methods->set_lease)
        engine->methods->set_lease(engine, run, order);
}

void engine_committed(Engine *engine)
{
    engine->methods->committed(engine);
}

void engine_forget_job(const char *home, JobId job)
{
    saved_files_forget(home, job);
}

void engine_report(Engine *engine, const RunReport *report)
{
    engine->host.report(engine->host.context, report);
}

void engine_log(Engine *engine, const char *format, ...)
{
    AUTO_BUF Buf line = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&line, format, arguments);
    va_end(arguments);
    engine->host.log(engine->host.context, buf_cstr(&line));
}

RunReport ending_without_guard(RunId run, Str ticket, RunEnding ending, const char *reason)
{
    return (RunReport){.run = run,
                       .kind = RUN_ENDED,
                       .sequence = LAST_SEQUENCE,
                       .epoch_ms = clock_epoch_ms(),
                       .ticket = ticket,
                       .attributes = STR(""),
                       .ending = ending,
                       .rule = STR(""),
                       .reason = str_from(reason)};
}

RunReport sign_of_life(RunId run, Str ticket)
{
    return (RunReport){
        .run = run, .kind = RUN_ALIVE, .epoch_ms = clock_epoch_ms(), .ticket = ticket};
}

/* Dates cannot order the reports of one job: they come from the clocks of several machines. */
static int compare_for_replay(const void *left, const void *right)
{
    const RunReport *a = left, *b = right;
    const int64_t differences[] = {
        (a->kind == RUN_ALIVE) - (b->kind == RUN_ALIVE),
        (int64_t)a->run.job.cluster - b->run.job.cluster,
        (int64_t)a->run.job.proc - b->run.job.proc,
        (int64_t)a->run.attempt - b->run.attempt,
        (int64_t)a->sequence - b->sequence,
    };
    for (size_t i = 0; i < COUNT_OF(differences); i++) {
        if (differences[i])
            return differences[i] < 0 ? -1 : 1;
    }
    return 0;
}

void engine_replay(Engine *engine, RunReports *reports)
{
    VEC_SORT(reports, compare_for_replay);
    VEC_EACH(report, reports)
        engine_report(engine, report);
}
