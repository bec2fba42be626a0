#include "engine/run/credentials.h"

#include "sys/file.h"
#include "sys/path.h"

#include <errno.h>
#include <jansson.h>
#include <sys/stat.h>
#include <unistd.h>

#define ATTR_SERVICES "OAuthServicesNeeded"
#define ATTR_TOKEN "ScitokensFile"
#define ATTR_PROXY "x509userproxy"

enum { LARGEST_BYTES = 1 << 20, SHORTEST_SECRET = 12 };

const char *credentials_folder(Arena *arena, const char *knob, const char *home, const char *user)
{
    return arena_printf(arena, "%s/%s", path_join(arena, home, *knob ? knob : "credentials"), user);
}

bool credentials_are_wanted(const Ad *job)
{
    return ad_lookup(job, NAME(ATTR_SERVICES)) || ad_lookup(job, NAME(ATTR_TOKEN)) ||
           ad_lookup(job, NAME(ATTR_PROXY));
}

/* A handle follows its service after `mark`, and in the file's name after an underscore. */
static const char *token_name(Arena *arena, Str service, char mark)
{
    char *name = arena_printf(arena, STR_FMT ".use", STR_ARG(service));
    for (size_t at = 0; at < service.len; at++) {
        if (name[at] == mark || name[at] == '/')
            name[at] = '_';
    }
    return name;
}

Credentials credentials_list(const Ad *job, const char *folder)
{
    Arena *arena = job->arena;
    Credentials all = {0};
    Str services = str_from(ad_get_string(job, ATTR_SERVICES, ""));
    for (Str service; str_next_token(&services, ", \t", &service);) {
        const char *name = token_name(arena, service, '*');
        VEC_PUSH_IN(arena, &all,
                    (Credential){path_join(arena, folder, name),
                                 path_join(arena, SCRATCH_CREDENTIALS, name), "_CONDOR_CREDS",
                                 SCRATCH_CREDENTIALS});
    }
    const char *iwd = ad_get_string(job, "Iwd", "/");
    const char *token = ad_get_string(job, ATTR_TOKEN, "");
    const char *token_copy = SCRATCH_CREDENTIALS "/bearer_token";
    if (*token)
        VEC_PUSH_IN(arena, &all,
                    (Credential){path_join(arena, iwd, token), token_copy, "BEARER_TOKEN_FILE",
                                 token_copy});
    const char *proxy = ad_get_string(job, ATTR_PROXY, "");
    if (*proxy)
        VEC_PUSH_IN(arena, &all,
                    (Credential){path_join(arena, iwd, proxy), path_name(arena, proxy),
                                 "X509_USER_PROXY", path_name(arena, proxy)});
    return all;
}

static bool read_source(const Credential *credential, Arena *arena, Str *text, Error *err)
{
    if (!file_read(arena, credential->source, LARGEST_BYTES, text, err))
        return false;
    if (!str_trim(*text).len)
        error_set(err, NO_ORIGIN, ENODATA, "%s is empty", credential->source);
    return str_trim(*text).len > 0;
}

bool credential_check(const Credential *credential, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    Str text;
    return read_source(credential, &arena, &text, err);
}

static bool copy(Credential *credential, const char *scratch, bool is_renewal, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    Str text;
    if (!read_source(credential, &arena, &text, err))
        return false;
    if (is_renewal && str_hash(text) == credential->copied_hash)
        return true;
    const char *path = path_join(&arena, scratch, credential->copy);
    if ((!is_renewal && !folder_make(path_folder(&arena, path), S_IRWXU, err)) ||
        !file_replace(path, text, S_IRUSR | S_IWUSR, FILE_ATOMIC, err))
        return false;
    credential->copied_hash = str_hash(text);
    return true;
}

bool credentials_copy(const Credentials *all, const char *scratch, Error *err)
{
    VEC_EACH(credential, all) {
        if (!copy(credential, scratch, false, err))
            return false;
    }
    return true;
}

void credentials_renew(const Credentials *all, const char *scratch)
{
    Error ignored; /* the user may be writing it, and the next look will tell */
    VEC_EACH(credential, all)
        copy(credential, scratch, true, &ignored);
}

void credentials_remove(const Credentials *all, const char *scratch)
{
    AUTO_ARENA Arena arena = {0};
    VEC_EACH(credential, all)
        unlink(path_join(&arena, scratch, credential->copy));
}

