#include "pool/queue/answers.h"

#include "base/escape.h"
#include "pool/queue/admission.h"
#include "pool/queue/after.h"
#include "sys/clock.h"

void answer_add_warning(Buf *text, const char *warning)
{
    buf_add(text, STR("WARNING: "));
    escape_printable(text, str_from(warning));
    buf_add_char(text, '\n');
}

static void encode(const Pool *pool, Buf *out, Reply reply)
{
    reply.config = str_from(pool->settings->identity);
    reply_encode(out, &reply);
}

void answer_now(Pool *pool, CallerId caller, Reply reply)
{
    AUTO_BUF Buf frame = {0};
    encode(pool, &frame, reply);
    pool->host.answer(pool->host.context, caller, buf_str(&frame));
}

static Answer *add_answer(Pool *pool, CallerId caller, bool durable)
{
    pool->commit_due = true;
    VEC_PUSH(&pool->answers, (Answer){.caller = caller, .durable = durable});
    return &VEC_LAST(&pool->answers);
}

Answer *answer_after_commit(Pool *pool, CallerId caller, int64_t token, Reply reply)
{
    Answer *answer = add_answer(pool, caller, token != 0);
    encode(pool, &answer->reply, reply);
    if (token)
        store_put_receipt(pool->store, token, buf_str(&answer->reply));
    return answer;
}

bool answer_from_receipt(Pool *pool, CallerId caller, int64_t token)
{
    Str reply;
    if (!store_get_receipt(pool->store, token, &pool->scratch, &reply))
        return false;
    Answer *answer = add_answer(pool, caller, true);
    buf_add(&answer->reply, reply);

    /* If it was a submission, the crash may have come before all of its jobs were let in. */
    answer->first_cluster = 1;
    answer->last_cluster = INT32_MAX;
    return true;
}

void answer_at_rest(Pool *pool, CallerId caller, const Request *request)
{
    VEC_PUSH(&pool->awaiters, (Awaiter){.caller = caller,
                                        .first_cluster = request->cluster,
                                        .last_cluster = request->cluster + request->count - 1,
                                        .deadline_ms = clock_steady_ms() + request->timeout_ms});
    pool->commit_due = true;
}

static bool clusters_are_at_rest(Pool *pool, int32_t first, int32_t last)
{
    if (admission_is_due(pool, first, last) || store_has_unstalled_jobs(pool->store, first, last))
        return false;
    Tally tally = store_sum_tallies(pool->store, first, last);
    return !(tally.stalled && pool->full_sweeps) &&
           !(tally.pending && pool->admitting.waits_for_room) && !store_has_failed(pool->store);
}

/* One that waits for another goes on for as long as that does. */
static bool is_at_rest(Pool *pool, const Awaiter *awaiter)
{
    int32_t first = awaiter->first_cluster, last = awaiter->last_cluster;
    if (!clusters_are_at_rest(pool, first, last))
        return false;
    VEC_EACH(wait, &pool->admitting.waits) {
        int32_t head = wait->cluster, awaited;
        if (head < first || head > last)
            continue;
        while ((awaited = after_awaited(pool, head)) && awaited != head)
            head = awaited;
        if (awaited || !clusters_are_at_rest(pool, head, head))
            return false;
    }
    return true;
}

static void answer_awaiters(Pool *pool)
{
    int64_t now_ms = clock_steady_ms(), next_ms = INT64_MAX;
    for (size_t i = pool->awaiters.count; i-- > 0;) {
        Awaiter awaiter = pool->awaiters.items[i];
        bool at_rest = is_at_rest(pool, &awaiter);
        if (at_rest || awaiter.deadline_ms <= now_ms) {
            VEC_REMOVE(&pool->awaiters, i);
            answer_now(pool, awaiter.caller, (Reply){.number = at_rest});
        } else {
            next_ms = MIN(next_ms, awaiter.deadline_ms);
        }
    }
    if (pool->awaiters.count)
        loop_arm(pool->host.loop, &pool->await_timer, next_ms - now_ms);
}

void answers_note_commit(Pool *pool)
{
    VEC_EACH(answer, &pool->answers)
        answer->committed = true;
    answer_awaiters(pool);
}

static void finish(Pool *pool, Answer *answer)
{
    if (answer->committed)
        pool->host.answer(pool->host.context, answer->caller, buf_str(&answer->reply));
    buf_free(&answer->reply);
}

bool answers_send(Pool *pool, Error *err)
{
    bool synced = false;
    for (size_t i = pool->answers.count; i-- > 0;) {
        Answer *answer = &pool->answers.items[i];
        if (!answer->committed ||
            admission_is_due(pool, answer->first_cluster, answer->last_cluster))
            continue;
        if (answer->durable && !synced && !(synced = store_sync(pool->store, err)))
            return fail_context(err, NO_ORIGIN, "what was asked is done, but may not last");
        finish(pool, answer);
        VEC_REMOVE(&pool->answers, i);
    }
    return true;
}

void answers_close(Pool *pool)
{
    Error ignored;
    bool is_durable = pool->answers.count && store_sync(pool->store, &ignored);
    VEC_EACH(answer, &pool->answers) {
        answer->committed &= is_durable;
        finish(pool, answer);
    }
    VEC_FREE(&pool->answers);
    VEC_FREE(&pool->awaiters);
}
