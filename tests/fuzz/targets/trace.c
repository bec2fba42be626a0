/* Reads a trace of finished jobs, and replays it. */
#include "advise/trace.h"
#include "fuzz.h"

void fuzz(Arena *arena, Str input)
{
    trace_recognise(input);
    Trace trace = {0};
    Error err;
    AUTO_BUF Buf plan = {0};
    if (trace_parse(&trace, input, "fuzz.csv", arena, &err))
        trace_replay(&plan, &trace, (ReplayOptions){.quantum_mib = 128, .lag = input.len % 3});
    VEC_FREE(&trace.rows);
}