void credentials_add_variables(const Credentials *all, const char *scratch, Arena *arena,
                               StrVec *variables)
{
    VEC_EACH(each, all) {
        bool names_folder = strcmp(each->value, each->copy) != 0;
        const char *own = names_folder ? path_folder(arena, each->source) : each->source;
        const char *path = scratch ? path_join(arena, scratch, each->value) : own;
        VEC_PUSH_IN(arena, variables, str_from(arena_printf(arena, "%s=%s", each->variable, path)));
    }
}

bool credentials_include(const Credentials *all, const char *scratch, const char *path)
{
    AUTO_ARENA Arena arena = {0};
    VEC_EACH(each, all) {
        if (path_is_same_file(path, path_join(&arena, scratch, each->copy)))
            return true;
    }
    return all->count && path_is_same_file(path, path_join(&arena, scratch, SCRATCH_CREDENTIALS));
}

/* Without the lines of comment that may come first. */
static bool read_copy(const Credential *credential, const char *scratch, Arena *arena, Str *text,
                      Error *err)
{
    Str comment;
    if (!file_read(arena, path_join(arena, scratch, credential->copy), LARGEST_BYTES, text, err))
        return false;
    for (*text = str_trim(*text); str_starts_with(*text, STR("#")); *text = str_trim(*text))
        str_next_line(text, &comment);
    return true;
}

/* NULL unless the text is a JSON object. */
static json_t *parse_object(Str text)
{
    return str_starts_with(text, STR("{"))
               ? json_loadb(text.ptr, text.len, JSON_DISABLE_EOF_CHECK, NULL)
               : NULL;
}

/* A file has the token itself, or JSON with an "access_token". */
static const char *parse_token(Arena *arena, Str text)
{
    Str line;
    if (!str_starts_with(text, STR("{")))
        return str_next_line(&text, &line) ? arena_cstr(arena, str_trim(line)) : "";
    json_t *object = parse_object(text);
    const char *token =
        arena_cstr(arena, str_from(json_string_value(json_object_get(object, "access_token"))));
    json_decref(object);
    return token;
}

static const char *read_token(const Credential *credential, const char *scratch, Arena *arena,
                              Error *err)
{
    Str text;
    if (!read_copy(credential, scratch, arena, &text, err))
        return NULL;
    const char *token = parse_token(arena, text);
    for (const char *at = token; *at; at++) {
        if (*at <= ' ' || *at > '~' || *at == '"' || *at == '\\')
            token = "";
    }
    if (!*token)
        error_set(err, NO_ORIGIN, EINVAL, "%s has neither a token nor JSON with an access_token",
                  credential->source);
    return *token ? token : NULL;
}

const char *credentials_token(const Credentials *all, const char *scratch, Str service,
                              Arena *arena, Error *err)
{
    const char *copy = path_join(arena, SCRATCH_CREDENTIALS, token_name(arena, service, '.'));
    VEC_EACH(credential, all) {
        if (strcmp(credential->copy, copy) == 0)
            return read_token(credential, scratch, arena, err);
    }
    error_set(err, NO_ORIGIN, ENOENT,
              "the job has no token for " STR_FMT "; ask for it with use_oauth_services",
              STR_ARG(service));
    return NULL;
}

static void hide_parts(char *text, Str secret)
{
    for (char *at = text; *at && secret.len; at++) {
        size_t length = 0;
        while (at[length] && memmem(secret.ptr, secret.len, at, length + 1))
            length++;
        if (length >= MIN(SHORTEST_SECRET, secret.len)) {
            *at = '*';
            memmove(at + 1, at + length, strlen(at + length) + 1);
        }
    }
}

/* The rest of such JSON has scopes and addresses, which a message needs. */
static void hide_members(char *text, json_t *object)
{
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value)
    {
        if (str_ends_with(str_from(name), STR("token")) ||
            str_ends_with(str_from(name), STR("secret")))
            hide_parts(text, str_from(json_string_value(value)));
    }
}

void credentials_hide(const Credentials *all, const char *scratch, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    VEC_EACH(credential, all) {
        Str text;
        Error ignored; /* the helper could not read it either */
        if (!read_copy(credential, scratch, &arena, &text, &ignored))
            continue;
        json_t *object = parse_object(text);
        if (object)
            hide_members(err->message, object);
        else
            hide_parts(err->message, text);
        json_decref(object);
    }
}
