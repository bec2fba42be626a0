/* The time that more room could have saved a workflow. */
#include "unit.h"

#include "cli/node_waits.h"

/* Each node is when it was queued, started and ended. */
static int64_t seconds_of(const int64_t nodes[3][3])
{
    AUTO_ARENA Arena arena = {0};
    NodeWaits waits = {0};
    for (int i = 0; i < 3; i++) {
        Ad *job = ad_new(&arena, NULL);
        ad_set_int(job, "QDate", nodes[i][0]);
        ad_set_int(job, "JobStartDate", nodes[i][1]);
        ad_set_int(job, "EnteredCurrentStatus", nodes[i][2]);
        node_waits_add(&waits, &arena, job);
    }
    return node_waits_seconds(&waits);
}

TEST(only_a_wait_beside_a_running_node_counts)
{
    const int64_t chain[3][3] = {{0, 1, 10}, {10, 11, 20}, {20, 20, 30}};
    const int64_t crowd[3][3] = {{0, 0, 10}, {0, 10, 20}, {0, 20, 30}};
    assert_int_equal(seconds_of(chain), 0);
    assert_int_equal(seconds_of(crowd), 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_wait_beside_a_running_node_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
