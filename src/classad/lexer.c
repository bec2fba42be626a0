#include "classad/lexer.h"

#include "base/units.h"
#include "base/utf8.h"

#include <stdlib.h>

/* The byte at `offset`, or NUL past the end. */
static char byte_at(const Lexer *lexer, size_t offset)
{
    return (char)(offset < lexer->text.len ? lexer->text.ptr[offset] : '\0');
}

static size_t skip_while(const Lexer *lexer, size_t offset, bool (*belongs)(char))
{
    while (belongs(byte_at(lexer, offset)))
        offset++;
    return offset;
}

static bool skip_blanks_and_comments(Lexer *lexer, size_t *offset)
{
    for (;;) {
        *offset = skip_while(lexer, *offset, ascii_is_space);
        if (byte_at(lexer, *offset) != '/')
            return true;
        char second = byte_at(lexer, *offset + 1);
        if (second != '/' && second != '*')
            return true;

        Str closer = second == '/' ? STR("\n") : STR("*/");
        ptrdiff_t length = str_find(str_skip(lexer->text, *offset + 2), closer);
        if (length < 0 && second == '*')
            return lexer_fail(lexer, *offset, "this comment has no closing */");
        *offset = length < 0 ? lexer->text.len : *offset + 2 + (size_t)length + closer.len;
    }
}

static bool find_keyword(Str word, Token *token)
{
    static const struct {
        Str word;
        Token token;
    } keywords[] = {
        {{"true", 4}, {TOKEN_LITERAL, .value = {VALUE_BOOL, .boolean = true}}},
        {{"false", 5}, {TOKEN_LITERAL, .value = {VALUE_BOOL, .boolean = false}}},
        {{"undefined", 9}, {TOKEN_LITERAL, .value = {VALUE_UNDEFINED}}},
        {{"error", 5}, {TOKEN_LITERAL, .value = {VALUE_ERROR}}},
        {{"is", 2}, {TOKEN_OPERATOR, .op = OP_IS}},
        {{"isnt", 4}, {TOKEN_OPERATOR, .op = OP_ISNT}},
    };
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (word.len == keywords[i].word.len && str_equal_nocase(word, keywords[i].word)) {
            *token = keywords[i].token;
            return true;
        }
    }
    return false;
}

bool lexer_reserves(Str word)
{
    Token token;
    return find_keyword(word, &token);
}

static void read_word(Lexer *lexer, size_t start)
{
    size_t end = skip_while(lexer, start, ascii_is_word);
    Str word = str_slice(lexer->text, start, end);
    if (!find_keyword(word, &lexer->token))
        lexer->token = (Token){TOKEN_NAME, .name = name_intern(word)};
    lexer->token.end = end;
}

/* As in HTCondor, an integer that does not fit in 64 bits is 0. */
static int64_t integer_from(Str digits, bool negative)
{
    int64_t total = 0;
    for (size_t i = 0; i < digits.len; i++) {
        int digit = digits.ptr[i] - '0';
        if (__builtin_mul_overflow(total, 10, &total) ||
            __builtin_add_overflow(total, negative ? -digit : digit, &total))
            return 0;
    }
    return total;
}

static size_t skip_exponent(const Lexer *lexer, size_t offset)
{
    if (ascii_lower(byte_at(lexer, offset)) != 'e')
        return offset;
    char sign = byte_at(lexer, offset + 1);
    size_t digits = offset + 1 + (sign == '+' || sign == '-');
    size_t end = skip_while(lexer, digits, ascii_is_digit);
    return end > digits ? end : offset;
}

/* Explains the letters that follow the number between `start` and `end`, if they are a slip. */
static bool check_suffix(Lexer *lexer, size_t start, size_t end)
{
    size_t word_start = skip_while(lexer, end, ascii_is_space);
    if (!ascii_is_alpha(byte_at(lexer, word_start)))
        return true;
    size_t word_end = skip_while(lexer, word_start, ascii_is_word);
    Str written = str_slice(lexer->text, start, word_end);
    int64_t size_mib;
    if (size_parse(written, MIB, &size_mib))
        return lexer_fail(lexer, start,
                          "an expression cannot hold a unit suffix: write " STR_FMT
                          " as a plain number (%lld, if it is compared with megabytes)",
                          STR_ARG(written), (long long)size_mib);
    if (word_start > end || lexer_reserves(str_slice(lexer->text, word_start, word_end)))
        return true;
    return lexer_fail(lexer, start, STR_FMT " is not a number", STR_ARG(written));
}

