/* The startd's cron job: it prints an ad whenever the set of stopped jobs changes. */
#include "cli/args.h"
#include "cli/output.h"
#include "wrapper/beacon.h"
#include "wrapper/config_lines.h"

#include <poll.h>
#include <unistd.h>

enum { INTERVAL_MS = 500 };

/* False once nobody is left to read our output. */
static bool rest(void)
{
    return poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, INTERVAL_MS) <= 0;
}

static int run(Args *args)
{
    if (args_next(args))
        args_refuse(args, "only HTCondor's startd runs this command");
    AUTO_BUF Buf published = {0};
    do {
        AUTO_BUF Buf ad = {0};
        Error err;
        if (!beacons_list(&ad, &err))
            return complain_of(&err, 1);
        if (str_equal(buf_str(&ad), buf_str(&published)))
            continue;
        /* Policy sees each ad at once. The first goes to the collector too, as a sign of life. */
        const char *ending = published.len ? "-\n" : "- update:true\n";
        buf_clear(&published);
        buf_add(&published, buf_str(&ad));
        buf_add_cstr(&ad, ending);
        out_write(&ad);
        fflush(stdout);
    } while (rest());
    return 0;
}

const Command wrapper_watcher_command = {
    .name = WATCHER_COMMAND,
    .usage = "",
    .run = run,
};
