#include "policy/limit.h"

#include "policy/excess.h"
#include "policy/probe.h"
#include "policy/startd.h"
#include "policy/usage.h"

#include <inttypes.h>

static int64_t configured_mib(Pass *pass)
{
    const Rules *rules = pass->subject.rules;
    int64_t mib = 0;
    if (!pass->subject.slot || rules->limit_policy == LIMIT_NONE)
        return 0;
    if (rules->limit_policy == LIMIT_CUSTOM)
        pass_number(pass, VIEW_SLOT, &rules->limit, &mib);
    else
        mib = ad_get_int(pass->subject.slot, "Memory", 0);
    return mib > 0 && mib < HUGE_USAGE_KIB / KIB ? mib : 0;
}

static bool startd_stands_in(const Pass *pass, const Claim *claim)
{
    return pass->subject.rules->limit_policy == LIMIT_UNSET &&
           startd_evicts_for_memory(pass, claim, HUGE_USAGE_KIB);
}

int64_t limit_in_force_mib(Pass *pass, const Claim *claim)
{
    int64_t mib = pass->subject.rules->limit.warn_only ? 0 : configured_mib(pass);
    return mib && !startd_stands_in(pass, claim) ? mib : 0;
}

bool limit_stops(Pass *pass, const Claim *claim)
{
    int64_t limit_mib = configured_mib(pass);
    int64_t used_mib = limit_mib ? divide_up(usage_resident_kib(pass->subject.job), KIB) : 0;
    if (used_mib <= limit_mib || startd_stands_in(pass, claim))
        return false;

    const Rules *rules = pass->subject.rules;
    const char *limit = rules->limit_policy == LIMIT_CUSTOM ? rules->limit.name : "Memory";
    Clause clause = {arena_printf(pass->arena, "MemoryUsage > %s", limit),
                     arena_printf(pass->arena, "MemoryUsage = %" PRId64 ", %s = %" PRId64, used_mib,
                                  limit, limit_mib)};
    if (rules->limit.warn_only) {
        pass_warn(pass, &rules->limit, ACTION_HOLD, clause);
        return false;
    }

    Verdict *verdict = &pass->verdict;
    pass_conclude(pass, VIEW_SLOT, &(Finding){ACTION_HOLD, REASON_OUT_OF_RESOURCES, rules->limit},
                  NULL, "");
    verdict->subcode = SUBCODE_MEMORY;
    verdict->clause = clause.text;
    verdict->values = clause.values;
    verdict->for_memory = true;
    verdict->used_mib = used_mib;
    verdict->limit_mib = limit_mib;
    verdict->remedy_mib = excess_next_request_mib(&pass->subject, used_mib);
    verdict->reason = arena_printf(
        pass->arena,
        "Job has gone over memory limit of %" PRId64 " megabytes. Last measured usage: %" PRId64
        " megabytes. That is where it was stopped; " NEED_IS_UNKNOWN "%s",
        limit_mib, used_mib, excess_remedy_text(pass));
    startd_sign(pass);
    return true;
}
