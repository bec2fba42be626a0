#include "guard/meter.h"

#include "guard/meter/gauge.h"

bool meter_choice_parse(Str text, MeterChoice *choice)
{
    static const char *const names[] = {"auto", "cgroup", "procfs"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (str_is(text, names[i])) {
            *choice = (MeterChoice)i;
            return true;
        }
    }
    return false;
}

bool meter_prepare(MeterChoice choice, MeterNote *note, Error *err)
{
    Gauge trial;
    bool works = gauge_open(&trial, choice, mark_new(), err);
    *note = trial.note;
    gauge_close(&trial);
    return works;
}

void meter_release(void)
{
    cgroup_home_restore();
}
