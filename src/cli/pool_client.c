#include "cli/pool_client.h"

#include "base/wire.h"
#include "classad/lines.h"
#include "classad/print.h"
#include "cli/output.h"
#include "client/home.h"
#include "config/config.h"
#include "sys/resources.h"

Client *pool_connect(StartWhen start, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const char *home = home_find(&arena, err);
    return home ? client_connect(home, start, err) : NULL;
}

static bool stop_if_elsewhere(Error *err)
{
    AUTO_CLIENT Client *client = pool_connect(START_ALWAYS, err);
    if (!client || !client_slots(client, err))
        return false;
    AUTO_ARENA Arena arena = {0};
    Str slots = client_reply(client)->text;
    ptrdiff_t end = str_find(slots, STR("\n\n"));
    const Ad *pool = ad_load(&arena, end < 0 ? slots : str_slice(slots, 0, (size_t)end + 1), NULL);
    if (strcmp(ad_get_string(pool, "PlimsollEngine", ""), "local") != 0 ||
        strcmp(ad_get_string(pool, "PlimsollAllocation", ""), slurm_allocation()) == 0)
        return true;
    if (ad_get_int(pool, "NumDynamicSlots", 0))
        return fail(err, "the pool is running jobs outside this Slurm allocation; set "
                         "PLIMSOLL_HOME to give the allocation a pool of its own");
    return client_off(client, false, err);
}

Client *pool_connect_to_submit(Error *err)
{
    return !*slurm_allocation() || stop_if_elsewhere(err) ? pool_connect(START_ALWAYS, err) : NULL;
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

void change_select(Change *change, const Selection *selection)
{
    change->only = selection_scope(selection);
    if (selection->owners.count) {
        change->constraint = selection_text(selection);
        return;
    }
    if (selection->constraint)
        change->constraint = str_from(expr_text(selection->arena, selection->constraint));

    /* In `only`, cluster 0 would mean all. */
    if (selection->ids.count == 1 && change->only.cluster)
        return;
    AUTO_BUF Buf ids = {0};
    VEC_EACH(id, &selection->ids) {
        wire_put_int(&ids, id->cluster);
        wire_put_int(&ids, id->proc);
    }
    change->ids = arena_str(selection->arena, buf_str(&ids));
}
