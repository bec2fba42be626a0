#include "check/files.h"

#include "check/inputs/inputs.h"
#include "check/inputs/placeholders.h"
#include "check/inputs/preferences.h"
#include "sys/file.h"

#include <sys/stat.h>
#include <unistd.h>

#define HTCONDOR_CONFIG "/etc/condor/condor_config"

typedef struct {
    const char *path;
    const Str *text; /* if it cannot be read a second time */
} Input;

typedef VEC(const char *) Paths;

typedef struct {
    Arena *arena;
    const CheckRequest *request;
    Preferences preferences;
    CheckResult *result;
    Paths configs, dags;
    Input piped_config;
    VEC(Input) submits;
    VEC(Host) hosts;
    VEC(MacroPlace) templates; /* a tag in each */
} Reading;

/* Unless its name says so, a DAG is known by a line such as "JOB A a.sub". */
static bool is_dag(Str path, Str text)
{
    for (Str line, word; str_next_line(&text, &line);)
        if (str_next_token(&line, " \t", &word) &&
            (str_equal(word, STR("JOB")) || str_equal(word, STR("SUBDAG"))) && line.len &&
            str_find_char(line, '=') < 0)
            return true;
    return str_ends_with(path, STR(".dag"));
}

static bool is_submit_file(Str path, Str text)
{
    if (str_ends_with(path, STR(".conf")) || str_ends_with(path, STR(".config")))
        return false;
    if (str_ends_with(path, STR(".sub")) || str_ends_with(path, STR(".submit")))
        return true;
    text = str_skip_bom(text);
    for (Str line, word; str_next_line(&text, &line);)
        if (str_next_token(&line, " \t=", &word) &&
            (str_is(word, "queue") || str_is(word, "executable")))
            return true;
    return false;
}

static bool note_if_template(Reading *reading, const char *path, Str text)
{
    MacroSource source = {SOURCE_TEXT, path, .text = text};
    MacroPlace tag = find_template_tag(&source);
    tag.source = tag.line ? arena_copy(reading->arena, &source, sizeof source) : NULL;
    if (tag.line)
        VEC_PUSH_IN(reading->arena, &reading->templates, tag);
    return tag.line;
}

static const Str *draft_of(const Reading *reading, const char *path)
{
    return reading->request->drafts ? map_get(reading->request->drafts, str_from(path)) : NULL;
}

static void filter_config(void *context, const char *path, Str *text)
{
    const Str *draft = draft_of(context, path);
    *text = draft ? *draft : note_if_template(context, path, *text) ? STR("") : *text;
}

static bool sort_input(Reading *reading, Str path, Error *err)
{
    Arena *arena = reading->arena;
    struct stat status = {0};
    bool is_stdin = str_is(path, "-");
    Str *text = ARENA_NEW(arena, Str);
    if (!is_stdin && stat(path.ptr, &status) < 0)
        return fail_errno(err, "cannot open %s", path.ptr);

    /* A DAG has limits of its own. */
    *text = STR("");
    bool is_named_dag = S_ISREG(status.st_mode) && str_ends_with(path, STR(".dag"));
    if (!S_ISDIR(status.st_mode) && !is_named_dag &&
        !file_read(arena, path.ptr, MAX_FILE_BYTES, text, err))
        return false;

    Input input = {path.ptr, S_ISDIR(status.st_mode) || S_ISREG(status.st_mode) ? NULL : text};
    if (note_if_template(reading, path.ptr, *text))
        reading->result->file_count++;
    else if (!input.text && is_dag(path, *text))
        VEC_PUSH_IN(arena, &reading->dags, input.path);
    else if (is_submit_file(path, *text))
        VEC_PUSH_IN(arena, &reading->submits, input);
    else if (input.text && input.text->len && !reading->piped_config.path)
        reading->piped_config = input;
    else
        VEC_PUSH_IN(arena, &reading->configs, input.path);
    return !(reading->piped_config.path &&
             (reading->configs.count || reading->request->hosts.count)) ||
           fail(err, "a config from a pipe cannot be checked together with other config files");
}

