/* The tokens and the proxy that a job asks for. Its ad gets their names, never what they hold. */
#include "base/words.h"
#include "submit/proxy.h"
#include "submit/steps.h"
#include "sys/file.h"
#include "sys/path.h"

#include <unistd.h>

enum { LARGEST_PROXY_BYTES = 1 << 20 };

/* Whether `name` is SERVICE_oauth_permissions, _resource or _options, perhaps with _HANDLE. */
static bool describes_service(Str name, Str service, Str *handle)
{
    static const char *const kinds[] = {"_oauth_permissions", "_oauth_resource", "_oauth_options"};
    Str rest = str_skip(name, service.len);
    for (size_t i = 0; i < COUNT_OF(kinds) && str_starts_with_nocase(name, service); i++) {
        *handle = str_skip(rest, strlen(kinds[i]) + 1);
        if (str_starts_with_nocase(rest, str_from(kinds[i])))
            return true;
    }
    return false;
}

/* A service that has handles has a token of its own only if a command describes that too. */
static void add_tokens(Draft *draft, Str service, StrVec *tokens)
{
    size_t before = tokens->count;
    for (size_t i = 0; i < draft->queue->bound; i++) {
        Str name = draft->file->macros.assignments.items[i]->name, handle;
        if (describes_service(name, service, &handle))
            VEC_PUSH_IN(draft->arena, tokens,
                        str_from(arena_printf(draft->arena, STR_FMT "%s" STR_FMT, (int)service.len,
                                              name.ptr, handle.len ? "*" : "", STR_ARG(handle))));
    }
    if (tokens->count == before)
        VEC_PUSH_IN(draft->arena, tokens, service);
}

static int compare_tokens(const void *a, const void *b)
{
    return str_compare_nocase(*(const Str *)a, *(const Str *)b);
}

void step_oauth(Draft *draft, size_t id)
{
    StrVec services = {0}, tokens = {0};
    words_split_plain(draft->arena, draft_text(draft, id), ", \t", &services);
    VEC_EACH(service, &services) {
        if (strchr(service->ptr, '/'))
            draft_fail(draft, id, "it must list names of services, which have no /");
        add_tokens(draft, *service, &tokens);
    }
    if (!tokens.count)
        return;
    VEC_SORT(&tokens, compare_tokens);
    Buf *list = &draft->scratch;
    buf_clear(list);
    for (size_t i = 0; i < tokens.count; i++) {
        if (!i || !str_equal_nocase(tokens.items[i - 1], tokens.items[i]))
            buf_printf(list, "%s%s", i ? "," : "", tokens.items[i].ptr);
    }
    draft_put_string(draft, draft_attribute(draft, id), buf_str(list));
}

static void put_path(Draft *draft, size_t id, const char *path)
{
    draft_put_string(draft, draft_attribute(draft, id),
                     str_from(path_join(draft->arena, draft->facts.iwd, path)));
}

void step_scitokens(Draft *draft, size_t id)
{
    const char *path = draft_text(draft, id).ptr;
    bool is_auto = str_is(draft_text(draft, CMD_USE_SCITOKENS), "auto");
    if (!is_auto && !draft_bool(draft, CMD_USE_SCITOKENS, *path))
        return;
    path = *path ? path : getenv("BEARER_TOKEN_FILE") ?: "";
    if (*path)
        put_path(draft, id, path);
    else if (!is_auto && !draft->probe.offline)
        draft_fail(draft, CMD_USE_SCITOKENS,
                   "name the token's file in scitokens_file, or in the variable BEARER_TOKEN_FILE");
}

static void check_proxy(Draft *draft, size_t id, const char *path)
{
    Str pem;
    Error err;
    int64_t expiry_s, least_s = draft->file->source.knobs->least_proxy_s;
    if (!file_read(draft->arena, path, LARGEST_PROXY_BYTES, &pem, &err))
        draft_fail(draft, id, "%s", err.message);
    else if (!proxy_read_expiry(pem, &expiry_s))
        draft_fail(draft, id, "%s is not a proxy, which has a certificate and its key", path);
    else if (expiry_s < draft->file->submit_time)
        draft_fail(draft, id, "the proxy %s has expired", path);
    else if (expiry_s < draft->file->submit_time + least_s)
        draft_fail(draft, id, "the proxy %s expires within %d s, which is CRED_MIN_TIME_LEFT", path,
                   (int)least_s);
}

void step_proxy(Draft *draft, size_t id)
{
    const char *path = draft_text(draft, id).ptr;
    bool is_named = *path;
    if (!draft_bool(draft, CMD_USE_X509USERPROXY, false) && !is_named)
        return;
    if (!is_named)
        path = getenv("X509_USER_PROXY")
                   ?: arena_printf(draft->arena, "/tmp/x509up_u%u", (unsigned)geteuid());
    if (!draft->probe.offline)
        check_proxy(draft, is_named ? id : CMD_USE_X509USERPROXY,
                    path_join(draft->arena, draft->facts.iwd, path));
    put_path(draft, id, path);
}
