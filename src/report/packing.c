/* What --pack would gain, for the programs whose finished jobs have timelines. */
#include "advise/wording.h"
#include "place/gain.h"
#include "report/html.h"
#include "report/sections.h"

#include <math.h>
#include <stdio.h>

enum { TABLE_BYTES = 250000, MACHINE_COUNT = 3 };

typedef struct {
    uint32_t group;
    int64_t cpus; /* the most that any requested */
    Forecast forecast;
} Profile;

void profiles_add(Profiles *profiles, const Ad *job, const Survey *survey)
{
    const JobUse *use = &VEC_LAST(&survey->jobs);
    if (use->kind != USE_FINISHED || use->automatic || !use->request_mib ||
        !ad_find(job, NAME("MemoryTimeline"), NULL))
        return;
    Profile *profile = map_get(&profiles->by_group, MAP_KEY(use->group));
    if (!profile) {
        profile = ARENA_NEW(&profiles->arena, Profile);
        profile->group = use->group;
        map_put(&profiles->by_group, MAP_KEY(profile->group), profile);
    }
    int64_t cpus = ad_get_int(job, "RequestCpus", 1);
    profile->cpus = MAX(profile->cpus, MAX(cpus, 1));
    forecast_learn_timeline(&profile->forecast, str_from(ad_get_string(job, "MemoryTimeline", "")),
                            (int64_t)MAX((double)use->run_s * 1000, 1));
}

/* It has no forecast if the group has no timeline. */
static GainGroup gain_group(const Profiles *profiles, const Group *group, int64_t quantum_mib)
{
    const Profile *profile = map_get(&profiles->by_group, MAP_KEY(group->number));
    if (!profile || !profile->forecast.finished || !group->usual_request_mib)
        return (GainGroup){0};
    int64_t slot_mib = divide_up(group->usual_request_mib, quantum_mib) * quantum_mib;
    return (GainGroup){&profile->forecast,
                       {{[RESOURCE_CPUS] = profile->cpus, [RESOURCE_MEMORY] = slot_mib}},
                       (int64_t)(group->costs.jobs + group->costs.unmeasured)};
}

static void add_gain(Buf *out, const Amounts *machine, const GainGroup *jobs)
{
    ShortText text = {"too large"};
    double gain = 0;
    if (amounts_fit(&jobs->need, machine)) {
        gain = gain_estimate(machine, jobs, 1);
        (void)snprintf(text.text, sizeof text.text, gain < 1.05 ? "no gain" : "%.1f×", gain);
    }
    html_cell(out, gain, text);
}

static void add_row(Buf *out, const Group *group, const GainGroup *jobs, const Amounts *machines)
{
    double mean_mib = ceil(MIN(forecast_mean_mib(jobs->forecast), 1 << 30));
    html_open_row(out, group_title(group));
    html_count_cell(out, (size_t)jobs->count);
    html_cell(out, group->usual_request_mib, mib_text(group->usual_request_mib));
    html_cell(out, mean_mib, mib_text((int64_t)mean_mib));
    for (int i = 0; i < MACHINE_COUNT; i++)
        add_gain(out, &machines[i], jobs);
}

static void open_section(Buf *out, const Amounts *machines)
{
    AUTO_ARENA Arena arena = {0};
    const char *headings[4 + MACHINE_COUNT + 1] = {"Program", "Jobs", "Usual request", "Mean use"};
    for (int i = 0; i < MACHINE_COUNT; i++)
        headings[4 + i] = arena_printf(&arena, "%s, %s",
                                       counted((size_t)machines[i].of[RESOURCE_CPUS], "core").text,
                                       mib_text(machines[i].of[RESOURCE_MEMORY]).text);
    html_open_section(out, "packing", "What --pack would gain",
                      "<code>plimsoll run --pack</code> fills a machine by what jobs hold, not by "
                      "what they request. This estimates how many times sooner each program's jobs "
                      "would be done, all queued at once and with their requests unchanged: on the "
                      "machine that made this page, and on two others. There is no gain where the "
                      "cores run out before the memory.");
    html_open_table(out, headings, -1);
}

void section_packing(Buf *out, const Profiles *profiles, const Survey *survey,
                     const Amounts *machine)
{
    const Amounts machines[MACHINE_COUNT] = {
        *machine,
        {{[RESOURCE_CPUS] = 32, [RESOURCE_MEMORY] = 64 << 10}},
        {{[RESOURCE_CPUS] = 128, [RESOURCE_MEMORY] = 512 << 10}},
    };
    size_t rows = 0, shown = 0, end = out->len + TABLE_BYTES;
    VEC_EACH(group, &survey->groups) {
        GainGroup jobs = gain_group(profiles, group, survey->options.quantum_mib);
        if (!jobs.forecast)
            continue;
        if (!rows++)
            open_section(out, machines);
        if (out->len < end) {
            add_row(out, group, &jobs, machines);
            shown++;
        }
    }
    if (!rows)
        return;
    html_close_table(out, shown, rows);
    html_close_section(out);
}