static void add_findings(Reading *reading, Findings findings)
{
    VEC_EACH(finding, &findings)
        VEC_PUSH_IN(reading->arena, &reading->result->findings, *finding);
}

static void add_refusal(Reading *reading, const char *path, const Error *err)
{
    VEC_PUSH_IN(reading->arena, &reading->result->findings,
                finding_of_refusal(reading->arena, path, err));
}

static void count_files(Reading *reading, const MacroSet *set)
{
    VEC_EACH(source, &set->sources)
        reading->result->file_count +=
            (*source)->kind == SOURCE_FILE || ((*source)->text.len && source == set->sources.items);
}

/* It begins with HTCondor's main file, and any folder that this names was there to be read. */
static bool looks_whole(const Config *config, const Paths *paths)
{
    StrVec folders = {0};
    Error ignored;
    if (paths->count == 0 || !config_list(config, "LOCAL_CONFIG_DIR", &folders, &ignored))
        return false;
    bool names_folders = folders.count > 0;
    VEC_EACH(folder, &folders)
        if (access(folder->ptr, F_OK) < 0 && paths->count == 1)
            return false;
    const char *slash = strrchr(paths->items[0], '/');
    return strcmp(slash ? slash + 1 : paths->items[0], "condor_config") == 0 ||
           (names_folders && config->macros->sources.count > 1);
}

static bool is_machines_own(const Reading *reading)
{
    return reading->request->paths.count == 0 && reading->request->hosts.count == 0;
}

static Config *load_config(Reading *reading, const Paths *paths, Error *err)
{
    Arena *arena = reading->arena;
    ConfigOptions options = {.allow_commands = reading->request->allow_commands,
                             .keep_going = true,
                             .version = reading->preferences.version,
                             .filter = filter_config,
                             .context = reading};
    if (reading->piped_config.path)
        return config_load_text(arena, reading->piped_config.path, *reading->piped_config.text,
                                options, err);
    if (!is_machines_own(reading))
        return config_load_files(arena, paths->items, paths->count, options, err);
    if (!getenv("CONDOR_CONFIG") && !config_root_file(arena) && access(HTCONDOR_CONFIG, F_OK) == 0)
        options.root = HTCONDOR_CONFIG;
    return config_load(arena, options, err);
}

/* A config that cannot be loaded is a finding, if a file is to blame. */
static bool add_host(Reading *reading, const Paths *paths, Error *err)
{
    Config *config = load_config(reading, paths, err);
    if (!config) {
        add_refusal(reading, "", err);
        return err->file[0] != '\0';
    }
    Host host = {config, EXTENT_FRAGMENT};
    if (reading->templates.count == 0 && (reading->request->is_whole || is_machines_own(reading)))
        host.extent = EXTENT_WHOLE;
    else if (reading->templates.count == 0 && looks_whole(config, paths))
        host.extent = EXTENT_LIKELY;
    count_files(reading, config->macros);
    preferences_apply(&reading->preferences, config);
    VEC_PUSH_IN(reading->arena, &reading->hosts, host);
    return true;
}

static void check_loaded_hosts(Reading *reading)
{
    add_findings(reading, check_hosts(reading->arena, reading->hosts.items, reading->hosts.count,
                                      &reading->result->states));
}

static bool check_configs(Reading *reading, Error *err)
{
    const CheckRequest *request = reading->request;
    for (size_t i = 0; request->each_alone && i < reading->configs.count; i++) {
        if (!add_host(reading, &(Paths){&reading->configs.items[i], 1, 1}, err))
            return false;
        check_loaded_hosts(reading);
        reading->hosts.count = 0;
    }
    if (request->each_alone)
        reading->configs.count = 0;
    VEC_EACH(own, &request->hosts) {
        Paths paths = {0};
        VEC_EACH(path, &reading->configs)
            VEC_PUSH_IN(reading->arena, &paths, *path);
        VEC_EACH(path, own)
            VEC_PUSH_IN(reading->arena, &paths, path->ptr);
        if (!add_host(reading, &paths, err))
            return false;
    }
    if (request->hosts.count == 0 && !add_host(reading, &reading->configs, err))
        return false;
    check_loaded_hosts(reading);
    return true;
}

