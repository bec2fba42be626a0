#include "unit.h"

#include "place/plan.h"

enum { MOST = 64, PATIENCE_MS = 600000 };

static struct {
    Node node;
    Waiting waiting;
    Plan plan;
    Forecast forecast;
    Shape shapes[MOST];
    Lease leases[MOST];
    int shape_count, lease_count;
    int64_t now_ms;
} the;

static int set_up(void **state __attribute__((unused)))
{
    memset(&the, 0, sizeof the);
    the.node = (Node){.total = {{16, 1000, 0, 1}}, .spare_mib = 1000, .patience_ms = PATIENCE_MS};
    return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
    node_free(&the.node);
    plan_free(&the.plan);
    return 0;
}

/* The shape has as many jobs as are started from it. */
static Shape *submit(Applicant job)
{
    Shape *shape = &the.shapes[the.shape_count++];
    job.id.cluster = the.shape_count;
    job.forecast = &the.forecast;
    waiting_put(&the.waiting, shape, &job);
    return shape;
}

static Shape *replan(void)
{
    plan(&the.node, &the.waiting, the.now_ms, &the.plan);
    return the.plan.start;
}

static Lease *start_from(const Shape *shape)
{
    assert_ptr_equal(replan(), shape);
    Lease *lease = &the.leases[the.lease_count++];
    plan_take_start(&the.plan, &the.node, lease, the.now_ms);
    return lease;
}

/* A job that is found running, and uses all of its lease. Each is a second younger than the last.
 */
static Lease *adopt(Terms terms, int64_t mib, int64_t limit_mib)
{
    Lease *lease = &the.leases[the.lease_count++];
    *lease = (Lease){.terms = terms,
                     .reserved = {{1, mib}},
                     .limit_mib = limit_mib,
                     .used_mib = mib,
                     .forecast = &the.forecast,
                     .started_ms = the.now_ms};
    node_add(&the.node, lease, the.now_ms);
    the.now_ms += 1000;
    return lease;
}

static void ask(Lease *lease, Ask what, int64_t step_mib)
{
    lease_report(&the.node, lease,
                 &(LeaseReport){lease_mib(lease), lease_mib(lease), what, step_mib}, the.now_ms);
}

/* Plans, and expects one order. */
static const Order *expect(OrderKind kind, const Lease *lease)
{
    replan();
    assert_int_equal(the.plan.orders.count, 1);
    assert_int_equal(the.plan.orders.items[0].kind, kind);
    assert_ptr_equal(the.plan.orders.items[0].lease, lease);
    return the.plan.orders.items;
}

static void expect_nothing(void)
{
    assert_null(replan());
    assert_int_equal(the.plan.orders.count, 0);
}

TEST(jobs_start_by_priority_then_age_with_their_whole_reservation)
{
    Shape *old = submit((Applicant){.need = {{1, 300}}});
    Shape *young = submit((Applicant){.need = {{1, 200}}});
    Shape *urgent = submit((Applicant){.need = {{1, 100}}, .priority = 1});
    assert_int_equal(lease_mib(start_from(urgent)), 100);
    waiting_remove(&the.waiting, urgent);
    assert_int_equal(lease_mib(start_from(old)), 300);
    waiting_remove(&the.waiting, old);
    assert_int_equal(lease_mib(start_from(young)), 200);
}

TEST(small_jobs_pass_a_large_one_only_so_often)
{
    Lease *ahead = adopt(TERMS_RESERVED, 500, 500);
    Shape *large = submit((Applicant){.need = {{1, 950}}});
    Shape *small = submit((Applicant){.need = {{1, 100}}});
    for (int i = 0; i < 4; i++)
        node_remove(&the.node, start_from(small), 0);
    expect_nothing();
    assert_int_equal(the.plan.obstacle, OBSTACLE_RESOURCES);

    /* This one leaves room for it. */
    start_from(submit((Applicant){.need = {{1, 50}}}));
    expect_nothing();
    node_remove(&the.node, ahead, 0);
    start_from(large);
}

