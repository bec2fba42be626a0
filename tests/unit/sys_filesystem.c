#include "unit.h"

#include "sys/filesystem.h"

enum { NFS = 0x6969, LUSTRE = 0x0BD00BD0, EXT4 = 0xEF53 };

TEST(cluster_filesystems_are_shared)
{
    const uint32_t weka = 0x18031977, gfs2 = 0x01161970, ocfs2 = 0x7461636F, plan9 = 0x01021997;
    const uint32_t types[] = {NFS, weka, gfs2, ocfs2, plan9};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        assert_true(filesystem_judge(types[i], STR("rw")).is_shared);
    assert_false(filesystem_judge(EXT4, STR("rw")).is_shared);
}

TEST(a_mount_option_can_keep_locks_on_one_host)
{
    assert_true(filesystem_judge(NFS, STR("rw,local_lock=none")).shares_locks);
    assert_false(filesystem_judge(NFS, STR("rw,nolock,hard")).shares_locks);
    assert_false(filesystem_judge(LUSTRE, STR("rw,localflock")).shares_locks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cluster_filesystems_are_shared),
        cmocka_unit_test(a_mount_option_can_keep_locks_on_one_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
