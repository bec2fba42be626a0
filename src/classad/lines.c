#include "classad/lines.h"

#include "classad/ad_table.h"
#include "classad/lexer.h"
#include "classad/print.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { GUESS_COUNT = 1024, SCAN_BYTES = 64 };
enum { TYPICAL_LINE_BYTES = 20, LEAST_RESERVED = 4, MOST_RESERVED = 512 };

typedef uint64_t Chunk __attribute__((vector_size(16)));

/*
 * The ads of one file list their attributes in much the same order. So each name remembers how the
 * next line began last time, and two masked comparisons then do the work of finding, hashing and
 * interning a name.
 */
typedef struct Guess {
    Chunk head[2]; /* "Name = ", then zeros */
    Chunk mask[2];
    size_t length;
    const Name *name; /* NULL until there is a guess */
    struct Guess *next;
} Guess;

static Guess guesses[GUESS_COUNT];

static Guess *guess_after(const Name *name)
{
    return &guesses[name->id % GUESS_COUNT];
}

static void guess_learn(Guess *guess, const Name *name, Str head)
{
    if (head.len > sizeof guess->head)
        return;
    *guess = (Guess){.length = head.len, .name = name, .next = guess_after(name)};
    memcpy(guess->head, head.ptr, head.len);
    memset(guess->mask, 0xff, head.len);
}

/* It reads sizeof guess->head bytes. */
static bool guess_fits(const Guess *guess, const char *line)
{
    Chunk first, second;
    memcpy(&first, line, sizeof first);
    memcpy(&second, line + sizeof first, sizeof second);
    Chunk differences =
        ((first ^ guess->head[0]) & guess->mask[0]) | ((second ^ guess->head[1]) & guess->mask[1]);
    return !(differences[0] | differences[1]) && guess->name;
}

static bool is_name_byte(char c)
{
    return ascii_is_word(c) || c == '.';
}

static size_t bare_name_length(Str text)
{
    size_t length = 0;
    while (length < text.len && is_name_byte(text.ptr[length]))
        length++;
    return length;
}

/* Of 'odd name', with its quotes; or 0. */
static size_t quoted_name_length(Str text)
{
    for (size_t i = 1; i < text.len; i += text.ptr[i] == '\\' ? 2 : 1) {
        if (text.ptr[i] == '\'')
            return i + 1;
    }
    return 0;
}

/* The name of a line "Name = value" that does not begin with a blank, or NULL. */
static const Name *split_line(Arena *arena, Str line, Str *value)
{
    bool quoted = str_starts_with(line, STR("'"));
    size_t length = quoted ? quoted_name_length(line) : bare_name_length(line);
    Str rest = str_trim_left(str_skip(line, length));
    *value = str_trim(str_skip(rest, 1));
    if (!length || !value->len || rest.ptr[0] != '=')
        return NULL;
    return name_intern(quoted ? string_unescape(arena, str_slice(line, 1, length - 1))
                              : str_slice(line, 0, length));
}

/* A bit for each newline in the SCAN_BYTES that begin at `block`. */
static uint64_t newlines_in(const char *block)
{
    uint64_t found = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
    for (size_t i = 0; i < SCAN_BYTES; i += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const void *)(block + i));
        found |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n'))) << i;
    }
#else
    for (const char *at = block; (at = memchr(at, '\n', (size_t)(block + SCAN_BYTES - at))); at++)
        found |= UINT64_C(1) << (at - block);
#endif
    return found;
}

/* Takes lines for as long as each is as guessed, has a new name, and fits in the ad's table. */
static Guess *take_guessed_lines(Ad *whole, Str *rest, Syntax syntax, Guess *guess)
{
    /* A copy that nothing else can point to stays in registers. */
    Ad ad = *whole;
    const char *at = rest->ptr, *end = at + rest->len;
    uint64_t newlines = 0;
    for (const char *block = at;
         !newlines && end - block >= SCAN_BYTES + (ptrdiff_t)sizeof guess->head;
         block += SCAN_BYTES) {
        for (newlines = newlines_in(block); newlines; newlines &= newlines - 1) {
            const char *value = at + guess->length, *newline = block + __builtin_ctzll(newlines);
            if (!guess_fits(guess, at) || newline == value || (unsigned char)newline[-1] <= ' ')
                break;
            uint32_t *slot = ad_slot_for(&ad, guess->name);
            if (*slot || ad.attrs.count == ad.attrs.capacity)
                break;
            Attr *attr = &ad.attrs.items[ad.attrs.count++];
            attr->name = guess->name;
            attr_set_text(attr, (Str){value, (size_t)(newline - value)}, syntax);
            *slot = (uint32_t)ad.attrs.count;
            guess = guess->next;
            at = newline + 1;
        }
    }
    whole->attrs.count = ad.attrs.count;
    *rest = (Str){at, (size_t)(end - at)};
    return guess;
}

