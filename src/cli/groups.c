#include "cli/groups.h"

#include "base/alloc.h"
#include "base/str.h"

static const struct {
    const char *name;
    const char *heading;
} order[] = {
    {"run", "Run jobs"},
    {"submit"},
    {"submit-dag"},
    {"wait"},
    {"guard"},

    {"q", "Look at jobs"},
    {"top"},
    {"tail"},
    {"why"},
    {"history"},
    {"advise"},
    {"report"},

    {"hold", "Change jobs"},
    {"release"},
    {"rm"},
    {"qedit"},
    {"prio"},
    {"suspend"},
    {"continue"},
    {"vacate-job"},
    {"tend"},

    {"check", "Write a policy"},
    {"preview"},
    {"config-val"},
    {"eval"},
    {"wrapper-config"},

    {"status", "Manage the pool"},
    {"reconfig"},
    {"reschedule"},
    {"off"},
    {"serve"},

    {"help", "Other"},
};

/* Commands that the table leaves out go last, in the order of their names. */
static size_t rank_of(const Command *command)
{
    size_t rank = 0;
    while (rank < COUNT_OF(order) && strcmp(order[rank].name, command->name) != 0)
        rank++;
    return rank;
}

static bool comes_before(const Command *a, const Command *b)
{
    size_t rank_a = rank_of(a), rank_b = rank_of(b);
    return rank_a != rank_b ? rank_a < rank_b : strcmp(a->name, b->name) < 0;
}

bool listed_next(Listed *listed)
{
    const Command *next = NULL;
    for (const Command *const *command = all_commands; *command; command++) {
        bool is_to_come = !listed->command || comes_before(listed->command, *command);
        if ((*command)->summary && is_to_come && (!next || comes_before(*command, next)))
            next = *command;
    }
    if (!next)
        return false;
    size_t rank = rank_of(next);
    *listed = (Listed){next, rank < COUNT_OF(order) ? order[rank].heading : NULL};
    return true;
}
