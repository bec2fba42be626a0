#include "submit/queue.h"

#include "base/utf8.h"
#include "classad/eval.h"
#include "macro/expand.h"
#include "submit/table.h"

#define BLANKS " \t"
#define ITEM_SEPARATORS " \t,"

typedef enum { KEYWORD_NONE, KEYWORD_IN, KEYWORD_FROM, KEYWORD_MATCHING } Keyword;

/* Takes `word` from the start of `*rest`, if it is all of a word there and something follows. */
static bool take_word(Str *rest, const char *word)
{
    Str after = str_skip(*rest, strlen(word));
    if (!str_starts_with_nocase(*rest, str_from(word)) || !after.len ||
        !strchr(BLANKS "([", after.ptr[0]))
        return false;
    *rest = str_trim_left(after);
    return true;
}

/* Splits `text` around its first keyword. */
static Keyword cut_at_keyword(Str text, Str *head, Str *tail)
{
    static const char *const words[] = {NULL, "in", "from", "matching"};
    for (size_t at = 0; at < text.len; at++) {
        if (at && !ascii_is_space(text.ptr[at - 1]))
            continue;
        *head = str_slice(text, 0, at);
        *tail = str_skip(text, at);
        for (Keyword keyword = KEYWORD_IN; keyword <= KEYWORD_MATCHING; keyword++) {
            if (take_word(tail, words[keyword]))
                return keyword;
        }
    }
    *head = text;
    return KEYWORD_NONE;
}

bool queue_is_variable_name(Str word)
{
    for (size_t i = 0; i < word.len; i++) {
        if (!ascii_is_word(word.ptr[i]) && word.ptr[i] != '.')
            return false;
    }
    return !ascii_is_digit(word.ptr[0]);
}

/* The names at the end of `head` are the variables; returns what is before them. */
static Str take_variables(Queue *queue, Arena *arena, Str head)
{
    size_t count_len = 0;
    for (Str rest = head, word; str_next_token(&rest, ITEM_SEPARATORS, &word);) {
        if (queue_is_variable_name(word)) {
            VEC_PUSH_IN(arena, &queue->variables, word);
        } else {
            queue->variables.count = 0;
            count_len = (size_t)(word.ptr + word.len - head.ptr);
        }
    }
    if (!queue->variables.count)
        VEC_PUSH_IN(arena, &queue->variables, STR("Item"));
    return str_slice(head, 0, count_len);
}

static bool parse_count(Queue *queue, Arena *arena, Str text, Error *err)
{
    text = str_trim(text);
    if (!text.len)
        return true;
    const Expr *expr = expr_parse(arena, text, err);
    if (!expr || !value_to_int(expr_eval(&(Eval){.arena = arena}, expr), &queue->count))
        return fail(err,
                    "`" STR_FMT "` is not a count of jobs, and no `in`, `from` or `matching` "
                    "with items follows it",
                    STR_ARG(text));
    if (queue->count < 0 || queue->count > QUEUE_MAX_JOBS)
        return fail(err, "the count of jobs must be from 0 to %d", QUEUE_MAX_JOBS);
    return true;
}

/* Brackets that hold anything but numbers and colons are left to be a pattern or an item. */
static bool take_slice(Queue *queue, Str *rest, Error *err)
{
    Slice *slice = &queue->slice;
    Str inside, after, bound;
    if (!str_starts_with(*rest, STR("[")) || !str_cut(str_skip(*rest, 1), ']', &inside, &after) ||
        strspn(inside.ptr, "0123456789-+: \t") < inside.len ||
        (str_find_char(inside, ':') < 0 && after.len && !strchr(BLANKS "(", after.ptr[0])))
        return true;
    int64_t *bounds[] = {&slice->start, &slice->stop, &slice->step};
    bool valid = true, more = true;
    for (size_t i = 0; i < COUNT_OF(bounds) && more; i++) {
        more = str_cut(inside, ':', &bound, &inside);
        valid = valid && (!str_trim(bound).len || str_to_int(bound, bounds[i]));
    }
    if (!valid || more || slice->step < 1)
        return fail(err, "a slice is [START:STOP:STEP], with a step above 0");
    *rest = str_trim_left(after);
    return queue->has_slice = true;
}

