/* Every pairing of a job's stage and an event has a cell here. An empty one does nothing. */
#include "classad/lines.h"
#include "job/transitions.h"

typedef enum {
    STAGE_IDLE,
    STAGE_ORDERED, /* an engine has it, and its program has not started */
    STAGE_RUNNING,
    STAGE_SUSPENDED, /* by a command */
    STAGE_RECALLED,  /* idle, while a run that it no longer wants is stopped */
    STAGE_VACATING,
    STAGE_ENDED,   /* for a moment: its run is over, and what follows is being decided */
    STAGE_HOLDING, /* held, while its run is stopped */
    STAGE_HELD,
    STAGE_REMOVING,
    STAGE_REMOVED,
    STAGE_COMPLETED,
    STAGE_COUNT,
} Stage;

static Stage stage_of(const JobState *state)
{
    bool is_over = state->run == RUN_OVER, is_stopping = state->run == RUN_STOPPING;
    switch (state->status) {
    case JOB_IDLE:
        return is_over ? STAGE_IDLE : is_stopping ? STAGE_RECALLED : STAGE_ORDERED;
    case JOB_HELD:
        return is_over ? STAGE_HELD : STAGE_HOLDING;
    case JOB_REMOVED:
        return is_over ? STAGE_REMOVED : STAGE_REMOVING;
    case JOB_COMPLETED:
        return STAGE_COMPLETED;
    case JOB_SUSPENDED:
        return is_over ? STAGE_ENDED : is_stopping ? STAGE_VACATING : STAGE_SUSPENDED;
    default:
        return is_over ? STAGE_ENDED : is_stopping ? STAGE_VACATING : STAGE_RUNNING;
    }
}

#define MAY_BE_STOPPED [ON_HOLD] = on_hold, [ON_REMOVE] = on_remove
#define HEARS_ITS_RUN [ON_USAGE] = on_usage, [ON_NOTICE] = on_notice
#define MAY_HAVE_MORE [ON_GROW] = on_grow, [ON_BORROW] = on_borrow

static Transition *const transitions[STAGE_COUNT][JOB_EVENT_COUNT] = {
    [STAGE_IDLE] = {MAY_BE_STOPPED, [ON_ORDER] = on_order},
    [STAGE_ORDERED] =
        {MAY_BE_STOPPED,
         HEARS_ITS_RUN, [ON_VACATE] = on_vacate, [ON_START] = on_start, [ON_END] = on_end},
    [STAGE_RUNNING] = {MAY_BE_STOPPED, HEARS_ITS_RUN,
                       MAY_HAVE_MORE, [ON_VACATE] = on_vacate, [ON_SUSPEND] = on_suspend,
                       [ON_SUSPENSION] = on_suspension, [ON_END] = on_end},
    [STAGE_SUSPENDED] =
        {MAY_BE_STOPPED, HEARS_ITS_RUN,
         MAY_HAVE_MORE, [ON_VACATE] = on_vacate, [ON_CONTINUE] = on_continue, [ON_END] = on_end},
    [STAGE_RECALLED] = {MAY_BE_STOPPED,
                        HEARS_ITS_RUN, [ON_START] = on_start, [ON_END] = on_end_stopped},
    [STAGE_VACATING] = {MAY_BE_STOPPED,
                        HEARS_ITS_RUN, [ON_SUSPENSION] = on_suspension, [ON_END] = on_end_stopped},
    [STAGE_ENDED] = {MAY_BE_STOPPED},
    [STAGE_HOLDING] =
        {HEARS_ITS_RUN, [ON_RELEASE] = on_release, [ON_REMOVE] = on_remove, [ON_END] = on_end_held},
    [STAGE_HELD] = {[ON_RELEASE] = on_release, [ON_REMOVE] = on_remove},
    [STAGE_REMOVING] = {HEARS_ITS_RUN, [ON_END] = on_end_removed},
    [STAGE_REMOVED] = {0},
    [STAGE_COMPLETED] = {[ON_REMOVE] = on_remove_completed},
};

bool job_take_event(const Site *site, Job *job, const JobEvent *event)
{
    Transition *transition = transitions[stage_of(&job->state)][event->kind];
    if (!transition)
        return false;
    transition(site, job, event);
    job_project(job);
    return true;
}

void job_take_report(const Site *site, Job *job, const RunReport *report)
{
    static const JobEventKind kinds[] = {
        [RUN_ALIVE] = ON_USAGE,        [RUN_QUEUED] = ON_USAGE,
        [RUN_STARTED] = ON_START,      [RUN_USAGE] = ON_USAGE,
        [RUN_WANTS_MEMORY] = ON_USAGE, [RUN_SUSPENDED] = ON_SUSPENSION,
        [RUN_RESUMED] = ON_SUSPENSION, [RUN_NOTICE] = ON_NOTICE,
        [RUN_ENDED] = ON_END,          [RUN_LEASE] = ON_USAGE,
        [RUN_GREW] = ON_GROW,
    };
    JobState *state = &job->state;
    if (state->run == RUN_OVER || (report->sequence && report->sequence <= state->sequence))
        return;
    state->sequence = MAX(state->sequence, report->sequence);

    /* A report that was journaled while no service ran keeps its own time. */
    Site then = *site;
    then.now_ms = report->epoch_ms ? report->epoch_ms : site->now_ms;
    JobEvent event = {kinds[report->kind], .limit_mib = report->claim_mib, .report = report};
    if (event.kind == ON_GROW)
        event.changes = ad_load(job->ad->arena, report->attributes, job->ad);
    job_take_event(&then, job, &event);
}
