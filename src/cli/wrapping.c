/* Whatever goes wrong here, the job runs. The starter's error file would rerun it for ever. */
#include "cli/wrapping.h"

#include "cli/output.h"
#include "guard/relay.h"
#include "sys/exec_array.h"
#include "sys/fd.h"
#include "wrapper/beacon.h"
#include "wrapper/site.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

static const char *const *command_line(Arena *arena, const Site *site, char **job_argv)
{
    VEC(const char *) words = {0};
    if (site->wrapper)
        VEC_PUSH_IN(arena, &words, site->wrapper);
    for (char **word = job_argv; *word; word++)
        VEC_PUSH_IN(arena, &words, *word);
    VEC_PUSH_IN(arena, &words, NULL);
    return words.items;
}

static int complain_of_launch(const Error *err)
{
    return complain_of(err, err->code == ENOENT ? NOT_FOUND : CANNOT_RUN);
}

static int run_unguarded(const char *const *argv)
{
    execvp(argv[0], as_exec_array(argv));
    Error err;
    error_set_errno(&err, "cannot run %s", argv[0]);
    return complain_of_launch(&err);
}

static void ask_for_hold(const Site *site, const Verdict *verdict, int relay_fd)
{
    complain("stopped the job: it used %" PRId64 " MB of memory, over its limit of %" PRId64 " MB",
             verdict->used_mib, verdict->limit_mib);
    Error err;
    if (!site->can_hold)
        complain("it cannot be held: a later PREEMPT has replaced that of wrapper-config");
    else if (!beacon_show((Overrun){verdict->used_mib, verdict->limit_mib}, relay_fd, &err))
        complain("it cannot be held: %s", err.message);
}

/* Gives a wait status. */
static int supervise(Supervisor *supervisor, const Site *site, const char *const *argv)
{
    Error err;
    AUTO_CLOSE int relay_fd = relay_open(&err);
    Launch launch = {.argv = argv, .attached = true};
    if (relay_fd < 0 || supervisor_start(supervisor, &launch, &site->terms, &err) != LAUNCH_DONE)
        return W_EXITCODE(complain_of_launch(&err), 0);

    GuardEvent event;
    do
        event = relay_next(supervisor, relay_fd);
    while (event.kind != GUARD_ENDED);
    if (!event.verdict)
        return event.wait_status;
    ask_for_hold(site, event.verdict, relay_fd);
    return W_EXITCODE(0, SIGKILL);
}

int wrapping_run(char **job_argv)
{
    AUTO_ARENA Arena arena = {0};
    Error err;
    Site site;
    if (!site_read(&arena, &site, &err))
        complain_of(&err, 0);
    const char *const *argv = command_line(&arena, &site, job_argv);
    if (!site.terms.slot)
        return run_unguarded(argv);

    /* If the job has a cgroup, that is the starter's to arrange and to remove. */
    Supervisor *supervisor = supervisor_new(METER_PROCFS, NULL, &err);
    if (!supervisor) {
        complain("this job runs with no memory limit: %s", err.message);
        return run_unguarded(argv);
    }
    int wait_status = supervise(supervisor, &site, argv);
    supervisor_free(supervisor);
    return relay_status(wait_status);
}
