#include "schedd/statement.h"

#include "classad/print.h"
#include "job/ladder.h"
#include "macro/expand.h"
#include "sizing/sizing.h"
#include "submit/commands.h"
#include "submit/expand.h"
#include "submit/items.h"

enum { MOST_STEPS = 256, TOP_WITHOUT_SLOTS_MIB = 1 << 20 };

typedef struct {
    SubmitFile *file;
    Arena *arena;
    LargestSlot largest;
    Map wishes; /* by the text of their commands */
    Buf text;
} Reader;

/* MY.Attribute has the last word, as in condor_submit. */
static MacroAssignment *find_command(const MacroScope *scope, const char *name)
{
    const SubmitCommand *command = submit_command_find(str_from(name));
    AUTO_BUF Buf forced = {0};
    if (command && command->attribute)
        buf_printf(&forced, "MY.%s", command->attribute);
    const char *spellings[] = {buf_cstr(&forced), name, command ? command->alias : NULL,
                               command && !command->attribute_is_no_spelling ? command->attribute
                                                                             : NULL};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        MacroAssignment *found = spellings[i] ? macro_find(scope, str_from(spellings[i])) : NULL;
        if (found && found->value.text.len)
            return found;
    }
    return NULL;
}

const char *statement_raw(SubmitFile *file, const Queue *queue, const char *command)
{
    MacroScope scope = {.set = &file->macros, .bounded = true, .bound = queue->bound};
    MacroAssignment *found = find_command(&scope, command);
    AUTO_BUF Buf raw = {0};
    Error ignored;
    if (!found || !macro_append_raw(&scope, found, &raw, &ignored))
        return NULL;
    for (size_t i = 0; i < raw.len; i++)
        raw.ptr[i] = (char)(raw.ptr[i] == '\n' ? ' ' : raw.ptr[i]);
    return arena_cstr(file->macros.arena, str_trim(buf_str(&raw)));
}

/* Valid until the next call. What cannot be expanded is left for condor_submit to refuse. */
static const char *expand(Reader *reader, MacroScope *scope, MacroAssignment *assignment)
{
    Error ignored;
    buf_clear(&reader->text);
    if (assignment)
        (void)macro_append_assignment(scope, assignment, &reader->text, &ignored);
    reader->text.len = str_trim_right(buf_str(&reader->text)).len;
    return str_trim_left(str_from(buf_cstr(&reader->text))).ptr;
}

static const char *value_of(Reader *reader, MacroScope *scope, const char *command)
{
    return expand(reader, scope, find_command(scope, command));
}

static bool is_no(const char *value)
{
    return *value && strchr("nf0", ascii_lower(*value));
}

static bool is_forced(const MacroScope *scope, const char *command)
{
    const MacroAssignment *found = find_command(scope, command);
    return found && str_starts_with_nocase(found->name, STR("MY."));
}

/* Comparisons with the submit host's own platform are the usual way to say "nothing unusual". */
static bool may_leave_platform(const Reader *reader, const char *requirements)
{
    static const char *const others[] = {"\"WINDOWS\"", "\"OSX\"",     "\"macOS\"",   "\"FREEBSD\"",
                                         "\"X86_64\"",  "\"aarch64\"", "\"ppc64le\"", "\"INTEL\""};
    Str ours = reader->file->source.knobs->settings[SITE_ARCH].text;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        Str bare = str_slice(str_from(others[i]), 1, strlen(others[i]) - 1);
        if (strcasestr(requirements, others[i]) && !str_equal_nocase(bare, ours))
            return true;
    }
    return false;
}

static const char *find_obstacle(Reader *reader, MacroScope *scope)
{
    const char *universe = value_of(reader, scope, "universe");
    if (!*universe)
        universe = reader->file->source.knobs->settings[SITE_DEFAULT_UNIVERSE].text.ptr;
    if (universe && *universe && !str_is(str_from(universe), "vanilla"))
        return arena_printf(reader->arena, "they are in the %s universe", universe);
    if (find_command(scope, "container_image") || find_command(scope, "docker_image") ||
        find_command(scope, "MY.SingularityImage"))
        return "they run in a container";
    const char *program = value_of(reader, scope, "executable");
    if (!*program || find_command(scope, "shell"))
        return "they name no executable";
    if (strpbrk(program, "\"\\,$") || strstr(program, "://"))
        return "their executable is a URL, is chosen at the match, or has \" \\ or , in its name";
    if (is_forced(scope, "executable") || is_forced(scope, "transfer_executable") ||
        is_forced(scope, "transfer_input_files") || is_forced(scope, "should_transfer_files") ||
        is_forced(scope, "universe") || find_command(scope, "copy_to_spool") ||
        find_command(scope, "MY.PreserveRelativeExecutable"))
        return "the file arranges the transfer of its executable or inputs itself";
    if (may_leave_platform(reader, value_of(reader, scope, "requirements")))
        return "they may run on another platform";
    const char *request = value_of(reader, scope, "request_memory");
    if (strcasestr(request, "Hold") || strcasestr(request, "MemoryUsage") ||
        strcasestr(request, "ResidentSetSize"))
        return "their request_memory follows HTCondor's own measure or holds";
    return NULL;
}

