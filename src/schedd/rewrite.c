#include "schedd/rewrite.h"

#include "policy/guard_report.h"
#include "submit/commands.h"
#include "sys/path.h"

/*
 * It comes to nothing. Under max_idle the schedd makes the jobs, and for each it sets again only
 * what may differ among them; so a command that differs would undo an attribute that does not.
 */
#define FOR_EACH_JOB "$(plimsoll_nothing_$(Row))"

typedef struct {
    SubmitFile *file;
    Arena *arena;
    const char *guard; /* NULL if the jobs go without */
    const char *folder;
    bool has_ladder;
    Buf out;
} Writer;

static const char *raw(const Writer *writer, const Queue *queue, const char *command)
{
    return statement_raw(writer->file, queue, command);
}

static void write_guard(Writer *writer, const Queue *queue, const Statement *statement)
{
    Buf *out = &writer->out;
    bool is_relative = statement->sends_program && !statement->program_is_absolute;
    const char *program = arena_printf(writer->arena, "%s%s%s", is_relative ? writer->folder : "",
                                       is_relative ? "/" : "", raw(writer, queue, "executable"));
    buf_printf(out, "MY.Cmd = \"%s\"%s\nMY.TransferExecutable = true\n", writer->guard,
               strstr(program, "$(") ? FOR_EACH_JOB : "");
    buf_printf(out, "MY." ATTR_OWN_CMD " = \"%s\"\nMY." ATTR_OWN_CMD_IS_SENT " = %s\n", program,
               statement->sends_program ? "true" : "false");

    /* It is written in full each time, since an earlier statement's addition is still in force. */
    const char *inputs = raw(writer, queue, "transfer_input_files");
    bool adds = statement->sends_program && statement->transfers_files;
    if (adds || queue != writer->file->queues.items)
        buf_printf(out, "transfer_input_files = %s%s%s\n", inputs ? inputs : "",
                   inputs && adds ? ", " : "", adds ? program : "");
}

static const char *list_text(const Writer *writer, const MemoryWish *wish)
{
    return wish->steps.count ? retries_list_text(writer->arena, &wish->steps)
                             : arena_printf(writer->arena, "{%s}", wish->request);
}

/* Where jobs differ, each finds its own line by its place in the statement. */
static void write_ladder(Writer *writer, const Queue *queue, const Statement *statement)
{
    Buf *out = &writer->out;
    const MemoryWish *first = statement->wish;
    bool needs_number = first->needs_number, is_auto = first->is_auto;
    VEC_EACH(job, &statement->job_wishes) {
        buf_printf(out, "plimsoll_ladder_%s = %s\n", job->key, list_text(writer, job->wish));
        needs_number |= job->wish->needs_number;
        is_auto &= job->wish->is_auto;
    }
    if (needs_number)
        buf_printf(out, "request_memory = %s\n", first->request);
    else if (queue != writer->file->queues.items && raw(writer, queue, "request_memory"))
        buf_printf(out, "request_memory = %s\n", raw(writer, queue, "request_memory"));

    /* Emptied, they do not start HTCondor 25's own ladder; referred to, they draw no warning. */
    AUTO_BUF Buf references = {0};
    for (size_t id = CMD_RETRY_REQUEST_MEMORY; id <= CMD_RETRY_REQUEST_MEMORY_MAX; id++) {
        if (!raw(writer, queue, submit_commands[id].name))
            continue;
        buf_printf(out, "%s =\n", submit_commands[id].name);
        buf_printf(&references, "$(%s)", submit_commands[id].name);
    }
    buf_printf(out, "MY." ATTR_LADDER " = %s%s\n",
               statement->job_wishes.count ? "$(plimsoll_ladder_$(Row)_$(Step))"
                                           : list_text(writer, first),
               buf_cstr(&references));
    buf_printf(out, "MY.PlimsollAutoMemory = %s\n", is_auto ? "true" : "false");
}

static const char *own_rule(const Writer *writer, const Queue *queue, const char *command)
{
    const char *text = raw(writer, queue, command);

    /* A lone macro may come to nothing for some job. */
    if (text && str_starts_with(str_from(text), STR("$(")) &&
        strpbrk(text, ":)") == text + strlen(text) - 1)
        return arena_printf(writer->arena, "%.*s:undefined)", (int)strlen(text) - 1, text);
    return text;
}

