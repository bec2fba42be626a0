#include "unit.h"

#include "classad/lines.h"
#include "engine/allocation.h"
#include "engine/slurm/bulletin.h"
#include "engine/slurm/shape.h"
#include "engine/slurm/task_log.h"

static const char sinfo_output[] =
    "sinfo: warning: something else\n"
    "big|main*|mixed|1/1/0/2|4096|192|0.68|(null)|\n"
    "old|untracked|idle|0/2/0/2|1|0|0|(null)|\n"
    "thin|tied|idle|0/8/0/8|8000|0|0|(null)|\n"
    "g1|gpu|down*|0/0/64/64|515000|0|N/A|gpu:a100:2(S:0,1),gpu:1,nic:4|\n";

static void learn_site(SlurmSite *site, const char *config, const char *partitions,
                       const char *nodes)
{
    *site = (SlurmSite){0};
    assert_true(site_learn(site, QUESTION_NODES, str_from(sinfo_output)));
    site_learn(site, QUESTION_CONFIG, str_from(config));
    site_learn(site, QUESTION_PARTITIONS, str_from(partitions));
    site_learn(site, QUESTION_RESERVES, str_from(nodes));
}

static NodeSize largest(const char *among, const char *config, const char *partitions,
                        const char *nodes)
{
    SlurmSite site;
    learn_site(&site, config, partitions, nodes);
    NodeSize size = site_largest(&site, among);
    site_free(&site);
    return size;
}

TEST(nodes_are_sized_by_partition)
{
    assert_int_equal(largest("", "", "", "").memory_mib, 4096);
    assert_int_equal(largest("other,gpu", "", "", "").cpus, 64);
    assert_int_equal(largest(NULL, "", "", "").gpus, 3);
    assert_int_equal(largest("other", "", "", "").cpus, 0);
}

TEST(a_grant_is_less_than_the_node)
{
    const char *per_cpu = "MaxMemPerCPU   = 500\n";
    assert_int_equal(largest("", "", "", "NodeName=big OS=a b MemSpecLimit=96 X=1").memory_mib,
                     4000);
    assert_int_equal(largest("", per_cpu, "", "").memory_mib, 1000);
    assert_int_equal(
        largest("", per_cpu, "PartitionName=main MaxMemPerNode=UNLIMITED", "").memory_mib, 1000);
    assert_int_equal(largest("", per_cpu, "PartitionName=main MaxMemPerNode=3000", "").memory_mib,
                     3000);
    assert_int_equal(largest("gpu", "", "PartitionName=gpu MaxCPUsPerNode=8", "").cpus, 8);
}

TEST(the_tasks_log_tells_how_a_job_ended)
{
    Str log = STR("e: StepId=1.batch exceeded memory limit (3 > 2), being killed\n"
                  "e: Exceeded job memory limit\n"
                  "e: *** JOB 11 ON a CANCELLED AT 2027 DUE to SIGNAL Terminated ***\n"
                  "e: *** JOB 1 ON a CANCELLED AT 2027 ***\n"
                  "e: *** JOB 2 ON a CANCELLED AT 2027 DUE TO TIME LIMIT ***\n"
                  "other words\ne: Exceeded job memory limit\n"
                  "e: *** JOB 3 ON a CANCELLED AT 2027 ***\n");
    assert_str(task_log_state(log, 1), "OUT_OF_MEMORY");
    assert_str(task_log_state(log, 11), "CANCELLED");
    assert_str(task_log_state(log, 2), "TIMEOUT");
    assert_str(task_log_state(log, 3), "OUT_OF_MEMORY");
    assert_str(task_log_state(log, 4), "");
}

TEST(time_left_is_read_as_squeue_writes_it)
{
    assert_int_equal(time_left_parse_ms(STR("4:05")), 245000);
    assert_int_equal(time_left_parse_ms(STR("2-03:04:05")), 183845000);
    assert_int_equal(time_left_parse_ms(STR("UNLIMITED")), INT64_MAX);
}

