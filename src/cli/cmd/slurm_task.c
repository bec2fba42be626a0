#include "cli/args.h"
#include "cli/output.h"
#include "engine/slurm/task.h"

static int run(Args *args)
{
    const char *home = args_take_operand(args);
    const char *batch = args_take_operand(args);
    if (!home || !batch)
        args_refuse(args, "only Slurm runs this command");
    Error err;
    return task_serve(home, batch, &err) ? 0 : complain_of(&err, 1);
}

const Command slurm_task_command = {
    .name = TASK_COMMAND,
    .usage = "HOME BATCH",
    .run = run,
};
