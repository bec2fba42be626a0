/* A running job that waits for room to grow. */
#include "explain/answer.h"

#include <inttypes.h>

enum { NAMED_NEIGHBOURS = 5 };

const char *answer_neighbours_text(const Answer *answer)
{
    const Question *question = answer->question;
    AUTO_BUF Buf text = {0};
    size_t named = MIN(question->neighbours.count, NAMED_NEIGHBOURS);
    for (size_t i = 0; i < named; i++) {
        const Neighbour *neighbour = &question->neighbours.items[i];
        buf_printf(&text, "%s%s has %" PRId64 " MB%s", i ? ", " : "",
                   job_id_text(neighbour->id).text, neighbour->lease_mib,
                   neighbour->is_suspended ? " (suspended)"
                   : neighbour->waits      ? " (waits too)"
                                           : "");
    }
    if (named < question->neighbours.count)
        buf_printf(&text, ", and %zu more (plimsoll q -memory)",
                   question->neighbours.count - named);
    return arena_cstr(answer->arena, buf_str(&text));
}

static void suggest_on(Answer *answer, const Neighbour *neighbour, const char *purpose,
                       const char *verb)
{
    answer_suggest(
        answer, purpose,
        arena_printf(answer->arena, "plimsoll %s %s", verb, job_id_text(neighbour->id).text));
}

void answer_suggest_for_paused(Answer *answer)
{
    const Question *question = answer->question;
    answer_suggest(answer, "Wait: it goes on by itself when other jobs end or shrink", NULL);
    answer_suggest(answer,
                   "If all the jobs come to wait, or none ends or grows for ten minutes or more, "
                   "the pool restarts one to make room",
                   NULL);
    VEC_EACH(neighbour, &question->neighbours) {
        if (neighbour->is_suspended) {
            suggest_on(answer, neighbour, "A suspended job keeps its memory. To let it finish",
                       "continue");
            return;
        }
    }
    if (question->neighbours.count)
        suggest_on(answer, question->neighbours.items,
                   "To make room now, at the cost of the largest job's work so far", "hold");
}
