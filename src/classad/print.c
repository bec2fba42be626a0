#include "classad/print.h"

#include "classad/lazy.h"
#include "classad/lexer.h"
#include "classad/node.h"
#include "classad/times.h"

#include <math.h>
#include <stdio.h>

static bool needs_escape(char c, char quote, Syntax syntax)
{
    unsigned char byte = (unsigned char)c;
    if (syntax == SYNTAX_OLD)
        return quote && c == quote;
    return c == quote || c == '\\' || byte < ' ' || byte == 0x7f ||
           (byte > 0x7f && syntax == SYNTAX_NEW);
}

static void print_escape(Buf *out, char c)
{
    if (c >= '\a' && c <= '\r')
        buf_printf(out, "\\%c", "abtnvfr"[c - '\a']);
    else if (c >= ' ' && c <= '~')
        buf_add(out, (Str){(char[]){'\\', c}, 2});
    else
        buf_printf(out, "\\%03o", (unsigned char)c);
}

void string_print_body(Buf *out, Str text, char quote, Syntax syntax)
{
    size_t printed = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (needs_escape(text.ptr[i], quote, syntax)) {
            buf_add(out, str_slice(text, printed, i));
            print_escape(out, text.ptr[i]);
            printed = i + 1;
        }
    }
    buf_add(out, str_skip(text, printed));
}

static void print_quoted(Buf *out, Str text, char quote, Syntax syntax)
{
    buf_add_char(out, quote);
    string_print_body(out, text, quote, syntax);
    buf_add_char(out, quote);
}

void name_print(Buf *out, const Name *name, Syntax syntax)
{
    if (name_is_plain(name->text) && !lexer_reserves(name->text))
        buf_add(out, name->text);
    else
        print_quoted(out, name->text, '\'', syntax);
}

static void print_real(Buf *out, double real, Syntax syntax)
{
    if (!isfinite(real)) {
        buf_printf(out, "real(\"%s\")", isnan(real) ? "NaN" : real < 0 ? "-INF" : "INF");
    } else if (real == 0) {
        buf_add_cstr(out, signbit(real) ? "-0.0" : "0.0");
    } else if (syntax == SYNTAX_NEW) {
        buf_printf(out, "%.15E", real);
    } else if (fabs(real) < 1e15 && real == trunc(real)) {
        buf_add_int(out, (int64_t)real);
        buf_add(out, STR(".0"));
    } else {
        char text[32];
        snprintf(text, sizeof text, "%.16G", real);
        if (syntax == SYNTAX_STORED && strtod(text, NULL) != real)
            snprintf(text, sizeof text, "%.17G", real);
        buf_add_cstr(out, text);
        if (!strpbrk(text, ".E"))
            buf_add(out, STR(".0"));
    }
}

static void print_time(Buf *out, Value time, Syntax syntax)
{
    buf_add_cstr(out, time.type == VALUE_ABSTIME ? "absTime(" : "relTime(");
    if (syntax == SYNTAX_STORED && time.type == VALUE_ABSTIME) {
        buf_printf(out, "%lld,%lld", (long long)time.time.epoch,
                   (long long)time.time.offset_seconds);
    } else if (syntax == SYNTAX_STORED) {
        print_real(out, time.real, syntax);
    } else {
        buf_add_char(out, '"');
        time_print(out, time);
        buf_add_char(out, '"');
    }
    buf_add_char(out, ')');
}

static int compare_entries(const void *first, const void *second)
{
    Str a = ((const AdEntry *)first)->attr->name->text;
    Str b = ((const AdEntry *)second)->attr->name->text;
    return a.len == b.len ? str_compare_nocase(a, b) : a.len < b.len ? -1 : 1;
}

AdEntries record_entries(const Ad *record)
{
    AdEntries entries = {0};
    AD_EACH(each, record)
    VEC_PUSH(&entries, (AdEntry){each.owner, each.attr});
    VEC_SORT(&entries, compare_entries);
    return entries;
}

void record_print(Buf *out, const AdEntries *entries, Syntax syntax)
{
    buf_add(out, STR("[ "));
    VEC_EACH(entry, entries) {
        if (entry != entries->items)
            buf_add(out, STR("; "));
        name_print(out, entry->attr->name, syntax);
        buf_add(out, STR(" = "));
        expr_print(out, attr_expr(entry->owner, entry->attr), syntax);
    }
    buf_add(out, STR(" ]"));
}

static void print_record(Buf *out, const Ad *record, Syntax syntax)
{
    AUTO_VEC AdEntries entries = record_entries(record);
    record_print(out, &entries, syntax);
}

void value_print(Buf *out, Value value, Syntax syntax)
{
    switch (value.type) {
    case VALUE_UNDEFINED:
    case VALUE_ERROR:
        buf_add_cstr(out, value_type_name(value.type));
        break;
    case VALUE_BOOL:
        buf_add_cstr(out, value.boolean ? "true" : "false");
        break;
    case VALUE_INT:
        buf_add_int(out, value.integer);
        break;
    case VALUE_REAL:
        print_real(out, value.real, syntax);
        break;
    case VALUE_STRING:
        print_quoted(out, value.string, '"', syntax);
        break;
    case VALUE_LIST:
        expr_print(out, value.list, syntax);
        break;
    case VALUE_AD:
        print_record(out, value.ad, syntax);
        break;
    case VALUE_ABSTIME:
    case VALUE_RELTIME:
        print_time(out, value, syntax);
        break;
    }
}

