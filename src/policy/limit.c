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

    const Rule *rule = &pass->subject.rules->limit;
    const char *clause =
        arena_printf(pass->arena, "it used %" PRId64 " MB, over its limit of %" PRId64 " MB",
                     used_mib, limit_mib);
    if (rule->warn_only) {
        pass_warn(pass, rule, ACTION_HOLD, clause);
        return false;
    }
    pass_conclude(pass, VIEW_SLOT, &(Finding){ACTION_HOLD, REASON_OUT_OF_RESOURCES, *rule}, NULL,
                  arena_printf(pass->arena,
                               "Job has gone over memory limit of %" PRId64
                               " megabytes. Last measured usage: %" PRId64 " megabytes%s",
                               limit_mib, used_mib, excess_remedy(pass, used_mib)));
    startd_sign(pass);

    Verdict *verdict = &pass->verdict;
    verdict->subcode = SUBCODE_MEMORY;
    verdict->clause = clause;
    verdict->for_memory = true;
    verdict->used_mib = used_mib;
    verdict->limit_mib = limit_mib;
    return true;
}
