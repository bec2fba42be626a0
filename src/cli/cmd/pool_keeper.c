#include "cli/args.h"
#include "pool/service/keeper.h"
#include "sys/spawn.h"

static int run(Args *args)
{
    ServiceStart start = {.home = args_take_operand(args)};
    int64_t crashes;
    if (!str_to_int(str_from(args_take_operand(args)), &crashes))
        args_refuse(args, "only the pool's service runs this command");
    start.crashes = (int)crashes;
    start.stays = args_take_operand(args) != NULL;
    spawn_name_self();
    keeper_watch(start);
    return 0;
}

const Command pool_keeper_command = {
    .name = KEEPER_COMMAND,
    .usage = "HOME CRASHES [stay]",
    .run = run,
};
