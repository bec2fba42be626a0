#include "unit.h"

#include "engine/local/backlog.h"
#include "sys/file.h"
#include "sys/path.h"

#include <signal.h>
#include <sys/resource.h>

static RunReport report_of(RunReportKind kind, int32_t proc)
{
    return (RunReport){.run = {{7, proc}, 1},
                       .kind = kind,
                       .sequence = kind == RUN_ALIVE ? 0 : 1,
                       .exit_code = 3,
                       .reason = STR("two\nlines")};
}

static int count_entries(Str journal)
{
    Error err;
    assert_true(journal_take_header(&journal, &err));
    int count = 0;
    for (JournalEntry entry; journal_take(&journal, &entry); count++) {
        assert_int_equal(entry.report.exit_code, 3);
        assert_str(entry.report.reason, "two\nlines");
    }
    return count;
}

static int count_on_disk(const Backlog *backlog)
{
    AUTO_ARENA Arena arena = {0};
    Str text;
    Error err;
    assert_true(file_read(&arena, backlog->path, SIZE_MAX / 2, &text, &err));
    return count_entries(text);
}

static void put_three(Buf *journal)
{
    journal_put_header(journal);
    for (int32_t i = 1; i <= 3; i++)
        journal_put(journal, &(JournalEntry){.serial = i, .report = report_of(RUN_ENDED, i)});
}

TEST(a_journal_cut_anywhere_gives_its_whole_records)
{
    AUTO_BUF Buf journal = {0};
    put_three(&journal);
    int before = 0;
    for (size_t length = 0; length <= journal.len; length++) {
        int count = count_entries(str_slice(buf_str(&journal), 0, length));
        assert_in_range(count, before, before + 1);
        assert_true((count == 3) == (length == journal.len));
        before = count;
    }
}

TEST(any_flipped_bit_ends_the_journal_there)
{
    AUTO_BUF Buf journal = {0};
    put_three(&journal);
    for (size_t bit = 0; bit < journal.len * 8; bit++) {
        unsigned char *byte = (unsigned char *)&journal.ptr[bit / 8];
        *byte ^= (unsigned char)(1U << bit % 8);
        assert_in_range(count_entries(buf_str(&journal)), 0, 2);
        *byte ^= (unsigned char)(1U << bit % 8);
    }
}

static int open_backlog(void **state)
{
    AUTO_ARENA Arena arena = {0};
    char folder[] = "/tmp/plimsoll-unit.XXXXXX";
    Error err;
    *state = xmalloc(sizeof(Backlog));
    return mkdtemp(folder) && backlog_open(*state, path_join(&arena, folder, "journal"), &err) ? 0
                                                                                               : -1;
}

static int close_backlog(void **state)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_FREE Backlog *backlog = *state;
    Error err;
    bool removed = folder_remove(path_folder(&arena, backlog->path), &err);
    backlog_close(backlog);
    return removed ? 0 : -1;
}

static void add(Backlog *backlog, RunReportKind kind, int32_t proc)
{
    RunReport report = report_of(kind, proc);
    backlog_add(backlog, &report);
}

TEST(a_journal_stays_small_and_keeps_what_is_not_committed)
{
    Backlog *backlog = *state;
    for (int32_t proc = 0; proc < 20000; proc++) {
        backlog_commit(backlog, proc - 2);
        add(backlog, RUN_ALIVE, proc);
        add(backlog, RUN_ENDED, proc);
        assert_true(backlog_write(backlog));
        assert_in_range(backlog->written_bytes, 0, 300000);
    }
    add(backlog, RUN_ALIVE, 20000);
    backlog_compact(backlog);
    assert_int_equal(count_on_disk(backlog), 3 + 1);
}

TEST(a_journal_catches_up_after_a_full_disk)
{
    Backlog *backlog = *state;
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)backlog->written_bytes + 10, usual.rlim_max});
    add(backlog, RUN_ENDED, 0);
    bool first = backlog_write(backlog);
    backlog_compact(backlog);
    add(backlog, RUN_ENDED, 1);
    bool second = backlog_write(backlog);
    setrlimit(RLIMIT_FSIZE, &usual);

    assert_false(first || second);
    assert_true(backlog_write(backlog));
    assert_int_equal(count_on_disk(backlog), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_journal_cut_anywhere_gives_its_whole_records),
        cmocka_unit_test(any_flipped_bit_ends_the_journal_there),
        cmocka_unit_test_setup_teardown(a_journal_stays_small_and_keeps_what_is_not_committed,
                                        open_backlog, close_backlog),
        cmocka_unit_test_setup_teardown(a_journal_catches_up_after_a_full_disk, open_backlog,
                                        close_backlog),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
