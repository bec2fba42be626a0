#include "explain/answer.h"
#include "policy/guard_report.h"

#include <inttypes.h>

/* No rule shows such a stop, since the config and the job's ad only act on the guard's word. */
bool answer_guard_stop(Answer *answer)
{
    const Ad *job = answer->question->job;
    Page *page = answer->page;
    const char *warning = ad_get_string(job, ATTR_GUARD_WARNING, NULL);
    if (warning) {
        answer_title(answer, "The wrapper warned");
        page_end_line(page);
        page_line(page, TONE_WARNING, "  %s", warning);
    }
    Overrun stop;
    if (answer->status != JOB_HELD || !guard_report_hold(job, &stop))
        return false;

    bool by_wrapper = ad_get_int(job, "HoldReasonCode", 0) == REASON_STARTD_HELD;
    answer_title(answer, "What stopped it");
    page_end_line(page);
    page_line(page, TONE_ALERT,
              "  %s stopped it at %" PRId64 " MB, over its limit of %" PRId64 " MB.",
              by_wrapper ? "The machine's job wrapper, plimsoll,"
                         : "The guard that was submitted with it",
              stop.used_mib, stop.limit_mib);
    page_line(page, TONE_PLAIN, "  It got no further, so how much more it needs is not known.");
    return true;
}
