#include "submit/file.h"

#include "config/templates.h"
#include "sys/clock.h"

#include <errno.h>

enum { MAX_QUEUE_STATEMENTS = 500000 };

typedef struct {
    SubmitFile *file;
    MacroSyntax syntax;
} Reader;

/* Worked out only if asked for, since the time zone costs a file to read. */
static Str submit_date(SubmitFile *file, size_t which)
{
    if (!file->dates[which].len) {
        struct tm local = {0};
        time_t when = file->submit_time;
        localtime_r(&when, &local);
        const long long parts[] = {when, local.tm_year + 1900, local.tm_mon + 1, local.tm_mday};
        file->dates[which] = str_from(arena_printf(file->macros.arena, "%02lld", parts[which]));
    }
    return file->dates[which];
}

/* The per-job variables are 0 here, for `if` and `queue`; a job's scope hides that. */
static bool find_variable(void *context, Str name, Str *value)
{
    static const char *const constants[][2] = {
        {"Process", "0"},
        {"ProcId", "0"},
        {"Step", "0"},
        {"Row", "0"},
        {"ItemIndex", "0"},
        {"Node", ""},
        {"IsLinux", "1"},
        {"IsWindows", "0"},
        {"JobId", "$(ClusterId).$(ProcId)"},
        {"request_memory", "$(RequestMemory)"},
        {"request_cpus", "$(RequestCpus)"},
    };
    static const char *const dates[] = {"SUBMIT_TIME", "YEAR", "MONTH", "DAY"};
    SubmitFile *file = context;
    *value = (Str){0};
    if (str_is(name, "Cluster") || str_is(name, "ClusterId") || str_is(name, "JobListId")) {
        *value = str_from(file->cluster.text);
        return true;
    }
    if (str_is(name, "SUBMIT_FILE"))
        *value = str_from(strcmp(file->source.path, "-") == 0 ? "" : file->source.path);
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        if (str_is(name, constants[i][0]))
            *value = str_from(constants[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(dates); i++) {
        if (str_is(name, dates[i]))
            *value = submit_date(file, i);
    }
    for (size_t i = 0; i <= SITE_LAST_VARIABLE; i++) {
        if (str_is(name, site_knob_names[i]))
            *value = file->source.knobs->settings[i].text;
    }
    return value->ptr != NULL;
}

/* `use TEMPLATE : NAME` reads what the config has as SUBMIT_TEMPLATE_NAME. */
static bool find_template(void *context, Str category, Str name, Str *body)
{
    const SubmitFile *file = ((Reader *)context)->file;
    if (!str_is(category, "template") || !file->source.config)
        return template_find(NULL, category, name, body);
    const char *knob = arena_printf(file->macros.arena, "SUBMIT_TEMPLATE_" STR_FMT, STR_ARG(name));
    const MacroAssignment *found =
        macro_find(&(MacroScope){.set = config_macros(file->source.config)}, str_from(knob));
    *body = found ? found->value.text : STR("");
    return found || !name.len;
}

static void assign_all(MacroSet *set, const SubmitVariables *variables)
{
    VEC_EACH(each, variables) {
        Str name = each->name;
        if (str_starts_with(name, STR("+")))
            name = str_from(arena_printf(set->arena, "MY." STR_FMT, STR_ARG(str_skip(name, 1))));
        if (!each->place.source) {
            macro_assign(set, name, each->value, COMMAND_LINE);
            continue;
        }
        MacroText value = {.text = each->value};
        VEC_PUSH_IN(set->arena, &value.pieces,
                    (MacroPiece){.computed = true, .place = each->place});
        macro_assign_text(set, name, each->place, value);
    }
}

/* They stand before each queue statement, so that nothing in the file can undo them. */
static bool read_overrides(Reader *reader, Error *err)
{
    SubmitFile *file = reader->file;
    MacroSyntax syntax = reader->syntax;
    syntax.takes_queue = false;
    VEC_EACH(line, &file->source.appended) {
        if (!macro_line_is_queue(*line) &&
            !macro_read_text(&file->macros, &syntax, COMMAND_LINE, *line, err))
            return false;
    }
    assign_all(&file->macros, &file->source.after);
    return true;
}

static bool read_queue(void *context, const MacroText *line, MacroLines *rest, Error *err)
{
    Reader *reader = context;
    SubmitFile *file = reader->file;
    Queue queue;
    const MacroSource *written_in = macro_text_place(line, 0).source;
    if (written_in && written_in->kind != SOURCE_TEMPLATE && written_in->parent.source)
        return fail(err, "queue: it cannot stand in what is included");
    if (file->queues.count == MAX_QUEUE_STATEMENTS) {
        error_set(err, NO_ORIGIN, EFBIG,
                  "there are over %d queue statements; one can list any "
                  "number of jobs, with `queue ... from`",
                  MAX_QUEUE_STATEMENTS);
        return false;
    }
    bool is_ignored = file->source.reads_one_queue && file->queues.count;
    if ((!is_ignored && !read_overrides(reader, err)) ||
        !queue_parse(&queue, &file->macros, line, rest, err))
        return false;
    if (is_ignored) {
        /* HTCondor's own htcondor2.dags ends each file with a second, bare statement. */
        if (queue.bound != file->queues.items[0].bound || queue.form != QUEUE_COUNT_ONLY ||
            queue.count != 1)
            file->unread_queue = queue.place;
        return true;
    }
    VEC_PUSH_IN(file->macros.arena, &file->queues, queue);
    return true;
}

/* The statement that the command line gives; empty if there is none. */
static Str given_statement(Arena *arena, const SubmitSource *source)
{
    Str statement = {0};
    VEC_EACH(line, &source->appended) {
        if (macro_line_is_queue(*line))
            statement = *line;
    }
    return source->queue ? str_from(arena_printf(arena, "queue %s", source->queue)) : statement;
}

static bool finish_queues(Reader *reader, Error *err)
{
    SubmitFile *file = reader->file;
    Str statement = given_statement(file->macros.arena, &file->source);
    if (statement.len && file->queues.count)
        return fail_at(err, macro_place_origin(file->queues.items[0].place),
                       "the command line gives a queue statement, and so does the file");
    if (statement.len &&
        !macro_read_text(&file->macros, &reader->syntax, COMMAND_LINE, statement, err))
        return false;
    return file->queues.count || read_queue(reader, &(MacroText){.text = STR("queue")}, NULL, err);
}

SubmitFile *submit_read(Arena *arena, const SubmitSource *source, Error *err)
{
    SubmitFile *file = ARENA_NEW(arena, SubmitFile);
    *file = (SubmitFile){
        .source = *source,
        .macros = {.arena = arena,
                   .version = source->config ? config_macros(source->config)->version : NULL,
                   .find_default = find_variable,
                   .default_context = file},
        .submit_time = clock_epoch_s(),
        .cluster = {"1"},
    };
    if (!source->knobs)
        file->source.knobs = submit_knobs_load(arena, source->config, err);
    if (!file->source.knobs)
        return NULL;

    Reader reader = {.file = file};
    reader.syntax = (MacroSyntax){
        .submit_syntax = true,
        .allow_commands = source->allow_commands,
        .keep_going = source->keep_going,
        .find_template = find_template,
        .takes_queue = true,
        .statement = read_queue,
        .context = &reader,
    };
    assign_all(&file->macros, &source->before);
    bool read = source->text ? macro_read_text(&file->macros, &reader.syntax, source->path,
                                               *source->text, err)
                             : macro_read_file(&file->macros, &reader.syntax, source->path, err);
    return read && finish_queues(&reader, err) ? file : NULL;
}
