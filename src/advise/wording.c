#include "advise/wording.h"

#include "advise/advice.h"

#include <stdio.h>

ShortText gb_hours_text(double mib_seconds)
{
    double amount = gb_hours(mib_seconds);
    if (amount == 0 || amount >= 99.95)
        return count_text((size_t)MIN(amount + 0.5, 1e18));
    if (amount < 0.00005)
        return (ShortText){"<0.0001"};
    ShortText spelt;
    int places = amount >= 1 ? 1 : amount >= 0.1 ? 2 : amount >= 0.01 ? 3 : 4;
    (void)snprintf(spelt.text, sizeof spelt.text, "%.*f", places, amount);
    return spelt;
}

ShortText percent_text(double share)
{
    ShortText spelt = {"<0.1%"};
    if (share <= 0 || share >= 0.0005)
        (void)snprintf(spelt.text, sizeof spelt.text, "%.*f%%", share > 0 && share < 0.0995,
                       100 * MAX(share, 0));
    return spelt;
}

ShortText mib_text(int64_t mib)
{
    return mib ? size_text(mib * MIB) : (ShortText){"-"};
}

void advice_add_retries(Buf *out, const Group *group)
{
    for (int i = 1; i < group->ladder.count; i++)
        buf_printf(out, "%s%s", i > 1 ? ", " : "", size_argument(group->ladder.step_mib[i]).text);
}

void advice_add_lines(Buf *out, const Group *group, const char *indent)
{
    buf_printf(out, "%srequest_memory = %s\n%sretry_request_memory = ", indent,
               size_argument(group->ladder.step_mib[0]).text, indent);
    advice_add_retries(out, group);
    buf_add_char(out, '\n');
}

void advice_add_census(Buf *out, const Group *group)
{
    static const struct {
        UseKind kind;
        const char *words;
    } parts[] = {{USE_FINISHED, "finished"},
                 {USE_STOPPED, "stopped for memory"},
                 {USE_UNFINISHED, "unfinished"},
                 {USE_UNMEASURED, "not measured"}};
    size_t total = group->costs.jobs + group->count_of[USE_UNMEASURED];
    buf_add_cstr(out, counted(total, "job").text);
    const char *separator = ": ";
    for (size_t i = 0; i < COUNT_OF(parts) && group->count_of[USE_FINISHED] < total; i++) {
        size_t count = group->count_of[parts[i].kind];
        if (count) {
            buf_printf(out, "%s%s %s", separator, count_text(count).text, parts[i].words);
            separator = ", ";
        }
    }
    if (group->ran_again)
        buf_printf(out, "; %s ran again after a stop for memory",
                   count_text(group->ran_again).text);
}

static void add_doubt(Buf *out, const Group *group)
{
    size_t finished = group->count_of[USE_FINISHED];
    if (finished)
        buf_printf(out,
                   "Only %zu job%s finished, which says little: 1 new job in %zu would top %s. "
                   "The advice leaves extra room; ask again after more have run.\n",
                   finished, finished == 1 ? " has" : "s have", finished + 1,
                   finished == 1 ? "it" : "them all");
    else
        buf_add_cstr(out, "No job has finished, so the real need is not known, only that it is "
                          "at least this. The advice is a guess that leaves extra room.\n");
}

bool advice_wastes_more(const Group *group)
{
    return group->costs.requests && costs_waste_after(&group->costs) > group->costs.waste_now;
}

static const char *why_it_wastes_more(const Group *group)
{
    if (group->costs.over_request)
        return "memory taken beyond the request is not counted as waste now, and the advice "
               "reserves it";
    if (group->count_of[USE_STOPPED])
        return "the jobs that were stopped have yet to finish, and the advice pays for that";
    if (advice_is_tentative(group))
        return "it leaves room for what so few jobs cannot show";
    if (group->costs.stopped || group->raised)
        return "a retry is priced at a whole run, and these jobs were stopped sooner or grew in "
               "place";
    return "the present requests differ from job to job, and fit better than one for all would. "
           "Keep them, and add only the second line";
}

void advice_add_caveats(Buf *out, const Group *group)
{
    const Costs *costs = &group->costs;
    if (advice_is_tentative(group))
        add_doubt(out, group);
    else if (group->count_of[USE_STOPPED] * 10 > costs->jobs)
        buf_add_cstr(out, "Many jobs were stopped, which shows only that they needed more, so the "
                          "saving may be less.\n");
    if ((group->sampled + group->sampled_at_start) * 2 > costs->jobs)
        buf_add_cstr(
            out,
            "Most of these jobs were so brief that HTCondor, by default, samples them only once or twice, so their peaks "
            "may be higher. `plimsoll submit --htcondor` measures them exactly.\n");
    if (costs->over_request)
        buf_printf(out, "%s went over the request, and an enforced limit would stop %s.\n",
                   counted(costs->over_request, "job").text,
                   costs->over_request == 1 ? "it" : "them");
    if (group->keeps_request)
        buf_printf(out,
                   "Keep the present request%s: it has held every job, and the second line "
                   "only adds a retry.\n",
                   group->usual_request_mib == group->ladder.step_mib[0]
                       ? ""
                       : ", which gets the same slot as the first line");
    else if (advice_wastes_more(group))
        buf_printf(out, "The advice wastes more than now, because %s.\n",
                   why_it_wastes_more(group));
    if (group->automatic >= costs->jobs)
        buf_add_cstr(out, "The pool sizes these jobs itself; the lines are for running them "
                          "elsewhere.\n");
}

void advice_add_outlook(Buf *out, const Group *group)
{
    const Costs *costs = &group->costs;
    if (costs->requests)
        buf_printf(out, "Waste is %s GB-hours now (%s of what is reserved), and would be %s",
                   gb_hours_text(costs->waste_now).text,
                   percent_text(1 - costs_share_used(costs)).text,
                   gb_hours_text(costs_waste_after(costs)).text);
    else
        buf_printf(out, "The present request is not known. Waste would be %s GB-hours",
                   gb_hours_text(costs->waste_after).text);
    buf_printf(out, "; %s of these jobs would retry.\n",
               percent_text((double)costs->would_retry / (double)costs->jobs).text);
    if (costs->lost > 0)
        buf_printf(out, "Runs that were stopped for memory make up %s GB-hours of the waste now.\n",
                   gb_hours_text(costs->lost).text);
    advice_add_caveats(out, group);
}