static Steps blind_steps(Arena *arena, int64_t top_mib)
{
    SizingModel *unknowing = sizing_new();
    Steps steps = {0};
    for (int64_t mib = 0; mib < top_mib;) {
        mib = sizing_ladder(unknowing, (SizingQuery){.floor_mib = mib}).step_mib[0];
        VEC_PUSH_IN(arena, &steps, MIN(mib, top_mib));
    }
    sizing_free(unknowing);
    return steps;
}

/* A guard stops a job just past its request, so that is the usage which a step may refer to. */
static Steps written_steps(Arena *arena, Ad *job, int64_t top_mib)
{
    Steps steps = {0};
    for (int64_t mib = job_request_mib(job, 0); mib && steps.count < MOST_STEPS;
         mib = ladder_step(job, 0)) {
        if (steps.count && VEC_LAST(&steps) >= top_mib)
            break;
        VEC_PUSH_IN(arena, &steps, steps.count ? MIN(mib, top_mib) : mib);
        ad_set_int(job, "MemoryUsage", mib + 1);
        ad_set_int(job, "MemoryProvisioned", mib);
    }
    return steps;
}

/* The commands are read as a file of their own, so that nothing else in the user's is judged. */
static MemoryWish *read_wish(Reader *reader, SubmitVariables commands, Error *err)
{
    SubmitSource source = reader->file->source;
    source = (SubmitSource){.path = source.path,
                            .text = &STR("executable = /bin/true\nqueue\n"),
                            .config = source.config,
                            .knobs = source.knobs,
                            .before = commands};
    SubmitFile *alone = submit_read(reader->arena, &source, err);
    Ad *job = alone ? submit_sample_job(alone, alone->queues.items, err) : NULL;
    if (!job)
        return NULL;

    const Expr *request = ad_get_expr(job, "RequestMemory");
    MemoryWish *wish = ARENA_NEW(reader->arena, MemoryWish);
    wish->request = request ? expr_text(reader->arena, request) : "undefined";
    wish->is_auto = ad_get_bool(job, "PlimsollAutoMemory", false);
    wish->climbs = wish->is_auto || ladder_exists(job);
    int64_t top_mib = wish->climbs ? reader->largest.find_mib(reader->largest.context) : 0;
    top_mib = top_mib ? top_mib : TOP_WITHOUT_SLOTS_MIB;
    if (wish->is_auto && !ladder_exists(job))
        wish->steps = blind_steps(reader->arena, top_mib);
    else if (wish->climbs || (request && request->kind == EXPR_LITERAL))
        wish->steps = written_steps(reader->arena, job, top_mib);
    if (wish->climbs && !wish->steps.count) {
        error_set(err, macro_place_origin(commands.items[0].place), 0,
                  "request_memory: for retries, the first request must be known at submit");
        return NULL;
    }
    return wish;
}

typedef struct {
    SubmitVariables variables;
    Buf all; /* their names and values */
} Commands;

static void take_command(Reader *reader, MacroScope *scope, Arena *scratch, const char *name,
                         Commands *commands)
{
    MacroAssignment *found = find_command(scope, name);
    if (!found)
        return;
    Str value = arena_str(scratch, str_from(expand(reader, scope, found)));
    VEC_PUSH_IN(scratch, &commands->variables, (SubmitVariable){found->name, value, found->place});
    buf_printf(&commands->all, STR_FMT "=%s\n", STR_ARG(found->name), value.ptr);
}

