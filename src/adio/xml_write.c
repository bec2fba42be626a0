#include "adio/xml.h"

#include "base/escape.h"
#include "classad/times.h"

#include <math.h>

enum { INDENT = 4 };

/* `text` is printable ASCII. HTCondor leaves quotes alone here, and its reader knows no others. */
static void write_element(Buf *out, const char *tag, Str text)
{
    buf_add_char(out, '<');
    buf_add_cstr(out, tag);
    buf_add_char(out, '>');
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '<' || c == '>' || c == '&')
            escape_markup(out, str_slice(text, i, i + 1));
        else
            buf_add_char(out, c);
    }
    buf_add(out, STR("</"));
    buf_add_cstr(out, tag);
    buf_add_char(out, '>');
}

static void write_literal(Buf *out, Buf *text, Value value)
{
    switch (value.type) {
    case VALUE_UNDEFINED:
        buf_add(out, STR("<un/>"));
        break;
    case VALUE_BOOL:
        buf_add(out, value.boolean ? STR("<b v=\"t\"/>") : STR("<b v=\"f\"/>"));
        break;
    case VALUE_STRING:
        string_print_body(text, value.string, 0, SYNTAX_NEW);
        write_element(out, "s", buf_str(text));
        break;
    case VALUE_INT:
    case VALUE_REAL:
        if (value.type == VALUE_REAL && !isfinite(value.real))
            buf_add_cstr(text, isnan(value.real) ? "NaN" : value.real < 0 ? "-INF" : "INF");
        else
            value_print(text, value, SYNTAX_NEW);
        write_element(out, value.type == VALUE_INT ? "i" : "r", buf_str(text));
        break;
    case VALUE_ABSTIME:
    case VALUE_RELTIME:
        time_print(text, value);
        write_element(out, value.type == VALUE_ABSTIME ? "at" : "rt", buf_str(text));
        break;
    default:
        buf_add(out, STR("<er/>"));
        break;
    }
}

static void write_record(Buf *out, Buf *text, const AdEntries *entries, size_t depth);

/* `text` is for scratch. */
static void write_expr(Buf *out, Buf *text, const Expr *expr, size_t depth)
{
    buf_clear(text);
    if (expr->kind == EXPR_LITERAL) {
        write_literal(out, text, expr->value);
    } else if (expr->kind == EXPR_RECORD) {
        AUTO_VEC AdEntries entries = record_entries(expr->record);
        write_record(out, text, &entries, depth);
    } else if (expr->kind == EXPR_LIST) {
        buf_add(out, STR("<l>"));
        for (size_t i = 0; i < expr->count; i++)
            write_expr(out, text, expr->children[i], depth);
        buf_add(out, STR("</l>"));
    } else {
        expr_print(text, expr, SYNTAX_NEW);
        write_element(out, "e", buf_str(text));
    }
}

static void write_record(Buf *out, Buf *text, const AdEntries *entries, size_t depth)
{
    buf_add(out, STR("<c>\n"));
    VEC_EACH(entry, entries) {
        buf_add_repeated(out, ' ', (depth + 1) * INDENT);
        buf_add(out, STR("<a n=\""));
        escape_markup(out, entry->attr->name->text);
        buf_add(out, STR("\">"));
        write_expr(out, text, attr_expr(entry->owner, entry->attr), depth + 1);
        buf_add(out, STR("</a>\n"));
    }
    buf_add_repeated(out, ' ', depth * INDENT);
    buf_add(out, STR("</c>"));
}

void xml_write_ad(Buf *out, const AdEntries *entries)
{
    AUTO_BUF Buf text = {0};
    write_record(out, &text, entries, 0);
}
