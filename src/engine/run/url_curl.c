/* The schemes that need no plugin. */
#include "base/url.h"
#include "engine/run/tool.h"
#include "engine/run/url_move.h"

#include <errno.h>
#include <unistd.h>

enum { CURL_HTTP_ERROR = 22, CURL_TIMED_OUT = 28, LONGEST_PAUSE_S = 60 };

static const struct {
    const char *scheme, *for_curl;
} schemes[] = {
    {"http", "http"}, {"https", "https"}, {"dav", "http"}, {"davs", "https"}, {"ftp", "ftp"},
};

static const char *scheme_for_curl(Str scheme)
{
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        if (str_is(scheme, schemes[i].scheme))
            return schemes[i].for_curl;
    }
    return NULL;
}

bool curl_serves(Str scheme)
{
    return scheme_for_curl(scheme) != NULL;
}

/* The URL and its token go by standard input, since any user can read a command line. */
static bool write_request(Buf *out, const Run *run, const char *url, Error *err)
{
    Str service, scheme = url_method(url, &service);
    if (service.len) {
        const char *scratch = run->space->scratch.path;
        credentials_renew(&run->credentials, scratch);
        const char *token =
            credentials_token(&run->credentials, scratch, service, run->job->arena, err);
        if (!token)
            return false;
        /* curl does not send it on to another server. */
        buf_printf(out, "header = \"Authorization: Bearer %s\"\n", token);
    }
    buf_printf(out, "url = \"%s", scheme_for_curl(scheme));
    for (const char *at = scheme.ptr + scheme.len; *at; at++) {
        if ((unsigned char)*at <= ' ' || *at == '"' || *at == '\\')
            buf_printf(out, "%%%02X", (unsigned char)*at);
        else
            buf_add_char(out, *at);
    }
    buf_add(out, STR("\"\n"));
    return true;
}

/* Whether the network or the server failed, rather than the request. */
static bool may_pass(int status, int64_t http_code)
{
    static const int passing[] = {5, 6, 7, 16, 18, CURL_TIMED_OUT, 35, 52, 55, 56, 92};
    for (size_t i = 0; i < COUNT_OF(passing); i++) {
        if (status == passing[i])
            return true;
    }
    return status == CURL_HTTP_ERROR && (http_code == 408 || http_code == 429 || http_code >= 500);
}

static int as_errno(int status, int64_t http_code)
{
    if (status == CURL_TIMED_OUT)
        return ETIMEDOUT;
    if (http_code == 404 || http_code == 410)
        return ENOENT;
    return http_code == 401 || http_code == 403 ? EACCES : EIO;
}

bool curl_move(const UrlMove *move, UrlFile file, Error *err)
{
    Arena *arena = move->run->job->arena;
    const RunSettings *settings = move->run->settings;
    const char *curl = tool_locate(arena, "curl");
    if (!curl)
        return error_set(err, NO_ORIGIN, ENOENT, "curl is not installed"), false;

    const char *stall_s = arena_printf(arena, "%lld", (long long)settings->url_stall_s);
    /* clang-format off */
    const char *const argv[] = {
        curl, "--disable", "--config", "-", "--silent", "--show-error", "--fail", "--globoff",
        "--netrc-optional", "--location", "--proto-redir", "=http,https",
        "--connect-timeout", stall_s, "--speed-limit", "1", "--speed-time", stall_s,
        "--write-out", "\n%{http_code}", "--output", move->is_upload ? "/dev/null" : file.path,
        move->is_upload ? "--upload-file" : NULL, file.path, NULL};
    /* clang-format on */
    AUTO_BUF Buf request = {0};
    AUTO_BUF Buf output = {0};
    if (!write_request(&request, move->run, file.url, err))
        return false;
    Tool tool = {.argv = argv,
                 .input = buf_str(&request),
                 .limit_s = settings->url_limit_s,
                 .draft = move->draft};
    for (int64_t tries = 1, pause_s = 1;; tries++, pause_s = MIN(pause_s * 2, LONGEST_PAUSE_S)) {
        int status = tool_call(&tool, &output, err);
        if (status < 0)
            return false;
        Str said = buf_str(&output);
        size_t code_at = said.len - MIN(said.len, strlen("\n200"));
        int64_t http_code = 0;
        if (str_to_int(str_skip(said, code_at), &http_code))
            said.len = code_at;
        if (status == 0 && http_code / 100 == 3)
            return error_set(err, NO_ORIGIN, EIO, "the server's answer was %d", (int)http_code),
                   false;
        if (status == 0)
            return true;
        if (tries >= settings->url_tries || !may_pass(status, http_code)) {
            ptrdiff_t complaint = str_find(said, STR("curl: ("));
            Str rest = str_skip(said, complaint < 0 ? 0 : (size_t)complaint);
            str_next_line(&rest, &said);
            tool_explain("curl", status, said, file.url, err);
            err->code = as_errno(status, http_code);
            return tries > 1 && fail_context(err, NO_ORIGIN, "after %d tries", (int)tries);
        }
        sleep((unsigned)pause_s);
    }
}