TEST(uneven_run_times_keep_no_job_out_of_a_worker)
{
    enum { WHOLE_MS = 600000 };
    Forecast uneven = {0}, slow = {0};
    for (int i = 0; i < 6; i++) {
        Trace run = {0};
        trace_extend(&run, 10, i % 2 ? 5 : 5000);
        forecast_learn(&uneven, &run, 10);
        trace_extend(&run, 10, 2 * (int64_t)WHOLE_MS);
        forecast_learn(&slow, &run, 10);
    }
    assert_in_range(run_expected_ms(0, &uneven, WHOLE_MS), 100, 5000);
    assert_int_equal(run_expected_ms(9000, &uneven, WHOLE_MS), 9000);
    assert_int_equal(run_expected_ms(0, &slow, WHOLE_MS), WHOLE_MS);
}

TEST(a_bulletin_is_taken_only_whole)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf bytes = {0};
    Bulletin sent = {.number = 7, .taken = {1, 2, 3}, .entries = STR("reports")}, got;
    VEC_PUSH_IN(&arena, &sent.declined, (Declined){{{1, 2}, 3}, 4000, true});
    bulletin_put(&bytes, &sent);
    for (size_t length = 0; length < bytes.len; length++)
        assert_false(bulletin_get(str_slice(buf_str(&bytes), 0, length), &arena, &got));
    assert_true(bulletin_get(buf_str(&bytes), &arena, &got));
    assert_true(got.number == 7 && got.taken.gpus == 3 && got.declined.items[0].needs_ms == 4000);
    assert_str(got.entries, "reports");
}

TEST(the_narrower_limit_on_arrays_counts)
{
    SlurmLimits limits =
        limits_parse(STR("MaxArraySize    = 4001\nMaxJobCount = 77\nMinJobAge = 2 sec\n"
                         "SchedulerParameters = bf_continue,max_array_tasks=500\n"));
    assert_int_equal(limits.array_size, 500);
    assert_int_equal(limits.job_count, 77);
    assert_int_equal(limits.record_life_s, 2);
    assert_int_equal(limits_parse(STR("MaxArraySize = 0")).array_size, 1);
}

TEST(a_task_record_survives_free_text)
{
    Str output = STR("squeue: warning\n12|1-5:2%4|PENDING||held | by admin|plimsoll-1\n");
    TaskRecord record;
    IndexRange range;
    assert_true(task_record_next(&output, &record));
    assert_str(record.reason, "held | by admin");
    assert_str(record.name, "plimsoll-1");
    assert_true(index_range_next(&record.indices, &range));
    assert_true(range.first == 1 && range.last == 5 && range.step == 2);
    assert_false(task_record_next(&output, &record));
}

TEST(a_list_of_indices_names_just_those_left_chosen)
{
    enum { COUNT = 300 };
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        bool chosen[COUNT], named[COUNT] = {0};
        for (size_t i = 0; i < COUNT; i++)
            chosen[i] = random_below(&seed, 3);
        AUTO_BUF Buf list = {0};
        size_t limit_bytes = 1 + random_below(&seed, 600);
        index_list_format(&list, chosen, COUNT, limit_bytes);
        assert_in_range(list.len, 1, limit_bytes + strlen(",299-299"));

        Str rest = buf_str(&list);
        for (IndexRange range; index_range_next(&rest, &range);) {
            for (int64_t i = range.first; i <= range.last; i++)
                named[i] = true;
        }
        assert_memory_equal(chosen, named, sizeof chosen);
    }
}

