#include "policy/excess.h"

#include "policy/probe.h"

#include <inttypes.h>

enum { MOST_DOUBLINGS = 6 };

typedef struct {
    Probe probe;
    View view;
    const Expr *condition;
    bool by_image; /* it is the virtual size that is too large */
} Excess;

static bool holds(Excess *excess)
{
    Value value = pass_value(&excess->probe.pass, excess->view, excess->condition);
    return view_outcome(excess->view, value) == OUTCOME_TRUE;
}

static bool holds_at_kib(Excess *excess, int64_t kib)
{
    probe_set(&excess->probe, kib, excess->by_image ? kib : excess->probe.image_kib);
    return holds(excess);
}

static bool holds_at_mib(void *excess, int64_t mib)
{
    return holds_at_kib(excess, mib * KIB);
}

static int64_t used_kib(const Excess *excess)
{
    return excess->by_image ? excess->probe.image_kib : excess->probe.resident_kib;
}

/* What the job has been given, or failing that what it asks for. */
static int64_t granted_mib(const Subject *subject)
{
    int64_t mib = subject->slot ? ad_get_int(subject->slot, "Memory", 0) : 0;
    mib = mib > 0 ? mib : ad_get_int(subject->job, "RequestMemory", 0);
    return MAX(0, MIN(mib, HUGE_USAGE_KIB / KIB));
}

static bool find_excess(Excess *excess, const Pass *pass, View view, const Expr *condition)
{
    if (!condition || condition->kind == EXPR_LITERAL)
        return false;
    *excess = (Excess){probe_new(&pass->subject, pass->arena), view, condition, false};
    if (!holds(excess) || !excess->probe.pass.read_memory)
        return false;

    if (holds_at_kib(excess, LOW_USAGE_KIB)) {
        excess->by_image = true;
        if (holds_at_kib(excess, LOW_USAGE_KIB))
            return false;
    }
    /* A rule on a band of usage may be a tier of a limit, or an under-use rule with a floor. */
    return used_kib(excess) > LOW_USAGE_KIB &&
           (holds_at_kib(excess, HUGE_USAGE_KIB) ||
            divide_up(used_kib(excess), KIB) > ad_get_int(pass->subject.job, "RequestMemory", 0));
}

bool excess_is_cause(const Pass *pass, View view, const Expr *condition)
{
    Excess excess;
    return find_excess(&excess, pass, view, condition);
}

/* The job was stopped as it crossed the line, so what it had used by then is only a floor. */
int64_t request_after_stop_mib(int64_t had_mib, int64_t used_mib)
{
    int64_t mib = MAX(2 * had_mib, used_mib + used_mib / 4);
    return divide_up(mib, USUAL_QUANTUM_MIB) * USUAL_QUANTUM_MIB;
}

int64_t excess_next_request_mib(const Subject *subject, int64_t used_mib)
{
    return request_after_stop_mib(granted_mib(subject), used_mib);
}

bool hold_is_for_memory(const Ad *job, WhichHold which)
{
    bool is_last = which == HOLD_LAST;
    int64_t code = ad_get_int(job, is_last ? "LastHoldReasonCode" : "HoldReasonCode", 0);
    int64_t subcode = ad_get_int(job, is_last ? "LastHoldReasonSubCode" : "HoldReasonSubCode", 0);
    return subcode == SUBCODE_MEMORY ||
           (code == REASON_OUT_OF_RESOURCES && subcode != SUBCODE_DISK) ||
           (!is_last && ad_get_bool(job, "PlimsollHeldForMemory", false));
}

const char *excess_remedy_text(const Pass *pass)
{
    const Ad *job = pass->subject.job;
    JobId id = {(int32_t)ad_get_int(job, "ClusterId", 0), (int32_t)ad_get_int(job, "ProcId", 0)};
    if (pass->verdict.action != ACTION_HOLD || !pass->verdict.remedy_mib || id.cluster <= 0)
        return "";
    return arena_printf(pass->arena, ". To run it with more: plimsoll release %s --memory %s",
                        job_id_text(id).text, size_argument(pass->verdict.remedy_mib).text);
}

Str reason_without_command(Str reason)
{
    ptrdiff_t end = str_find(reason, STR("plimsoll release "));
    if (end < 0)
        return reason;
    while (end > 0 && !(reason.ptr[end - 1] == '.' && reason.ptr[end] == ' '))
        end--;
    return str_slice(reason, 0, (size_t)end);
}

/* 0 where the limit is absolute, so that no larger request would satisfy the rule. */
static int64_t tested_remedy_mib(const Pass *pass, Excess *excess)
{
    Probe *probe = &excess->probe;
    probe_set(probe, probe->resident_kib, probe->image_kib);
    int64_t mib = excess_next_request_mib(&pass->subject, pass->verdict.used_mib);
    for (int doubling = 0; doubling < MOST_DOUBLINGS; doubling++, mib *= 2) {
        ad_put(probe->job, NAME("RequestMemory"), value_int(mib));
        ad_put(probe->job, NAME("MemoryProvisioned"), value_int(mib));
        if (probe->slot)
            ad_put(probe->slot, NAME("Memory"), value_int(mib));
        if (!holds(excess))
            return mib;
    }
    return 0;
}

bool excess_describe(Pass *pass, View view, const Expr *condition)
{
    Excess excess;
    if (!find_excess(&excess, pass, view, condition))
        return false;

    Verdict *verdict = &pass->verdict;
    verdict->for_memory = true;
    verdict->used_mib = divide_up(used_kib(&excess), KIB);
    verdict->limit_mib = probe_bisect(holds_at_mib, &excess, LOW_USAGE_MIB, verdict->used_mib) - 1;
    verdict->remedy_mib = tested_remedy_mib(pass, &excess);

    const char *advice = arena_printf(
        pass->arena, "%s %" PRId64 " MB, over its limit of %" PRId64 " MB; " NEED_IS_UNKNOWN "%s",
        excess.by_image ? "The job was stopped at an image size of" : "The job was stopped at",
        verdict->used_mib, verdict->limit_mib, excess_remedy_text(pass));
    if (verdict->reason_was_written)
        verdict->advice = advice;
    else
        verdict->reason = arena_printf(pass->arena, "%s. %s", verdict->reason, advice);
    return true;
}