void value_print_bare(Buf *out, Value value)
{
    if (value.type == VALUE_STRING)
        buf_add(out, value.string);
    else
        value_print(out, value, SYNTAX_OLD);
}

static const char *binary_text(const Expr *expr, Syntax syntax)
{
    if (syntax == SYNTAX_NEW && (expr->op == OP_IS || expr->op == OP_ISNT))
        return expr->op == OP_IS ? "is" : "isnt";
    if (syntax == SYNTAX_STORED && expr->is_spaced)
        return "? :";
    return operator_text(expr->op);
}

/* Prints the children from `first` on, with `between` them and `after` them. */
static void print_children(Buf *out, const Expr *expr, size_t first, const char *between,
                           const char *after, Syntax syntax)
{
    for (size_t i = first; i < expr->count; i++) {
        if (i > first)
            buf_add_cstr(out, between);
        expr_print(out, expr->children[i], syntax);
    }
    buf_add_cstr(out, after);
}

static void print_attr(Buf *out, const Expr *expr, Syntax syntax)
{
    if (expr->prefix)
        buf_add(out, expr->prefix->text);
    if (expr->scope != SCOPE_ANY)
        buf_add_char(out, '.');
    name_print(out, expr->name, syntax);
}

static void print_select(Buf *out, const Expr *expr, Syntax syntax)
{
    expr_print(out, expr->children[0], syntax);
    /* A dot straight after a number would be read as its decimal point. */
    if (syntax == SYNTAX_STORED && expr->children[0]->kind == EXPR_LITERAL &&
        ascii_is_digit(out->ptr[out->len - 1]))
        buf_add_char(out, ' ');
    buf_add_char(out, '.');
    name_print(out, expr->name, syntax);
}

static void print_unary(Buf *out, const Expr *expr, Syntax syntax)
{
    buf_add_char(out, ' ');
    buf_add_cstr(out, operator_text(expr->op));
    /* Otherwise the sign would become part of a number that follows. */
    if (syntax == SYNTAX_STORED && expr->op == OP_MINUS)
        buf_add_char(out, ' ');
    expr_print(out, expr->children[0], syntax);
}

void expr_print(Buf *out, const Expr *expr, Syntax syntax)
{
    switch (expr->kind) {
    case EXPR_LITERAL:
        value_print(out, expr->value, syntax);
        break;
    case EXPR_ATTR:
        print_attr(out, expr, syntax);
        break;
    case EXPR_SELECT:
        print_select(out, expr, syntax);
        break;
    case EXPR_UNARY:
        print_unary(out, expr, syntax);
        break;
    case EXPR_RECORD:
        print_record(out, expr->record, syntax);
        break;
    case EXPR_SUBSCRIPT:
        expr_print(out, expr->children[0], syntax);
        buf_add_char(out, '[');
        print_children(out, expr, 1, "", "]", syntax);
        break;
    case EXPR_PARENS:
        buf_add_char(out, '(');
        print_children(out, expr, 0, "", ")", syntax);
        break;
    case EXPR_BINARY:
        expr_print(out, expr->children[0], syntax);
        buf_add_char(out, ' ');
        buf_add_cstr(out, binary_text(expr, syntax));
        buf_add_char(out, ' ');
        expr_print(out, expr->children[1], syntax);
        break;
    case EXPR_TERNARY:
        expr_print(out, expr->children[0], syntax);
        buf_add_cstr(out, " ? ");
        print_children(out, expr, 1, " : ", "", syntax);
        break;
    case EXPR_CALL:
        name_print(out, expr->name, syntax);
        buf_add_char(out, '(');
        print_children(out, expr, 0, ",", ")", syntax);
        break;
    case EXPR_LIST:
        buf_add_cstr(out, "{ ");
        print_children(out, expr, 0, ",", " }", syntax);
        break;
    }
}

bool attr_is_plain(const Attr *attr, Str *text)
{
    *text = (Str){attr->text, attr->text_len};
    return attr->text && text_is_plain(*text);
}

/* The syntaxes differ only in what follows a backslash, and in joining neighbouring strings. */
static bool stores_as_read(Str text, Syntax syntax)
{
    if (syntax == SYNTAX_STORED)
        return true;
    return syntax == SYNTAX_OLD && str_trim(text).len && str_find_char(text, '\\') < 0 &&
           str_find_char(text, '\n') < 0;
}

void attr_print(Buf *out, const Ad *owner, const Attr *attr, Syntax syntax)
{
    Str text = {attr->text, attr->text_len};
    if (text.ptr &&
        (syntax == SYNTAX_STORED ? stores_as_read(text, attr->syntax) : text_is_plain(text)))
        buf_add(out, text);
    else
        expr_print(out, attr_expr(owner, attr), syntax);
}

const char *expr_text(Arena *arena, const Expr *expr)
{
    AUTO_BUF Buf text = {0};
    expr_print(&text, expr, SYNTAX_OLD);
    return arena_cstr(arena, buf_str(&text));
}

const char *value_text(Arena *arena, Value value)
{
    AUTO_BUF Buf text = {0};
    value_print(&text, value, SYNTAX_OLD);
    return arena_cstr(arena, buf_str(&text));
}
