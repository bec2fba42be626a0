#include "cli/pool_client.h"

#include "cli/output.h"
#include "client/home.h"
#include "config/config.h"

Client *pool_connect(StartWhen start, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const char *home = home_find(&arena, err);
    return home ? client_connect(home, start, err) : NULL;
}

void pool_print_notes(const Client *client)
{
    Str text = client_reply(client)->text;
    for (Str line; str_next_line(&text, &line);)
        say_aside(STR_FMT, STR_ARG(line));
}

void pool_compare_config(const Client *client)
{
    AUTO_ARENA Arena arena = {0};
    const char *theirs = client_pool_config(client);
    const char *ours = config_identity(&arena);
    if (theirs && theirs[0] && strcmp(theirs, ours) != 0)
        complain("the running pool uses %s, not %s; to change that, run 'plimsoll off' first",
                 theirs, ours);
}