static const MemoryWish *find_wish(Reader *reader, MacroScope *scope, Error *err)
{
    AUTO_ARENA Arena scratch = {0};
    Commands commands = {0};
    for (size_t id = CMD_REQUEST_MEMORY; id <= CMD_RETRY_REQUEST_MEMORY_MAX; id++)
        take_command(reader, scope, &scratch, submit_commands[id].name, &commands);

    /* With them go the attributes that they refer to. */
    Str rest = arena_str(&scratch, buf_str(&commands.all));
    for (Str word; str_next_token(&rest, " \t\n()+-*/?:,{}<>=!&|.", &word);) {
        if (ascii_is_alpha(word.ptr[0]) && !str_is(word, "RequestMemory"))
            take_command(reader, scope, &scratch,
                         str_is(word, "RequestCpus")
                             ? "request_cpus"
                             : arena_printf(&scratch, "MY." STR_FMT, STR_ARG(word)),
                         &commands);
    }
    AUTO_BUF Buf key = commands.all;
    MemoryWish *wish = map_get(&reader->wishes, buf_str(&key));
    if (wish)
        return wish;

    SubmitVariables kept = {0};
    VEC_EACH(each, &commands.variables)
        VEC_PUSH_IN(
            reader->arena, &kept,
            (SubmitVariable){each->name, arena_str(reader->arena, each->value), each->place});
    if (!(wish = read_wish(reader, kept, err)))
        return NULL;
    const char *written = value_of(reader, scope, "request_memory");
    wish->needs_number = wish->climbs && (wish->is_auto ? *written : strchr(written, ',') != NULL);
    map_put(&reader->wishes, arena_str(reader->arena, buf_str(&key)), wish);
    return wish;
}

static void read_program(Reader *reader, MacroScope *scope, Statement *job)
{
    job->obstacle = find_obstacle(reader, scope);
    job->sends_program = !is_no(value_of(reader, scope, "transfer_executable"));
    job->program_is_absolute = value_of(reader, scope, "executable")[0] == '/';
    const char *transfer = value_of(reader, scope, "should_transfer_files");
    const Setting *settings = reader->file->source.knobs->settings;
    if (!*transfer && settings[SITE_SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES].text.len)
        transfer = settings[SITE_SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES].text.ptr;
    job->transfers_files = !is_no(transfer);
}

static void merge_program(Statement *statement, const Statement *job)
{
    if (!statement->obstacle)
        statement->obstacle = job->obstacle;
    if (!statement->obstacle && (job->sends_program != statement->sends_program ||
                                 job->program_is_absolute != statement->program_is_absolute ||
                                 job->transfers_files != statement->transfers_files))
        statement->obstacle =
            "those of one queue statement find their executables in different ways";
}

static bool read_each_job(Reader *reader, QueueCursor *cursor, Statement *statement, Error *err)
{
    bool agree = true;
    for (int32_t proc = 0; queue_next(cursor, proc); proc++) {
        Statement job = {0};
        read_program(reader, &cursor->scope, proc ? &job : statement);
        if (proc)
            merge_program(statement, &job);

        AUTO_BUF Buf key = {0};
        const MemoryWish *wish = find_wish(reader, &cursor->scope, err);
        if (!wish || !macro_append_text(&cursor->scope, STR("$(Row)_$(Step)"), &key, err))
            return false;
        statement->wish = proc ? statement->wish : wish;
        agree &= wish == statement->wish;
        VEC_PUSH_IN(reader->arena, &statement->job_wishes,
                    (JobWish){arena_cstr(reader->arena, buf_str(&key)), wish});
    }
    statement->job_wishes.count *= !agree;
    return true;
}

/* The items are read, and their command run, only if what matters here may depend on them. */
static bool read_statement(Reader *reader, const Queue *queue, Statement *statement, Error *err)
{
    MacroScope sample = queue_sample(reader->file, queue);
    read_program(reader, &sample, statement);
    statement->wish = find_wish(reader, &sample, err);
    if (!sample.varied && !sample.stand_in.len)
        return statement->wish;

    QueueCursor cursor;
    if (!queue_open(&cursor, reader->file, queue, err))
        return false;
    bool read = read_each_job(reader, &cursor, statement, err);
    static const MemoryWish of_no_job = {.request = "undefined"};
    statement->wish = statement->wish ? statement->wish : &of_no_job;
    return read;
}

bool statement_read(SubmitFile *file, const Queue *queue, LargestSlot largest, Statement *statement,
                    Error *err)
{
    Arena *arena = file->macros.arena;
    Reader reader = {.file = file, .arena = arena, .largest = largest, .wishes.arena = arena};
    *statement = (Statement){0};
    bool read = read_statement(&reader, queue, statement, err);
    buf_free(&reader.text);
    return read;
}
