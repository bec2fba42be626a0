#include "submit/table.h"

#include "submit/table_totals.h"

enum { SHOWN_BYTES = 80 };

typedef struct {
    Arena *arena;
    const TableLayout *layout;
    Str rest;
    int line;
    char separator;
    Str row;
    StrVec fields; /* of `row`, without the empty ones at its end */
    StrVec tails;  /* for each field, the row from there on, as written */
} TableReader;

static bool take_header_option(TableLayout *layout, Str value)
{
    int64_t row = -1;
    if (!str_is(value, "none") && !str_to_int(value, &row))
        return false;
    layout->has_no_header = row < 0;
    layout->rows_above = MAX(row, 0);
    return true;
}

/* As in HTCondor, `csv` and `standard` undo the options before them, and mean no header. */
static bool take_option(TableLayout *layout, Str name, Str value)
{
    bool is_truth = str_is(value, "true") || str_is(value, "false"),
         is_off = str_is(value, "false");
    if (str_is(name, "standard") || str_is(name, "csv"))
        *layout = (TableLayout){.has_no_header = true, .parts_at_blanks = str_is(name, "standard")};
    else if (str_is(name, "sep") && value.len == 1)
        layout->separator = value.ptr[0];
    else if (str_is(name, "trim") && is_truth)
        layout->keeps_blanks = is_off;
    else if (str_is(name, "comma_sep") && is_truth) {
        layout->separator = ',';
        layout->parts_at_blanks |= is_off; /* HTCondor goes on parting at commas too */
    } else if (str_is(name, "header"))
        return take_header_option(layout, value);
    else
        return str_is(name, "skip") && str_to_int(value, &layout->rows_below);
    return true;
}

bool table_take_options(TableLayout *layout, Str options, Error *err)
{
    for (Str option, name, value; str_next_token(&options, ",", &option);) {
        str_cut(option, '=', &name, &value);
        if (!take_option(layout, str_trim(name), str_trim(value)))
            return fail(err,
                        "the options of a table are csv, standard, sep=CHARACTER, "
                        "header=ROW|none, skip=ROWS, trim=true|false and comma_sep=true|false");
    }
    return true;
}

ShortText table_loose_separators(const TableLayout *layout)
{
    return (ShortText){{(char)(layout->separator ?: ','), ' ', '\t'}};
}

/* Spreadsheets write semicolons where the comma is the decimal mark. */
static char guess_separator(Str header)
{
    if (str_find_char(header, ',') >= 0)
        return ',';
    if (str_find_char(header, ';') >= 0)
        return ';';
    return str_find_char(header, '\t') >= 0 ? '\t' : ',';
}

/* Where the quote that opens `text` is closed; 0 if it is not. Two in a row stand for one. */
static size_t closing_quote(Str text)
{
    for (size_t at = 1; at < text.len; at++) {
        if (text.ptr[at] == '"' && (++at == text.len || text.ptr[at] != '"'))
            return at - 1;
    }
    return 0;
}

static Str undouble_quotes(Arena *arena, Str text)
{
    if (str_find_char(text, '"') < 0)
        return text;
    char *plain = arena_alloc(arena, text.len);
    size_t len = 0;
    for (size_t at = 0; at < text.len; at += text.ptr[at] == '"' ? 2 : 1)
        plain[len++] = text.ptr[at];
    return (Str){plain, len};
}