static bool take_table(Queue *queue, Str *rest, Error *err)
{
    bool has_options = str_starts_with_nocase(*rest, STR("table("));
    queue->is_table = take_word(rest, "table");
    Str options;
    if (!has_options)
        return true;
    str_cut(str_skip(*rest, 1), ')', &options, rest);
    *rest = str_trim_left(*rest);
    return table_take_options(&queue->layout, options, err);
}

static void add_items(Buf *items, Str line, Keyword keyword)
{
    for (Str item; str_next_token(&line, keyword == KEYWORD_FROM ? "" : ITEM_SEPARATORS, &item);) {
        buf_add(items, item);
        buf_add_char(items, '\n');
    }
}

/* The list may stand bare, in brackets, or in brackets that a later line closes. */
static bool read_items(Buf *items, Str text, Keyword keyword, MacroLines *rest, Error *err)
{
    bool bracketed = str_starts_with(text, STR("("));
    bool closed = bracketed && str_ends_with(text, STR(")"));
    add_items(items, str_slice(text, bracketed, text.len - closed), keyword);
    AUTO_ARENA Arena scratch = {0};
    for (MacroText line; bracketed && !closed; arena_reset(&scratch)) {
        if (!rest || !macro_lines_next(rest, &scratch, &line))
            return fail(err, "no line that begins with `)` ends this list of items");
        closed = str_starts_with(line.text, STR(")"));
        if (!closed)
            add_items(items, line.text, keyword);
    }
    return true;
}

static QueueForm take_matching_form(Str *rest)
{
    if (take_word(rest, "files"))
        return QUEUE_MATCHING_FILES;
    if (take_word(rest, "dirs"))
        return QUEUE_MATCHING_FOLDERS;
    take_word(rest, "any");
    return QUEUE_MATCHING;
}

static bool parse_items(Queue *queue, Arena *arena, Keyword keyword, Str text, MacroLines *rest,
                        Error *err)
{
    queue->form = keyword == KEYWORD_MATCHING ? take_matching_form(&text) : QUEUE_LISTED;
    if (keyword == KEYWORD_FROM && !take_table(queue, &text, err))
        return false;
    if (!take_slice(queue, &text, err))
        return false;
    if (keyword == KEYWORD_FROM && !str_starts_with(text, STR("("))) {
        bool piped = str_ends_with(text, STR("|"));
        queue->form = piped ? QUEUE_FROM_COMMAND : QUEUE_FROM_FILE;
        queue->source = arena_str(arena, str_trim(str_slice(text, 0, text.len - piped)));
        return queue->source.len || fail(err, "nothing says where the items come from");
    }
    AUTO_BUF Buf items = {0};
    if (!read_items(&items, text, keyword, rest, err))
        return false;
    queue->source = arena_str(arena, buf_str(&items));
    return true;
}

static bool parse_statement(Queue *queue, Arena *arena, Str text, MacroLines *rest, Error *err)
{
    while (text.len && ascii_is_alpha(text.ptr[0]))
        text = str_skip(text, 1);
    text = str_trim(text);
    Str head, tail;
    Keyword keyword = cut_at_keyword(text, &head, &tail);
    size_t offset;
    const Lookalike *lookalike = utf8_find_lookalike(head, &offset);
    if (lookalike)
        return fail(err, "it has a %s where `%s` was meant", lookalike->name, lookalike->plain);
    if (keyword == KEYWORD_NONE)
        return parse_count(queue, arena, text, err);
    return parse_count(queue, arena, take_variables(queue, arena, head), err) &&
           parse_items(queue, arena, keyword, tail, rest, err);
}

bool queue_parse(Queue *queue, MacroSet *set, const MacroText *line, MacroLines *rest, Error *err)
{
    *queue = (Queue){
        .place = macro_text_place(line, 0),
        .bound = set->assignments.count,
        .count = 1,
        .slice = {.stop = INT64_MAX, .step = 1},
    };
    MacroText expanded;
    if (!macro_expand_text(&(MacroScope){.set = set}, line, set->arena, &expanded, err) ||
        !parse_statement(queue, set->arena, expanded.text, rest, err))
        return fail_context(err, macro_place_origin(queue->place), "queue");
    return true;
}
