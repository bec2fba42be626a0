#include "engine/run/sequence.h"

#include "base/wire.h"
#include "sys/clock.h"

#include <errno.h>

/* Requests and answers begin with one of these, or with a PhaseId. */
enum { TASK_MEASURE = PHASE_COUNT, TASK_REPLACE_ADS, TASK_RENEW };

enum { LOOK_INTERVAL_MS = 250 };

enum { NOT_STOPPED, STOPPED, REMOVED, KILLED };

/* How long a phase that a stop has hurried may stand still, and may take in all. */
static const struct {
    int64_t still_ms, total_ms;
} patience[] = {[STOPPED] = {30000, 600000}, [REMOVED] = {2000, 10000}, [KILLED] = {1000, 1000}};

static void put_state(Buf *out, const Run *run)
{
    wire_put_str(out, MAP_KEY(run->progress));
    wire_put_str(out, MAP_KEY(*run->space));
    wire_put_str(out, buf_str(run->lasting));
}

static void take_state(WireReader *reader, Run *run)
{
    memcpy(&run->progress, wire_get_str(reader).ptr, sizeof run->progress);
    memcpy(run->space, wire_get_str(reader).ptr, sizeof *run->space);
    buf_clear(run->lasting);
    buf_add(run->lasting, wire_get_str(reader));
}

static void do_task(void *context, Str request, Buf *answer)
{
    Run *run = context;
    WireReader reader = {.rest = request};
    int64_t task = wire_get_int(&reader);
    wire_put_int(answer, task);
    umask((mode_t)ad_get_int(run->job, "PlimsollUmask", run->own_limits->umask) &
          (S_IRWXG | S_IRWXO));
    if (task == TASK_MEASURE) {
        phases[PHASE_MEASURE].work(run);
        wire_put_int(answer, run->progress.disk_bytes);
    } else if (task == TASK_REPLACE_ADS) {
        AdTexts ads = {.job = wire_get_str(&reader)};
        ads.machine = wire_get_str(&reader);
        Error err;
        bool replaced = scratch_replace_ads(&run->space->scratch, ads, &err);
        wire_put_str(answer, str_from(replaced ? "" : err.message));
    } else if (task == TASK_RENEW) {
        credentials_renew(&run->credentials, run->space->scratch.path);
    } else {
        take_state(&reader, run);
        phases[task].work(run);
        put_state(answer, run);
    }
}

static void pass_on_warning(Sequence *sequence)
{
    RunProgress *progress = &sequence->run->progress;
    if (progress->warning_topic)
        sequence->warn(sequence->context, progress->warning_topic, progress->warning.message);
    progress->warning_topic = NULL;
}

/* For a phase that was not done, for the reason in `cause`. */
static void note_undone(Sequence *sequence, Error *cause)
{
    const Phase *phase = &phases[sequence->phase];
    Run *run = sequence->run;
    error_add_context(cause, NO_ORIGIN, "The job did not finish %s", phase->doing);
    if (sequence->phase == PHASE_DELIVER && run->progress.end != PROGRAM_EXITED)
        return; /* the next phase tells where its files are */
    if (phase->code && sequence->urgency)
        sequence->was_cut = true;
    else if (phase->code)
        run->progress.failure = (RunFailure){phase->code, *cause};
    else if (sequence->phase == PHASE_SAVE)
        sequence->warn(sequence->context, "Checkpoint", cause->message);
}

static bool is_for_worker(const Phase *phase, const Run *run)
{
    return phase->agent == BY_WORKER ||
           (phase->agent == BY_EITHER &&
            (!run->space->place.is_local || run->progress.scratch_use == SCRATCH_UNKNOWN));
}

static void hand_to_worker(Sequence *sequence)
{
    Error cause;
    if (!sequence->worker.pid && !worker_start(&sequence->worker, do_task, sequence->run, &cause)) {
        note_undone(sequence, &cause);
        return;
    }
    AUTO_BUF Buf request = {0};
    wire_put_int(&request, sequence->phase);
    put_state(&request, sequence->run);
    worker_ask(&sequence->worker, buf_str(&request));
    sequence->is_working = true;
    sequence->began_ms = sequence->hurried_ms = sequence->moved_ms = clock_steady_ms();
}

/* Returns whether the sequence must wait for the phase. */
static bool enter_phase(Sequence *sequence)
{
    const Phase *phase = &phases[sequence->phase];
    Run *run = sequence->run;
    if (!phase->is_needed(run))
        return false;
    if (sequence->urgency && phase->on_stop == STOP_CANCELS) {
        sequence->was_cut = true;
        return false;
    }
    if (phase->agent == BY_PROGRAM) {
        /* The worker of a job in a container holds the lock that keeps its image. */
        if (run->is_scheduler || (!run->transfers && !run->image && !run->credentials.count &&
                                  run->space->place.is_local))
            worker_kill(&sequence->worker);
        sequence->began_ms = clock_steady_ms();
        return true;
    }
    if (phase->begin)
        phase->begin(run);
    if (is_for_worker(phase, run))
        hand_to_worker(sequence);
    else
        phase->work(run);
    pass_on_warning(sequence);
    return sequence->is_working;
}