/* Quotes count only where they enclose the whole field. */
static bool split_fields(TableReader *reader, Error *err)
{
    reader->fields.count = reader->tails.count = 0;
    bool keeps_blanks = reader->layout->keeps_blanks;
    Str rest = keeps_blanks ? str_trim(reader->row) : reader->row;
    for (bool more = true; more;) {
        VEC_PUSH_IN(reader->arena, &reader->tails, rest);
        Str field, after, text = rest;
        while (text.len && text.ptr[0] == ' ')
            text = str_skip(text, 1);
        bool opens = str_starts_with(text, STR("\""));
        size_t closing = opens ? closing_quote(text) : 0;
        if (opens && !closing)
            return fail(err,
                        "line %d of the table opens a quote and does not close it; a cell cannot "
                        "hold a line break",
                        reader->line);
        more = str_cut(str_skip(text, closing + opens), reader->separator, &field, &after);
        if (opens && !str_trim(field).len)
            field = undouble_quotes(reader->arena, str_slice(text, 1, closing));
        else
            more = str_cut(rest, reader->separator, &field, &after);
        VEC_PUSH_IN(reader->arena, &reader->fields, keeps_blanks ? field : str_trim(field));
        rest = after;
    }
    while (reader->fields.count && !VEC_LAST(&reader->fields).len)
        reader->fields.count--;
    return true;
}

static void split_words(TableReader *reader)
{
    ShortText separators = table_loose_separators(reader->layout);
    for (Str rest = reader->row, word; str_next_token(&rest, separators.text, &word);)
        VEC_PUSH_IN(reader->arena, &reader->fields, word);
}

/* Passes over rows with nothing in them. At the end there are no fields. */
static bool next_row(TableReader *reader, Error *err)
{
    reader->fields.count = 0;
    while (!reader->fields.count && str_next_line(&reader->rest, &reader->row)) {
        reader->line++;
        char given = reader->separator;
        if (!given)
            reader->separator = guess_separator(reader->row);
        if (reader->layout->parts_at_blanks)
            split_words(reader);
        else if (!split_fields(reader, err))
            return false;
        if (!reader->fields.count)
            reader->separator = given;
    }
    return true;
}

static void skip_lines(TableReader *reader, int64_t count)
{
    for (Str line; count > 0 && str_next_line(&reader->rest, &line); count--)
        reader->line++;
}

/* Excel's own way of naming the separator. */
static void take_separator_line(TableReader *reader)
{
    Str rest = reader->rest, line;
    if (str_next_line(&rest, &line) && line.len == strlen("sep=;") &&
        str_starts_with(line, STR("sep="))) {
        reader->separator = line.ptr[line.len - 1];
        skip_lines(reader, 1);
    }
}

static bool refuse_header(Str name, Error *err)
{
    return fail(err,
                "a table's first line must name its columns with letters, digits and _, and "
                "`" STR_FMT "` does not; if it is a title, write table(header=1)",
                STR_ARG(str_slice(name, 0, SHOWN_BYTES)));
}

static bool take_header(Table *table, TableReader *reader, Error *err)
{
    if (!next_row(reader, err))
        return false;
    Map seen = {.ignore_case = true, .arena = reader->arena};
    table->names = (StrVec){0};
    VEC_EACH(name, &reader->fields) {
        *name = str_trim(*name);
        if (name->len && !queue_is_variable_name(*name))
            return refuse_header(*name, err);
        if (name->len && map_get(&seen, *name))
            return fail(err, "the table has two columns named " STR_FMT, STR_ARG(*name));
        map_put(&seen, *name, table);
        VEC_PUSH_IN(reader->arena, &table->names, *name);
    }
    return true;
}

/* A title would pass for the header of one column, and leave every variable empty. */
static bool is_under_title(const Table *table, const TableReader *reader)
{
    return table->names.count == 1 &&
           (reader->fields.count > 1 ||
            (reader->tails.items[0].ptr[0] != '"' && guess_separator(reader->row) == ';'));
}

/* As where two files have been joined. In a single column, an item may well be its own name. */
static bool repeats_header(const Table *table, const TableReader *reader)
{
    if (table->names.count < 2 || reader->fields.count != table->names.count)
        return false;
    for (size_t i = 0; i < table->names.count; i++) {
        if (!str_equal(str_skip_bom(reader->fields.items[i]), table->names.items[i]))
            return false;
    }
    return true;
}

/* Such as ",MB,s". */
static bool may_be_units(const Table *table, const TableReader *reader)
{
    for (size_t at = 0; at < reader->row.len; at++) {
        if (ascii_is_digit(reader->row.ptr[at]))
            return false;
    }
    return table->names.count > 1 && table->names.items[0].len && !reader->fields.items[0].len;
}

