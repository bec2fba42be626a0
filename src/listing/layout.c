#include "listing/layout.h"

#include "base/utf8.h"
#include "listing/selection.h"

/* In a run of cells, each follows its head. */
typedef struct {
    uint32_t bytes;
    uint32_t columns;
} CellHead;

static bool grows(Fit fit)
{
    return fit == FIT_GROW || fit == FIT_GROW_BY_VALUE;
}

bool layout_add(Layout *layout, ColumnSpec spec, Error *err)
{
    Column column = {.spec = spec, .width = (size_t)abs(spec.width), .hidden = spec.optional};
    if (grows(spec.fit))
        column.width = MAX(column.width, utf8_length(str_from(spec.heading)));
    column.expr = parse_argument(layout->arena, str_from(spec.source), err);
    if (!column.expr ||
        !format_parse(&column.format, layout->arena, str_from(spec.format ?: "%v"), err))
        return false;
    VEC_PUSH_IN(layout->arena, &layout->columns, column);
    return true;
}

static void add_own(Layout *layout, ColumnSpec spec)
{
    Error err;
    if (!layout_add(layout, spec, &err))
        abort();
}

void layout_add_table(Layout *layout, const ColumnSpec *specs)
{
    layout->before_cell = STR(" ");
    layout->row_end = STR("\n");
    layout->headings = layout->printable = layout->trimmed = true;
    for (; specs->source; specs++)
        add_own(layout, *specs);
}

void layout_add_job_id(Layout *layout)
{
    add_own(layout, (ColumnSpec){" ID", "ClusterId", 5, FIT_GROW, .format = "%d."});
    add_own(layout, (ColumnSpec){"", "ProcId", -3, FIT_GROW, .format = "%d", .joined = true});
}

static void add_bare_job_id(Layout *layout, bool labelled)
{
    add_own(layout, (ColumnSpec){.source = "ClusterId", .format = labelled ? "ID = %d." : "%d."});
    add_own(layout, (ColumnSpec){.source = "ProcId", .format = "%d", .joined = true});
}

/* A later modifier overrides an earlier one, and a later -af overrides all of them. */
static void choose_separators(Layout *layout, const char *modifiers)
{
    layout->row_start = layout->after_cell = STR("");
    layout->before_cell = STR(" ");
    layout->row_end = STR("\n");
    for (const char *modifier = modifiers; *modifier; modifier++) {
        if (*modifier == ',')
            layout->after_cell = STR(",");
        if (*modifier == 'n')
            layout->after_cell = STR("\n");
        if (*modifier == 't')
            layout->before_cell = STR("\t");
        if (*modifier == 'g') {
            layout->row_start = STR("\n");
            layout->before_cell = STR("");
        }
    }
}

bool layout_add_auto(Layout *layout, const char *modifiers, const char *const *sources,
                     size_t count, Error *err)
{
    bool headed = strchr(modifiers, 'h');
    bool labelled = strchr(modifiers, 'l') && !headed;
    bool raw = strpbrk(modifiers, "ro");
    Fit fit = !headed ? FIT_OVERFLOW : raw ? FIT_GROW : FIT_GROW_BY_VALUE;
    const char *format = raw ? "%r" : strchr(modifiers, 'V') ? "%V" : "%v";
    choose_separators(layout, modifiers);
    layout->headings |= headed;
    bool with_id = strchr(modifiers, 'j') && !layout->of_slots;
    if (with_id && headed)
        layout_add_job_id(layout);
    else if (with_id)
        add_bare_job_id(layout, labelled);

    for (size_t i = 0; i < count; i++) {
        ColumnSpec spec = {sources[i], sources[i], headed ? -1 : 0, fit, .format = format};
        if (!layout_add(layout, spec, err))
            return false;
        if (labelled)
            VEC_LAST(&layout->columns).label =
                str_from(arena_printf(layout->arena, "%s = ", sources[i]));
    }
    return true;
}

bool layout_is_elastic(const Layout *layout)
{
    VEC_EACH(column, &layout->columns) {
        if (grows(column->spec.fit))
            return true;
    }
    return false;
}

static bool add_value(Buf *out, const Column *column, Eval *eval, bool printable)
{
    if (!column->spec.render)
        return format_write(out, &column->format, eval, column->expr, printable);
    size_t start = out->len;
    if (!column->spec.render(out, eval, expr_eval(eval, column->expr)))
        return false;
    if (printable)
        make_printable(out, start);
    return true;
}