TEST(a_job_that_waits_for_a_gpu_holds_back_no_other)
{
    Shape *gpu = submit((Applicant){.need = {{1, 10, 0, 1}}});
    Shape *plain = submit((Applicant){.need = {{1, 10}}});
    start_from(gpu);
    for (int i = 0; i < 15; i++)
        start_from(plain);
    expect_nothing();
}

TEST(the_search_finds_what_a_scan_would)
{
    uint64_t seed = 1;
    for (int turn = 0; turn < 5000; turn++) {
        Shape *shape = &the.shapes[random_below(&seed, MOST)];
        Applicant job = {{1, turn}, (int64_t)random_below(&seed, 3)};
        Amounts room = {0};
        for (int i = 0; i < 3; i++) {
            job.need.of[i] = (int64_t)random_below(&seed, 10);
            room.of[i] = (int64_t)random_below(&seed, 6);
        }
        waiting_remove(&the.waiting, &the.shapes[random_below(&seed, MOST)]);
        waiting_put(&the.waiting, shape, &job);

        Shape *first = waiting_first(&the.waiting), *best = NULL;
        for (Shape *each = the.shapes; each < the.shapes + MOST; each++) {
            if (each->is_listed && each != first && amounts_fit(&each->first.need, &room) &&
                (!best || each->first.priority > best->first.priority ||
                 (each->first.priority == best->first.priority &&
                  each->first.id.proc < best->first.id.proc)))
                best = each;
        }
        assert_ptr_equal(waiting_next_fitting(&the.waiting, first, &room), best);
    }
}

TEST(only_an_unslotted_job_starts_while_the_machine_is_short)
{
    the.node.spare_mib = 0;
    submit((Applicant){.need = {{1, 100}}});
    expect_nothing();
    assert_int_equal(the.plan.obstacle, OBSTACLE_MACHINE_SHORT);
    assert_true(the.plan.watches_machine);
    Shape *unslotted = submit((Applicant){.is_unslotted = true});
    assert_ptr_equal(replan(), unslotted);
}

TEST(a_step_waits_while_others_run_and_goes_before_new_jobs)
{
    Lease *old = adopt(TERMS_RESERVED, 400, 400), *young = adopt(TERMS_RESERVED, 500, 500);
    submit((Applicant){.need = {{1, 100}}});
    ask(old, ASK_STEP, 950);
    expect(ORDER_HOLD, old);
    the.now_ms += 60000;
    expect_nothing();
    node_remove(&the.node, young, the.now_ms);
    assert_int_equal(expect(ORDER_GROW, old)->lease_mib, 950);
    assert_int_equal(old->limit_mib, 950);
    assert_int_equal(lease_waited_ms(old, the.now_ms), 60000);
}

TEST(a_configured_wait_bounds_a_step)
{
    Lease *old = adopt(TERMS_RESERVED, 400, 400);
    adopt(TERMS_RESERVED, 500, 500);
    the.node.grow_wait_ms = 3000;
    ask(old, ASK_STEP, 800);
    expect(ORDER_HOLD, old);
    assert_int_equal(the.plan.wake_ms, the.now_ms + 3000);
    the.now_ms += 3000;
    assert_int_equal(expect(ORDER_EVICT, old)->why, EVICT_NO_ROOM);
}

