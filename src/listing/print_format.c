#include "listing/print_format.h"

#include "base/plain_text.h"
#include "sys/file.h"

enum { FILE_LIMIT_BYTES = 1 << 20 };

typedef struct {
    Arena *arena;
    Listing *listing;
    Selection *selection;
    Surroundings *surroundings;
    bool selecting; /* SELECT has been read */
    bool sorting;   /* GROUP BY has been read, so a line is a key and not a column */
    bool labelled;
    Str label_separator;
    bool join_next;
    bool has_fixed_width; /* the latest column */
} Parser;

/* Takes a word, or the text between quotes. It is empty at the end. */
static Str take_word(Str *rest)
{
    *rest = str_trim_left(*rest);
    Str word = *rest;
    if (rest->len && (rest->ptr[0] == '"' || rest->ptr[0] == '\''))
        str_cut(str_skip(*rest, 1), rest->ptr[0], &word, rest);
    else
        str_next_token(rest, " \t", &word);
    return word;
}

static bool take_keyword(Str *rest, const char *keyword)
{
    Str after = *rest;
    bool found = str_is(take_word(&after), keyword);
    if (found)
        *rest = after;
    return found;
}

static bool is_column_keyword(Str word)
{
    static const char *const keywords[] = {
        "AS", "PRINTF", "PRINTAS", "WIDTH",    "TRUNCATE", "FIT",       "LEFT",
        "OR", "RIGHT",  "ALWAYS",  "NOPREFIX", "NOSUFFIX", "ASCENDING", "DESCENDING",
    };
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (str_is(word, keywords[i]))
            return true;
    }
    return false;
}

/* Takes all that comes before the first keyword, the first word aside. */
static Str take_expression(Str *rest)
{
    Str line = *rest;
    take_word(rest);
    for (Str after = *rest; str_trim(after).len && !is_column_keyword(take_word(&after));)
        *rest = after;
    return str_trim(str_slice(line, 0, line.len - rest->len));
}

static bool read_width(ColumnSpec *spec, Str word, Error *err)
{
    int64_t width;
    if (str_is(word, "AUTO"))
        return true;
    if (!str_to_int(word, &width) || width < -FORMAT_MAX_WIDTH || width > FORMAT_MAX_WIDTH)
        return fail(err, "WIDTH needs a number or AUTO, not '" STR_FMT "'", STR_ARG(word));
    spec->width = (int)width;
    return true;
}

static bool read_column_option(Parser *parser, ColumnSpec *spec, Str *rest, Error *err)
{
    Str word = take_word(rest);
    if (str_is(word, "AS")) {
        spec->heading = arena_cstr(parser->arena, take_word(rest));
    } else if (str_is(word, "PRINTF")) {
        spec->format = arena_cstr(parser->arena, take_word(rest));
    } else if (str_is(word, "PRINTAS")) {
        word = take_word(rest);
        if (!(spec->render = renderer_find(word)))
            return fail(err, "there is no PRINTAS " STR_FMT, STR_ARG(word));
    } else if (str_is(word, "WIDTH")) {
        word = take_word(rest);
        parser->has_fixed_width = !str_is(word, "AUTO");
        return read_width(spec, word, err);
    } else if (str_is(word, "OR")) {
        spec->missing = *arena_cstr(parser->arena, take_word(rest));
    } else if (str_is(word, "TRUNCATE") || str_is(word, "FIT")) {
        spec->fit = str_is(word, "FIT") ? FIT_GROW : FIT_CUT;
        parser->has_fixed_width = false;
    } else if (str_is(word, "LEFT") || str_is(word, "RIGHT")) {
        spec->width = str_is(word, "LEFT") ? -abs(spec->width) : abs(spec->width);
    } else if (str_is(word, "NOPREFIX") || str_is(word, "NOSUFFIX")) {
        *(str_is(word, "NOPREFIX") ? &spec->joined : &parser->join_next) = true;
    } else if (!str_is(word, "ALWAYS")) {
        return fail(err, "'" STR_FMT "' is not an option of a column", STR_ARG(word));
    }
    return true;
}