static void add_missing(Buf *out, const Column *column)
{
    size_t width = MAX(column->width, (size_t)column->format.width);
    if (!column->spec.missing) {
        buf_add_repeated(out, ' ', (size_t)column->format.width);
    } else if (column->spec.missing == '?' && width > 2) {
        buf_add_char(out, '[');
        buf_add_repeated(out, '?', width - 2);
        buf_add_char(out, ']');
    } else {
        buf_add_char(out, column->spec.missing);
    }
}

/* Keeps `columns` characters of what `out` holds from offset `start` on. */
static void cut(Buf *out, size_t start, size_t columns)
{
    if (out->len - start <= columns)
        return;
    Str rest = str_skip(buf_str(out), start);
    for (; columns > 0 && rest.len; columns--)
        utf8_next(&rest);
    out->len -= rest.len;
}

/* A real has room for "1.500000000000000E+00". A string's quotes and all other types have none. */
static size_t reckoned_width(Value value, size_t printed)
{
    enum { REAL_WIDTH = 21 };
    switch (value.type) {
    case VALUE_STRING:
        return utf8_length(value.string);
    case VALUE_REAL:
        return value.real == 0 ? printed : REAL_WIDTH + (size_t)(value.real < 0);
    case VALUE_INT:
        return printed;
    default:
        return 0;
    }
}

void layout_measure(Layout *layout, Buf *cells, Eval *eval)
{
    VEC_EACH(column, &layout->columns) {
        CellHead head = {0};
        buf_reserve(cells, sizeof head);
        size_t start = cells->len += sizeof head;
        buf_add(cells, column->label);
        if (!add_value(cells, column, eval, layout->printable))
            add_missing(cells, column);
        else if (!layout->begun)
            column->hidden = false;
        if (column->spec.fit == FIT_CUT)
            cut(cells, start, column->width);

        head.bytes = (uint32_t)(cells->len - start);
        if (column->width)
            head.columns = (uint32_t)utf8_length(str_skip(buf_str(cells), start));
        if (column->spec.fit == FIT_GROW)
            column->width = MAX(column->width, head.columns);
        if (column->spec.fit == FIT_GROW_BY_VALUE) {
            size_t width = reckoned_width(expr_eval(eval, column->expr), head.columns);
            column->width = MAX(column->width, width);
        }
        memcpy(cells->ptr + start - sizeof head, &head, sizeof head);
    }
}

static void add_cell(const Layout *layout, Buf *out, const Column *column, Str text, size_t columns,
                     bool left)
{
    if (column->hidden)
        return;
    if (column != layout->columns.items && !column->spec.joined) {
        buf_add(out, layout->after_cell);
        buf_add(out, layout->before_cell);
    }
    size_t padding = column->width - MIN(column->width, columns);
    if (padding && !left)
        buf_add_repeated(out, ' ', padding);
    buf_add(out, text);
    if (padding && left)
        buf_add_repeated(out, ' ', padding);
}

static void end_row(const Layout *layout, Buf *out, size_t start)
{
    if (layout->max_width)
        cut(out, start, layout->max_width);
    while (layout->trimmed && out->len > start && out->ptr[out->len - 1] == ' ')
        out->len--;
    buf_add(out, layout->row_end);
}

void layout_write(Layout *layout, Buf *out, Str cells)
{
    buf_add(out, layout->row_start);
    size_t start = out->len;
    VEC_EACH(column, &layout->columns) {
        CellHead head;
        memcpy(&head, cells.ptr, sizeof head);
        Str text = {cells.ptr + sizeof head, head.bytes};
        if (column->spec.fit == FIT_GROW_BY_VALUE)
            column->width = MAX(column->width, head.columns);
        add_cell(layout, out, column, text, head.columns, column->spec.width < 0);
        cells = str_skip(cells, sizeof head + head.bytes);
    }
    end_row(layout, out, start);
}

void layout_write_headings(const Layout *layout, Buf *out)
{
    if (!layout->headings)
        return;
    buf_add(out, layout->row_start);
    size_t start = out->len;
    VEC_EACH(column, &layout->columns) {
        Str heading = str_from(column->spec.heading);
        add_cell(layout, out, column, heading, utf8_length(heading), true);
    }
    if (layout->printable && layout->trimmed)
        make_printable(out, start);
    end_row(layout, out, start);
    buf_add_repeated(out, '\n', layout->gap_after_headings);
}
