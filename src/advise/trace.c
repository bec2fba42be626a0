#include "advise/trace.h"

#include "advise/csv.h"
#include "base/utf8.h"

#include <math.h>

typedef enum {
    COLUMN_GROUP,
    COLUMN_PEAK,
    COLUMN_RUN,
    COLUMN_REQUEST,
    COLUMN_INPUT,
    COLUMN_COUNT
} Column;

static const char *const column_names[COLUMN_COUNT] = {"group", "peak_mb", "runtime_s",
                                                       "requested_mb", "input_mb"};

enum { MOST_TITLE_ROWS = 50, MOST_ROWS = 8000000, ABSENT = -1 };

/* Without run times every job counts the same, and the costs are those of jobs of an hour. */
static const double ASSUMED_RUN_S = 3600;

typedef struct {
    CsvReader reader; /* just past the header */
    int place[COLUMN_COUNT];
    size_t width;
    char decimal_mark;
} Table;

static Str without_punctuation(Arena *arena, Str text)
{
    char *kept = arena_alloc(arena, text.len + 1);
    size_t length = 0;
    for (size_t i = 0; i < text.len; i++)
        if (ascii_is_alpha(text.ptr[i]) || ascii_is_digit(text.ptr[i]))
            kept[length++] = text.ptr[i];
    return (Str){kept, length};
}

/* "Peak (MB)" is as good as "peak_mb". */
static bool read_header(Table *table, const StrVec *cells, Arena *arena)
{
    table->width = cells->count;
    for (Column column = 0; column < COLUMN_COUNT; column++) {
        Str wanted = without_punctuation(arena, str_from(column_names[column]));
        table->place[column] = ABSENT;
        for (size_t i = 0; i < cells->count && table->place[column] == ABSENT; i++)
            if (str_equal_nocase(without_punctuation(arena, cells->items[i]), wanted)) {
                table->place[column] = (int)i;
            }
    }
    return table->place[COLUMN_PEAK] != ABSENT;
}

static bool find_header(Table *table, Str text)
{
    AUTO_ARENA Arena arena = {0};
    StrVec cells = {0};
    for (const char *separator = ",;\t|"; *separator; separator++) {
        table->reader = (CsvReader){str_skip_bom(text), *separator};
        while (table->reader.line < MOST_TITLE_ROWS && csv_next_row(&table->reader, &arena, &cells))
            if (read_header(table, &cells, &arena))
                return true;
    }
    return false;
}

bool trace_recognise(Str head)
{
    Table table;
    return find_header(&table, head);
}

static Str cell_in(const Table *table, const StrVec *cells, Column column)
{
    size_t place = (size_t)table->place[column];
    return place < cells->count ? cells->items[place] : STR("");
}

/* The first number that leaves no doubt speaks for the whole file. */
static char find_decimal_mark(const Table *table)
{
    AUTO_ARENA Arena arena = {0};
    StrVec cells = {0};
    for (CsvReader reader = table->reader; csv_next_row(&reader, &arena, &cells);)
        for (Column column = COLUMN_PEAK; column < COLUMN_COUNT; column++) {
            Str cell = cell_in(table, &cells, column);
            char mark = csv_decimal_mark(cell);
            if (mark && csv_number(cell, mark, &(double){0}))
                return mark;
        }
    return 0;
}

