/* HTCondor's protocol for file transfer plugins. */
#include "adio/reader.h"
#include "base/url.h"
#include "base/words.h"
#include "classad/print.h"
#include "engine/run/invocation.h"
#include "engine/run/spooled_inputs.h"
#include "engine/run/tool.h"
#include "engine/run/url_move.h"
#include "sys/copy.h"
#include "sys/file.h"
#include "sys/path.h"

#include <errno.h>
#include <unistd.h>

enum { DESCRIPTION_LIMIT_S = 20 };

static bool lists_scheme(Str list, Str scheme)
{
    for (Str each; str_next_token(&list, ", \t", &each);) {
        if (str_equal_nocase(each, scheme))
            return true;
    }
    return false;
}

/* What it says of itself. NULL if it says nothing. */
static const Ad *describe(Arena *arena, const char *path, Error *err)
{
    AUTO_BUF Buf output = {0};
    Tool tool = {.argv = (const char *const[]){path, "-classad", NULL},
                 .limit_s = DESCRIPTION_LIMIT_S,
                 .drops_errors = true};
    int status = tool_call(&tool, &output, err);
    if (status > 0)
        tool_explain(arena_printf(arena, "%s -classad", path), status, buf_str(&output), "", err);
    if (status != 0)
        return NULL;
    AUTO_AD_READER AdReader *reader = ad_reader_from_text(buf_str(&output), path);
    Ad *ad = NULL;
    if (ad_reader_next(reader, &ad, err) && !ad)
        error_set(err, NO_ORIGIN, EPROTO, "%s -classad wrote no ad", path);
    return ad ? ad_flatten(arena, ad) : NULL;
}

/* As in HTCondor, it need not be executable. */
static bool find_jobs_own(const UrlMove *move, Str scheme, Plugin *plugin, Error *err)
{
    const Run *run = move->run;
    Arena *arena = run->job->arena;
    JobPlugins own = transfer_plugins(run->job);
    VEC_EACH(each, &own) {
        if (!plugin->path && lists_scheme(each->schemes, scheme))
            *plugin =
                (Plugin){spooled_input(run->job, path_join(arena, run->iwd, each->name)), true};
    }
    if (!plugin->path || access(plugin->path, X_OK) == 0)
        return true;
    const char *original = plugin->path;
    plugin->path = path_join(arena, move->folder, path_name(arena, original));
    return folder_make(move->folder, S_IRWXU, err) && file_copy(original, plugin->path, err) &&
           (chmod(plugin->path, S_IRWXU) == 0 || fail_errno(err, "cannot run %s", original));
}

/* The last in the list wins. One that is broken matters only if nothing else serves the scheme. */
bool plugin_find(const UrlMove *move, Str scheme, Plugin *plugin, Error *err)
{
    Arena *arena = move->run->job->arena;
    *plugin = (Plugin){0};
    if (!find_jobs_own(move, scheme, plugin, err))
        return false;
    StrVec paths = {0};
    words_split_plain(arena, str_from(move->run->settings->texts[RUN_TEXT_PLUGINS]), ", \t",
                      &paths);
    bool all_answered = true;
    for (size_t i = paths.count; i-- > 0 && !plugin->path;) {
        Error cause;
        const Ad *ad = describe(arena, paths.items[i].ptr, &cause);
        if (!ad)
            *err = cause, all_answered = false;
        else if (lists_scheme(str_from(ad_get_string(ad, "SupportedMethods", "")), scheme))
            *plugin = (Plugin){paths.items[i].ptr, ad_get_bool(ad, "MultipleFileSupport", false)};
    }
    return plugin->path || all_answered || curl_serves(scheme);
}

static int call(const UrlMove *move, const char *const *argv, Buf *output, Error *err)
{
    const Run *run = move->run;
    Arena *arena = run->job->arena;
    const char *scratch = run->space->scratch.path;
    StrVec variables = {0};
    words_add(arena, &variables, arena_printf(arena, "_CONDOR_JOB_AD=%s/" JOB_AD_FILE, scratch),
              arena_printf(arena, "_CONDOR_MACHINE_AD=%s/" MACHINE_AD_FILE, scratch), NULL);
    credentials_add_variables(&run->credentials, scratch, arena, &variables);
    credentials_renew(&run->credentials, scratch);
    Tool tool = {.argv = argv,
                 .env = tool_environment(arena, &variables),
                 .limit_s = run->settings->url_limit_s,
                 .draft = move->draft};
    return tool_call(&tool, output, err);
}