TEST(when_all_wait_the_one_that_has_done_least_restarts)
{
    for (Terms terms = TERMS_RESERVED; terms <= TERMS_AUTO; terms += TERMS_AUTO) {
        Ask what = terms == TERMS_AUTO ? ASK_ROOM : ASK_STEP;
        int64_t limit_mib = terms == TERMS_AUTO ? 1000 : 500;
        Lease *old = adopt(terms, 500, limit_mib), *young = adopt(terms, 500, limit_mib);
        ask(old, what, 800);
        expect(ORDER_HOLD, old);
        ask(young, what, 800);
        replan();
        assert_int_equal(VEC_LAST(&the.plan.orders).kind, ORDER_EVICT);
        assert_ptr_equal(VEC_LAST(&the.plan.orders).lease, young);
        expect_nothing();
        node_remove(&the.node, young, the.now_ms);
        expect(ORDER_GROW, old);
        node_remove(&the.node, old, the.now_ms);
    }
}

TEST(a_loan_is_called_in_for_a_waiting_job_or_a_short_machine)
{
    Lease *first = adopt(TERMS_RESERVED, 300, 300), *second = adopt(TERMS_RESERVED, 300, 300);
    ask(first, ASK_LOAN, 0);
    assert_int_equal(expect(ORDER_GROW, first)->lease_mib, 428);
    ask(second, ASK_LOAN, 0);
    assert_int_equal(expect(ORDER_GROW, second)->answers, ASK_LOAN);

    Shape *shape = submit((Applicant){.need = {{1, 350}}});
    assert_int_equal(expect(ORDER_EVICT, second)->why, EVICT_LOAN_NEEDED);
    assert_ptr_equal(the.plan.favour, shape);
    expect_nothing();
    node_remove(&the.node, second, the.now_ms);
    start_from(shape);

    the.node.spare_mib = 0;
    assert_int_equal(expect(ORDER_EVICT, first)->why, EVICT_LOAN_SHORT);
}

TEST(a_loan_is_refused_when_nothing_is_spare)
{
    Lease *lease = adopt(TERMS_RESERVED, 500, 500);
    adopt(TERMS_RESERVED, 500, 500);
    ask(lease, ASK_LOAN, 0);
    assert_int_equal(expect(ORDER_EVICT, lease)->why, EVICT_NO_ROOM);
}

TEST(a_packed_job_waits_rather_than_make_the_node_unsafe)
{
    Lease *large = adopt(TERMS_PACKED, 500, 800), *small = adopt(TERMS_PACKED, 200, 800);
    submit((Applicant){.need = {{1, 10}}});
    ask(small, ASK_ROOM, 0);
    expect(ORDER_HOLD, small);
    assert_int_equal(the.plan.obstacle, OBSTACLE_GROWTH);
    ask(large, ASK_ROOM, 0);
    expect(ORDER_GROW, large);
}

TEST(a_lowered_lease_is_free_only_once_the_guard_confirms)
{
    assert_true(forecast_learn_timeline(&the.forecast, STR("1000:50"), 1000));
    Shape *shape = submit((Applicant){.terms = TERMS_PACKED, .need = {{1, 500}}});
    Lease *one = start_from(shape), *two = start_from(shape);
    assert_int_equal(node_free_mib(&the.node), 0);
    assert_null(replan());
    assert_int_equal(the.plan.orders.count, 2);
    assert_int_equal(the.plan.orders.items[0].kind, ORDER_SHRINK);
    expect_nothing();
    lease_report(&the.node, one, &(LeaseReport){50, 53, .confirms = true}, 0);
    lease_report(&the.node, two, &(LeaseReport){90, 94, .confirms = true}, 0);
    assert_int_equal(node_free_mib(&the.node), 1000 - 53 - 94);
    assert_int_equal(start_from(shape)->limit_mib, 500);
}

TEST(an_ask_that_crossed_with_a_raise_is_no_hold)
{
    Lease *lease = adopt(TERMS_PACKED, 100, 800);
    ask(lease, ASK_AHEAD, 0);
    expect(ORDER_GROW, lease);
    lease_report(&the.node, lease, &(LeaseReport){100, 100, ASK_ROOM}, the.now_ms);
    assert_false(lease_is_held(lease));
}

