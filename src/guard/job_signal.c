#include "guard/job_signal.h"

#include <signal.h>

int job_signal(const Ad *job, const char *attribute)
{
    Str name = str_trim(str_from(ad_get_string(job, attribute, "")));
    int64_t number;
    if (!str_to_int(name, &number))
        number = ad_get_int(job, attribute, 0);
    if (str_starts_with_nocase(name, STR("SIG")))
        name = str_skip(name, strlen("SIG"));
    for (int signal = 1; signal < NSIG; signal++) {
        if (signal == number || (sigabbrev_np(signal) && str_is(name, sigabbrev_np(signal))))
            return signal;
    }
    return 0;
}
