#include "unit.h"

#include "adio/reader.h"
#include "adio/writer.h"
#include "sys/fd.h"

#include <stdio.h>
#include <sys/mman.h>

enum { AD_COUNT = 400, LARGE_AD = 77, LARGE_BYTES = 300 << 10 };

/* Ads of uneven size, so that they straddle the reader's blocks; one is larger than a block. */
static void write_ads(Buf *out, AdFormat format)
{
    uint64_t seed = 3;
    AdWriter writer = {.format = format};
    for (int i = 0; i < AD_COUNT; i++) {
        AUTO_ARENA Arena arena = {0};
        AUTO_BUF Buf padding = {0};
        buf_add_repeated(&padding, '}', i == LARGE_AD ? LARGE_BYTES : random_below(&seed, 2000));
        Ad *ad = ad_new(&arena, NULL);
        ad_set_int(ad, "Id", i);
        ad_set_str(ad, "Padding", buf_str(&padding));
        ad_set_text(ad, "Twice", "2 * Id");
        ad_writer_begin(&writer, out);
        ad_writer_body(&writer, out, ad);
    }
    ad_writer_finish(&writer, out);
}

static AdReader *open_text(Str text, AdDirection direction)
{
    AUTO_CLOSE int fd = memfd_create("ads", MFD_CLOEXEC);
    assert_true(fd_write_all(fd, text));
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    Error err;
    AdReader *reader = ad_reader_open(path, direction, &err);
    assert_non_null(reader);
    return reader;
}

static Ad *next_ad(AdReader *reader)
{
    Ad *ad;
    Error err;
    assert_true(ad_reader_next(reader, &ad, &err));
    return ad;
}

TEST(each_form_is_recognised_and_read_whole)
{
    for (AdFormat format = AD_FORMAT_LONG; format <= AD_FORMAT_NEW; format++) {
        AUTO_BUF Buf text = {0};
        write_ads(&text, format);
        AUTO_AD_READER AdReader *reader = open_text(buf_str(&text), AD_READ_FORWARDS);
        assert_int_equal(ad_reader_format(reader), format);
        for (int i = 0; i < AD_COUNT; i++)
            assert_int_equal(ad_get_int(next_ad(reader), "Twice", -1), 2 * i);
        assert_null(next_ad(reader));
    }
}

TEST(the_long_form_is_read_backwards)
{
    AUTO_BUF Buf text = {0};
    write_ads(&text, AD_FORMAT_LONG);
    AUTO_AD_READER AdReader *reader = open_text(buf_str(&text), AD_READ_BACKWARDS);
    for (int i = AD_COUNT - 1; i >= 0; i--)
        assert_int_equal(ad_get_int(next_ad(reader), "Twice", -1), 2 * i);
    assert_null(next_ad(reader));
}

TEST(a_history_is_read_backwards_from_its_last_banner)
{
    AUTO_AD_READER AdReader *reader =
        open_text(STR("A = 1\n*** Offset = 0\nA = 2"), AD_READ_BACKWARDS);
    assert_int_equal(ad_get_int(next_ad(reader), "A", 0), 1);
    assert_null(next_ad(reader));
}

TEST(a_file_saved_on_windows_has_its_lines_and_junk_counted)
{
    Str text = STR("\xef\xbb\xbf\r\n-- Schedd: x\r\nA = 1\r\noops\r\n*** Offset = 0\r\n \t\r\n# "
                   "note\r\n\tA=2");
    AUTO_AD_READER AdReader *reader = open_text(text, AD_READ_FORWARDS);
    assert_int_equal(ad_get_int(next_ad(reader), "A", 0), 1);
    assert_int_equal(ad_reader_origin(reader).line, 3);
    assert_false(ad_reader_is_cut(reader));
    assert_int_equal(ad_get_int(next_ad(reader), "A", 0), 2);
    assert_int_equal(ad_reader_origin(reader).line, 8);
    assert_true(ad_reader_is_cut(reader));
    assert_null(next_ad(reader));
    Origin first;
    assert_int_equal(ad_reader_junk(reader, &first), 1);
    assert_int_equal(first.line, 4);
}

TEST(a_broken_file_is_refused_at_its_line)
{
    static const struct {
        const char *text, *cause;
        int line;
    } cases[] = {
        {"[\n{\"a\": 1},\n{\"a\": 1,\n\"b\": tru}]", "not JSON", 4},
        {"[\n{\"a\": 1},\n{\"a\":", "cut short", 3},
        {"[{\"a\": 1}\n", "cut short", 2},
        {"<classads>\n<c>\n<a n=\"a\"><i>1</r></a></c>", "not XML", 3},
        {"[ a = 1 ]\n[ a = 1;\nb = 2GB ]", "unit suffix", 3},
        {"{\"a\": 1}\nwhat", "expected an ad", 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_AD_READER AdReader *reader = ad_reader_from_text(str_from(cases[i].text), "ads");
        Ad *ad;
        Error err;
        while (ad_reader_next(reader, &ad, &err))
            assert_non_null(ad);
        assert_non_null(strstr(err.message, cases[i].cause));
        assert_string_equal(err.file, "ads");
        assert_int_equal(err.line, cases[i].line);
    }
}

TEST(attributes_are_sorted_however_many_there_are)
{
    for (int count = 10; count <= 10000; count *= 10) {
        AUTO_ARENA Arena arena = {0};
        AUTO_BUF Buf written = {0}, expected = {0};
        Ad *ad = ad_new(&arena, NULL);
        for (int i = 0; i < count; i++) {
            ad_set_int(ad, arena_printf(&arena, "%c%05d", "Nn"[i % 2], count - 1 - i), 1);
            buf_printf(&expected, "%c%05d = 1\n", "nN"[i % 2], i);
        }
        ad_writer_body(&(AdWriter){.format = AD_FORMAT_LONG}, &written, ad);
        buf_add_char(&expected, '\n');
        assert_string_equal(buf_cstr(&written), buf_cstr(&expected));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_is_recognised_and_read_whole),
        cmocka_unit_test(the_long_form_is_read_backwards),
        cmocka_unit_test(a_history_is_read_backwards_from_its_last_banner),
        cmocka_unit_test(a_file_saved_on_windows_has_its_lines_and_junk_counted),
        cmocka_unit_test(a_broken_file_is_refused_at_its_line),
        cmocka_unit_test(attributes_are_sorted_however_many_there_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