static bool read_column(Parser *parser, Str line, Error *err)
{
    const char *source = arena_cstr(parser->arena, take_expression(&line));
    ColumnSpec spec = {source, source, -1, FIT_GROW, .joined = parser->join_next};
    parser->join_next = parser->has_fixed_width = false;
    while (str_trim(line).len) {
        if (!read_column_option(parser, &spec, &line, err))
            return false;
    }
    Layout *layout = &parser->listing->layout;
    if (parser->labelled && spec.width == -1)
        spec.width = 0, spec.fit = FIT_OVERFLOW;
    if (!layout_add(layout, spec, err))
        return false;
    Column *column = &VEC_LAST(&layout->columns);
    if (spec.width == -1 && column->format.width && strchr("dief", column->format.conversion))
        column->spec.width = 1; /* a number that its format pads stands at the right */
    if (parser->labelled)
        column->label = str_from(arena_printf(parser->arena, "%s" STR_FMT, spec.heading,
                                              STR_ARG(parser->label_separator)));
    return true;
}

static Str *find_separator(Parser *parser, Str word)
{
    Layout *layout = &parser->listing->layout;
    return str_is(word, "RECORDPREFIX")   ? &layout->row_start
           : str_is(word, "RECORDSUFFIX") ? &layout->row_end
           : str_is(word, "FIELDPREFIX")  ? &layout->before_cell
           : str_is(word, "FIELDSUFFIX")  ? &layout->after_cell
           : str_is(word, "SEPARATOR")    ? &parser->label_separator
                                          : NULL;
}

static bool read_select(Parser *parser, Str rest, Error *err)
{
    Layout *layout = &parser->listing->layout;
    layout->headings = parser->selecting = true;
    layout->after_cell = STR(" ");
    layout->row_end = STR("\n");
    while (str_trim(rest).len) {
        Str word = take_word(&rest);
        Str *separator = find_separator(parser, word);
        bool bare = str_is(word, "BARE");
        bool no_title = bare || str_is(word, "NOTITLE");
        bool no_summary = bare || str_is(word, "NOSUMMARY");
        bool no_headings = bare || str_is(word, "NOHEADER") || str_is(word, "LABEL");
        if (separator)
            *separator = format_unescape(parser->arena, take_word(&rest));
        else if (!no_title && !no_summary && !no_headings)
            return fail(err, "'" STR_FMT "' is not an option of SELECT", STR_ARG(word));
        parser->surroundings->no_title |= no_title;
        parser->surroundings->no_summary |= no_summary;
        parser->labelled |= str_is(word, "LABEL");
        layout->headings &= !no_headings;
    }
    return true;
}

static bool read_sort_key(Parser *parser, Str line, Error *err)
{
    if (!str_trim(line).len)
        return true;
    Str source = take_expression(&line);
    SortKey key = {parse_argument(parser->arena, source, err), take_keyword(&line, "DESCENDING")};
    if (key.expr)
        VEC_PUSH_IN(parser->arena, &parser->listing->order, key);
    return key.expr != NULL;
}

static bool read_line(Parser *parser, Str line, Error *err)
{
    if (take_keyword(&line, "SELECT"))
        return read_select(parser, line, err);
    if (!parser->selecting)
        return fail(err, "a print format begins with SELECT");
    if (take_keyword(&line, "WHERE") || take_keyword(&line, "AND"))
        return selection_constrain(parser->selection, line, err);
    if (take_keyword(&line, "SUMMARY")) {
        parser->surroundings->no_summary = take_keyword(&line, "NONE");
        return true;
    }
    parser->sorting |= take_keyword(&line, "GROUP") && take_keyword(&line, "BY");
    return parser->sorting ? read_sort_key(parser, line, err) : read_column(parser, line, err);
}

bool print_format_read(const char *path, Listing *listing, Selection *selection,
                       Surroundings *surroundings, Error *err)
{
    Parser parser = {listing->layout.arena, listing, selection, surroundings,
                     .label_separator = STR(" = ")};
    Str text, line;
    if (!file_read(parser.arena, path, FILE_LIMIT_BYTES, &text, err) ||
        !plain_text_check(text, path, err))
        return false;
    text = str_skip_bom(text);
    for (int number = 1; str_next_line(&text, &line); number++) {
        line = str_trim(line);
        if (line.len && line.ptr[0] != '#' && !read_line(&parser, line, err)) {
            err->column = 0;
            error_locate(err, (Origin){path, number});
            return false;
        }
    }
    Layout *layout = &listing->layout;
    if (!layout->columns.count) {
        layout->headings = false;
        layout->row_start = layout->row_end = STR("");
    } else if (parser.has_fixed_width && !parser.labelled &&
               VEC_LAST(&layout->columns).spec.width < 0) {
        VEC_LAST(&layout->columns).spec.fit = FIT_CUT;
    }
    return parser.selecting || fail_at(err, ((Origin){path}), "a print format begins with SELECT");
}
