#include "simulator.h"

#include <math.h>

/* Times are in milliseconds. */
#define START_MS 1.0
#define MESSAGE_MS 0.2
#define KILL_MS 2.0
#define REPORT_GAP_MS 10.0
#define PATIENCE_MS 600000
#define OWN_PAGES_MIB 0.5
#define STRIDE_MIB 4.0     /* that a job gains at a time, if growth takes any */
#define FREEING_SHARE 0.25 /* of the time that it took to gain */
#define GIVE_UP_MS 1e11

typedef struct Run Run;

/* Jobs that wait, with the same program and needs, oldest first. */
typedef struct {
    Shape shape;
    Applicant like;
    VEC(int) jobs;
    size_t head;
} Line;

struct Run {
    int job;
    Lease lease;

    /* The job and its guard. */
    int step; /* -1 until it has started */
    double used_mib, peak_mib, worked_ms, counted_ms, next_ms;
    int64_t lease_mib, limit_mib, reported_mib;
    double reported_ms, report_due_ms;
    bool is_held, is_growing, is_over, is_killed;

    /* Orders on their way to the guard. */
    VEC(Order) orders;
    double orders_due_ms;
};

typedef struct {
    SimJobs jobs; /* a copy, since a restart changes a job's terms */
    SimMachine machine;
    Node node;
    Waiting waiting;
    Plan plan;
    Forecast *forecasts;
    VEC(Line *) *lines; /* of each program */
    size_t arrived;
    unsigned short seed[3];
    int passed; /* since the first in line last started */
    int growing;
    double now_ms, used_mib;
    SimResult result;
} Sim;

static int64_t clock_ms(const Sim *sim)
{
    return (int64_t)sim->now_ms;
}

static void list_line(Sim *sim, Line *line)
{
    if (line->head == line->jobs.count) {
        waiting_remove(&sim->waiting, &line->shape);
        return;
    }
    line->like.id = (JobId){1, line->jobs.items[line->head]};
    waiting_put(&sim->waiting, &line->shape, &line->like);
}

static Line *find_line(Sim *sim, const SimJob *job, const Applicant *like)
{
    VEC_EACH(each, &sim->lines[job->program]) {
        const Applicant *other = &(*each)->like;
        if (other->terms == like->terms && other->least_mib == like->least_mib &&
            other->is_favoured == like->is_favoured &&
            memcmp(&other->need, &like->need, sizeof like->need) == 0)
            return *each;
    }
    Line *line = xcalloc(1, sizeof *line);
    line->shape.owner = line;
    line->like = *like;
    VEC_PUSH(&sim->lines[job->program], line);
    return line;
}

static void enqueue(Sim *sim, int index, int64_t least_mib, bool is_favoured)
{
    const SimJob *job = &sim->jobs.items[index];
    Applicant like = {.terms = job->terms,
                      .is_favoured = is_favoured,
                      .need = {{job->cpus, job->terms == TERMS_AUTO ? 0 : job->request_mib}},
                      .least_mib = least_mib,
                      .forecast = &sim->forecasts[job->program]};
    Line *line = find_line(sim, job, &like);
    VEC_PUSH(&line->jobs, index);
    int *jobs = line->jobs.items;
    for (size_t at = line->jobs.count - 1; at > line->head && jobs[at - 1] > index; at--) {
        jobs[at] = jobs[at - 1];
        jobs[at - 1] = index;
    }
    list_line(sim, line);
}

static int dequeue(Sim *sim, Shape *shape)
{
    Line *line = shape->owner;
    int index = line->jobs.items[line->head++];
    list_line(sim, line);
    return index;
}

static void set_use(Sim *sim, Run *run, double mib)
{
    sim->used_mib += mib - run->used_mib;
    sim->result.fullest_mib = fmax(sim->result.fullest_mib, sim->used_mib);
    run->used_mib = mib;
    run->peak_mib = fmax(run->peak_mib, mib);
}