/* The arguments for sbatch, parted by '|'; or the error. */
static void assert_arguments(const char *config_text, const char *job_ad, int64_t memory_mib,
                             const char *expected)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf shape = {0};
    AUTO_BUF Buf joined = {0};
    Error err;
    SlurmOptions options;
    Config *config =
        config_load_text(&arena, "config", str_from(config_text), (ConfigOptions){0}, &err);
    assert_true(config && slurm_options_load(&options, &arena, config, STR(""), &err));
    SlurmSite site;
    learn_site(&site, "", "PartitionName=tied DefMemPerCPU=250 MaxMemPerCPU=500", "");
    RunOrder order = {.job_ad = str_from(job_ad),
                      .slot_ad = str_from(arena_printf(&arena, "Memory = %d\n", (int)memory_mib)),
                      .cpus = 1,
                      .memory_mib = memory_mib};
    Arguments arguments = {0};
    if (shape_of_order(&shape, &order, ad_load(&arena, order.job_ad, NULL),
                       &(Asking){&options, &site}, &err))
        shape_add_arguments(buf_str(&shape), &arena, &arguments);
    else
        buf_add_cstr(&joined, err.message);
    VEC_EACH(argument, &arguments)
        buf_printf(&joined, "%s|", *argument);
    site_free(&site);
    assert_string_equal(buf_cstr(&joined), expected);
}

TEST(slurm_is_asked_for_a_little_more_than_the_rules_allow)
{
    assert_arguments("", "", 1000, "--cpus-per-task=1|--mem=1064|");
    assert_arguments("PREEMPT = MemoryUsage > Memory * 1.1", "", 1000,
                     "--cpus-per-task=1|--mem=1164|");
    assert_arguments("", "", 4096, "--cpus-per-task=1|--mem=4096|");
}

TEST(a_jobs_own_arguments_come_after_the_sites)
{
    assert_arguments("PLIMSOLL_SLURM_PARTITION = main\nPLIMSOLL_SLURM_ARGS = -C 'a b'",
                     "BatchQueue = \"gpu\"\nBatchRuntime = 61\nBatchExtraSubmitArgs = \"--nice\"\n",
                     4096, "--cpus-per-task=1|--mem=4160|--time=2|--partition=gpu|-C|a b|--nice|");
    assert_arguments(
        "", "BatchExtraSubmitArgs = \"--wait\"\n", 128,
        "batch_extra_submit_args: --wait cannot be passed on to sbatch: sbatch would not return");
    assert_arguments("", "BatchExtraSubmitArgs = \"--nice=1 two\"\n", 128,
                     "batch_extra_submit_args: sbatch would take two for its script");
    assert_arguments("", "BatchExtraSubmitArgs = \"--mem-per-cpu 5\"\nJobBatchName = \"a,b\"\n",
                     128, "--cpus-per-task=1|--mem-per-cpu|5|--job-name=a_b|");
}

TEST(memory_is_asked_for_as_the_partition_wants)
{
    const char *tied = "BatchQueue = \"tied\"\n";
    assert_arguments("", tied, 500, "--cpus-per-task=1|--mem=500|--partition=tied|");
    assert_arguments("", tied, 512, "--cpus-per-task=2|--mem=576|--partition=tied|");
    assert_arguments("PLIMSOLL_SLURM_MEMORY_OPTION = mem-per-cpu", tied, 512,
                     "--cpus-per-task=2|--mem-per-cpu=288|--partition=tied|");
    assert_arguments("PLIMSOLL_SLURM_MEMORY_OPTION = none", tied, 512,
                     "--cpus-per-task=3|--partition=tied|");
    assert_arguments("PLIMSOLL_SLURM_ARGS = -puntracked", "", 512,
                     "--cpus-per-task=1|-puntracked|");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_are_sized_by_partition),
        cmocka_unit_test(a_grant_is_less_than_the_node),
        cmocka_unit_test(the_tasks_log_tells_how_a_job_ended),
        cmocka_unit_test(memory_is_asked_for_as_the_partition_wants),
        cmocka_unit_test(time_left_is_read_as_squeue_writes_it),
        cmocka_unit_test(uneven_run_times_keep_no_job_out_of_a_worker),
        cmocka_unit_test(a_bulletin_is_taken_only_whole),
        cmocka_unit_test(the_narrower_limit_on_arrays_counts),
        cmocka_unit_test(a_task_record_survives_free_text),
        cmocka_unit_test(a_list_of_indices_names_just_those_left_chosen),
        cmocka_unit_test(slurm_is_asked_for_a_little_more_than_the_rules_allow),
        cmocka_unit_test(a_jobs_own_arguments_come_after_the_sites),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
