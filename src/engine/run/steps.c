#include "engine/run/steps.h"

#include "sys/procfs.h"
#include "sys/resources.h"

#include <unistd.h>

enum { MOST_LOOKED_AT = 256 };

bool steps_are_running(void)
{
    AUTO_VEC PidVec pids = {0};
    AUTO_BUF Buf name = {0};
    if (*slurm_allocation())
        proc_list_children(getpid(), &pids);
    for (size_t i = 0; i < pids.count && i < MOST_LOOKED_AT; i++) {
        if (proc_read(pids.items[i], "comm", &name) && str_equal(buf_str(&name), STR("srun\n")))
            return true;
        proc_list_children(pids.items[i], &pids);
    }
    return false;
}