static void report(Sim *sim, Run *run, Ask ask, bool confirms)
{
    run->reported_mib = (int64_t)ceil(run->used_mib);
    run->reported_ms = sim->now_ms;
    run->report_due_ms = INFINITY;
    LeaseReport message = {run->reported_mib, run->lease_mib, ask,
                           sim->jobs.items[run->job].step_mib, confirms};
    lease_report(&sim->node, &run->lease, &message, clock_ms(sim));
    sim->result.messages++;

    /* Growth past the lease has raised it, and the guard must go by the same figure. */
    if (run->lease.terms != TERMS_RESERVED && !run->lease.is_lowering && !run->orders.count &&
        lease_mib(&run->lease) > run->lease_mib) {
        VEC_PUSH(&run->orders, (Order){ORDER_GROW, &run->lease, lease_mib(&run->lease)});
        run->orders_due_ms = sim->now_ms + 2 * MESSAGE_MS + sim->machine.delay_ms;
    }
}

/* How far past its lease a job gets: mostly nowhere, but one time in ten its guard is late. */
static double draw_lateness_mib(Sim *sim)
{
    return erand48(sim->seed) < 0.1 ? -sim->machine.lateness_mib * log(1 - erand48(sim->seed)) : 0;
}

static double step_end_ms(const SimJob *job, int step)
{
    if (isfinite(job->seconds))
        return job->seconds * 1000 * (step + 1) / job->steps;
    return step + 1 < job->steps ? 1000.0 * (step + 1) : INFINITY;
}

static void set_growing(Sim *sim, Run *run, bool is_growing)
{
    sim->growing += is_growing - run->is_growing;
    run->is_growing = is_growing;
}

/* Jobs that are growing share the cores. */
static double growth_ms(const Sim *sim, double mib)
{
    return mib * sim->machine.ms_per_mib * fmax(sim->growing / fmax(sim->machine.cores, 1), 1);
}

/* Moves the job's use as far towards its step as the guard lets it, and reports as a guard does. */
static void follow(Sim *sim, Run *run, bool confirms)
{
    const SimJob *job = &sim->jobs.items[run->job];
    bool is_at_limit = run->lease_mib >= run->limit_mib;
    double wanted_mib = job->mib[run->step] + OWN_PAGES_MIB, before_mib = run->used_mib;
    double next_mib =
        sim->machine.ms_per_mib > 0 ? fmin(wanted_mib, before_mib + STRIDE_MIB) : wanted_mib;
    double held_at_mib = (double)(run->lease_mib - (is_at_limit ? 0 : OVERSHOOT_MIB));
    run->is_held = next_mib > fmax(held_at_mib, before_mib);
    double stopped_mib = fmax((double)run->lease_mib, before_mib);
    if (run->is_held && before_mib < (double)run->lease_mib)
        stopped_mib = fmax(stopped_mib, fmin(stopped_mib + draw_lateness_mib(sim), wanted_mib));
    set_use(sim, run, run->is_held ? stopped_mib : next_mib);
    set_growing(sim, run, !run->is_held && run->used_mib < wanted_mib);
    double left_ms = run->is_growing ? 0 : step_end_ms(job, run->step) - run->worked_ms;
    double busy_ms = growth_ms(sim, fmax(run->used_mib - before_mib, 0));
    run->next_ms = run->is_held ? INFINITY : sim->now_ms + fmax(left_ms, busy_ms);

    Ask ask = ASK_NOTHING;
    if (run->is_held)
        ask = !is_at_limit ? ASK_ROOM : job->step_mib > run->limit_mib ? ASK_STEP : ASK_LOAN;
    else if (!is_at_limit && run->used_mib > before_mib && run->used_mib > held_at_mib * 15 / 16)
        ask = ASK_AHEAD;

    if (ask != ASK_NOTHING || confirms)
        report(sim, run, ask, confirms);
    else if (fabs(ceil(run->used_mib) - (double)run->reported_mib) > (double)run->reported_mib / 32)
        run->report_due_ms = fmax(run->reported_ms + REPORT_GAP_MS, sim->now_ms);
}

