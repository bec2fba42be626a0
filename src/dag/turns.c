#include "dag/turns.h"

static bool goes_before(Turn a, Turn b)
{
    return a.priority != b.priority ? a.priority > b.priority : a.ticket < b.ticket;
}

void turns_add(Turns *turns, Turn turn)
{
    size_t at = turns->count;
    VEC_PUSH(turns, turn);
    for (; at && goes_before(turn, turns->items[(at - 1) / 2]); at = (at - 1) / 2)
        turns->items[at] = turns->items[(at - 1) / 2];
    turns->items[at] = turn;
}

bool turns_take(Turns *turns, Turn *turn)
{
    if (!turns->count)
        return false;
    *turn = turns->items[0];
    Turn last = turns->items[--turns->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < turns->count; at = child) {
        child +=
            child + 1 < turns->count && goes_before(turns->items[child + 1], turns->items[child]);
        if (!goes_before(turns->items[child], last))
            break;
        turns->items[at] = turns->items[child];
    }
    turns->items[at] = last;
    return true;
}
