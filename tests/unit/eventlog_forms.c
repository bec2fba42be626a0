#include "unit.h"

#include "eventlog/reader.h"
#include "eventlog/writer.h"
#include "sys/fd.h"
#include "sys/file.h"

#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FORGERY                                                                                    \
    "\x1b[2J \"é\" \\ & }\n...\n005 (007.000.000) 2027-01-02 06:00:00 Job terminated.\n...\n</c>"
#define FORGERY_AS_READ                                                                            \
    "\\x1b[2J \"é\" \\ & } ... 005 (007.000.000) 2027-01-02 06:00:00 Job terminated. ... </c>"

#define S(literal)                                                                                 \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

static const EventResource table[] = {
    {S("Cpus"), 0.25, 1, 1},
    {S("Disk"), 750, 220200960000, 222312484000},
    {S("GPUs"), AMOUNT_UNKNOWN, 2, 2, S("GPU-0,GPU-1")},
    {S("Memory"), 201, 100, 128},
    {S("a_licence_with_a_long_name"), AMOUNT_UNKNOWN, 1, 1},
};

#define WITH_TABLE .resources = table, .resource_count = COUNT_OF(table)

static const Event every_event[] = {
    {EVENT_SUBMIT, .host = S("<127.0.0.1:0?alias=a&b>"), .dag_node = S("A"), .text = S(FORGERY)},
    {EVENT_SUBMIT, .host = S("<127.0.0.1:0>"), .text = S("DAG Node: not one")},
    {EVENT_EXECUTE, .host = S("<127.0.0.1:0>"), .slot = S("slot1_1@a"), WITH_TABLE},
    {EVENT_IMAGE_SIZE, .image_kib = 205792, .memory_mib = 201, .rss_kib = 205452},
    {EVENT_ATTRIBUTE_UPDATE, .attribute = S("RequestMemory"), .old_value = S("128"),
     .new_value = S("256")},
    {EVENT_ATTRIBUTE_UPDATE, .attribute = S("RequestMemory"), .new_value = S("512")},
    {EVENT_SUSPENDED, .process_count = 3},
    {EVENT_UNSUSPENDED},
    {EVENT_REMOTE_ERROR, .slot = S("slot1_1@a"), .text = S(FORGERY), .code = 34, .subcode = 102},
    {EVENT_EVICTED, .text = S(FORGERY), .code = 34, .subcode = 102, .run_cpu = {90061, 2},
     WITH_TABLE},
    {EVENT_EVICTED, .text = S("Partitionable Resources"), .requeued = true, .exit_signal = 9,
     WITH_TABLE},
    {EVENT_EVICTED, WITH_TABLE},
    {EVENT_HELD, .text = S(FORGERY), .code = 34, .subcode = 102},
    {EVENT_HELD, .text = S("..."), .code = 1},
    {EVENT_HELD, .text = S("C:\\033 \\0 \\"), .code = 1},
    {EVENT_RELEASED, .text = S(FORGERY)},
    {EVENT_GENERIC, .text = S(FORGERY)},
    {EVENT_GENERIC, .text = S("...")},
    {EVENT_TERMINATED, .exit_code = 3, .run_cpu = {1, 2}, .total_cpu = {3, 4}, WITH_TABLE},
    {EVENT_TERMINATED, .exit_signal = 11},
    {EVENT_POST_SCRIPT, .exit_code = 1, .dag_node = S("A")},
    {EVENT_POST_SCRIPT, .exit_signal = 9, .dag_node = S("A")},
    {EVENT_PRE_SKIP, .dag_node = S("B")},
    {EVENT_ABORTED, .text = S(FORGERY)},
};

static const EventLogFormat formats[] = {EVENT_LOG_TEXT, EVENT_LOG_XML, EVENT_LOG_JSON};

static Event nth_event(size_t index)
{
    Event event = every_event[index];
    event.job = (JobId){7, (int32_t)index};
    event.epoch_ms = 1798870000000 + (int64_t)index * 1000;
    return event;
}

static void write_every_event(Buf *out, EventLogFormat format)
{
    for (size_t i = 0; i < COUNT_OF(every_event); i++) {
        Event event = nth_event(i);
        event_write(out, &event, format);
    }
}

/* A reader of an empty file in memory, which `*fd` appends to. */
static EventReader *open_growing_log(int *fd)
{
    Error err;
    char path[32];
    *fd = memfd_create("log", 0);
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", *fd);
    EventReader *reader = event_reader_open(path, &err);
    assert_non_null(reader);
    return reader;
}

static EventReader *open_log(Str text)
{
    return event_reader_adopt(memfd_create("log", 0), text, "job.log");
}

static size_t count_events(EventReader *reader)
{
    Error err;
    size_t count = 0;
    for (Event event; event_reader_next(reader, &event, &err) == EVENT_READ;)
        count++;
    return count;
}

static void assert_reads_back(const Event *read, const Event *written, EventLogFormat format)
{
    AUTO_BUF Buf first = {0}, second = {0};
    event_write(&first, written, format);
    event_write(&second, read, format);
    assert_string_equal(buf_cstr(&second), buf_cstr(&first));
    assert_true(str_equal(read->dag_node, written->dag_node));
    if (str_equal(written->text, STR(FORGERY)))
        assert_str(read->text, FORGERY_AS_READ);
}

/* test_eventlog.py has HTCondor read the same files. */
TEST(the_writer_gives_the_recorded_logs)
{
    const char *paths[] = {"samples/every-event.log", "samples/every-event.xml",
                           "samples/every-event.json"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        AUTO_ARENA Arena arena = {0};
        AUTO_BUF Buf log = {0};
        Error err;
        Str recorded;
        write_every_event(&log, formats[i]);
        if (getenv("PLIMSOLL_TEST_RECORD"))
            assert_true(file_replace(paths[i], buf_str(&log), 0644, FILE_ATOMIC, &err));
        assert_true(file_read(&arena, paths[i], MIB, &recorded, &err));
        assert_str(recorded, buf_cstr(&log));
    }
}