static void write_additions(Writer *writer, const Queue *queue, const Statement *statement)
{
    Buf *out = &writer->out;
    VEC_EACH(line, &writer->file->source.appended) {
        if (!macro_line_is_queue(*line))
            buf_printf(out, STR_FMT "\n", STR_ARG(*line));
    }
    if (!writer->guard && !writer->has_ladder)
        return;
    buf_add_cstr(out, "\n# Added by plimsoll\n");
    if (writer->guard)
        write_guard(writer, queue, statement);
    if (writer->has_ladder)
        write_ladder(writer, queue, statement);

    OwnRules own = {.release = own_rule(writer, queue, "periodic_release"),
                    .hold = own_rule(writer, queue, "periodic_hold"),
                    .hold_reason = own_rule(writer, queue, "periodic_hold_reason"),
                    .hold_subcode = own_rule(writer, queue, "periodic_hold_subcode")};
    Assignments assignments = {0};
    retries_assign(writer->arena, &assignments, writer->has_ladder, writer->guard, own);
    VEC_EACH(each, &assignments)
        buf_printf(out, "MY.%s = %s%s\n", each->name, each->value,
                   statement->job_wishes.count && str_is(str_from(each->name), "RequestMemory")
                       ? FOR_EACH_JOB
                       : "");
    buf_add_char(out, '\n');
}

static bool is_in_main_file(const Queue *queue, const SubmitFile *file)
{
    const MacroSource *source = macro_place_written(queue->place).source;
    return source && strcmp(source->name, file->source.path) == 0;
}

/* A statement that is implied, or on the command line, comes at the end. */
static void write_file(Writer *writer, Str text, const Statement *statements)
{
    SubmitFile *file = writer->file;
    int line_number = 1;
    for (size_t i = 0; i < file->queues.count; i++) {
        const Queue *queue = &file->queues.items[i];
        int until =
            is_in_main_file(queue, file) ? macro_place_written(queue->place).line : INT32_MAX;
        for (Str line; line_number < until && str_next_line(&text, &line); line_number++)
            buf_printf(&writer->out, STR_FMT "\n", STR_ARG(line));
        write_additions(writer, queue, &statements[i]);
        if (!queue->place.source)
            buf_add_cstr(&writer->out, "queue\n");
    }
    buf_add(&writer->out, text);
    VEC_EACH(line, &file->source.appended) {
        if (macro_line_is_queue(*line))
            buf_printf(&writer->out, STR_FMT "\n", STR_ARG(*line));
    }
}

static bool refers_to(const SubmitFile *file, const char *name)
{
    VEC_EACH(each, &file->macros.assignments) {
        Str text = (*each)->value.text;
        if (str_is((*each)->name, name))
            continue;
        for (ptrdiff_t at; (at = str_find_char(text, '(')) >= 0;) {
            text = str_skip(text, (size_t)at + 1);
            Str after = str_skip(text, strlen(name));
            if (str_starts_with_nocase(text, str_from(name)) && after.len &&
                !ascii_is_word(after.ptr[0]))
                return true;
        }
    }
    return false;
}

static bool climbs(const Statement *statement)
{
    bool any = statement->wish->climbs;
    VEC_EACH(job, &statement->job_wishes)
        any |= job->wish->climbs;
    return any;
}

/* An attribute cannot be unset for a later statement, so all the jobs of a file are treated alike.
 */
bool rewrite_submit_file(SubmitFile *file, Str text, const RewriteOptions *options,
                         Rewritten *result, Error *err)
{
    Arena *arena = file->macros.arena;
    Writer writer = {.file = file, .arena = arena, .folder = path_absolute(arena, ".", err)};
    Statement *statements = ARENA_ARRAY(arena, Statement, file->queues.count);
    const char *obstacle = NULL;
    if (!writer.folder)
        return false;
    for (size_t i = 0; i < file->queues.count; i++) {
        if (!statement_read(file, &file->queues.items[i], options->largest, &statements[i], err))
            return false;
        obstacle = obstacle ? obstacle : statements[i].obstacle;
        writer.has_ladder |= climbs(&statements[i]);
    }
    if (!obstacle && refers_to(file, "transfer_input_files"))
        obstacle = "the file refers to $(transfer_input_files), to which a guard would add";
    if (!obstacle && !options->guard)
        obstacle = options->no_guard;
    writer.guard = obstacle ? NULL : options->guard;

    if (refers_to(file, "SUBMIT_FILE") && strcmp(file->source.path, "-") != 0)
        buf_printf(&writer.out, "SUBMIT_FILE = %s\n", file->source.path);
    write_file(&writer, str_skip_bom(text), statements);
    *result = (Rewritten){arena_str(arena, buf_str(&writer.out)), obstacle, statements[0].wish};
    buf_free(&writer.out);
    return true;
}
