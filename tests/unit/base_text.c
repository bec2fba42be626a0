#include "unit.h"

#include "base/escape.h"
#include "base/suggest.h"
#include "base/units.h"

static int64_t mib_of(const char *text)
{
    int64_t size_mib;
    return size_parse(str_from(text), MIB, &size_mib) ? size_mib : -1;
}

TEST(sizes_take_units_and_round_up)
{
    assert_int_equal(mib_of("1.5 GB"), 1536);
    assert_int_equal(mib_of("2g"), 2048);
    assert_int_equal(mib_of("1.5"), 2);
    assert_int_equal(mib_of("1025KiB"), 2);
    assert_int_equal(mib_of("1,500"), -1);
    assert_int_equal(mib_of("-1"), -1);
    assert_int_equal(mib_of("GB"), -1);
    assert_string_equal(size_text(1536 * MIB).text, "1.5 GB");
    assert_string_equal(size_argument(1536).text, "1536MB");
}

static void assert_escapes(void (*escape)(Buf *, Str), const char *text, const char *expected)
{
    AUTO_BUF Buf out = {0};
    escape(&out, str_from(text));
    assert_string_equal(buf_cstr(&out), expected);
}

TEST(text_stays_text)
{
    assert_escapes(escape_printable, "é\n\x1b[2J\xc2\x9b\xff", "é \\x1b[2J\\xc2\\x9b\\xff");
    assert_escapes(escape_json, "\"\\\n\x01\xff", "\"\\\"\\\\\\n\\u0001\uFFFD\"");
    assert_escapes(escape_printable, ((char[]){"1\xe2\x80\xae"}), "1\\xe2\\x80\\xae");
    assert_escapes(escape_markup, "<a b='&'>\x01", "&lt;a b=&apos;&amp;&apos;&gt;\uFFFD");
    assert_escapes(escape_shell, "it's $HOME", "'it'\\''s $HOME'");
    assert_escapes(escape_shell, "a/b.sub", "a/b.sub");
}

TEST(only_a_whole_word_is_among_others)
{
    assert_true(str_is_among(STR("sh"), "sh bash Rscript"));
    assert_true(str_is_among(STR("rscript"), "sh bash Rscript"));
    assert_false(str_is_among(STR("ash"), "sh bash Rscript"));
    assert_false(str_is_among(STR("sh bash"), "sh bash Rscript"));
    assert_false(str_is_among(STR(""), "sh bash Rscript"));
}

TEST(a_slip_finds_its_name)
{
    Suggestion suggestion = {.typed = STR("requestmemroy")};
    suggestion_offer(&suggestion, "RequestDisk");
    assert_null(suggestion.best);
    suggestion_offer(&suggestion, "RequestMemory");
    assert_string_equal(suggestion.best, "RequestMemory");
}

TEST(an_error_keeps_its_innermost_place)
{
    Error err;
    assert_false(fail_at(&err, ((Origin){"inner.conf", 3, 7}), "no such macro"));
    assert_false(fail_context(&err, ((Origin){"outer.conf", 1, 1}), "in %s", "PREEMPT"));
    AUTO_BUF Buf text = {0};
    error_format(&text, &err);
    assert_string_equal(buf_cstr(&text), "inner.conf:3:7: in PREEMPT: no such macro");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_take_units_and_round_up),
        cmocka_unit_test(text_stays_text),
        cmocka_unit_test(only_a_whole_word_is_among_others),
        cmocka_unit_test(a_slip_finds_its_name),
        cmocka_unit_test(an_error_keeps_its_innermost_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
