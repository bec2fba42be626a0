#include "pool/runs/pilots.h"

#include "pool/runs/shapes.h"
#include "sys/clock.h"

enum { PILOTS = 2, STEADY_MS = 30000 };

bool pilots_hold_back(const Pool *pool, Program *program, const Job *job)
{
    Pilots *pilots = &program->pilots;
    bool waits = !engine_kind_is_here(pool->settings->engine) && !pilots->are_done &&
                 !program->forecast.finished && pilots->runs >= PILOTS && !job->state.attempt;
    pilots->are_awaited |= waits;
    return waits;
}

static void let_rest_go(Pool *pool, Program *program)
{
    program->pilots.are_awaited = false;
    shapes_touch_program(pool, program->key);
}

void pilots_take_report(Pool *pool, Program *program, const RunReport *report)
{
    Pilots *pilots = &program->pilots;
    bool is_found_running =
        (report->kind == RUN_USAGE || report->kind == RUN_ALIVE) && !pilots->stirred_ms;
    if (report->kind == RUN_STARTED || report->kind == RUN_GREW || is_found_running)
        pilots->stirred_ms = clock_steady_ms();
    if (report->kind != RUN_ENDED)
        return;
    pilots->stirred_ms = 0;
    pilots->are_done |= report->ending == ENDED_BY_EXIT;
    if (pilots->are_awaited)
        let_rest_go(pool, program);
}

void pilots_tick(Pool *pool)
{
    MAP_EACH(entry, &pool->programs.by_key) {
        Program *program = entry->value;
        Pilots *pilots = &program->pilots;
        if (pilots->are_awaited && pilots->stirred_ms &&
            clock_steady_ms() - pilots->stirred_ms >= STEADY_MS) {
            pilots->are_done = true;
            let_rest_go(pool, program);
        }
    }
}
