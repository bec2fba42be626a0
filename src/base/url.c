#include "base/url.h"

#include <stdlib.h>

#define AFTER_SCHEME "://"

/* Anything shorter could be a part of any message. */
enum { SHORTEST_SECRET = 6 };

/* SCHEME:// USER:PASSWORD@ HOST /PATH ?QUERY#FRAGMENT */
typedef struct {
    Str start, user, host, path, query;
} UrlParts;

static size_t span_until(Str text, const char *stops)
{
    size_t at = 0;
    while (at < text.len && !strchr(stops, text.ptr[at]))
        at++;
    return at;
}

Str url_scheme(Str text)
{
    size_t at = 0;
    while (at < text.len && (ascii_is_alpha(text.ptr[at]) ||
                             (at && (ascii_is_word(text.ptr[at]) || strchr("+-.", text.ptr[at])))))
        at++;
    return str_slice(text, 0, str_starts_with(str_skip(text, at), STR(AFTER_SCHEME)) ? at : 0);
}

bool url_is_remote(Str text)
{
    Str scheme = url_scheme(text);
    return scheme.len && !str_is(scheme, "file");
}

static UrlParts take_apart(Str url)
{
    ptrdiff_t mark = str_find(url, STR(AFTER_SCHEME));
    size_t user_at = mark < 0 ? 0 : (size_t)mark + strlen(AFTER_SCHEME);
    size_t path_at = user_at + span_until(str_skip(url, user_at), "/?#");
    size_t query_at = path_at + span_until(str_skip(url, path_at), "?#");
    size_t host_at = path_at;
    while (host_at > user_at && url.ptr[host_at - 1] != '@')
        host_at--;
    return (UrlParts){str_slice(url, 0, user_at), str_slice(url, user_at, host_at),
                      str_slice(url, host_at, path_at), str_slice(url, path_at, query_at),
                      str_skip(url, query_at)};
}

const char *url_local_path(Arena *arena, const char *text)
{
    if (!str_is(url_scheme(str_from(text)), "file"))
        return text;
    const char *at = text + strlen("file" AFTER_SCHEME);
    if (str_starts_with_nocase(str_from(at), STR("localhost/")))
        at += strlen("localhost");
    AUTO_BUF Buf path = {0};
    for (; *at; at++) {
        char digits[3] = {0};
        if (*at == '%' && strspn(at + 1, "0123456789abcdefABCDEF") >= 2)
            memcpy(digits, at + 1, 2);
        char decoded = (char)strtol(digits, NULL, 16);
        buf_add_char(&path, (char)(decoded ?: *at));
        at += decoded ? 2 : 0;
    }
    return arena_cstr(arena, buf_str(&path));
}

const char *url_file_name(Arena *arena, const char *url)
{
    UrlParts parts = take_apart(str_from(url));
    Str last = parts.path.len ? STR("") : parts.host;
    for (Str name; str_next_token(&parts.path, "/", &name);)
        last = name;
    return arena_cstr(arena, last);
}

const char *url_join(Arena *arena, const char *url, const char *name)
{
    Str whole = str_from(url), query = take_apart(whole).query;
    AUTO_BUF Buf joined = {0};
    buf_add(&joined, str_slice(whole, 0, whole.len - query.len));
    buf_add_repeated(&joined, '/', !str_ends_with(buf_str(&joined), STR("/")));
    for (; *name; name++) {
        if (ascii_is_word(*name) || strchr("-.~+,=@:", *name))
            buf_add_char(&joined, *name);
        else
            buf_printf(&joined, "%%%02X", (unsigned char)*name);
    }
    buf_add(&joined, query);
    return arena_cstr(arena, buf_str(&joined));
}

static void add_shown(Buf *out, Str url)
{
    UrlParts parts = take_apart(url);
    buf_add(out, parts.start);
    buf_add(out, parts.host);
    buf_add(out, parts.path);
    buf_add_cstr(out, parts.query.len ? "?..." : "");
}

const char *url_shown(Arena *arena, const char *url)
{
    AUTO_BUF Buf shown = {0};
    add_shown(&shown, str_from(url));
    return arena_cstr(arena, buf_str(&shown));
}

/* The length of a password, or a value in the query, with which `text` begins; or 0. */
static size_t secret_at(Str text, UrlParts url)
{
    Str lists[] = {url.user, url.query};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (Str secret; str_next_token(&lists[i], ":@?#&=", &secret);) {
            if (secret.len >= SHORTEST_SECRET && str_starts_with(text, secret))
                return secret.len;
        }
    }
    return 0;
}

void url_hide_secrets(Buf *out, Str text, const char *url)
{
    UrlParts parts = take_apart(str_from(url));
    for (size_t taken; text.len; text = str_skip(text, taken)) {
        if (url_scheme(text).len) {
            taken = span_until(text, " \t\r\n\"");
            add_shown(out, str_slice(text, 0, taken));
        } else if ((taken = secret_at(text, parts))) {
            buf_add(out, STR("..."));
        } else {
            buf_add_char(out, text.ptr[0]);
            taken = 1;
        }
    }
}
