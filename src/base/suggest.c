#include "base/suggest.h"

#include "base/alloc.h"

enum { LONGEST_NAME = 96, SHORT_NAME = 5 };

int edit_distance(Str a, Str b)
{
    if (a.len > LONGEST_NAME || b.len > LONGEST_NAME)
        return str_equal_nocase(a, b) ? 0 : LONGEST_NAME;

    /* Optimal string alignment, which needs the last three rows. */
    int rows[3][LONGEST_NAME + 1] = {0};
    for (size_t j = 0; j <= b.len; j++)
        rows[0][j] = (int)j;
    for (size_t i = 1; i <= a.len; i++) {
        int *row = rows[i % 3];
        const int *above = rows[(i + 2) % 3];
        const int *two_above = rows[(i + 1) % 3];
        char from = ascii_lower(a.ptr[i - 1]);
        row[0] = (int)i;
        for (size_t j = 1; j <= b.len; j++) {
            char to = ascii_lower(b.ptr[j - 1]);
            int cost = MIN(above[j], row[j - 1]) + 1;
            cost = MIN(cost, above[j - 1] + (from != to));
            if (i > 1 && j > 1 && from == ascii_lower(b.ptr[j - 2]) &&
                to == ascii_lower(a.ptr[i - 2]))
                cost = MIN(cost, two_above[j - 2] + 1);
            row[j] = cost;
        }
    }
    return rows[a.len % 3][b.len];
}

void suggestion_offer(Suggestion *suggestion, const char *known)
{
    Str typed = suggestion->typed;
    Str name = str_from(known);
    size_t allowed = typed.len < SHORT_NAME ? 1 : 2;
    if (name.len > typed.len + allowed || typed.len > name.len + allowed)
        return;
    int distance = edit_distance(typed, name);
    if (distance <= (int)allowed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = known;
        suggestion->distance = distance;
    }
}
