#include "engine/run/url_move.h"

#include "base/url.h"

#include <errno.h>

bool url_move_fail(const UrlMove *move, const char *url, Error *err)
{
    return fail_context(err, NO_ORIGIN, "cannot %s %.300s",
                        move->is_upload ? "upload to" : "download",
                        url_shown(move->run->job->arena, url));
}

Str url_method(const char *url, Str *service)
{
    Str scheme = url_scheme(str_from(url));
    const char *plus = memrchr(scheme.ptr, '+', scheme.len);
    *service = str_slice(scheme, 0, plus ? (size_t)(plus - scheme.ptr) : 0);
    return str_skip(scheme, plus ? service->len + 1 : 0);
}

/* They all have the scheme of `first`. */
static bool move_alike(const UrlMove *move, const char *first, const UrlFiles *files, Error *err)
{
    Str service, scheme = url_method(first, &service);
    Plugin plugin;
    if (!plugin_find(move, scheme, &plugin, err))
        return url_move_fail(move, first, err);
    if (plugin.path)
        return plugin_move(move, plugin, files, err);
    if (!curl_serves(scheme)) {
        error_set(err, NO_ORIGIN, EPROTONOSUPPORT,
                  "no plugin serves " STR_FMT "://; name one in FILETRANSFER_PLUGINS in the "
                  "config, or in the job's transfer_plugins",
                  STR_ARG(scheme));
        return url_move_fail(move, first, err);
    }
    VEC_EACH(file, files) {
        if (!curl_move(move, *file, err))
            return url_move_fail(move, file->url, err);
    }
    return true;
}

bool url_move_all(const UrlMove *move, const UrlFiles *files, Error *err)
{
    Arena *arena = move->run->job->arena;
    bool is_whole = true;
    for (UrlFiles rest = *files; rest.count && (is_whole || move->is_upload);) {
        Str scheme = url_scheme(str_from(rest.items[0].url));
        UrlFiles alike = {0}, others = {0};
        VEC_EACH(file, &rest) {
            UrlFiles *list =
                str_equal_nocase(url_scheme(str_from(file->url)), scheme) ? &alike : &others;
            VEC_PUSH_IN(arena, list, *file);
        }
        Error later;
        bool is_moved = move_alike(move, rest.items[0].url, &alike, is_whole ? err : &later);
        /* At once, since the next move may renew the copies. */
        if (is_whole && !is_moved)
            credentials_hide(&move->run->credentials, move->run->space->scratch.path, err);
        is_whole &= is_moved;
        rest = others;
    }
    return is_whole;
}
