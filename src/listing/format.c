#include "listing/format.h"

#include "base/escape.h"
#include "classad/print.h"
#include "listing/render.h"

static const char INTEGER_CONVERSIONS[] = "diouxXc";
static const char REAL_CONVERSIONS[] = "eEfFgGaA";
static const char TEXT_CONVERSIONS[] = "svVrRTY";

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static int digit_value(char c)
{
    static const char digits[] = "0123456789abcdef";
    const char *found = c ? strchr(digits, ascii_lower(c)) : NULL;
    return found ? (int)(found - digits) : INT32_MAX;
}

/* Takes at most `most` digits. */
static int take_number(Str *rest, int base, int most)
{
    int number = 0;
    for (; most > 0 && rest->len && digit_value(rest->ptr[0]) < base; most--) {
        number = number * base + digit_value(rest->ptr[0]);
        *rest = str_skip(*rest, 1);
    }
    return number;
}

static bool take_one_of(Str *rest, const char *set)
{
    bool found = rest->len && is_one_of(rest->ptr[0], set);
    *rest = str_skip(*rest, found);
    return found;
}

/* `*rest` is what follows a backslash, and is not empty. */
static char take_escape(Str *rest)
{
    static const char letters[] = "abefnrtv", meanings[] = "\a\b\033\f\n\r\t\v";
    char c = rest->ptr[0];
    if (digit_value(c) < 8)
        return (char)take_number(rest, 8, 3);
    *rest = str_skip(*rest, 1);
    if (c == 'x' && rest->len && digit_value(rest->ptr[0]) < 16)
        return (char)take_number(rest, 16, 2);
    if (is_one_of(c, letters))
        return meanings[strchr(letters, c) - letters];
    return c;
}

Str format_unescape(Arena *arena, Str text)
{
    AUTO_BUF Buf plain = {0};
    while (text.len) {
        char c = text.ptr[0];
        text = str_skip(text, 1);
        if (c == '\\' && text.len)
            c = take_escape(&text);
        buf_add_char(&plain, c);
    }
    return arena_str(arena, buf_str(&plain));
}

static Str collapse_percents(Arena *arena, Str text)
{
    AUTO_BUF Buf plain = {0};
    for (size_t i = 0; i < text.len; i++) {
        buf_add_char(&plain, text.ptr[i]);
        i += str_starts_with(str_skip(text, i), STR("%%"));
    }
    return arena_str(arena, buf_str(&plain));
}

/* Reads what follows a '%'. False if that is not a conversion. */
static bool take_conversion(Str *rest, Format *format, Arena *arena)
{
    enum { MOST_DIGITS = 9 };
    Str options = *rest;
    while (take_one_of(rest, "-+ #0'"))
        format->left |= rest->ptr[-1] == '-';
    format->width = take_number(rest, 10, MOST_DIGITS);
    format->precision = take_one_of(rest, ".") ? take_number(rest, 10, MOST_DIGITS) : -1;
    options.len -= rest->len;
    while (take_one_of(rest, "hlLqjzt"))
        continue;

    bool integer = take_one_of(rest, INTEGER_CONVERSIONS);
    if (!integer && !take_one_of(rest, REAL_CONVERSIONS) && !take_one_of(rest, TEXT_CONVERSIONS))
        return false;
    format->conversion = rest->ptr[-1];
    if (options.len || format->conversion != 'd')
        format->number = arena_printf(arena, "%%" STR_FMT "%s%c", STR_ARG(options),
                                      integer ? "ll" : "", format->conversion);
    return true;
}

bool format_parse(Format *format, Arena *arena, Str text, Error *err)
{
    text = format_unescape(arena, text);
    for (size_t at = 0; at < text.len; at++) {
        if (text.ptr[at] != '%')
            continue;
        Str rest = str_skip(text, ++at);
        *format = (Format){0};
        if (!take_conversion(&rest, format, arena))
            continue;
        format->before = collapse_percents(arena, str_slice(text, 0, at - 1));
        format->after = collapse_percents(arena, rest);
        return MAX(format->width, format->precision) <= FORMAT_MAX_WIDTH ||
               fail(err, "a format may be at most %d columns wide", FORMAT_MAX_WIDTH);
    }
    *format = (Format){.before = text};
    return true;
}

