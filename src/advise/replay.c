#include "advise/trace.h"
#include "sizing/sizing.h"

#include <math.h>

static int compare_rows(const void *first, const void *second)
{
    const TraceRow *a = *(const TraceRow *const *)first, *b = *(const TraceRow *const *)second;
    int order = str_compare(a->group, b->group);
    return order ? order : (a > b) - (a < b);
}

static int64_t input_bytes(const TraceRow *row, ReplayOptions options)
{
    return options.without_input ? 0 : (int64_t)(row->input_mib * MIB);
}

/* Sizes the group that `rows` begins with, and returns how many rows it has. */
static size_t replay_group(const TraceRow *const *rows, size_t most, const Trace *trace,
                           ReplayOptions options, SizingLadder *ladders)
{
    SizingModel *model = sizing_new();
    size_t count = 0;
    for (; count < most && str_equal(rows[count]->group, rows[0]->group); count++) {
        ladders[rows[count] - trace->rows.items] = sizing_ladder(
            model, (SizingQuery){input_bytes(rows[count], options), options.quantum_mib});
        if (count < options.lag)
            continue;
        const TraceRow *ended = rows[count - options.lag];
        sizing_observe(model, (Observation){(int64_t)ceil(ended->peak_mib), ended->run_s,
                                            input_bytes(ended, options)});
    }
    sizing_free(model);
    return count;
}

void trace_replay(Buf *out, const Trace *trace, ReplayOptions options)
{
    size_t count = trace->rows.count;
    AUTO_VEC VEC(const TraceRow *) by_group = {0};
    VEC_EACH(row, &trace->rows)
        VEC_PUSH(&by_group, row);
    VEC_SORT(&by_group, compare_rows);

    AUTO_FREE SizingLadder *ladders = xcalloc(count, sizeof *ladders);
    for (size_t done = 0; done < by_group.count;)
        done += replay_group(by_group.items + done, by_group.count - done, trace, options, ladders);
    for (size_t row = 0; row < count; row++)
        for (int step = 0; step < ladders[row].count; step++) {
            buf_add_int(out, ladders[row].step_mib[step]);
            buf_add_char(out, step + 1 < ladders[row].count ? ',' : '\n');
        }
}