static void start(Sim *sim)
{
    Run *run = xmalloc(sizeof *run);
    *run = (Run){.lease = {.owner = run},
                 .step = -1,
                 .counted_ms = sim->now_ms + START_MS,
                 .next_ms = sim->now_ms + START_MS,
                 .reported_ms = sim->now_ms,
                 .report_due_ms = INFINITY,
                 .orders_due_ms = INFINITY};
    sim->passed = sim->plan.passed ? sim->passed + 1 : 0;
    sim->result.most_passed = MAX(sim->result.most_passed, sim->passed);
    plan_take_start(&sim->plan, &sim->node, &run->lease, clock_ms(sim));
    run->job = dequeue(sim, sim->plan.start);
    run->lease_mib = lease_mib(&run->lease);
    run->limit_mib = run->lease.limit_mib;
}

static void discard(Sim *sim, Run *run)
{
    set_use(sim, run, 0);
    set_growing(sim, run, false);
    sim->result.waited_s += (double)lease_waited_ms(&run->lease, clock_ms(sim)) / 1000;
    node_remove(&sim->node, &run->lease, clock_ms(sim));
    VEC_FREE(&run->orders);
    free(run);
}

static void end(Sim *sim, Run *run)
{
    if (run->is_killed) {
        enqueue(sim, run->job, run->lease.peak_mib, false);
    } else {
        lease_teach(&run->lease, (int64_t)ceil(run->peak_mib), clock_ms(sim));
        sim->result.unfinished--;
        sim->result.seconds = sim->now_ms / 1000;
    }
    discard(sim, run);
}

/* A packed job comes back with its whole reservation, and one that was over with a larger one. */
static void evict(Sim *sim, Run *run, Eviction why)
{
    SimJob *job = &sim->jobs.items[run->job];
    bool was_over = why != EVICT_MACHINE_SHORT && why != EVICT_LONG_WAIT;
    sim->result.restarts++;
    sim->result.ceiling_restarts +=
        job->terms != TERMS_AUTO && run->lease.loan_mib == 0 &&
        job->mib[MAX(run->step, 0)] + OWN_PAGES_MIB <= (double)run->lease.limit_mib;
    if (job->terms == TERMS_PACKED && !was_over)
        job->terms = TERMS_RESERVED;
    if (was_over) {
        int64_t had_mib = run->lease.limit_mib;
        job->request_mib = job->step_mib > had_mib ? job->step_mib : had_mib + had_mib / 2;
        job->request_mib = MIN(job->request_mib, sim->machine.memory_mib);
    }
    run->is_killed = true;
    run->next_ms = sim->now_ms + KILL_MS;
    run->report_due_ms = run->orders_due_ms = INFINITY;
}

static void obey(Sim *sim, Run *run)
{
    bool confirms = false;
    VEC_EACH(order, &run->orders) {
        if (order->kind == ORDER_GROW) {
            run->lease_mib = order->lease_mib;
            run->limit_mib = run->lease.limit_mib;
        } else {
            int64_t least_mib = lease_snug_mib((int64_t)ceil(run->used_mib));
            run->lease_mib = MIN(run->lease_mib, MAX(order->lease_mib, least_mib));
            confirms = true;
        }
    }
    run->orders.count = 0;
    run->orders_due_ms = INFINITY;
    if (run->step >= 0 && !run->is_over && (run->is_held || !run->is_growing))
        follow(sim, run, confirms);
    else if (confirms)
        report(sim, run, ASK_NOTHING, true);
}

static double due_ms(const Run *run)
{
    return MIN(run->next_ms, MIN(run->report_due_ms, run->orders_due_ms));
}

static void begin_to_exit(Sim *sim, Run *run)
{
    run->step--;
    run->is_over = true;
    set_growing(sim, run, true);
    run->next_ms = sim->now_ms + growth_ms(sim, run->used_mib) * FREEING_SHARE;
}