void make_printable(Buf *out, size_t start)
{
    while (start < out->len && out->ptr[start] >= ' ' && out->ptr[start] <= '~')
        start++;
    if (start == out->len)
        return;
    AUTO_BUF Buf raw = {0};
    buf_add(&raw, str_skip(buf_str(out), start));
    out->len = start;
    escape_printable(out, buf_str(&raw));
}

/* take_conversion builds each of these formats, for exactly one argument of the type given. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static bool write_number(Buf *out, const Format *format, Value value)
{
    int64_t integer;
    double real;
    if (!value_to_int(value, &integer) || !value_to_real(value, &real))
        return false;
    if (!format->number)
        buf_add_int(out, integer);
    else if (format->conversion == 'c')
        buf_add_char(out, (char)integer);
    else if (is_one_of(format->conversion, REAL_CONVERSIONS))
        buf_printf(out, format->number, real);
    else
        buf_printf(out, format->number, (long long)integer);
    return true;
}
#pragma GCC diagnostic pop

/* What the ad says, if `expr` only names an attribute of it; else NULL. */
static const Expr *named_by(const Expr *expr, const Ad *ad)
{
    bool in_this_ad = expr->kind == EXPR_ATTR && expr->scope != SCOPE_TARGET;
    return in_this_ad ? ad_lookup(ad, expr->name) : NULL;
}

static void write_unevaluated(Buf *out, const Ad *ad, const Expr *expr)
{
    const Expr *shown = expr->kind == EXPR_ATTR ? named_by(expr, ad) : expr;
    if (shown)
        expr_print(out, shown, SYNTAX_OLD);
    else
        value_print(out, UNDEFINED_VALUE, SYNTAX_OLD);
}

static bool write_value(Buf *out, const Format *format, Eval *eval, const Expr *expr)
{
    if (ascii_lower(format->conversion) == 'r') {
        write_unevaluated(out, eval->my, expr);
        return true;
    }
    Value value = expr_eval(eval, expr);
    switch (format->conversion) {
    case 's':
        if (value.type == VALUE_STRING)
            buf_add(out, value.string);
        else if (named_by(expr, eval->my))
            write_unevaluated(out, eval->my, expr);
        else
            return false;
        return true;
    case 'v':
        value_print_bare(out, value);
        return eval->trouble != EVAL_CYCLE;
    case 'V':
        value_print(out, value, SYNTAX_OLD);
        return eval->trouble != EVAL_CYCLE;
    case 'T':
        return render_duration(out, eval, value);
    case 'Y':
        return render_date(out, eval, value);
    default:
        return write_number(out, format, value);
    }
}

/* Cuts and pads what `out` holds from offset `start` on, counting bytes as printf does. */
static void fit_text(Buf *out, size_t start, const Format *format)
{
    if (format->precision >= 0 && is_one_of(format->conversion, TEXT_CONVERSIONS))
        out->len = MIN(out->len, start + (size_t)format->precision);
    size_t length = out->len - start;
    if (length >= (size_t)format->width)
        return;
    size_t padding = (size_t)format->width - length;
    buf_add_repeated(out, ' ', padding);
    if (!format->left) {
        memmove(out->ptr + start + padding, out->ptr + start, length);
        memset(out->ptr + start, ' ', padding);
    }
}

bool format_write(Buf *out, const Format *format, Eval *eval, const Expr *expr, bool printable)
{
    size_t untouched = out->len;
    buf_add(out, format->before);
    if (!format->conversion)
        return true;

    size_t start = out->len;
    if (!write_value(out, format, eval, expr)) {
        out->len = untouched;
        return false;
    }
    if (printable)
        make_printable(out, start);
    if (format->width || format->precision >= 0)
        fit_text(out, start, format);
    buf_add(out, format->after);
    return true;
}