/* The same guess for one line, however near it is to the end of the text. */
static const Name *split_as_guessed(const Guess *guess, Str line, Str *value)
{
    if (!guess->name || line.len <= guess->length || ascii_is_space(line.ptr[guess->length]) ||
        ascii_is_space(line.ptr[line.len - 1]) || memcmp(line.ptr, guess->head, guess->length) != 0)
        return NULL;
    *value = str_skip(line, guess->length);
    return guess->name;
}

size_t ad_take_lines(Ad *ad, Str *rest, Syntax syntax)
{
    size_t count = 0;
    for (Guess *guess = &guesses[0]; rest->len; count++) {
        if (ad->slots) {
            size_t before = ad->attrs.count;
            guess = take_guessed_lines(ad, rest, syntax, guess);
            count += ad->attrs.count - before;
        }
        const char *newline = memchr(rest->ptr, '\n', rest->len);
        Str line = {rest->ptr, newline ? (size_t)(newline - rest->ptr) : rest->len};
        Str value;
        const Name *name = split_as_guessed(guess, line, &value);
        if (!name) {
            name = split_line(ad->arena, str_trim_left(line), &value);
            if (!name)
                break;
            guess_learn(guess, name, (Str){line.ptr, (size_t)(value.ptr - line.ptr)});
        }
        ad_put_text(ad, name, value, syntax);
        guess = guess_after(name);
        *rest = str_skip(*rest, line.len + 1);
    }
    return count;
}

size_t ad_add_lines(Ad *ad, Str text, Syntax syntax)
{
    if (!ad->attrs.count)
        ad_reserve(ad, MIN(MAX(text.len / TYPICAL_LINE_BYTES, LEAST_RESERVED), MOST_RESERVED));
    size_t junk = 0;
    for (Str line; ad_take_lines(ad, &text, syntax), str_next_line(&text, &line);) {
        line = str_trim_left(line);
        junk += line.len && line.ptr[0] != '#';
    }
    return junk;
}

Ad *ad_load(Arena *arena, Str text, const Ad *parent)
{
    Ad *ad = ad_new(arena, parent);
    ad_add_lines(ad, arena_str(arena, text), SYNTAX_STORED);
    return ad;
}

static void line_start(Buf *out, Str name)
{
    if (name.len && bare_name_length(name) == name.len) {
        buf_add(out, name);
    } else {
        buf_add_char(out, '\'');
        string_print_body(out, name, '\'', SYNTAX_STORED);
        buf_add_char(out, '\'');
    }
    buf_add(out, STR(" = "));
}

static void spell_line_breaks(Buf *out, size_t start)
{
    AUTO_BUF Buf raw = {0};
    buf_add(&raw, str_skip(buf_str(out), start));
    out->len = start;
    for (size_t i = 0; i < raw.len; i++)
        buf_add(out, raw.ptr[i] == '\n' ? STR("\\n") : (Str){&raw.ptr[i], 1});
}

void line_print(Buf *out, const Ad *owner, const Attr *attr, Syntax syntax)
{
    line_start(out, attr->name->text);
    size_t start = out->len;
    attr_print(out, owner, attr, syntax);
    /* The old syntax has no way to write a line break, which would begin another attribute. */
    if (syntax == SYNTAX_OLD && memchr(out->ptr + start, '\n', out->len - start))
        spell_line_breaks(out, start);
    buf_add_char(out, '\n');
}

void ad_store(Buf *out, const Ad *ad)
{
    VEC_EACH(attr, &ad->attrs)
        line_print(out, ad, attr, SYNTAX_STORED);
}

void ad_store_merged(Buf *out, const Ad *ad)
{
    AD_EACH(each, ad)
    line_print(out, each.owner, each.attr, SYNTAX_STORED);
}

void line_store_value(Buf *out, const char *name, Value value)
{
    line_start(out, str_from(name));
    value_print(out, value, SYNTAX_STORED);
    buf_add_char(out, '\n');
}

void line_store_expr(Buf *out, const char *name, const Expr *expr)
{
    line_start(out, str_from(name));
    expr_print(out, expr, SYNTAX_STORED);
    buf_add_char(out, '\n');
}
