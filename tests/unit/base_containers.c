#include "unit.h"

#include "base/map.h"
#include "base/vec.h"
#include "base/wire.h"

TEST(a_map_agrees_with_an_array)
{
    enum { KEYS = 500 };
    static int keys[KEYS];
    bool present[KEYS] = {0};
    AUTO_MAP Map map = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 50000; step++) {
        int key = (int)random_below(&seed, KEYS);
        keys[key] = key;
        assert_ptr_equal(map_get(&map, MAP_KEY(key)), present[key] ? &keys[key] : NULL);
        present[key] = random_below(&seed, 2);
        if (present[key])
            map_put(&map, MAP_KEY(keys[key]), &keys[key]);
        else
            map_remove(&map, MAP_KEY(key));
    }
}

TEST(a_map_can_ignore_case)
{
    AUTO_MAP Map map = {.ignore_case = true};
    map_put(&map, STR("RequestMemory"), &map);
    assert_ptr_equal(map_get(&map, STR("REQUESTmemory")), &map);
    assert_null(map_get(&map, STR("Request_Memory")));
}

TEST(a_vector_grows_in_an_arena_and_keeps_its_order)
{
    AUTO_ARENA Arena arena = {0};
    VEC(int) numbers = {0};
    for (int i = 0; i < 1000; i++)
        VEC_PUSH_IN(&arena, &numbers, i);
    VEC_REMOVE(&numbers, 0);
    int expected = 1;
    VEC_EACH(number, &numbers)
        assert_int_equal(*number, expected++);
    assert_int_equal(expected, 1000);
}

TEST(the_wire_carries_extremes_and_notices_a_cut)
{
    AUTO_BUF Buf message = {0};
    wire_put_int(&message, INT64_MIN);
    wire_put_int(&message, INT64_MAX);
    wire_put_str(&message, STR("text"));

    WireReader whole = {.rest = buf_str(&message)};
    assert_true(wire_get_int(&whole) == INT64_MIN);
    assert_true(wire_get_int(&whole) == INT64_MAX);
    assert_str(wire_get_str(&whole), "text");
    assert_false(whole.broken);

    for (size_t length = 0; length < message.len; length++) {
        WireReader cut = {.rest = {message.ptr, length}};
        wire_get_int(&cut);
        wire_get_int(&cut);
        wire_get_str(&cut);
        assert_true(cut.broken);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(a_map_can_ignore_case),
        cmocka_unit_test(a_vector_grows_in_an_arena_and_keeps_its_order),
        cmocka_unit_test(the_wire_carries_extremes_and_notices_a_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
