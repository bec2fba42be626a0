/* Times plan(), with what the pool does around it, and prints a line for each case. */
#include "place/plan.h"

#include <stdio.h>
#include <time.h>

enum { RUN_MS = 100000, PEAK_MIB = 1000 };

static double clock_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* Each job is the last of its shape when there are as many shapes as jobs. */
static void time_starts(const char *name, Terms terms, int64_t request_mib, int shape_count,
                        int jobs)
{
    enum { CPUS = 8 };
    Node node = {.total = {{CPUS, 16384}}, .spare_mib = 1};
    Waiting waiting = {0};
    Plan decided = {0};
    AUTO_FREE Shape *shapes = xcalloc((size_t)shape_count, sizeof *shapes);
    AUTO_FREE Forecast *forecasts = xcalloc((size_t)shape_count, sizeof *forecasts);
    AUTO_FREE Lease *leases = xcalloc(CPUS, sizeof *leases);

    double began_us = clock_us();
    for (int i = 0; i < shape_count; i++) {
        waiting_put(
            &waiting, &shapes[i],
            &(Applicant){
                {1, i}, .terms = terms, .need = {{1, request_mib}}, .forecast = &forecasts[i]});
    }
    for (int started = 0, now_ms = 0; started < jobs; now_ms++) {
        plan(&node, &waiting, now_ms, &decided);
        if (decided.start) {
            plan_take_start(&decided, &node, &leases[started++ % CPUS], now_ms);
            Applicant next = decided.start->first;
            next.id.proc += shape_count;
            waiting_put(&waiting, decided.start, &next);
        }
        VEC_EACH(order, &decided.orders)
            lease_report(&node, order->lease, &(LeaseReport){1, order->lease_mib, .confirms = true},
                         now_ms);
        if (node.leases.count == CPUS || (!decided.start && decided.orders.count == 0)) {
            if (terms != TERMS_RESERVED)
                lease_teach(node.leases.items[0], 1, now_ms);
            node_remove(&node, node.leases.items[0], now_ms);
        }
    }
    printf("%-52s %7.2f us a job\n", name, (clock_us() - began_us) / jobs);
    node_free(&node);
    plan_free(&decided);
}

/* Before each plan every job reports, and a tenth ask for more. */
static void time_full_node(const char *name, Terms terms, int count)
{
    enum { PLANS = 300 };
    Forecast forecast = {0};
    Trace run = {0};
    trace_extend(&run, PEAK_MIB / 2, RUN_MS);
    forecast_learn(&forecast, &run, PEAK_MIB);

    Node node = {.total = {{2 * count, (int64_t)count * PEAK_MIB}}, .spare_mib = 1};
    AUTO_FREE Lease *leases = xcalloc((size_t)count, sizeof *leases);
    Applicant job = {
        .terms = terms, .need = {{1, (int64_t)count * PEAK_MIB / 3}}, .forecast = &forecast};
    for (int i = 0; i < count; i++) {
        leases[i] = (Lease){.terms = terms,
                            .reserved = {{1, PEAK_MIB / 2 + i % 400}},
                            .limit_mib = applicant_limit_mib(&job, &node),
                            .forecast = &forecast,
                            .started_ms = (int64_t)i * RUN_MS / count};
        node_add(&node, &leases[i], 0);
    }
    Shape shape = {0};
    Waiting waiting = {0};
    Plan decided = {0};
    waiting_put(&waiting, &shape, &job);

    double spent_us = 0;
    for (int turn = 0; turn < PLANS; turn++) {
        for (int i = 0; i < count; i++) {
            int64_t mib = PEAK_MIB / 2 + i % 400;
            lease_resize(&node, &leases[i], mib + 20);
            LeaseReport report = {mib, mib + 20, i % 10 ? ASK_NOTHING : ASK_AHEAD,
                                  .confirms = true};
            lease_report(&node, &leases[i], &report, RUN_MS + turn);
        }
        double began_us = clock_us();
        plan(&node, &waiting, RUN_MS + turn, &decided);
        spent_us += clock_us() - began_us;
    }
    printf("%-52s %7.2f us a plan\n", name, spent_us / PLANS);
    node_free(&node);
    plan_free(&decided);
}

int main(void)
{
    time_starts("trivial jobs, reserved", TERMS_RESERVED, 128, 1, 200000);
    time_starts("trivial jobs, auto", TERMS_AUTO, 0, 1, 200000);
    time_starts("trivial jobs, packed", TERMS_PACKED, 128, 1, 200000);
    time_starts("trivial jobs, packed, each asking for half the node", TERMS_PACKED, 8192, 1,
                200000);
    time_starts("2,000 programs, auto", TERMS_AUTO, 0, 2000, 2000);
    time_starts("200,000 programs, auto", TERMS_AUTO, 0, 200000, 200000);
    time_full_node("1,000 running jobs, packed", TERMS_PACKED, 1000);
    time_full_node("1,000 running jobs, auto", TERMS_AUTO, 1000);
    return 0;
}