TEST(after_a_restart_the_guard_tells_the_lease)
{
    Lease *lease = adopt(TERMS_PACKED, 0, 800);
    lease_report(&the.node, lease, &(LeaseReport){100, 150}, the.now_ms);
    assert_int_equal(node_free_mib(&the.node), 850);
}

TEST(the_first_last_resort_is_for_a_threatened_machine)
{
    adopt(TERMS_PACKED, 100, 500);
    adopt(TERMS_PACKED, 100, 500);
    the.node.is_threatened = true;
    expect_nothing(); /* their requests fit */
    Lease *young = adopt(TERMS_PACKED, 100, 500);
    assert_int_equal(expect(ORDER_EVICT, young)->why, EVICT_MACHINE_SHORT);
    expect_nothing();
}

TEST(the_first_last_resort_is_also_for_growth_that_was_not_held)
{
    Lease *old = adopt(TERMS_PACKED, 100, 900), *young = adopt(TERMS_PACKED, 200, 300);
    lease_report(&the.node, old, &(LeaseReport){850, 100, ASK_ROOM}, the.now_ms);
    replan();
    assert_ptr_equal(VEC_LAST(&the.plan.orders).lease, young);
    assert_int_equal(VEC_LAST(&the.plan.orders).why, EVICT_MACHINE_SHORT);
}

TEST(as_many_restart_at_once_as_growth_that_was_not_held_requires)
{
    Lease *leases[5];
    for (int i = 0; i < 5; i++)
        leases[i] = adopt(TERMS_PACKED, 100, 500);
    for (int i = 0; i < 5; i++)
        lease_report(&the.node, leases[i], &(LeaseReport){300, 100, ASK_ROOM}, the.now_ms);
    replan();
    for (int i = 0; i < 5; i++)
        assert_int_equal(leases[i]->is_ending, i >= 3);
    VEC_EACH(order, &the.plan.orders)
        assert_true(order->kind != ORDER_EVICT || order->why == EVICT_MACHINE_SHORT);
}

TEST(guards_that_are_a_moment_late_cost_no_restart)
{
    Lease *near = adopt(TERMS_PACKED, 500, 504);
    Lease *late = adopt(TERMS_PACKED, 500, 900);
    lease_report(&the.node, late, &(LeaseReport){510, 500, ASK_ROOM}, the.now_ms);
    expect(ORDER_HOLD, late);
    ask(near, ASK_ROOM, 0);
    replan();
    assert_int_equal(VEC_LAST(&the.plan.orders).kind, ORDER_GROW);
    assert_int_equal(lease_mib(near), 504);
}

TEST(the_second_last_resort_is_for_a_wait_beyond_any_forecast)
{
    adopt(TERMS_RESERVED, 600, 600);
    Lease *lease = adopt(TERMS_PACKED, 400, 800);
    ask(lease, ASK_ROOM, 0);
    expect(ORDER_HOLD, lease);
    assert_int_equal(the.plan.wake_ms, the.now_ms + PATIENCE_MS);
    the.now_ms = the.plan.wake_ms - 1;
    expect_nothing();
    the.now_ms++;
    assert_int_equal(expect(ORDER_EVICT, lease)->why, EVICT_LONG_WAIT);
}

static int start_all(const Shape *shape)
{
    while (replan() || the.plan.orders.count) {
        VEC_EACH(order, &the.plan.orders) {
            LeaseReport report = {order->lease->used_mib, order->lease_mib, .confirms = true};
            lease_report(&the.node, order->lease, &report, the.now_ms);
        }
        if (the.plan.start)
            start_from(shape);
    }
    return the.lease_count;
}

