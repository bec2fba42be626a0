#include "base/words.h"

/* Copies the word at the start of `*rest` to `to`, without its quoting. */
static bool take_word(Str *rest, char *to, Str *word)
{
    size_t at = 0, len = 0;
    bool quoted = false;
    for (; at < rest->len && (quoted || !ascii_is_space(rest->ptr[at])); at++) {
        if (rest->ptr[at] != '\'')
            to[len++] = rest->ptr[at];
        else if (quoted && at + 1 < rest->len && rest->ptr[at + 1] == '\'')
            to[len++] = rest->ptr[at++];
        else
            quoted = !quoted;
    }
    to[len] = '\0';
    *word = (Str){to, len};
    *rest = str_skip(*rest, at);
    return !quoted;
}

bool words_split_quoted(Arena *arena, Str text, StrVec *words, Error *err)
{
    char *room = arena_alloc(arena, text.len + 1);
    for (Str rest = str_trim_left(text), word; rest.len; rest = str_trim_left(rest)) {
        if (!take_word(&rest, room, &word))
            return fail(err, "a single quote is never closed; write '' within quotes for a quote");
        VEC_PUSH_IN(arena, words, word);
        room += word.len + 1;
    }
    return true;
}

void words_split_plain(Arena *arena, Str text, const char *separators, StrVec *words)
{
    for (Str word; str_next_token(&text, separators, &word);)
        VEC_PUSH_IN(arena, words, arena_str(arena, word));
}

static bool needs_quotes(char c)
{
    return c == '\'' || ascii_is_space(c);
}

static void add_quoted(Buf *out, Str word, bool is_whole)
{
    if (out->len)
        buf_add_char(out, ' ');
    if (!word.len)
        buf_add(out, STR("''"));
    bool quoted = false;
    for (size_t i = 0; i < word.len; i++) {
        char c = word.ptr[i];
        if (quoted != (is_whole || needs_quotes(c))) {
            quoted = !quoted;
            buf_add_char(out, '\'');
        }
        buf_add_repeated(out, c, c == '\'' ? 2 : 1);
    }
    if (quoted)
        buf_add_char(out, '\'');
}

/* As HTCondor does, this quotes only the characters that need it: a' 'b, not 'a b'. */
void words_add_quoted(Buf *out, Str word)
{
    add_quoted(out, word, false);
}

void words_add_quoted_whole(Buf *out, Str word)
{
    size_t plain = 0;
    while (plain < word.len && !needs_quotes(word.ptr[plain]))
        plain++;
    add_quoted(out, word, plain < word.len);
}