static void check_submit_file(Reading *reading, Input input, const Host *host)
{
    SubmitSource source = {input.path, draft_of(reading, input.path) ?: input.text, host->config,
                           .allow_commands = reading->request->allow_commands, .keep_going = true};
    Error err;
    SubmitFile *file = submit_read(reading->arena, &source, &err);
    if (!file) {
        add_refusal(reading, input.path, &err);
        return;
    }
    add_findings(reading, check_submit_fragment(reading->arena, file, host->extent,
                                                &reading->result->states));
    count_files(reading, &file->macros);
}

static const MacroPlace *template_named(const Reading *reading, const MacroSource *source,
                                        size_t among)
{
    for (size_t i = 0; source && i < among; i++)
        if (strcmp(reading->templates.items[i].source->name, source->name) == 0)
            return &reading->templates.items[i];
    return NULL;
}

/* A template gets one note in place of its findings. */
static void sift_findings(Reading *reading)
{
    Findings found = reading->result->findings, kept = {0};
    VEC_EACH(finding, &found)
        if (!template_named(reading, finding->place.source, reading->templates.count) &&
            is_at_placeholder(finding))
            VEC_PUSH_IN(reading->arena, &reading->templates, finding->place);
    for (size_t i = 0; i < reading->templates.count &&
                       !preferences_ignore(&reading->preferences, all_kinds[KIND_TEMPLATE].name);
         i++)
        if (!template_named(reading, reading->templates.items[i].source, i))
            VEC_PUSH_IN(reading->arena, &kept, template_note(reading->templates.items[i]));
    VEC_EACH(finding, &found)
        if (!template_named(reading, macro_place_written(finding->place).source,
                            reading->templates.count) &&
            !preferences_ignore(&reading->preferences, finding->kind))
            VEC_PUSH_IN(reading->arena, &kept, *finding);
    reading->result->findings = kept;
}

static const char *first_path(const CheckRequest *request)
{
    const StrVec *paths = request->hosts.count ? request->hosts.items : &request->paths;
    return paths->count && !str_is(paths->items[0], "-") ? paths->items[0].ptr : ".";
}

static Preferences copy_preferences(Arena *arena, const Preferences *given)
{
    Preferences copy = {.version = given->version};
    VEC_EACH(name, &given->declared)
        VEC_PUSH_IN(arena, &copy.declared, *name);
    VEC_EACH(kind, &given->ignored)
        VEC_PUSH_IN(arena, &copy.ignored, *kind);
    return copy;
}

bool check_files(Arena *arena, const CheckRequest *request, CheckResult *result, Error *err)
{
    Reading reading = {arena, request, copy_preferences(arena, &request->preferences),
                       .result = result};
    *result = (CheckResult){0};
    if (!preferences_read(arena, first_path(request), &reading.preferences, err))
        return false;
    VEC_EACH(path, &request->paths)
        if (!sort_input(&reading, *path, err))
            return false;
    if (!check_configs(&reading, err))
        return false;

    /* Jobs are submitted on the first host. */
    const Host *host = reading.hosts.items;
    for (size_t i = 0; i < reading.submits.count && reading.hosts.count; i++)
        check_submit_file(&reading, reading.submits.items[i], host);
    for (size_t i = 0; i < reading.dags.count && reading.hosts.count; i++)
        if (!request->check_dag(arena, reading.dags.items[i], host->config, request->allow_commands,
                                &result->findings, err))
            return false;
    result->file_count += reading.dags.count;
    sift_findings(&reading);
    return true;
}