static void advance(Sim *sim, Run *run)
{
    if (!run->is_held && run->step >= 0)
        run->worked_ms += sim->now_ms - run->counted_ms;
    run->counted_ms = sim->now_ms;

    if (run->orders_due_ms <= sim->now_ms)
        obey(sim, run);
    else if (run->report_due_ms <= sim->now_ms)
        report(sim, run, run->is_held ? run->lease.ask : ASK_NOTHING, false);
    else if (run->is_killed || run->is_over)
        end(sim, run);
    else if (run->is_growing || ++run->step < sim->jobs.items[run->job].steps)
        follow(sim, run, false);
    else
        begin_to_exit(sim, run);
}

/* All that the pool has to do. */
static void plan_and_apply(Sim *sim)
{
    do {
        plan(&sim->node, &sim->waiting, clock_ms(sim), &sim->plan);
        sim->result.plans++;
        if (sim->plan.favour) {
            int64_t least_mib = sim->plan.favour->first.least_mib;
            enqueue(sim, dequeue(sim, sim->plan.favour), least_mib, true);
        }
        VEC_EACH(order, &sim->plan.orders) {
            Run *run = order->lease->owner;
            if (order->kind == ORDER_EVICT) {
                evict(sim, run, order->why);
            } else if (order->kind != ORDER_HOLD) {
                VEC_PUSH(&run->orders, *order);
                run->orders_due_ms =
                    fmin(run->orders_due_ms, sim->now_ms + 2 * MESSAGE_MS + sim->machine.delay_ms);
                sim->result.messages++;
            }
        }
        if (sim->plan.start)
            start(sim);
        sim->result.was_overdrawn |= node_free_mib(&sim->node) < 0;
    } while (sim->plan.start);
}

/* Goes to the next moment at which something happens. False if nothing ever will. */
static bool take_turn(Sim *sim)
{
    double next_ms = sim->plan.wake_ms == INT64_MAX ? INFINITY : (double)sim->plan.wake_ms;
    if (sim->arrived < sim->jobs.count)
        next_ms = fmin(next_ms, sim->jobs.items[sim->arrived].arrives_s * 1000);
    VEC_EACH(lease, &sim->node.leases)
        next_ms = MIN(next_ms, due_ms((*lease)->owner));
    if (next_ms > GIVE_UP_MS)
        return false;

    sim->now_ms = fmax(next_ms, sim->now_ms);
    while (sim->arrived < sim->jobs.count &&
           sim->jobs.items[sim->arrived].arrives_s * 1000 <= sim->now_ms)
        enqueue(sim, (int)sim->arrived++, 0, false);
    for (size_t i = sim->node.leases.count; i-- > 0;) {
        Run *run = sim->node.leases.items[i]->owner;
        if (due_ms(run) <= sim->now_ms)
            advance(sim, run);
    }
    plan_and_apply(sim);
    return true;
}

SimResult simulate(const SimJobs *jobs, SimMachine machine)
{
    Sim sim = {.machine = machine,
               .node = {.total = {{machine.cpus, machine.memory_mib}},
                        .spare_mib = machine.memory_mib,
                        .patience_ms = PATIENCE_MS},
               .plan = {.wake_ms = INT64_MAX}};
    size_t programs = 1;
    VEC_EACH(job, jobs) {
        VEC_PUSH(&sim.jobs, *job);
        programs = MAX(programs, (size_t)job->program + 1);
        sim.result.unfinished += isfinite(job->seconds) != 0;
    }
    sim.forecasts = xcalloc(programs, sizeof *sim.forecasts);
    sim.lines = xcalloc(programs, sizeof *sim.lines);

    while (sim.result.unfinished > 0 && take_turn(&sim)) {
    }

    while (sim.node.leases.count)
        discard(&sim, VEC_LAST(&sim.node.leases)->owner);
    for (size_t i = 0; i < programs; i++) {
        VEC_EACH(line, &sim.lines[i]) {
            VEC_FREE(&(*line)->jobs);
            free(*line);
        }
        VEC_FREE(&sim.lines[i]);
    }
    free(sim.lines);
    free(sim.forecasts);
    VEC_FREE(&sim.jobs);
    node_free(&sim.node);
    plan_free(&sim.plan);
    return sim.result;
}