/* Once its checkpoint is saved, a program starts again. */
static PhaseId following_phase(Sequence *sequence)
{
    RunProgress *progress = &sequence->run->progress;
    if (sequence->phase != PHASE_SAVE || progress->end != PROGRAM_CHECKPOINTED)
        return sequence->phase + 1;
    if (sequence->urgency) {
        sequence->was_cut = true;
        progress->end = PROGRAM_STOPPED;
        return sequence->phase + 1;
    }
    progress->end = PROGRAM_NOT_RUN;
    progress->continues = true;
    return PHASE_WRAP;
}

void sequence_go(Sequence *sequence, PhaseId phase)
{
    Run *run = sequence->run;
    sequence->is_working = false;
    for (sequence->phase = phase; sequence->phase < PHASE_COUNT;) {
        if (enter_phase(sequence))
            return;
        sequence->phase = following_phase(sequence);
    }
    worker_kill(&sequence->worker);
    if (!run->is_scheduler && !run->progress.is_skipped &&
        run->progress.scratch_use != SCRATCH_UNTOUCHED)
        run->space->scratch.path[0] = '\0';
}

static void give_up_phase(Sequence *sequence, const char *why, int code)
{
    if (phases[sequence->phase].on_stop == STOP_DETACHES)
        worker_leave_to_finish(&sequence->worker);
    worker_kill(&sequence->worker);
    if (sequence->phase == PHASE_CLEAN) /* a worker would die with this guard */
        remove_in_background(sequence->run->space->scratch.path);
    sequence->unwritten_ads = 0;
    if (!sequence->is_working)
        return;
    Error cause;
    error_set(&cause, NO_ORIGIN, code, "%s", why);
    note_undone(sequence, &cause);
    sequence_go(sequence, following_phase(sequence));
}

void sequence_stop(Sequence *sequence, StopManner manner)
{
    int urgency = manner == STOP_AT_ONCE ? KILLED : manner == STOP_REMOVED ? REMOVED : STOPPED;
    if (urgency <= sequence->urgency)
        return;
    sequence->urgency = urgency;
    sequence->hurried_ms = sequence->moved_ms = clock_steady_ms();
    sequence->run->progress.is_removed |= manner == STOP_REMOVED;
    if (sequence->is_working && phases[sequence->phase].on_stop == STOP_CANCELS)
        give_up_phase(sequence, "it was stopped", ECANCELED);
}

static void take_answer(Sequence *sequence, Str answer)
{
    Run *run = sequence->run;
    WireReader reader = {.rest = answer};
    int64_t task = wire_get_int(&reader);
    if (task == TASK_MEASURE) {
        int64_t bytes = wire_get_int(&reader);
        run->progress.disk_bytes = MAX(run->progress.disk_bytes, bytes);
    } else if (task == TASK_REPLACE_ADS) {
        Str complaint = wire_get_str(&reader);
        sequence->unwritten_ads--;
        if (complaint.len)
            sequence->warn(sequence->context, "AdFiles", complaint.ptr);
    } else if (task != TASK_RENEW) {
        bool is_removed = run->progress.is_removed;
        take_state(&reader, run);
        run->progress.is_removed = is_removed;
        pass_on_warning(sequence);
        sequence_go(sequence, following_phase(sequence));
    }
}

static bool is_hurried(const Sequence *sequence)
{
    return sequence->is_working && sequence->urgency;
}

static bool is_out_of_patience(Sequence *sequence, int64_t now_ms)
{
    int64_t cpu_ns = worker_cpu_ns(&sequence->worker);
    if (cpu_ns != sequence->cpu_ns)
        sequence->moved_ms = now_ms;
    sequence->cpu_ns = cpu_ns;
    return now_ms - sequence->moved_ms >= patience[sequence->urgency].still_ms ||
           now_ms - sequence->hurried_ms >= patience[sequence->urgency].total_ms;
}

void sequence_attend(Sequence *sequence, bool is_ready)
{
    Worker *worker = &sequence->worker;
    if (is_ready && worker->pid)
        worker_hear(worker);
    for (Str answer; worker_next_answer(worker, &answer);)
        take_answer(sequence, answer);
    if (worker->pid && worker->channel.ended)
        give_up_phase(sequence, "the process that did so was killed", ECHILD);
    if (is_hurried(sequence) && is_out_of_patience(sequence, clock_steady_ms()))
        give_up_phase(sequence, "it was stopped", ECANCELED);
}

int64_t sequence_due_ms(const Sequence *sequence)
{
    return is_hurried(sequence) ? clock_steady_ms() + LOOK_INTERVAL_MS : INT64_MAX;
}

static void ask_unless_behind(Sequence *sequence, int task, size_t most_unanswered)
{
    AUTO_BUF Buf request = {0};
    wire_put_int(&request, task);
    if (sequence->worker.pid && sequence->worker.unanswered <= most_unanswered)
        worker_ask(&sequence->worker, buf_str(&request));
}

/* It may fall due together with a measurement, every time. */
void sequence_renew_credentials(Sequence *sequence)
{
    ask_unless_behind(sequence, TASK_RENEW, 1);
}

void sequence_measure_disk(Sequence *sequence)
{
    ask_unless_behind(sequence, TASK_MEASURE, 0);
}

void sequence_replace_ads(Sequence *sequence, AdTexts ads)
{
    if (!sequence->worker.pid)
        return;
    AUTO_BUF Buf request = {0};
    wire_put_int(&request, TASK_REPLACE_ADS);
    wire_put_str(&request, ads.job);
    wire_put_str(&request, ads.machine);
    worker_ask(&sequence->worker, buf_str(&request));
    sequence->unwritten_ads++;
}
