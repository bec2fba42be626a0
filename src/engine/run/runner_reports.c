#include "classad/lines.h"
#include "engine/run/runner_state.h"
#include "sys/clock.h"

#include <sys/wait.h>

/* Fills in what every report has, with the attributes gathered since the last, and sends it. */
static void send_report(Runner *runner, RunReport report)
{
    RunWatch *watch = &runner->watch;
    RunReportKind kind = report.kind;
    report.run = runner->run.id;
    report.epoch_ms = clock_epoch_ms();
    report.attributes = buf_str(&runner->attributes);
    if (kind != RUN_ALIVE && kind != RUN_USAGE && kind != RUN_WANTS_MEMORY && kind != RUN_LEASE)
        report.sequence = ++watch->sequence;
    if (kind == RUN_ALIVE || kind == RUN_STARTED || kind == RUN_ENDED)
        report.ticket = watch->ticket;
    runner->host.report(runner->host.context, &report);
    buf_clear(&runner->attributes);
}

void report_plain(Runner *runner, RunReportKind kind)
{
    send_report(runner, (RunReport){.kind = kind});
}

static void report_standing(Runner *runner, LeaseStanding now, bool confirms)
{
    send_report(runner, (RunReport){.kind = RUN_LEASE,
                                    .lease = {now.used_mib, now.lease_mib, now.is_near, now.is_held,
                                              confirms}});
}

void report_lease(Runner *runner, bool confirms)
{
    LeaseStanding now = {.lease_mib = runner->watch.allowance.lease_mib};
    if (runner->watch.is_supervised)
        now = supervisor_standing(runner->supervisor);
    now.is_near = false;
    report_standing(runner, now, confirms);
}

Usage run_usage(const Runner *runner)
{
    Usage usage = runner->watch.earlier;
    if (runner->watch.is_supervised) {
        const Usage *earlier = &runner->watch.earlier;
        usage = supervisor_usage(runner->supervisor);
        usage.memory_bytes = MAX(usage.memory_bytes, earlier->memory_bytes);
        usage.image_bytes = MAX(usage.image_bytes, earlier->image_bytes);
        usage.user_cpu_seconds += earlier->user_cpu_seconds;
        usage.system_cpu_seconds += earlier->system_cpu_seconds;
        usage.wall_seconds += earlier->wall_seconds;
        usage.wait_seconds += earlier->wait_seconds;
    }
    usage.disk_bytes = runner->run.progress.disk_bytes;
    return usage;
}

/* A report with no number may be lost, so each repeats all that the pool must come to know. */
static void gather_state(Runner *runner)
{
    const RunWatch *watch = &runner->watch;
    buf_add(&runner->attributes, buf_str(&runner->lasting));
    if (!watch->has_started)
        return;
    Usage usage = run_usage(runner);
    usage_format(&runner->attributes, &usage);
    if (runner->run.progress.continues)
        line_store_value(&runner->attributes, "JobCurrentStartExecutingDate",
                         value_int(watch->executing_since));
}

static void gather_text(Runner *runner, const char *name, const char *text)
{
    if (text && *text)
        line_store_value(&runner->attributes, name, value_string(str_from(text)));
}

static RunReport report_of_verdict(Runner *runner, RunReportKind kind, const Verdict *verdict)
{
    return (RunReport){
        .kind = kind,
        .ending = verdict->action == ACTION_REMOVE ? ENDED_BY_REMOVAL : ENDED_BY_EVICTION,
        .code = verdict->code,
        .subcode = verdict->subcode,
        .rule = arena_str(&runner->arena, str_from(verdict->rule)),
        .reason = arena_str(&runner->arena, str_from(verdict->reason)),
        .for_memory = verdict->for_memory,
        .used_mib = verdict->used_mib,
        .claim_mib = runner->watch.claim_mib,
    };
}

void keep_verdict(Runner *runner, const Verdict *verdict)
{
    runner->watch.ending = report_of_verdict(runner, RUN_ENDED, verdict);
    runner->watch.advice = arena_cstr(&runner->arena, str_from(verdict->advice));
}

