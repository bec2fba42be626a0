#include "cli/args.h"
#include "cli/output.h"
#include "engine/local/slot.h"

static int run(Args *args)
{
    const char *home = args_take_operand(args);
    const char *name = args_take_operand(args);
    if (!home || !name)
        args_refuse(args, "only the pool's service runs this command");
    Error err;
    return slot_serve(home, name, args_take_operand(args), &err) ? 0 : complain_of(&err, 1);
}

const Command slot_guard_command = {
    .name = SLOT_COMMAND,
    .usage = "HOME NAME [POOL]",
    .run = run,
};