TEST(a_log_that_grows_in_any_pieces_gives_each_event_once)
{
    uint64_t seed = 1;
    for (size_t round = 0; round < 30; round++) {
        EventLogFormat format = formats[round % COUNT_OF(formats)];
        AUTO_BUF Buf log = {0}, skipped = {0};
        AUTO_CLOSE int fd = -1;
        EventReader *reader = open_growing_log(&fd);
        write_every_event(&log, format);
        size_t count = 0;
        for (Str rest = buf_str(&log); rest.len;) {
            size_t piece = 1 + random_below(&seed, round + 1);
            assert_true(fd_write_all(fd, str_slice(rest, 0, piece)));
            rest = str_skip(rest, piece);
            Error err;
            for (Event event; event_reader_next(reader, &event, &err) == EVENT_READ; count++) {
                assert_true(count < COUNT_OF(every_event));
                Event written = nth_event(count);
                assert_reads_back(&event, &written, format);
            }
        }
        assert_int_equal(count, COUNT_OF(every_event));
        assert_false(event_reader_describe_skipped(reader, &skipped));
        event_reader_free(reader);
    }
}

TEST(junk_and_cuts_are_skipped_and_named)
{
    EventReader *reader = open_log(STR("\xEF\xBB\xBF"
                                       "000 (1.0.0) 01/02 06:00:00 Job submitted\r\n...\r\n"
                                       "mail from cron\n"
                                       "005 (1.0.0) 01/02 06:00:01 Job terminated.\n"
                                       "\0\0"
                                       "012 (1.0.0) 01/02 06:00:02 Job was held.\n"
                                       "more junk\n\twhy\n...\n"
                                       "{\n  \"Proc\": \n}\n"
                                       "<c>\n    <a n="));
    AUTO_BUF Buf skipped = {0};
    assert_int_equal(count_events(reader), 2);
    assert_true(event_reader_describe_skipped(reader, &skipped));
    assert_str(buf_str(&skipped), "job.log: skipped 2 junk lines (from line 3), 2 damaged events "
                                  "(from line 4), 1 unfinished last event (line 12)");
    event_reader_free(reader);
}

TEST(dates_without_years_run_on_over_new_year)
{
    EventReader *reader = open_log(STR("001 (1.0.0) 12/31 23:59:50 Job executing\n...\n"
                                       "005 (1.0.0) 01/01 00:00:10 Job terminated.\n..."));
    Error err;
    Event start, end;
    assert_int_equal(event_reader_next(reader, &start, &err), EVENT_READ);
    assert_int_equal(event_reader_next(reader, &end, &err), EVENT_READ);
    assert_int_equal(end.epoch_ms - start.epoch_ms, 20000);
    event_reader_free(reader);
}

TEST(a_wide_number_in_an_old_table_keeps_its_column)
{
    EventReader *reader =
        open_log(STR("005 (1.0.0) 01/01 00:00:10 Job terminated.\n"
                     "\tPartitionable Resources :    Usage  Request Allocated\n"
                     "\t   Disk (KB)            : 123456789012        5         7\n"
                     "...\n"));
    Error err;
    Event event;
    assert_int_equal(event_reader_next(reader, &event, &err), EVENT_READ);
    const EventResource *disk = event_resource(&event, "disk");
    assert_true(disk->usage == 123456789012 && disk->request == 5 && disk->allocated == 7);
    event_reader_free(reader);
}

TEST(waiting_ends_when_the_log_grows_or_starts_again)
{
    AUTO_BUF Buf log = {0};
    AUTO_CLOSE int fd = -1;
    EventReader *reader = open_growing_log(&fd);
    write_every_event(&log, EVENT_LOG_TEXT);
    assert_false(event_reader_wait(reader, 1));

    assert_true(fd_write_all(fd, buf_str(&log)));
    assert_true(event_reader_wait(reader, -1));
    assert_int_equal(count_events(reader), COUNT_OF(every_event));
    assert_false(event_reader_wait(reader, 0));

    assert_true(ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0);
    assert_true(fd_write_all(fd, STR("011 (1.0.0) 01/01 00:00:10 Job was unsuspended.\n...\n")));
    assert_true(event_reader_wait(reader, -1));
    assert_int_equal(count_events(reader), 1);
    event_reader_free(reader);
}

TEST(damage_anywhere_costs_only_the_events_that_it_touches)
{
    uint64_t seed = 2;
    for (size_t round = 0; round < 900; round++) {
        AUTO_BUF Buf log = {0};
        write_every_event(&log, formats[round % COUNT_OF(formats)]);
        log.ptr[random_below(&seed, log.len)] = (char)random_below(&seed, 256);
        EventReader *reader = open_log(buf_str(&log));
        assert_in_range(count_events(reader), COUNT_OF(every_event) - 2, COUNT_OF(every_event));
        event_reader_free(reader);
    }
}

int main(void)
{
    setenv("TZ", "UTC", true);
    tzset();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_writer_gives_the_recorded_logs),
        cmocka_unit_test(a_log_that_grows_in_any_pieces_gives_each_event_once),
        cmocka_unit_test(junk_and_cuts_are_skipped_and_named),
        cmocka_unit_test(dates_without_years_run_on_over_new_year),
        cmocka_unit_test(a_wide_number_in_an_old_table_keeps_its_column),
        cmocka_unit_test(waiting_ends_when_the_log_grows_or_starts_again),
        cmocka_unit_test(damage_anywhere_costs_only_the_events_that_it_touches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
