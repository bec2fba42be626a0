#include "engine/codec.h"

#include "base/units.h"

static int32_t get_int32(WireReader *reader)
{
    return (int32_t)wire_get_bounded(reader, INT32_MIN, INT32_MAX);
}

void run_id_put(Buf *out, RunId run)
{
    wire_put_int(out, run.job.cluster);
    wire_put_int(out, run.job.proc);
    wire_put_int(out, run.attempt);
}

RunId run_id_get(WireReader *reader)
{
    RunId run;
    run.job.cluster = get_int32(reader);
    run.job.proc = get_int32(reader);
    run.attempt = get_int32(reader);
    return run;
}

void order_put(Buf *out, const RunOrder *order)
{
    run_id_put(out, order->run);
    wire_put_str(out, order->job_ad);
    wire_put_str(out, order->slot_ad);
    wire_put_str(out, order->ticket);
    wire_put_int(out, order->cpus);
    wire_put_int(out, order->memory_mib);
    wire_put_int(out, order->gpus);
    wire_put_int(out, order->may_grow);
    wire_put_int(out, order->unslotted);
}

RunOrder order_get(WireReader *reader)
{
    RunOrder order = {.run = run_id_get(reader)};
    order.job_ad = wire_get_str(reader);
    order.slot_ad = wire_get_str(reader);
    order.ticket = wire_get_str(reader);
    order.cpus = wire_get_int(reader);
    order.memory_mib = wire_get_int(reader);
    order.gpus = wire_get_int(reader);
    order.may_grow = wire_get_int(reader);
    order.unslotted = wire_get_int(reader);
    return order;
}

void report_put(Buf *out, const RunReport *report)
{
    run_id_put(out, report->run);
    wire_put_int(out, report->kind);
    wire_put_int(out, report->sequence);
    wire_put_int(out, report->epoch_ms);
    wire_put_str(out, report->ticket);
    wire_put_str(out, report->attributes);
    wire_put_int(out, report->ending);
    wire_put_int(out, report->exit_code);
    wire_put_int(out, report->exit_signal);
    wire_put_int(out, report->code);
    wire_put_int(out, report->subcode);
    wire_put_str(out, report->rule);
    wire_put_str(out, report->reason);
    wire_put_int(out, report->for_memory);
    wire_put_int(out, report->used_mib);
    wire_put_int(out, report->claim_mib);
    wire_put_int(out, report->warn_only);
    if (report->kind != RUN_LEASE)
        return;
    wire_put_int(out, report->lease.used_mib);
    wire_put_int(out, report->lease.lease_mib);
    wire_put_int(out, report->lease.is_near);
    wire_put_int(out, report->lease.is_held);
    wire_put_int(out, report->lease.confirms);
}

RunReport report_get(WireReader *reader)
{
    RunReport report = {.run = run_id_get(reader)};
    report.kind = (RunReportKind)wire_get_bounded(reader, 0, RUN_GREW);
    report.sequence = get_int32(reader);
    report.epoch_ms = wire_get_int(reader);
    report.ticket = wire_get_str(reader);
    report.attributes = wire_get_str(reader);
    report.ending = (RunEnding)wire_get_bounded(reader, 0, ENDED_BY_LOSS);
    report.exit_code = get_int32(reader);
    report.exit_signal = get_int32(reader);
    report.code = (ReasonCode)wire_get_bounded(reader, 0, INT32_MAX);
    report.subcode = get_int32(reader);
    report.rule = wire_get_str(reader);
    report.reason = wire_get_str(reader);
    report.for_memory = wire_get_int(reader);
    report.used_mib = wire_get_int(reader);
    report.claim_mib = wire_get_int(reader);
    report.warn_only = wire_get_int(reader);
    if (report.kind != RUN_LEASE)
        return report;
    report.lease.used_mib = wire_get_bounded(reader, 0, TIB);
    report.lease.lease_mib = wire_get_bounded(reader, 0, TIB);
    report.lease.is_near = wire_get_int(reader);
    report.lease.is_held = wire_get_int(reader);
    report.lease.confirms = wire_get_int(reader);
    return report;
}