/* As in HTCondor, the last column takes the rest of a row that has too many fields. */
static void add_row(Buf *rows, Table *table, const TableReader *reader)
{
    size_t columns = table->names.count, count = reader->fields.count;
    if (!table->doubt && (count > columns || reader->tails.count < columns))
        table->doubt = arena_printf(
            reader->arena, "queue: line %d of the table has %zu field%s for %zu columns; %s",
            reader->line, count, count == 1 ? "" : "s", columns,
            count > columns ? "the last takes the rest" : "the others are empty");
    if (!table->doubt && !rows->len && may_be_units(table, reader))
        table->doubt = arena_printf(reader->arena,
                                    "queue: line %d of the table has no " STR_FMT
                                    "; if it gives units and is no job, write table(skip=1)",
                                    reader->line, STR_ARG(table->names.items[0]));
    for (size_t i = 0; i < MIN(count, columns); i++) {
        bool takes_rest = i + 1 == columns && count > columns;
        buf_add(rows, i ? STR(FIELD_SEPARATOR) : STR(""));
        buf_add(rows, takes_rest ? reader->tails.items[i] : reader->fields.items[i]);
    }
    buf_add_char(rows, '\n');
}

/* No row is ever dropped on a guess. Whoever writes a slice has chosen the rows. */
static bool check_totals(Table *table, Arena *arena, const Queue *queue, int line, Error *err)
{
    const char *sign;
    const Slice *slice = &queue->slice;
    bool is_chosen = queue->has_slice && (slice->stop < 0 || (!slice->start && slice->step == 1));
    TotalsLikeness likeness =
        is_chosen ? TOTALS_NONE : table_judge_last_row(table->rows, table->names.count, &sign);
    if (likeness == TOTALS_NONE)
        return true;
    const char *remark = arena_printf(
        arena,
        "line %d of %s %s; delete it, or write `table [:-1]` to leave it out, or `table [:]` if it "
        "is a job",
        line, queue->form == QUEUE_FROM_FILE ? queue->source.ptr : "the table", sign);
    if (likeness == TOTALS_CLEARLY && !queue->has_slice)
        return fail(err, "%s", remark);
    table->doubt = table->doubt ?: arena_printf(arena, "queue: %s", remark);
    return true;
}

static bool read_head(Table *table, TableReader *reader, const Queue *queue, Error *err)
{
    const TableLayout *layout = reader->layout = &queue->layout;
    reader->separator = layout->separator;
    *table = (Table){.names = queue->variables, .rows = STR("")};
    take_separator_line(reader);
    skip_lines(reader, layout->rows_above);
    return layout->has_no_header || take_header(table, reader, err);
}

bool table_read_names(StrVec *names, Arena *arena, const Queue *queue, Str text, Error *err)
{
    Table table;
    if (!read_head(&table, &(TableReader){.arena = arena, .rest = text}, queue, err))
        return false;
    *names = table.names;
    return true;
}

bool table_read(Table *table, Arena *arena, const Queue *queue, Str text, Error *err)
{
    const TableLayout *layout = &queue->layout;
    TableReader reader = {.arena = arena, .rest = text};
    if (!read_head(table, &reader, queue, err))
        return false;
    skip_lines(&reader, layout->rows_below);
    if (layout->parts_at_blanks) {
        table->rows = reader.rest;
        return true;
    }
    AUTO_BUF Buf rows = {0};
    for (int last_line = 0; next_row(&reader, err); last_line = reader.line) {
        if (!reader.fields.count) {
            table->rows = arena_str(arena, buf_str(&rows));
            return check_totals(table, arena, queue, last_line, err);
        }
        if (!rows.len && !layout->has_no_header && is_under_title(table, &reader))
            return refuse_header(table->names.items[0], err);
        if (!layout->has_no_header && repeats_header(table, &reader))
            return fail(err, "line %d of the table repeats its header; delete that line",
                        reader.line);
        add_row(&rows, table, &reader);
    }
    return false;
}
