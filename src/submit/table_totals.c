#include "submit/table_totals.h"

#include "submit/table.h"

#include <math.h>

/* A sheet adds up exact values, and saves rounded ones. */
#define ROUNDING 0.002

/* A cell does not say whether its decimal mark is a point or a comma, so both are tried. */
static const char decimal_marks[] = {'.', ','};

typedef struct {
    Str last; /* its cell in the last row */
    double sums[COUNT_OF(decimal_marks)];
    size_t filled, numbers; /* of the cells above that */
} Column;

typedef VEC(Column) Columns;

static bool is_label(Str cell)
{
    static const char *const labels[] = {"total",   "totals", "grand total", "subtotal",
                                         "sum",     "summe",  "gesamt",      "gesamtergebnis",
                                         "somme",   "totaal", "totale",      "totalt",
                                         "totales", "suma",   "summa",       "total général"};
    cell = str_trim(str_slice(cell, 0, cell.len - str_ends_with(cell, STR(":"))));
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        if (str_is(cell, labels[i]))
            return true;
    }
    return false;
}

/* It may have marks between its thousands, and a unit after it. */
static bool read_number(Str cell, char decimal_mark, double *number)
{
    char plain[32];
    size_t length = 0, at = 0;
    for (; at < cell.len && length < sizeof plain && strchr("0123456789-.,' ", cell.ptr[at]);
         at++) {
        if (cell.ptr[at] == decimal_mark)
            plain[length++] = '.';
        else if (!strchr(".,' ", cell.ptr[at]))
            plain[length++] = cell.ptr[at];
    }
    for (; at < cell.len; at++) {
        if (!ascii_is_alpha(cell.ptr[at]) && cell.ptr[at] != '%')
            return false;
    }
    return length && str_to_double((Str){plain, length}, number);
}

static bool is_number(Str cell)
{
    double number;
    return read_number(cell, decimal_marks[0], &number) ||
           read_number(cell, decimal_marks[1], &number);
}

static void add_cell(Column *column, Str cell)
{
    for (size_t i = 0; i < COUNT_OF(decimal_marks); i++) {
        double number;
        column->sums[i] += read_number(cell, decimal_marks[i], &number) ? number : 0;
    }
    column->filled += cell.len > 0;
    column->numbers += is_number(cell);
}

/* A cell that repeats the only number above it is no sign of a sum. */
static bool is_sum(const Column *column)
{
    for (size_t i = 0; i < COUNT_OF(decimal_marks) && column->numbers > 1; i++) {
        double total;
        if (read_number(column->last, decimal_marks[i], &total) && total != 0 &&
            fabs(total - column->sums[i]) <= fabs(total) * ROUNDING)
            return true;
    }
    return false;
}

static size_t add_rows(Columns *columns, Str rows)
{
    size_t count = 0;
    for (Str row, cell; str_next_line(&rows, &row); count++) {
        VEC_EACH(column, columns) {
            str_cut(row, FIELD_SEPARATOR[0], &cell, &row);
            add_cell(column, cell);
        }
    }
    return count;
}

TotalsLikeness table_judge_last_row(Str rows, size_t column_count, const char **sign)
{
    const char *end_above = rows.len ? memrchr(rows.ptr, '\n', rows.len - 1) : NULL;
    if (!end_above)
        return TOTALS_NONE;
    size_t start = (size_t)(end_above - rows.ptr) + 1;
    AUTO_ARENA Arena arena = {0};
    Columns columns = {0};
    Str last = str_slice(rows, start, rows.len - 1), cell, first_filled = {0};
    while (columns.count < column_count) {
        str_cut(last, FIELD_SEPARATOR[0], &cell, &last);
        VEC_PUSH_IN(&arena, &columns, (Column){.last = cell});
        first_filled = first_filled.len ? first_filled : cell;
    }
    bool has_label = is_label(first_filled);
    if (!columns.count || (!has_label && columns.items[0].last.len))
        return TOTALS_NONE;

    size_t above = add_rows(&columns, str_slice(rows, 0, start)), others = 0, sums = 0, gaps = 0;
    bool has_words = false;
    VEC_EACH(column, &columns) {
        bool is_other = column->last.len && !(has_label && column->last.ptr == first_filled.ptr);
        others += is_other;
        sums += is_sum(column);
        gaps += !column->last.len && column->filled == above;
        has_words |= is_other && !is_number(column->last);
    }
    bool has_only_sums = sums && sums == others;
    if (!has_label) {
        *sign = "has no name, and each of its cells is the sum of those above";
        if (!has_only_sums || columns.items[0].filled < above)
            return TOTALS_NONE;
        return sums > 1 || gaps > 1 ? TOTALS_CLEARLY : TOTALS_PERHAPS;
    }
    bool is_clear = has_only_sums || (sums && gaps && !has_words);
    *sign = is_clear ? "is named as a total, and has the sum of a column" : "is named as a total";
    return is_clear ? TOTALS_CLEARLY : TOTALS_PERHAPS;
}
