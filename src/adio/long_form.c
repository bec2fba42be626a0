#include "adio/long_form.h"

#include "base/plain_text.h"
#include "base/utf8.h"
#include "classad/lines.h"

/* A blank line, "*** Offset = 0 ClusterId = 1 ..." or "-- Schedd: submit.example.org ...". */
static bool ends_ad(Str line)
{
    if (line.len && ascii_is_alpha(line.ptr[0]))
        return false;
    line = str_trim_left(line);
    return !line.len || str_starts_with(line, STR("***")) || str_starts_with(line, STR("--"));
}

static bool is_comment(Str line)
{
    return str_starts_with(str_trim_left(line), STR("#"));
}

/*
 * Takes lines from the window up to the end of an ad. False if they ran out first, when `*ad`
 * holds what there was. `*line` is where it began.
 */
static bool take_ad(LongForm *form, Window *window, Ad *ad, int *line)
{
    ad_reserve(ad, form->usual_count + form->usual_count / 8);
    for (;;) {
        if (!ad->attrs.count)
            *line = window->line;
        window_count_lines(window, ad_take_lines(ad, &window->unread, SYNTAX_OLD));
        Str other;
        form->ran_out = !str_next_line(&window->unread, &other);
        if (form->ran_out)
            return false;
        bool ended = ends_ad(other);
        if (!ended && !is_comment(other) && !form->junk++)
            form->first_junk_line = window->line;
        window_count_lines(window, 1);
        if (ended) {
            form->has_banners |= str_starts_with(other, STR("***"));
            form->usual_count = ad->attrs.count;
            return true;
        }
    }
}

/* The window without its last line, unless that is known to be whole. */
static Window whole_lines(const Window *window)
{
    Window lines = *window;
    if (!lines.is_last) {
        const char *last = memrchr(lines.unread.ptr, '\n', lines.unread.len);
        lines.unread.len = last ? (size_t)(last - lines.unread.ptr) + 1 : 0;
    }
    return lines;
}

static bool line_parses(Str line)
{
    AUTO_ARENA Arena arena = {0};
    Str name, value;
    Error ignored;
    return str_cut(line, '=', &name, &value) && !utf8_find_lookalike(name, &(size_t){0}) &&
           expr_parse(&arena, value, &ignored);
}

bool long_form_check_typing(const Window *window, Error *err)
{
    Str rest = whole_lines(window).unread, line;
    for (int number = 1; str_next_line(&rest, &line); number++) {
        size_t offset;
        const Lookalike *odd = utf8_find_lookalike(line, &offset);
        if (odd && !ends_ad(line) && !is_comment(line) && !line_parses(line))
            return fail_at(err, ((Origin){window->file_name, number, (int)offset + 1}),
                           "found a %s: type a plain '%s'", odd->name, odd->plain);
    }
    return plain_text_check_line_ends(window->unread, window->file_name, err);
}

static void drop_separators(Window *window)
{
    Str rest = window->unread, line;
    while (str_next_line(&rest, &line) && rest.len && ends_ad(line)) {
        window->unread = rest;
        window_count_lines(window, 1);
    }
}

bool long_form_next(LongForm *form, Window *window, Arena *arena, Ad **ad, int *line, Error *err)
{
    for (;;) {
        arena_reset(arena);
        drop_separators(window);
        LongForm trial = *form;
        Window lines = whole_lines(window);
        *ad = ad_new(arena, NULL);
        if (!take_ad(&trial, &lines, *ad, line) && !window->is_last) {
            if (!window_extend(window, err))
                return false;
            continue;
        }
        *form = trial;
        window->line = lines.line;
        window->unread = str_skip(window->unread, (size_t)(lines.unread.ptr - window->unread.ptr));
        if ((*ad)->attrs.count)
            return true;
        if (window->is_last && !window->unread.len) {
            *ad = NULL;
            return true;
        }
    }
}

/* How much of a block may belong to an ad that began before it, with the line that ends that ad. */
static size_t unfinished_bytes(Str block)
{
    Str rest = block, line;
    str_next_line(&rest, &line);
    while (str_next_line(&rest, &line) && !ends_ad(line))
        continue;
    return block.len - rest.len;
}

/* Lines are quickest to read forwards, so it reads a block of ads so, and hands them out reversed.
 */
bool long_form_previous(LongForm *form, Window *window, Arena *arena, Ad **ad, Error *err)
{
    while (!form->waiting.count && !window->is_last) {
        arena_reset(arena);
        form->waiting.items = NULL;
        form->waiting.capacity = 0;
        if (!window_extend_back(window, err))
            return false;

        Window block = *window;
        window->unread.len = window->is_last ? 0 : unfinished_bytes(block.unread);
        block.unread = str_skip_bom(str_skip(block.unread, window->unread.len));
        for (drop_separators(&block); block.unread.len; drop_separators(&block)) {
            Ad *found = ad_new(arena, NULL);
            take_ad(form, &block, found, &(int){0});
            if (found->attrs.count && !long_form_is_cut(form))
                VEC_PUSH_IN(arena, &form->waiting, found);
        }
    }
    *ad = form->waiting.count ? form->waiting.items[--form->waiting.count] : NULL;
    return true;
}
