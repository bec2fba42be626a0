#include "unit.h"

#include "base/units.h"
#include "sys/cgroup_home.h"
#include "sys/kernel_file.h"
#include "sys/procfs.h"

#include <sys/sysmacros.h>

TEST(a_program_name_cannot_forge_fields)
{
    ProcStat stat;
    assert_true(
        proc_parse_stat(STR("81 (a) Z 1 (\n) S 80 81 81 0 -1 4194368 95 7 5 7 300 100 20 10 "
                            "-2 -5 4 0 5093 2990080 227\n"),
                        &stat));
    assert_int_equal(stat.state, 'S');
    assert_int_equal(stat.parent, 80);
    assert_true(stat.forked);
    assert_int_equal(stat.faults, 100);
    assert_int_equal(stat.user_cpu_us, 3200000);
    assert_int_equal(stat.system_cpu_us, 1100000);
    assert_int_equal(stat.threads, 4);
    assert_int_equal(stat.start_ticks, 5093);
    assert_false(proc_parse_stat(STR(""), &stat));
}

TEST(a_key_is_a_whole_first_word)
{
    Str text =
        STR("Name:\tRssAnon: 9\ntotal_rss_huge 1\nshmem_rss 2\ntotal_rss 3\nRssAnon:\t 4 kB\n");
    assert_int_equal(kernel_keyed_number(text, "total_rss", -1), 3);
    assert_int_equal(kernel_keyed_number(text, "RssAnon:", -1), 4);
    assert_int_equal(kernel_keyed_number(text, "rss", -1), -1);
}

TEST(an_old_rollup_is_no_use)
{
    ProcShare share;
    assert_false(proc_parse_rollup(STR("Rss: 9 kB\nPss: 8 kB\n"), &share));
    assert_true(proc_parse_rollup(STR("Pss_Anon: 5 kB\nPss_Shmem: 2 kB\nSwapPss: 1 kB\n"), &share));
    assert_int_equal(share.anon_bytes, 6 * KIB);
    assert_int_equal(share.shmem_bytes, 2 * KIB);
}

TEST(mappings)
{
    Str rest = STR("7f00-7f10 rw-s 00000000 00:1a 77      /dev/shm/a b\nRss: 8 kB\nPss: 4 kB\n"
                   "VmFlags: rd wr sh mr mw me\n"
                   "7f10-7f20 rw-s 00000000 00:01 0       /SYSV00000000 (deleted)\nPss: 12 kB\n");
    ProcMapping mapping;
    assert_true(proc_next_mapping(&rest, &mapping));
    assert_true(mapping.device == makedev(0, 26) && mapping.inode == 77 && !mapping.is_sysv);
    assert_int_equal(mapping.share_bytes, 4 * KIB);
    assert_true(proc_next_mapping(&rest, &mapping));
    assert_true(mapping.is_sysv && mapping.share_bytes == 12 * KIB);
    assert_false(proc_next_mapping(&rest, &mapping));
}

TEST(finding_the_cgroup)
{
    static const char unified[] = "30 2 0:26 / /cg rw shared:9 - cgroup2 cgroup2 rw\n";
    static const char hybrid[] = "30 2 0:26 / /cg/unified rw - cgroup2 cgroup2 rw\n"
                                 "31 2 0:27 / /cg/cpu rw - cgroup cgroup rw,cpu\n"
                                 "32 2 0:28 /docker/1 /cg/memory rw - cgroup cgroup rw,memory\n";
    static const struct {
        const char *membership, *mounts, *path;
        int version;
    } cases[] = {
        {"0::/\n", unified, "/cg", 2},
        {"0::/app.slice/a:b.service\n", unified, "/cg/app.slice/a:b.service", 2},
        {"0::/unit/plimsoll-guards\n", unified, "/cg/unit", 2},
        {"0::/../outside\n", unified, NULL},
        {"4:memory:/docker/1/job\n1:cpu:/\n0::/\n", hybrid, "/cg/memory/job", 1},
        {"4:memory:/docker/12\n", hybrid, NULL},
        {"1:cpu:/\n", hybrid, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CgroupHome home;
        Error err;
        bool found = cgroup_home_parse(str_from(cases[i].membership), str_from(cases[i].mounts),
                                       &home, &err);
        assert_int_equal(found, cases[i].path != NULL);
        if (found) {
            assert_string_equal(home.path, cases[i].path);
            assert_int_equal(home.version, cases[i].version);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_name_cannot_forge_fields),
        cmocka_unit_test(a_key_is_a_whole_first_word),
        cmocka_unit_test(an_old_rollup_is_no_use),
        cmocka_unit_test(mappings),
        cmocka_unit_test(finding_the_cgroup),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