static bool means_unknown(Str cell)
{
    static const char *const words[] = {"", "-", "NA", "N/A", "#N/A", "NaN", "null", "None"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (str_is(cell, words[i]))
            return true;
    return false;
}

static bool read_number(const Table *table, const StrVec *cells, Column column, double *number,
                        Error *err)
{
    Str cell = cell_in(table, cells, column);
    const char *name = column_names[column];
    if (means_unknown(cell))
        return column != COLUMN_PEAK || fail(err, "%s is missing", name);
    /* Where semicolons part the cells, a point often marks thousands. */
    bool has_doubtful_point =
        !table->decimal_mark && table->reader.separator == ';' && str_find_char(cell, '.') >= 0;
    if (!has_doubtful_point && csv_number(cell, table->decimal_mark, number))
        return (*number >= 0 && *number < 1e12) ||
               fail(err, "%s is out of range: " STR_FMT, name, STR_ARG(cell));
    if (!table->decimal_mark && csv_number(cell, ',', number))
        return fail(err,
                    "%s is " STR_FMT ", where the %s could mark decimals or thousands: "
                    "save the numbers without separators",
                    name, STR_ARG(cell), has_doubtful_point ? "point" : "comma");
    const Lookalike *lookalike = utf8_find_lookalike(cell, &(size_t){0});
    if (lookalike)
        return fail(err, "%s has a %s: " STR_FMT, name, lookalike->name, STR_ARG(cell));
    return fail(err, "%s is not a number: \"" STR_FMT "\"", name, STR_ARG(cell));
}

static bool read_row(const Table *table, const StrVec *cells, TraceRow *row, Error *err)
{
    for (size_t i = table->width; i < cells->count; i++)
        if (cells->items[i].len)
            return fail(err, "there are %zu cells, but the header has %zu", cells->count,
                        table->width);
    *row = (TraceRow){.group = cell_in(table, cells, COLUMN_GROUP),
                      .run_s = table->place[COLUMN_RUN] == ABSENT ? ASSUMED_RUN_S : 0};
    return read_number(table, cells, COLUMN_PEAK, &row->peak_mib, err) &&
           read_number(table, cells, COLUMN_RUN, &row->run_s, err) &&
           read_number(table, cells, COLUMN_REQUEST, &row->request_mib, err) &&
           read_number(table, cells, COLUMN_INPUT, &row->input_mib, err);
}

static bool is_blank(const StrVec *cells)
{
    VEC_EACH(cell, cells)
        if (cell->len)
            return false;
    return true;
}

/* A spreadsheet's last row may add up the others. */
static bool ends_in_total(const Trace *trace)
{
    if (trace->rows.count < 2)
        return false;
    const TraceRow *last = &VEC_LAST(&trace->rows);
    double sum_mib = 0;
    for (const TraceRow *row = trace->rows.items; row < last; row++) {
        if (str_equal(row->group, last->group))
            return false;
        sum_mib += row->peak_mib;
    }
    bool named_so = str_starts_with_nocase(last->group, STR("total")) ||
                    str_ends_with_nocase(last->group, STR("total")) || str_is(last->group, "sum");
    return named_so && fabs(last->peak_mib - sum_mib) <= sum_mib / 100;
}

static bool has_too_many_lines(Str text)
{
    size_t line_feeds = 0, returns = 0;
    for (size_t i = 0; i < text.len; i++) {
        line_feeds += text.ptr[i] == '\n';
        returns += text.ptr[i] == '\r';
    }
    return MAX(line_feeds, returns) > MOST_ROWS;
}

bool trace_parse(Trace *trace, Str text, const char *file_name, Arena *arena, Error *err)
{
    Table table = {0};
    if (!find_header(&table, text))
        return fail_at(err, ((Origin){file_name}),
                       "this is not a trace: there is no header with a peak_mb column");
    if (has_too_many_lines(table.reader.rest))
        return fail_at(err, ((Origin){file_name}), "a trace can have at most %d rows", MOST_ROWS);
    table.decimal_mark = find_decimal_mark(&table);
    *trace = (Trace){.lacks_run_times = table.place[COLUMN_RUN] == ABSENT};
    for (StrVec cells = {0}; csv_next_row(&table.reader, arena, &cells);) {
        TraceRow row;
        /* Joining two traces leaves a second header. */
        if (is_blank(&cells) ||
            str_is(cell_in(&table, &cells, COLUMN_PEAK), column_names[COLUMN_PEAK]))
            continue;
        if (read_row(&table, &cells, &row, err)) {
            VEC_PUSH(&trace->rows, row);
        } else if (!trace->bad_rows++) {
            error_locate(err, (Origin){file_name, table.reader.line});
            trace->first_fault = *err;
        }
    }
    trace->rows.count -= ends_in_total(trace);
    return true;
}

void trace_give_jobs(const Trace *trace, JobSink sink)
{
    AUTO_ARENA Arena arena = {0};
    VEC_EACH(row, &trace->rows) {
        arena_reset(&arena);
        Ad *job = ad_new(&arena, NULL);
        ad_set_int(job, "ClusterId", row - trace->rows.items + 1);
        ad_set_str(job, "Cmd", row->group);
        ad_set_str(job, column_names[COLUMN_GROUP], row->group);
        const struct {
            const char *attribute;
            double value;
        } numbers[COLUMN_COUNT] = {[COLUMN_PEAK] = {"MemoryUsage", row->peak_mib},
                                   [COLUMN_RUN] = {"RemoteWallClockTime", row->run_s},
                                   [COLUMN_REQUEST] = {"RequestMemory", row->request_mib},
                                   [COLUMN_INPUT] = {"TransferInputSizeMB", row->input_mib}};
        for (Column column = COLUMN_PEAK; column < COLUMN_COUNT; column++) {
            if (numbers[column].value <= 0)
                continue;
            ad_set_real(job, numbers[column].attribute, numbers[column].value);
            ad_set_real(job, column_names[column], numbers[column].value);
        }
        sink.take(sink.context, job);
    }
}
