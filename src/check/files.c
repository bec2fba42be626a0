#include "check/files.h"

#include "check/check.h"
#include "check/checker.h"
#include "submit/expand.h"
#include "sys/file.h"

#include <sys/stat.h>
#include <unistd.h>

#define HTCONDOR_CONFIG "/etc/condor/condor_config"

enum { MAX_FILE_BYTES = 64 << 20 };

typedef struct {
    const char *path;
    const Str *text; /* if it cannot be read a second time */
} Input;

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

static void add_all(Arena *arena, Survey *survey, Findings findings, const MacroSet *set)
{
    VEC_EACH(finding, &findings)
        VEC_PUSH_IN(arena, &survey->findings, *finding);
    VEC_EACH(source, &set->sources)
        survey->file_count +=
            (*source)->kind == SOURCE_FILE || ((*source)->text.len && source == set->sources.items);
}

/* An Error has only numbers for its place, so the line is read again to be shown. */
static void add_refusal(Arena *arena, Findings *findings, const char *path, const Error *err)
{
    MacroSource *source = ARENA_NEW(arena, MacroSource);
    *source = (MacroSource){
        SOURCE_TEXT, arena_cstr(arena, str_from(err->file[0] ? err->file : path)), .text = STR("")};
    MacroPlace place = {.source = source, .line = err->line};
    Error ignored;
    Str rest = {0}, line = {0};
    if (err->line && strcmp(source->name, "-") != 0 &&
        file_read(arena, source->name, MAX_FILE_BYTES, &rest, &ignored)) {
        source->text = rest;
        rest = str_skip_bom(rest);
        for (int number = 0; number < err->line && str_next_line(&rest, &line);)
            number++;
        place.offset = line.ptr ? (uint32_t)(line.ptr - source->text.ptr) : 0;
    }
    VEC_PUSH_IN(arena, findings,
                (Finding){SEVERITY_ERROR, all_kinds[KIND_REFUSED].name,
                          arena_cstr(arena, str_from(err->message)), place, line.len,
                          .statement = place});
}

static bool lacks_variables(const Findings *findings)
{
    VEC_EACH(finding, findings)
        if (finding->kind == all_kinds[KIND_UNDEFINED_MACRO].name)
            return true;
    return false;
}

Findings check_submit_offline(Arena *arena, SubmitFile *file)
{
    Findings findings = check_submit(arena, file);
    Error err;
    if (findings_count(&findings, SEVERITY_ERROR) || lacks_variables(&findings))
        return findings;
    if (!submit_sample_job(file, file->queues.items, &err)) {
        add_refusal(arena, &findings, file->source.path, &err);
    } else if (submit_would_refuse(file, &err)) {
        /* The file may be meant for HTCondor itself. */
        add_refusal(arena, &findings, file->source.path, &err);
        VEC_LAST(&findings).severity = SEVERITY_NOTE;
        VEC_LAST(&findings).message = arena_printf(arena, WOULD_REFUSE "%s", err.message);
    }
    return findings;
}

static void check_submit_file(Arena *arena, Input input, const Config *config, bool allow_commands,
                              Survey *survey)
{
    SubmitSource source = {input.path, input.text, config, .allow_commands = allow_commands,
                           .keep_going = true};
    Error err;
    SubmitFile *file = submit_read(arena, &source, &err);
    if (!file) {
        add_refusal(arena, &survey->findings, input.path, &err);
        return;
    }
    add_all(arena, survey, check_submit_offline(arena, file), &file->macros);
}

typedef struct {
    VEC(const char *) configs;
    Input piped_config;
    VEC(Input) submits;
    VEC(const char *) dags;
} Inputs;

static bool sort_input(Arena *arena, Str path, Inputs *inputs, Error *err)
{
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
    if (!input.text && is_dag(path, *text))
        VEC_PUSH_IN(arena, &inputs->dags, input.path);
    else if (is_submit_file(path, *text))
        VEC_PUSH_IN(arena, &inputs->submits, input);
    else if (input.text && input.text->len && !inputs->piped_config.path)
        inputs->piped_config = input;
    else
        VEC_PUSH_IN(arena, &inputs->configs, input.path);
    return !(inputs->piped_config.path && inputs->configs.count) ||
           fail(err, "a config from a pipe cannot be checked together with other config files");
}

static Config *load_config(Arena *arena, const Inputs *inputs, bool any_named,
                           ConfigOptions options, Error *err)
{
    if (inputs->piped_config.path)
        return config_load_text(arena, inputs->piped_config.path, *inputs->piped_config.text,
                                options, err);
    if (any_named)
        return config_load_files(arena, inputs->configs.items, inputs->configs.count, options, err);
    if (!getenv("CONDOR_CONFIG") && !config_root_file(arena) && access(HTCONDOR_CONFIG, F_OK) == 0)
        options.root = HTCONDOR_CONFIG;
    return config_load(arena, options, err);
}

bool check_files(Arena *arena, const StrVec *paths, SurveyOptions options, Survey *survey,
                 Error *err)
{
    Inputs inputs = {0};
    *survey = (Survey){0};
    VEC_EACH(path, paths)
        if (!sort_input(arena, *path, &inputs, err))
            return false;

    ConfigOptions loading = {.allow_commands = options.allow_commands, .keep_going = true};
    const Config *config = load_config(arena, &inputs, paths->count > 0, loading, err);
    if (!config) {
        add_refusal(arena, &survey->findings, "", err);
        return err->file[0] != '\0';
    }
    add_all(arena, survey, check_config(arena, config), config->macros);
    VEC_EACH(input, &inputs.submits)
        check_submit_file(arena, *input, config, options.allow_commands, survey);
    VEC_EACH(path, &inputs.dags)
        if (!options.check_dag(arena, *path, config, options.allow_commands, &survey->findings,
                               err))
            return false;
    survey->file_count += inputs.dags.count;
    return true;
}
