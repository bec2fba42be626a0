#include "unit.h"

#include "listing/listing.h"

static Buf written;

static void keep(Buf *text)
{
    buf_add(&written, buf_str(text));
    buf_clear(text);
}

static int compare_keys(Value a, Value b, bool descending)
{
    AUTO_BUF Buf first = {0};
    AUTO_BUF Buf second = {0};
    sort_key_add(&first, a, descending);
    sort_key_add(&second, b, descending);
    int order = str_compare(buf_str(&first), buf_str(&second));
    return (order > 0) - (order < 0);
}

TEST(keys_order_numbers_as_they_compare)
{
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        double a = ((double)random_below(&seed, 2001) - 1000) / 8;
        int64_t b = (int64_t)random_below(&seed, 251) - 125;
        int expected = (a > (double)b) - (a < (double)b);
        assert_int_equal(compare_keys(value_real(a), value_int(b), false), expected);
        assert_int_equal(compare_keys(value_real(a), value_int(b), true), -expected);
    }
}

TEST(keys_order_names_naturally)
{
    const char *names[] = {"", "node9", "Node10", "slot1@a", "slot1_2@a", "slot1_10@a", "slot02@a"};
    for (size_t i = 1; i < COUNT_OF(names); i++) {
        Value before = value_string(str_from(names[i - 1]));
        Value after = value_string(str_from(names[i]));
        assert_int_equal(compare_keys(before, after, false), -1);
        assert_int_equal(compare_keys(before, after, true), 1);
        assert_int_equal(compare_keys(after, UNDEFINED_VALUE, false), -1);
    }
}

TEST(rows_wait_only_until_enough_have_been_measured)
{
    static const ColumnSpec columns[] = {
        {"NAME", "Name", -1, FIT_GROW},
        {"CUT", "Name", -3, FIT_CUT},
        {0},
    };
    AUTO_ARENA Arena arena = {0};
    Listing listing = {.layout.arena = &arena, .measured_rows = 2, .write = keep, .prompt = true};
    layout_add_table(&listing.layout, columns);
    const char *names[] = {"a", "éléphant", "b"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_int_equal(written.len, 0);
        Ad *ad = ad_new(&arena, NULL);
        ad_set_string(ad, "Name", names[i]);
        listing_add(&listing, ad);
    }
    assert_str(buf_str(&written), "NAME     CUT\n"
                                  "a        a\n"
                                  "éléphant élé\n"
                                  "b        b\n");
    listing_close(&listing);
    buf_free(&written);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_order_numbers_as_they_compare),
        cmocka_unit_test(keys_order_names_naturally),
        cmocka_unit_test(rows_wait_only_until_enough_have_been_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
