#include "unit.h"

#include "macro/expand.h"
#include "macro/read.h"

static MacroSet read_text(Arena *arena, const char *text)
{
    MacroSet set = {.arena = arena};
    Error err;
    assert_true(macro_read_text(&set, &(MacroSyntax){0}, "file", str_from(text), &err));
    return set;
}

static MacroText expand(MacroScope *scope, const char *name)
{
    MacroText text;
    Error err;
    assert_true(macro_expand(scope, str_from(name), scope->set->arena, &text, &err));
    return text;
}

static void assert_written_at(const MacroText *text, const char *part, int line, int column)
{
    Origin origin = macro_text_origin(text, (size_t)str_find(text->text, str_from(part)));
    assert_int_equal(origin.line, line);
    assert_int_equal(origin.column, column);
}

TEST(each_byte_knows_where_it_was_written)
{
    AUTO_ARENA Arena arena = {0};
    MacroSet set = read_text(&arena, "\xEF\xBB\xBF"
                                     "A = first\r\n"
                                     "A = \"é\" $(A) \\\n"
                                     "    $(B) $INT(N) $(NONE:fallback)\n"
                                     "B @=end\n  upper\n  lower\n@end\n"
                                     "N = 6 * 7\n");
    MacroText text = expand(&(MacroScope){.set = &set}, "A");
    assert_str(text.text, "\"é\" first upper\nlower 42 fallback");
    assert_written_at(&text, "first", 1, 5);
    assert_written_at(&text, " first", 2, 8);
    assert_written_at(&text, "ower", 6, 4);
    assert_written_at(&text, "2", 3, 10);
    assert_written_at(&text, "fallback", 3, 25);

    const MacroLink *via = macro_text_piece(&text, (size_t)str_find(text.text, STR("upper")))->via;
    assert_str(via->name, "B");
    assert_int_equal(macro_place_origin(via->place).column, 5);
    assert_null(via->outer);
}

TEST(references_that_fail_are_kept)
{
    AUTO_ARENA Arena arena = {0};
    MacroSet set = read_text(&arena, "A = x $(B) ${C}\nB = $(NONE)\n");
    MacroText text = expand(&(MacroScope){.set = &set}, "A");
    assert_int_equal(text.flaws.count, 2);
    assert_int_equal(text.flaws.items[0].kind, FLAW_UNDEFINED);
    assert_str(text.flaws.items[0].name, "NONE");
    assert_int_equal(text.flaws.items[0].place.line, 2);
    assert_int_equal(text.flaws.items[1].kind, FLAW_MALFORMED);
    assert_str(text.flaws.items[1].written, "${C}");
}

TEST(a_scope_sees_the_set_as_it_stood)
{
    AUTO_ARENA Arena arena = {0};
    MacroSet set = read_text(&arena, "A = $(B)\nB = 1\nB = $(B)2\n");
    const char *expected[] = {"", "", "1", "12"};
    for (size_t bound = 0; bound < COUNT_OF(expected); bound++)
        assert_str(expand(&(MacroScope){&set, true, .bound = bound}, "A").text, expected[bound]);
}

TEST(live_variables_hide_assignments_and_tell_when_they_are_read)
{
    AUTO_ARENA Arena arena = {0};
    MacroSet set = read_text(&arena, "Item = assigned\nFixed = 1\nVaried = $Fn(item)\n");
    MacroLive live[] = {{.name = STR("Item"), .value = STR("a/b.c")}, {.name = STR("Step")}};
    MacroScope scope = {.set = &set, .live = live, .live_count = COUNT_OF(live)};
    expand(&scope, "Fixed");
    assert_false(scope.varied);
    assert_str(expand(&scope, "Varied").text, "b");
    assert_true(scope.varied && live[0].read && !live[1].read);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_byte_knows_where_it_was_written),
        cmocka_unit_test(references_that_fail_are_kept),
        cmocka_unit_test(a_scope_sees_the_set_as_it_stood),
        cmocka_unit_test(live_variables_hide_assignments_and_tell_when_they_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
