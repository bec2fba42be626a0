#include "pool/queue/scope.h"

#include "base/wire.h"

typedef struct {
    JobId id;
    ChangeOutcome outcome;
} Named;

static int compare_ranges(const void *a, const void *b)
{
    int64_t left = ((const KeyRange *)a)->first, right = ((const KeyRange *)b)->first;
    return (left > right) - (left < right);
}

static void merge_ranges(ChangeScope *scope)
{
    VEC_SORT(&scope->ranges, compare_ranges);
    KeyRange *ranges = scope->ranges.items;
    size_t count = 0;
    VEC_EACH(range, &scope->ranges) {
        if (count && range->first - 1 <= ranges[count - 1].last)
            ranges[count - 1].last = MAX(ranges[count - 1].last, range->last);
        else
            ranges[count++] = *range;
    }
    scope->ranges.count = count;
}

bool scope_read(ChangeScope *scope, Arena *arena, const Change *change, Error *err)
{
    *scope = (ChangeScope){.outcomes.arena = arena};
    if (change->ids.len == 0)
        VEC_PUSH_IN(arena, &scope->ranges, key_range(change->only));

    WireReader reader = {.rest = change->ids};
    while (reader.rest.len && !reader.broken) {
        Named *named = ARENA_NEW(arena, Named);
        named->id.cluster = (int32_t)wire_get_bounded(&reader, 0, INT32_MAX);
        named->id.proc = (int32_t)wire_get_bounded(&reader, ANY_PROC, INT32_MAX);
        VEC_PUSH_IN(arena, &scope->ids, named->id);
        map_put(&scope->outcomes, MAP_KEY(named->id), named);
        if (named->id.cluster)
            VEC_PUSH_IN(arena, &scope->ranges, key_range(named->id));
    }
    merge_ranges(scope);
    return !reader.broken || fail(err, "the list of jobs is malformed");
}

static void note(ChangeScope *scope, JobId id, ChangeOutcome outcome)
{
    Named *named = map_get(&scope->outcomes, MAP_KEY(id));
    if (named)
        named->outcome = MAX(named->outcome, outcome);
}

void scope_note(ChangeScope *scope, JobId job, ChangeOutcome outcome)
{
    note(scope, job, outcome);
    note(scope, (JobId){job.cluster, ANY_PROC}, outcome);
}

Str scope_outcomes(const ChangeScope *scope, Arena *arena)
{
    AUTO_BUF Buf outcomes = {0};
    VEC_EACH(id, &scope->ids) {
        const Named *named = map_get(&scope->outcomes, MAP_KEY(*id));
        buf_add_char(&outcomes, (char)named->outcome);
    }
    return arena_str(arena, buf_str(&outcomes));
}
