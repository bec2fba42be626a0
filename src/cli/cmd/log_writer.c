#include "cli/args.h"
#include "pool/logs/log_files.h"
#include "sys/spawn.h"

static int run(Args *args)
{
    const char *home = args_take_operand(args);
    if (!home)
        args_refuse(args, "only the pool's service runs this command");
    spawn_name_self();
    log_files_serve(home);
    return 0;
}

const Command log_writer_command = {
    .name = LOG_WRITER_COMMAND,
    .usage = "HOME",
    .run = run,
};