TEST(waiting_makes_a_node_cautious_only_while_that_program_runs)
{
    double at_first = node_caution(&the.node);
    Lease *waiter = adopt(TERMS_AUTO, 100, 1000), *sibling = adopt(TERMS_AUTO, 100, 1000);
    ask(waiter, ASK_ROOM, 0);
    the.now_ms += 60000;
    node_remove(&the.node, waiter, the.now_ms);
    assert_true(node_caution(&the.node) > at_first + 0.5);

    node_remove(&the.node, sibling, the.now_ms);
    Forecast other = {0};
    Lease stranger = {.terms = TERMS_AUTO, .limit_mib = 1000, .forecast = &other};
    node_add(&the.node, &stranger, the.now_ms);
    assert_float_equal(node_caution(&the.node), at_first, 0);
}

TEST(a_first_batch_with_no_request_starts_with_a_few_and_then_more)
{
    Shape *shape = submit((Applicant){.terms = TERMS_AUTO, .need = {{1}}});
    assert_in_range(start_all(shape), 3, 4);
    assert_true(the.plan.wake_ms < 1000);
    for (int i = 0; i < the.lease_count; i++)
        lease_report(&the.node, &the.leases[i], &(LeaseReport){5, lease_mib(&the.leases[i])}, 0);
    the.now_ms = 2000;
    assert_int_equal(start_all(shape), 16);
}

TEST(the_first_packed_job_of_a_new_program_starts_if_that_is_safe)
{
    static Forecast unknown;
    adopt(TERMS_PACKED, 300, 600);
    Shape *shape = submit((Applicant){.terms = TERMS_PACKED, .need = {{1, 800}}});
    Applicant job = shape->first;
    job.forecast = &unknown;
    waiting_put(&the.waiting, shape, &job);
    assert_true(start_from(shape)->is_scout);
    assert_null(replan());
    assert_int_equal(the.plan.obstacle, OBSTACLE_FORECAST);
}

TEST(jobs_that_peak_briefly_at_their_end_are_not_counted_at_their_peak)
{
    the.node.total = (Amounts){{8, 512}};
    for (int i = 0; i < 8; i++) {
        Trace run = {0};
        trace_extend(&run, 2, 3000 + 100 * i);
        trace_extend(&run, 200, 3150 + 100 * i);
        forecast_learn(&the.forecast, &run, 200);
    }
    assert_in_range(start_all(submit((Applicant){.terms = TERMS_AUTO, .need = {{1}}})), 4, 8);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(jobs_start_by_priority_then_age_with_their_whole_reservation),
        CASE(small_jobs_pass_a_large_one_only_so_often),
        CASE(a_job_that_waits_for_a_gpu_holds_back_no_other),
        CASE(the_search_finds_what_a_scan_would),
        CASE(only_an_unslotted_job_starts_while_the_machine_is_short),
        CASE(a_step_waits_while_others_run_and_goes_before_new_jobs),
        CASE(a_configured_wait_bounds_a_step),
        CASE(when_all_wait_the_one_that_has_done_least_restarts),
        CASE(a_loan_is_called_in_for_a_waiting_job_or_a_short_machine),
        CASE(a_loan_is_refused_when_nothing_is_spare),
        CASE(a_packed_job_waits_rather_than_make_the_node_unsafe),
        CASE(a_lowered_lease_is_free_only_once_the_guard_confirms),
        CASE(an_ask_that_crossed_with_a_raise_is_no_hold),
        CASE(after_a_restart_the_guard_tells_the_lease),
        CASE(the_first_last_resort_is_for_a_threatened_machine),
        CASE(the_first_last_resort_is_also_for_growth_that_was_not_held),
        CASE(as_many_restart_at_once_as_growth_that_was_not_held_requires),
        CASE(guards_that_are_a_moment_late_cost_no_restart),
        CASE(the_second_last_resort_is_for_a_wait_beyond_any_forecast),
        CASE(waiting_makes_a_node_cautious_only_while_that_program_runs),
        CASE(a_first_batch_with_no_request_starts_with_a_few_and_then_more),
        CASE(the_first_packed_job_of_a_new_program_starts_if_that_is_safe),
        CASE(jobs_that_peak_briefly_at_their_end_are_not_counted_at_their_peak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