static bool read_number(Lexer *lexer, size_t start)
{
    bool negative = byte_at(lexer, start) == '-';
    size_t whole_end = skip_while(lexer, start + negative, ascii_is_digit);
    Str whole = str_slice(lexer->text, start + negative, whole_end);
    size_t end = whole_end;
    if (byte_at(lexer, end) == '.') {
        if (!ascii_is_digit(byte_at(lexer, end + 1)))
            return lexer_fail(lexer, end, "a decimal point needs a digit after it");
        end = skip_while(lexer, end + 1, ascii_is_digit);
    }
    end = skip_exponent(lexer, end);
    if (!check_suffix(lexer, start, end))
        return false;

    Value value;
    if (end > whole_end)
        value =
            value_real(strtod(arena_cstr(lexer->arena, str_slice(lexer->text, start, end)), NULL));
    else if (whole.len > 1 && whole.ptr[0] == '0')
        return lexer_fail(lexer, start, "a whole number cannot begin with 0");
    else
        value = value_int(integer_from(whole, negative));
    lexer->token = (Token){TOKEN_LITERAL, .end = end, .value = value};
    return true;
}

static bool is_octal(char c)
{
    return c >= '0' && c <= '7';
}

/* Takes what follows a backslash from `*rest`, which is not empty. */
static char take_escape(Str *rest)
{
    static const char letters[] = "abfnrtv", meanings[] = "\a\b\f\n\r\t\v";
    char first = rest->ptr[0];
    size_t length = 1;
    char meaning = first;
    if (is_octal(first)) {
        size_t most = MIN(rest->len, first <= '3' ? 3U : 2U);
        int code = first - '0';
        while (length < most && is_octal(rest->ptr[length]))
            code = code * 8 + (rest->ptr[length++] - '0');
        meaning = (char)code;
    } else if (first && strchr(letters, first)) {
        meaning = meanings[strchr(letters, first) - letters];
    }
    *rest = str_skip(*rest, length);
    return meaning;
}

Str string_unescape(Arena *arena, Str escaped)
{
    char *text = arena_alloc(arena, escaped.len + 1);
    size_t length = 0;
    while (escaped.len) {
        char c = escaped.ptr[0];
        escaped = str_skip(escaped, 1);
        if (c == '\\' && escaped.len)
            c = take_escape(&escaped);
        text[length++] = c;
    }
    text[length] = '\0';
    return (Str){text, length};
}

static Str unescape_quotes(Arena *arena, Str escaped, char quote)
{
    char *text = arena_alloc(arena, escaped.len + 1);
    size_t length = 0;
    for (size_t i = 0; i < escaped.len; i++) {
        if (escaped.ptr[i] != '\\' || i + 1 == escaped.len || escaped.ptr[i + 1] != quote)
            text[length++] = escaped.ptr[i];
    }
    text[length] = '\0';
    return (Str){text, length};
}

/* In the old syntax \" ends a string only if it also ends the expression, as in "C:\dir\". */
static bool quote_is_escaped(const Lexer *lexer, size_t offset)
{
    size_t backslashes = 0;
    while (lexer->text.ptr[offset - 1 - backslashes] == '\\')
        backslashes++;
    if (lexer->syntax != SYNTAX_OLD)
        return backslashes % 2 == 1;
    return backslashes > 0 && skip_while(lexer, offset + 1, ascii_is_space) < lexer->text.len;
}

/* Reads the quoted text that opens at `*offset`, and moves past it. */
static bool read_quoted(Lexer *lexer, size_t *offset, Str *text)
{
    size_t start = *offset, end = start;
    char quote = lexer->text.ptr[start];
    do {
        ptrdiff_t length = str_find_char(str_skip(lexer->text, end + 1), quote);
        if (length < 0) {
            size_t at;
            const Lookalike *odd = utf8_find_lookalike(str_skip(lexer->text, start), &at);
            if (odd && odd->plain[0] == quote)
                return lexer_fail(lexer, start + at, "a %s cannot close a string: type %c",
                                  odd->name, quote);
            return lexer_fail(lexer, start, "this %c is never closed", quote);
        }
        end += 1 + (size_t)length;
    } while (quote_is_escaped(lexer, end));

    Str body = str_slice(lexer->text, start + 1, end);
    if (str_find_char(body, '\\') < 0)
        *text = arena_str(lexer->arena, body);
    else if (lexer->syntax == SYNTAX_OLD)
        *text = unescape_quotes(lexer->arena, body, quote);
    else
        *text = string_unescape(lexer->arena, body);
    if (lexer->syntax == SYNTAX_NEW && strlen(text->ptr) < text->len)
        return lexer_fail(lexer, start, "a string cannot hold a NUL byte");
    *offset = end + 1;
    return true;
}

