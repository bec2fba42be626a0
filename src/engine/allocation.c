#include "engine/allocation.h"

#include "engine/run/invocation.h"
#include "engine/slurm/call.h"
#include "sys/clock.h"
#include "sys/identity.h"
#include "sys/resources.h"
#include "sys/signals.h"

#include <math.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { WARNING_MS = 1000, SQUEUE_TIMEOUT_MS = 3000 };

const char *allocation_temporary_folder(void)
{
    static const char *const variables[] = {"SLURM_TMPDIR", "TMPDIR"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *folder = getenv(variables[i]);
        if (folder && folder[0] == '/' && access(folder, W_OK) == 0)
            return folder;
    }
    return "/tmp";
}

GuardSite allocation_site(Arena *arena, const char *home, const char *name, bool has_all_gpus)
{
    static const char *const of_slurm[] = {"SLURM", NULL};
    static const char *const of_gpus[] = {
        "CUDA_VISIBLE_DEVICES=", "GPU_DEVICE_ORDINAL=", "ROCR_VISIBLE_DEVICES=", NULL};
    GuardSite site = {.home = home, .name = name, .node_folder = allocation_temporary_folder()};
    inherit_variables(arena, of_slurm, &site.variables);
    if (has_all_gpus)
        inherit_variables(arena, of_gpus, &site.variables);
    return site;
}

const char *allocation_node_name(void)
{
    return getenv("SLURMD_NODENAME") ?: host_name();
}

int64_t time_left_parse_ms(Str text)
{
    Str days_text, part;
    int64_t days = 0, seconds = 0, number;
    if (str_cut(text, '-', &days_text, &part) && str_to_int(days_text, &days))
        text = part;
    if (str_find_char(text, ':') < 0)
        return INT64_MAX;
    while (str_next_token(&text, ":", &part)) {
        if (!str_to_int(part, &number) || number < 0 || number > 60)
            return INT64_MAX;
        seconds = seconds % 86400 * 60 + number;
    }
    return days < 0 || days > 36500 ? INT64_MAX : (days * 86400 + seconds) * 1000;
}

int64_t allocation_left_ms(void)
{
    int64_t end_s;
    if (!*slurm_allocation())
        return INT64_MAX;
    if (str_to_int(str_from(getenv("SLURM_JOB_END_TIME")), &end_s) && end_s > 0 &&
        end_s <= UINT32_MAX)
        return MAX(end_s * 1000 - clock_epoch_ms(), 0);

    /* Before 23.02 there is no such variable. An array's last task has the id of the whole. */
    if (!getenv("SLURMD_NODENAME"))
        return INT64_MAX;
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf output = {0};
    Error ignored;
    const char *argv[] = {"squeue", "--noheader", "--format=%A %L",
                          arena_printf(&arena, "--jobs=%s", slurm_allocation()), NULL};
    if (!call_and_wait(argv, SQUEUE_TIMEOUT_MS, &output, &ignored))
        return INT64_MAX;
    for (Str rest = buf_str(&output), line, id, left; str_next_line(&rest, &line);) {
        if (str_cut(line, ' ', &id, &left) && str_is(id, slurm_allocation()))
            return time_left_parse_ms(left);
    }
    return INT64_MAX;
}

int64_t allocation_grace_ms(int64_t whole_ms)
{
    enum { LONGEST_GRACE_MS = 120000 };
    return MIN(whole_ms / 10, LONGEST_GRACE_MS);
}

/*
 * A job of which nothing is known does not start in the last twentieth. Where run times vary widely
 * the forecast's long run is far beyond any that was seen, so it counts only up to a point.
 */
int64_t run_expected_ms(int64_t stated_ms, const Forecast *forecast, int64_t whole_ms)
{
    enum { MOST_TIMES_TYPICAL = 4 };
    if (!forecast->finished)
        return MAX(stated_ms, whole_ms / 20);
    double typical_ms = exp((double)forecast->log_run_ms.mean), whole = (double)whole_ms;
    double long_ms = fmin(forecast_long_run_ms(forecast), MOST_TIMES_TYPICAL * typical_ms);
    return MAX(stated_ms, (int64_t)fmin(fmax(typical_ms, fmin(long_ms, whole / 2)), whole));
}

bool interruption_open(Interruption *interruption, Error *err)
{
    *interruption = (Interruption){.fd = signals_open(SIGNALS(SIGTERM, SIGCONT), err),
                                   .warned_ms = -WARNING_MS};
    return interruption->fd >= 0;
}

void interruption_read(Interruption *interruption)
{
    for (struct signalfd_siginfo info; read(interruption->fd, &info, sizeof info) > 0;) {
        if (info.ssi_signo == SIGCONT)
            interruption->warned_ms = clock_steady_ms();
        else
            interruption->has_come = true;
    }
}

bool interruption_await(Interruption *interruption)
{
    interruption_read(interruption);
    int64_t left_ms = interruption->warned_ms + WARNING_MS - clock_steady_ms();
    if (!interruption->has_come && left_ms > 0) {
        poll(&(struct pollfd){.fd = interruption->fd, .events = POLLIN}, 1, (int)left_ms);
        interruption_read(interruption);
    }
    return interruption->has_come;
}
