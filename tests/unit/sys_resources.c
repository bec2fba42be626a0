/* What a process may use, on made-up /proc and /sys trees. */
#include "unit.h"

#include "sys/file.h"
#include "sys/path.h"
#include "sys/resources.h"

static void put(const char *root, const char *name, const char *text)
{
    AUTO_ARENA Arena arena = {0};
    Error err;
    const char *path = path_join(&arena, root, name);
    assert_true(folder_make(path_folder(&arena, path), 0700, &err));
    assert_true(file_replace(path, str_from(text), 0600, FILE_ATOMIC, &err));
}

static int make_root(void **state)
{
    char *root = *state = xstrdup("/tmp/plimsoll-unit.XXXXXX");
    assert_non_null(mkdtemp(root));
    put(root, "proc/meminfo",
        "MemTotal: 16777216 kB\nMemFree: 1024 kB\nMemAvailable: 8388608 kB\n");
    return 0;
}

static int remove_root(void **state)
{
    Error err;
    AUTO_FREE char *root = *state;
    return !folder_remove(root, &err);
}

static void the_tightest_cgroup_above_sets_the_size(void **state)
{
    put(*state, "proc/self/cgroup", "0::/outer/inner\n");
    put(*state, "sys/fs/cgroup/outer/memory.max", "67108864\n");
    put(*state, "sys/fs/cgroup/outer/cpu.max", "50000 100000\n");
    put(*state, "sys/fs/cgroup/outer/inner/memory.max", "max\n");
    assert_int_equal(usable_memory_mib(*state), 64);
    assert_int_equal(usable_cpus(*state), 1);
}

static void the_machine_keeps_a_reserve(void **state)
{
    assert_int_equal(machine_memory(*state).spare_mib, 8192 - 328);
    put(*state, "proc/meminfo", "MemTotal: 16777216 kB\nMemAvailable: 204800 kB\n");
    assert_true(machine_memory(*state).spare_mib < 0);
}

static void a_cgroup_full_of_file_cache_is_not_short(void **state)
{
    put(*state, "proc/self/cgroup", "4:memory:/job\n");
    put(*state, "sys/fs/cgroup/memory/job/memory.limit_in_bytes", "1048576000\n");
    put(*state, "sys/fs/cgroup/memory/job/memory.usage_in_bytes", "1048576000\n");
    put(*state, "sys/fs/cgroup/memory/job/memory.stat", "total_inactive_file 524288000\n");
    assert_int_equal(machine_memory(*state).spare_mib, 400);
    put(*state, "sys/fs/cgroup/memory/job/memory.stat", "total_inactive_file 0\n");
    assert_int_equal(machine_memory(*state).spare_mib, -100);
}

static void the_kernels_caches_are_no_shortage(void **state)
{
    put(*state, "proc/self/cgroup", "4:memory:/job\n");
    put(*state, "sys/fs/cgroup/memory/job/memory.limit_in_bytes", "1048576000\n");
    put(*state, "sys/fs/cgroup/memory/job/memory.usage_in_bytes", "1048576000\n");
    put(*state, "sys/fs/cgroup/memory/job/memory.kmem.usage_in_bytes", "524288000\n");
    assert_int_equal(machine_memory(*state).spare_mib, 400);

    put(*state, "proc/self/cgroup", "0::/job\n");
    put(*state, "sys/fs/cgroup/job/memory.max", "1048576000\n");
    put(*state, "sys/fs/cgroup/job/memory.current", "1048576000\n");
    put(*state, "sys/fs/cgroup/job/memory.stat",
        "slab_reclaimable 314572800\nslab_unreclaimable 314572800\n");
    assert_int_equal(machine_memory(*state).spare_mib, 200);

    put(*state, "proc/self/cgroup", "");
    put(*state, "proc/spl/kstat/zfs/arcstats",
        "name type data\nc_min 4 1073741824\nsize 4 3221225472\nl2_size 4 99\n");
    assert_int_equal(machine_memory(*state).spare_mib, 8192 - 328 + 2048);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_tightest_cgroup_above_sets_the_size, make_root,
                                        remove_root),
        cmocka_unit_test_setup_teardown(the_machine_keeps_a_reserve, make_root, remove_root),
        cmocka_unit_test_setup_teardown(the_kernels_caches_are_no_shortage, make_root, remove_root),
        cmocka_unit_test_setup_teardown(a_cgroup_full_of_file_cache_is_not_short, make_root,
                                        remove_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