/* In the new syntax, neighbouring strings are one. */
static bool read_string(Lexer *lexer, size_t end)
{
    AUTO_BUF Buf joined = {0};
    Str text;
    for (;;) {
        if (!read_quoted(lexer, &end, &text))
            return false;
        size_t next = skip_while(lexer, end, ascii_is_space);
        if (lexer->syntax != SYNTAX_NEW || byte_at(lexer, next) != '"')
            break;
        buf_add(&joined, text);
        end = next;
    }
    if (joined.len) {
        buf_add(&joined, text);
        text = arena_str(lexer->arena, buf_str(&joined));
    }
    lexer->token = (Token){TOKEN_LITERAL, .end = end, .value = value_string(text)};
    return true;
}

static bool read_quoted_name(Lexer *lexer, size_t end)
{
    Str text;
    if (!read_quoted(lexer, &end, &text))
        return false;
    lexer->token = (Token){TOKEN_NAME, .end = end, .name = name_intern(text)};
    return true;
}

/* The longest operator that `rest` begins with. */
static Operator match_operator(Str rest, size_t *length)
{
    Operator found = OP_NONE;
    *length = 0;
    for (Operator op = OP_ELVIS; op <= OP_BIT_NOT; op++) {
        const char *text = operator_text(op);
        if (text[0] == rest.ptr[0] && strlen(text) > *length &&
            str_starts_with(rest, str_from(text))) {
            found = op;
            *length = strlen(text);
        }
    }
    return found;
}

static bool refuse_character(Lexer *lexer, size_t start)
{
    Str rest = str_skip(lexer->text, start), after = rest;
    size_t at;
    const Lookalike *odd = utf8_find_lookalike(rest, &at);
    if (odd && at == 0)
        return lexer_fail(lexer, start, "found a %s: type a plain '%s'", odd->name, odd->plain);
    if (rest.ptr[0] == '#')
        return lexer_fail(lexer, start,
                          "# does not begin a comment here: put the comment on a line of its own");
    if (rest.ptr[0] == '$')
        return lexer_fail(lexer, start, "found $, as if a macro had not been expanded");
    if (utf8_next(&after) <= ' ')
        return lexer_fail(lexer, start, "unexpected byte 0x%02x", (unsigned char)rest.ptr[0]);
    return lexer_fail(lexer, start, "unexpected character " STR_FMT,
                      STR_ARG(str_slice(rest, 0, rest.len - after.len)));
}

static bool read_symbol(Lexer *lexer, size_t start)
{
    char first = lexer->text.ptr[start];
    bool is_mark = first && strchr("()[]{},;.?:=", first);
    /* Of the marks only ? and = can begin an operator, and none does before a blank. */
    bool stands_alone =
        is_mark && ((first != '?' && first != '=') || byte_at(lexer, start + 1) == ' ');
    size_t length;
    Operator op = stands_alone ? OP_NONE : match_operator(str_skip(lexer->text, start), &length);
    if (op != OP_NONE)
        lexer->token = (Token){TOKEN_OPERATOR, .end = start + length, .op = op};
    else if (is_mark)
        lexer->token = (Token){TOKEN_MARK, .end = start + 1, .mark = first};
    else
        return refuse_character(lexer, start);
    return true;
}

static bool ends_operand(const Token *token)
{
    if (token->kind == TOKEN_MARK)
        return token->mark == ')' || token->mark == ']' || token->mark == '}';
    return token->kind == TOKEN_LITERAL || token->kind == TOKEN_NAME;
}

/* A minus sign is part of a number unless it could subtract. */
static bool starts_number(const Lexer *lexer, size_t offset)
{
    if (byte_at(lexer, offset) == '-' && !ends_operand(&lexer->token))
        offset++;
    if (byte_at(lexer, offset) == '.')
        offset++;
    return ascii_is_digit(byte_at(lexer, offset));
}

bool lexer_advance(Lexer *lexer)
{
    size_t start = lexer->previous_end = lexer->token.end;
    if (!skip_blanks_and_comments(lexer, &start))
        return false;

    char first = byte_at(lexer, start);
    bool read = true;
    if (start == lexer->text.len)
        lexer->token = (Token){TOKEN_END, .end = start};
    else if (starts_number(lexer, start))
        read = read_number(lexer, start);
    else if (ascii_is_word(first))
        read_word(lexer, start);
    else if (first == '"')
        read = read_string(lexer, start);
    else if (first == '\'')
        read = read_quoted_name(lexer, start);
    else
        read = read_symbol(lexer, start);
    lexer->token.start = start;
    return read;
}