static bool move_one(const UrlMove *move, const char *plugin, UrlFile file, Error *err)
{
    AUTO_BUF Buf output = {0};
    const char *const argv[] = {plugin, move->is_upload ? file.path : file.url,
                                move->is_upload ? file.url : file.path, NULL};
    int status = call(move, argv, &output, err);
    if (status > 0)
        tool_explain(plugin, status, buf_str(&output), file.url, err);
    return status == 0 || url_move_fail(move, file.url, err);
}

static bool write_requests(const char *path, const UrlFiles *files, Error *err)
{
    AUTO_BUF Buf text = {0};
    VEC_EACH(file, files) {
        buf_add(&text, STR("[ Url = "));
        value_print(&text, value_string(str_from(file->url)), SYNTAX_STORED);
        buf_add(&text, STR("; LocalFileName = "));
        value_print(&text, value_string(str_from(file->path)), SYNTAX_STORED);
        buf_add(&text, STR(" ]\n"));
    }
    return file_replace(path, buf_str(&text), S_IRUSR | S_IWUSR, FILE_ATOMIC, err);
}

/* Counts the files that it says it moved, up to the first that it did not; that gives -1. */
static int64_t read_results(const UrlMove *move, const char *path, const char *first_url,
                            Error *err)
{
    Error unreadable; /* which is as if it had reported no more */
    AUTO_AD_READER AdReader *reader = ad_reader_open(path, AD_READ_FORWARDS, &unreadable);
    int64_t moved = 0;
    for (Ad *ad; reader && ad_reader_next(reader, &ad, &unreadable) && ad; moved++) {
        if (ad_get_bool(ad, "TransferSuccess", false))
            continue;
        const char *url = ad_get_string(ad, "TransferUrl", first_url);
        AUTO_BUF Buf cause = {0};
        url_hide_secrets(&cause, str_from(ad_get_string(ad, "TransferError", "the plugin failed")),
                         url);
        error_set(err, NO_ORIGIN, EIO, "%.500s", buf_cstr(&cause));
        url_move_fail(move, url, err);
        return -1;
    }
    return moved;
}

static bool move_list(const UrlMove *move, const char *plugin, const UrlFiles *files, Error *err)
{
    Arena *arena = move->run->job->arena;
    const char *url = files->items[0].url;
    const char *requests = path_unique(arena, path_join(arena, move->folder, "requests."));
    const char *results = path_unique(arena, path_join(arena, move->folder, "results."));
    const char *const argv[] = {
        plugin, "-infile", requests, "-outfile", results, move->is_upload ? "-upload" : NULL, NULL};
    if (!folder_make(move->folder, S_IRWXU, err) || !write_requests(requests, files, err))
        return false;
    AUTO_BUF Buf output = {0};
    int status = call(move, argv, &output, err);
    int64_t moved = status < 0 ? 0 : read_results(move, results, url, err);
    unlink(requests);
    unlink(results);
    if (moved < 0)
        return false;
    if (status == 0 && (size_t)moved >= files->count)
        return true;
    url = files->items[MIN((size_t)moved, files->count - 1)].url;
    if (status > 0)
        tool_explain(plugin, status, buf_str(&output), url, err);
    else if (status == 0)
        error_set(err, NO_ORIGIN, EPROTO, "%s reported on %d of %zu files", plugin, (int)moved,
                  files->count);
    return url_move_fail(move, url, err);
}

bool plugin_move(const UrlMove *move, Plugin plugin, const UrlFiles *files, Error *err)
{
    if (plugin.takes_lists)
        return move_list(move, plugin.path, files, err);
    VEC_EACH(file, files) {
        if (!move_one(move, plugin.path, *file, err))
            return false;
    }
    return true;
}