void report_start(Runner *runner)
{
    bool is_restart = runner->watch.has_started;
    if (is_restart)
        gather_state(runner);
    else
        runner->watch.wait = NULL; /* the pool drops it */
    runner->watch.has_started = true;
    report_plain(runner, is_restart ? RUN_USAGE : RUN_STARTED);
}

static void report_notice(Runner *runner, const char *rule, const char *text, bool warn_only)
{
    send_report(runner, (RunReport){.kind = RUN_NOTICE,
                                    .rule = str_from(rule),
                                    .reason = str_from(text),
                                    .warn_only = warn_only});
}

void report_warning(Runner *runner, const char *topic, const char *text)
{
    report_notice(runner, topic, text, true);
}

void report_wait(Runner *runner, const char *doing)
{
    if (doing == runner->watch.wait)
        return;
    runner->watch.wait = doing;
    gather_state(runner);
    line_store_value(&runner->attributes, "PlimsollWaitReason",
                     doing ? value_string(str_from(doing)) : UNDEFINED_VALUE);
    report_plain(runner, RUN_USAGE);
}

void report_event(Runner *runner, const GuardEvent *event)
{
    switch (event->kind) {
    case GUARD_WOKEN:
    case GUARD_ENDED:
        break;
    case GUARD_PEAK_MOVED:
        if (runner->launching.fd >= 0) /* that is our own memory */
            break;
        gather_state(runner);
        report_plain(runner, RUN_USAGE);
        break;
    case GUARD_LEASE_NEWS:
        /* A shrink may have overtaken it, and an old lease would undo that. */
        if (event->standing.lease_mib == runner->watch.allowance.lease_mib)
            report_standing(runner, event->standing, false);
        break;
    case GUARD_SUSPENDED:
        report_plain(runner, RUN_SUSPENDED);
        break;
    case GUARD_RESUMED:
        report_plain(runner, RUN_RESUMED);
        break;
    case GUARD_NOTICE:
        report_notice(runner, event->notice->rule, event->notice->text,
                      event->notice->kind == NOTICE_WARN_ONLY);
        break;
    case GUARD_WANTS_MEMORY:
        gather_state(runner);
        send_report(runner, report_of_verdict(runner, RUN_WANTS_MEMORY, event->verdict));
        break;
    }
}

static void gather_final_figures(Runner *runner)
{
    const RunProgress *progress = &runner->run.progress;
    AUTO_BUF Buf timeline = {0};
    supervisor_timeline(runner->supervisor, &timeline);
    gather_text(runner, "MemoryTimeline", buf_cstr(&timeline));
    error_tail_store(&runner->errors, runner->run.job, progress->wait_status, &runner->attributes);
    if (runner->run.transfers) {
        Buf *lines = &runner->attributes;
        line_store_value(lines, "BytesRecvd", value_real((double)progress->staged.bytes));
        line_store_value(lines, "BytesSent", value_real((double)progress->bytes_out));
    }
}

void report_end(Runner *runner)
{
    const RunProgress *progress = &runner->run.progress;
    const RunFailure *failure = &progress->failure;
    RunReport end = runner->watch.ending;
    if (failure->code)
        end = (RunReport){.ending = ENDED_BY_EVICTION,
                          .code = failure->code,
                          .subcode = failure->err.code,
                          .reason = str_from(failure->err.message)};
    else if (runner->sequence.was_cut)
        end = (RunReport){.ending = ENDED_BY_ORDER};
    else if (progress->is_skipped)
        end = (RunReport){.ending = ENDED_BY_EXIT};
    end.kind = RUN_ENDED;
    end.exit_code = WIFEXITED(progress->wait_status) ? WEXITSTATUS(progress->wait_status) : 0;
    if (progress->is_skipped)
        end.exit_code = job_success_code(runner->run.job);
    end.exit_signal = WIFSIGNALED(progress->wait_status) ? WTERMSIG(progress->wait_status) : 0;

    gather_state(runner);
    gather_text(runner, "PlimsollAdvice", runner->watch.advice);
    if (ad_get_bool(runner->run.job, "SkipIfDataflow", false))
        line_store_value(&runner->attributes, ATTR_SKIPPED, value_bool(progress->is_skipped));
    if (runner->watch.has_started)
        gather_final_figures(runner);
    send_report(runner, end);
}
