#include "engine/slurm/task_log.h"

#include "base/units.h"
#include "engine/slurm/spool.h"
#include "sys/fd.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { TAIL_BYTES = 1 << 20 };

static bool has(Str line, const char *words)
{
    return str_find(line, str_from(words)) >= 0;
}

/*
 * slurmstepd: error: StepId=7.batch exceeded memory limit (343269376 > 201326592), being killed
 * slurmstepd: error: Exceeded job memory limit
 * slurmstepd: error: *** JOB 7 ON big CANCELLED AT 2027-01-02T13:15:30 DUE TO TIME LIMIT ***
 *
 * Where slurmd is the one that enforces the limit, the first line is missing.
 */
Str task_log_state(Str log, int64_t job_id)
{
    AUTO_ARENA Arena arena = {0};
    const char *step = arena_printf(&arena, "StepId=%" PRId64 ".", job_id);
    const char *job = arena_printf(&arena, "*** JOB %" PRId64 " ON ", job_id);
    Str state = STR(""), last = STR(""), before_last = STR("");
    for (Str line; str_next_line(&log, &line); before_last = last, last = line) {
        if (has(line, step) && has(line, " exceeded ") && has(line, "memory limit"))
            return STR("OUT_OF_MEMORY");
        if (state.len || !has(line, job) || !has(line, " CANCELLED AT "))
            continue;
        bool is_for_memory = has(last, "Exceeded job memory limit") &&
                             !has(before_last, "StepId=") && !has(before_last, "*** JOB ");
        state = has(line, "DUE TO TIME LIMIT")   ? STR("TIMEOUT")
                : has(line, "DUE TO PREEMPTION") ? STR("PREEMPTED")
                : has(line, "DUE TO ")           ? STR("NODE_FAIL")
                : is_for_memory                  ? STR("OUT_OF_MEMORY")
                                                 : STR("CANCELLED");
    }
    return state;
}

Str task_log_read_state(const char *home, int64_t job_id)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf tail = {0};
    AUTO_CLOSE int fd = open(spool_path(&arena, home, TASK_LOG_FILE), O_RDONLY | O_CLOEXEC);
    if (fd < 0 || !job_id)
        return STR("");
    lseek(fd, -TAIL_BYTES, SEEK_END); /* it fails in a shorter file, which is then read whole */
    fd_read_all(fd, 2 * (size_t)TAIL_BYTES, &tail);
    return task_log_state(buf_str(&tail), job_id);
}
