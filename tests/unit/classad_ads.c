#include "unit.h"

#include "classad/lines.h"
#include "classad/print.h"

static const char *stored(Arena *arena, const Ad *ad)
{
    AUTO_BUF Buf text = {0};
    ad_store_merged(&text, ad);
    return arena_cstr(arena, buf_str(&text));
}

TEST(names_ignore_case_and_keep_their_first_spelling_and_place)
{
    AUTO_ARENA Arena arena = {0};
    Ad *ad = ad_new(&arena, NULL);
    ad_set_int(ad, "Zed", 1);
    ad_set_string(ad, "aLPHA", "x");
    ad_set_bool(ad, "ZED", true);
    assert_string_equal(stored(&arena, ad), "Zed = true\naLPHA = \"x\"\n");
}

TEST(a_child_hides_its_parent_until_the_attribute_is_removed)
{
    AUTO_ARENA Arena arena = {0};
    Ad *cluster = ad_load(&arena, STR("A = 1\nTwice = 2 * A\n"), NULL);
    Ad *job = ad_load(&arena, STR("a = 5\n"), cluster);
    assert_int_equal(ad_get_int(job, "Twice", 0), 10);
    assert_string_equal(stored(&arena, job), "Twice = 2 * A\na = 5\n");
    assert_true(ad_remove(job, "A"));
    assert_false(ad_remove(job, "A"));
    assert_int_equal(ad_get_int(job, "Twice", 0), 2);
}

TEST(a_name_in_a_buffer_is_read_afresh_each_time)
{
    AUTO_ARENA Arena arena = {0};
    const Ad *ad = ad_load(&arena, STR("A = 1\nB = 2\n"), NULL);
    static char initialised[] = "A", zeroed[2];
    char *const buffers[] = {initialised, zeroed, (char[]){"A"}, arena_cstr(&arena, STR("A"))};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffers[i][0] = 'A';
        assert_int_equal(ad_get_int(ad, buffers[i], 0), 1);
        buffers[i][0] = 'B';
        assert_int_equal(ad_get_int(ad, buffers[i], 0), 2);
    }
}

TEST(overwriting_a_number_allocates_nothing_and_reaches_no_copy)
{
    AUTO_ARENA Arena arena = {0};
    Ad *ad = ad_new(&arena, NULL), *other = ad_new(&arena, NULL);
    ad_set_int(ad, "Usage", 1);
    ad_set_expr(other, "Usage", ad_get_expr(ad, "Usage"));
    const char *before = arena.next;
    ad_set_real(ad, "Usage", 2.5);
    ad_set_int(ad, "Usage", 3);
    assert_ptr_equal(arena.next, before);
    assert_int_equal(ad_get_int(other, "Usage", 0), 1);
}

TEST(lines_are_not_parsed_until_they_are_looked_up)
{
    AUTO_ARENA Arena arena = {0};
    Ad *ad = ad_new(&arena, NULL);
    Str text = STR("A=1 +   2\r\n# note\n\n  Bad = (\njunk\nPath = \"C:\\dir\\\"\nB = 1\nb = 2");
    assert_int_equal(ad_add_lines(ad, text, SYNTAX_OLD), 1);
    assert_string_equal(stored(&arena, ad),
                        "A = 1 +   2\nBad = (\nPath = \"C:\\\\dir\\\\\"\nB = 2\n");
    assert_int_equal(ad_get_expr(ad, "Bad")->value.type, VALUE_ERROR);
}

TEST(any_string_name_and_real_is_stored_exactly)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        AUTO_ARENA Arena arena = {0};
        char bytes[12];
        Str text = {bytes, random_below(&seed, sizeof bytes)};
        for (size_t i = 0; i < text.len; i++)
            bytes[i] = (char)(random_below(&seed, 2) ? "\\\"'\n\r 07"[random_below(&seed, 8)]
                                                     : (int)random_below(&seed, 256));
        double real =
            (double)random_below(&seed, UINT64_MAX) / (double)(1 + random_below(&seed, 1 << 30));

        Ad *ad = ad_new(&arena, NULL);
        ad_put(ad, name_intern(text), value_string(text));
        ad_set_real(ad, "LongerThanAnyOfThose", real);
        const Ad *loaded = ad_load(&arena, str_from(stored(&arena, ad)), NULL);
        assert_int_equal(loaded->attrs.count, 2);
        assert_true(str_equal(ad_lookup(loaded, name_intern(text))->value.string, text));
        assert_true(ad_get_real(loaded, "LongerThanAnyOfThose", 0) == real);
    }
}

/* The reader guesses each line's name from the ads before, and must never be misled by that. */
TEST(ads_of_shifting_shape_are_read_as_written)
{
    enum { NAMES = 40 };
    uint64_t seed = 2;
    for (int round = 0; round < 500; round++) {
        AUTO_ARENA Arena arena = {0};
        AUTO_BUF Buf text = {0};
        int64_t expected[NAMES] = {0};
        for (size_t line = 0; line < NAMES; line++) {
            size_t index = random_below(&seed, 10) ? line : random_below(&seed, NAMES);
            expected[index] = 1 + (int64_t)random_below(&seed, 100000);
            buf_printf(&text, "N%0*zu = %lld%s\n", (int)index, index, (long long)expected[index],
                       random_below(&seed, 20) ? "" : " \r");
        }
        const Ad *ad = ad_load(&arena, buf_str(&text), NULL);
        for (size_t i = 0; i < NAMES; i++)
            assert_int_equal(ad_get_int(ad, arena_printf(&arena, "n%0*zu", (int)i, i), 0),
                             expected[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_ignore_case_and_keep_their_first_spelling_and_place),
        cmocka_unit_test(a_child_hides_its_parent_until_the_attribute_is_removed),
        cmocka_unit_test(a_name_in_a_buffer_is_read_afresh_each_time),
        cmocka_unit_test(overwriting_a_number_allocates_nothing_and_reaches_no_copy),
        cmocka_unit_test(lines_are_not_parsed_until_they_are_looked_up),
        cmocka_unit_test(any_string_name_and_real_is_stored_exactly),
        cmocka_unit_test(ads_of_shifting_shape_are_read_as_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
