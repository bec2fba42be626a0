#include "cli/htcondor_submit.h"

#include "cli/htcondor_dag.h"
#include "cli/output.h"
#include "cli/tending.h"
#include "schedd/rewrite.h"
#include "schedd/staging.h"
#include "sys/file.h"
#include "sys/path.h"

#include <unistd.h>

enum { FLAG_HTCONDOR = 900, LARGEST_FILE_BYTES = 256 << 20, STEPS_SHOWN = 6 };

#define SITE_CONFIG "/etc/condor/condor_config"

const Flag htcondor_flags[] = {
    {FLAG_HTCONDOR, "--htcondor", NULL,
     "use the real HTCondor schedd; -dry-run then prints the file that would be sent"},
    {0},
};

/* Whether `word` is the flag, or at least its first `shortest` letters. */
static bool is_flag(const char *word, const char *name, size_t shortest)
{
    Str typed = str_from(word + strspn(word, "-"));
    typed.len = strcspn(typed.ptr, ":");
    return word[0] == '-' && typed.len >= shortest && str_starts_with_nocase(str_from(name), typed);
}

static bool is_our_flag(const char *word)
{
    return is_flag(word, "htcondor", strlen("htcondor"));
}

bool htcondor_is_asked_for(const Args *args)
{
    bool is_asked = false;
    for (char **word = args->rest; *word && strcmp(*word, "--") != 0; word++) {
        if (is_flag(*word, "help", strlen("help")) || strcmp(*word, "-h") == 0)
            return false;
        is_asked |= is_our_flag(*word);
    }
    return is_asked;
}

static bool takes_value(const char *word)
{
    return is_flag(word, "batch-name", 1) || is_flag(word, "batch-id", 7) ||
           is_flag(word, "addr", 2) || is_flag(word, "maxjobs", 3) || is_flag(word, "dump", 2) ||
           is_flag(word, "password", 2) || is_flag(word, "stm", 3);
}

static bool is_dag_file(const char *word)
{
    return word[0] != '-' && str_ends_with_nocase(str_from(word), STR(".dag"));
}

static void take_queue(HtcondorRequest *request, Args *args, Arena *arena)
{
    const char *words = args_take(args);
    while (*args->rest)
        words = arena_printf(arena, "%s %s", words, args_take(args));
    VEC_PUSH_IN(arena, &request->source.appended, str_from(arena_printf(arena, "queue %s", words)));
}

static void take_file(HtcondorRequest *request, const Args *args, const char *path)
{
    if (request->source.path)
        args_refuse(args, "one file at a time, please: '%s' is a second", path);
    request->source.path = path;
}

static void take_submit_word(HtcondorRequest *request, Args *args, Arena *arena)
{
    const char *word = args->word;
    if (is_flag(word, "append", 1)) {
        VEC_PUSH_IN(arena, &request->source.appended, str_from(args_take(args)));
    } else if (is_flag(word, "queue", 1)) {
        take_queue(request, args, arena);
    } else if (is_flag(word, "file", 2)) {
        take_file(request, args, args_take(args));
    } else if (is_flag(word, "name", 1) || is_flag(word, "remote", 1)) {
        TOOL_ADD(arena, &request->passed, word, request->schedd.name = args_take(args));
    } else if (is_flag(word, "pool", 1)) {
        TOOL_ADD(arena, &request->passed, word, request->schedd.pool = args_take(args));
    } else if (takes_value(word)) {
        TOOL_ADD(arena, &request->passed, word, args_take(args));
    } else if (is_flag(word, "interactive", 1)) {
        args_refuse(args, "an interactive job has no program to guard: use condor_submit -i");
    } else if ((word[0] == '-' && word[1]) ||
               submission_take_variable(arena, &request->source, word)) {
        TOOL_ADD(arena, &request->passed, word);
    } else {
        take_file(request, args, word);
    }
}

/* As in condor_submit, -dry-run may name a file to write; here it need not. */
static void take_dry_run(HtcondorRequest *request, Args *args)
{
    request->is_dry_run = true;
    const char *next = *args->rest;
    if (!next || request->is_dag || (next[0] == '-' && next[1]) || strchr(next, '='))
        return;
    bool has_file = request->source.path;
    for (char **later = args->rest + 1; *later && !is_flag(*later, "queue", 1); later++)
        has_file |= (*later)[0] != '-' && !strchr(*later, '=') && access(*later, F_OK) == 0;
    if (has_file && strcmp(args_take(args), "-") != 0)
        request->dry_run_path = next;
}

HtcondorRequest htcondor_read_arguments(Args *args, Arena *arena, bool is_dag)
{
    HtcondorRequest request = {.is_dag = is_dag};
    for (char **word = args->rest; *word && !is_flag(*word, "queue", 1); word++)
        request.is_dag |= is_dag_file(*word) && !strchr(*word, '=');
    while (*args->rest) {
        const char *word = args->word = *args->rest++;
        if (is_our_flag(word))
            continue;
        if (is_flag(word, "dry-run", 3)) {
            take_dry_run(&request, args);
        } else if (request.is_dag) {
            TOOL_ADD(arena, &request.passed, word);
            if (!request.source.path && is_dag_file(word))
                request.source.path = word;
        } else {
            take_submit_word(&request, args, arena);
        }
    }
    return request;
}

static int64_t find_largest_mib(void *survey)
{
    const LargestSlot *asked = survey;
    int64_t mib;
    if (!str_to_int(str_from(getenv(LARGEST_SLOT_VARIABLE)), &mib))
        mib = asked->find_mib(asked->context);
    return MAX(mib, 0);
}

/* The site's templates and defaults are wanted. What cannot be read is condor_submit's concern. */
static const Config *load_site_config(Arena *arena, Error *err)
{
    ConfigOptions options = {.keep_going = true, .subsystem = "SUBMIT"};
    if (!getenv("CONDOR_CONFIG") && access(SITE_CONFIG, R_OK) == 0)
        options.root = SITE_CONFIG;
    const Config *config =
        options.root || getenv("CONDOR_CONFIG") ? config_load(arena, options, err) : NULL;
    return config ? config : config_load_text(arena, "the defaults", STR(""), options, err);
}

static void tell_of_jobs(const Rewritten *rewritten, LargestSlot largest)
{
    if (rewritten->obstacle)
        complain("these jobs go without the guard, since %s", rewritten->obstacle);
    const Steps *steps = &rewritten->wish->steps;
    AUTO_BUF Buf line = {0};
    for (size_t i = 0; i < MIN(steps->count, STEPS_SHOWN); i++)
        buf_printf(&line, "%s%s",
                   i == 0   ? ""
                   : i == 1 ? ", then "
                            : ", ",
                   size_text(steps->items[i] * MIB).text);
    if (steps->count > 1)
        say_aside("Memory for the first job: %s%s", buf_cstr(&line),
                  steps->count > STEPS_SHOWN ? ", ..." : "");
    int64_t largest_mib = steps->count ? largest.find_mib(largest.context) : 0;
    if (largest_mib && steps->items[0] > largest_mib)
        complain(
            "warning: the largest slot now in the pool has %s, so jobs that ask for %s will wait",
            size_text(largest_mib * MIB).text, size_text(steps->items[0] * MIB).text);
}

/* HTCondor may know a form that plimsoll does not, so it has the last word on a file. */
static Str as_it_is(Arena *arena, const HtcondorRequest *request, Str text, const Error *err)
{
    AUTO_BUF Buf cause = {0};
    error_format(&cause, err);
    if (!request->is_quiet)
        complain("the file goes as it is, without the guard or retries: %s", buf_cstr(&cause));
    VEC_EACH(line, &request->source.appended) {
        if (str_starts_with(*line, STR("queue ")))
            text = str_from(arena_printf(arena, STR_FMT "\n%s\n", STR_ARG(text), line->ptr));
    }
    return text;
}

static bool compose(Arena *arena, HtcondorRequest *request, Str *text, Error *err)
{
    SubmitSource *source = &request->source;
    bool has_queue =
        source->appended.count && str_starts_with(VEC_LAST(&source->appended), STR("queue "));
    *text = STR("");
    if ((source->path || !has_queue) &&
        !file_read(arena, source->path ? source->path : "-", LARGEST_FILE_BYTES, text, err))
        return false;
    source->path = source->path ? source->path : "-";
    source->text = arena_copy(arena, text, sizeof *text);
    source->allow_commands = true;
    SubmitFile *file =
        (source->config = load_site_config(arena, err)) ? submit_read(arena, source, err) : NULL;
    if (!file) {
        *text = as_it_is(arena, request, *text, err);
        for (size_t i = 0; i < source->appended.count - has_queue; i++)
            TOOL_ADD(arena, &request->passed, "-append", source->appended.items[i].ptr);
        return true;
    }

    SlotSurvey survey;
    LargestSlot asked = slot_survey_begin(&survey, &request->schedd);
    Staged staged = {0};
    Error no_guard;
    bool is_staged = staging_prepare(arena, false, &staged, &no_guard);
    RewriteOptions options = {
        is_staged ? staged.guard : NULL, no_guard.message, {find_largest_mib, &asked}};
    Rewritten rewritten;
    if (!rewrite_submit_file(file, *text, &options, &rewritten, err))
        return false;
    if (!rewritten.obstacle && !request->is_dry_run &&
        !staging_prepare(arena, true, &staged, &no_guard)) {
        options.guard = NULL;
        if (!rewrite_submit_file(file, *text, &options, &rewritten, err))
            return false;
    }
    if (!request->is_quiet)
        tell_of_jobs(&rewritten, options.largest);
    *text = rewritten.text;
    return true;
}

static ToolCommand command_for(Arena *arena, const char *program, const char *flag,
                               const HtcondorRequest *request)
{
    ToolCommand command = {0};
    TOOL_ADD(arena, &command, program, flag);
    VEC_EACH(word, &request->passed)
        TOOL_ADD(arena, &command, *word);
    if (!request->is_dag)
        TOOL_ADD(arena, &command, "/dev/stdin");
    return command;
}

static bool show(const HtcondorRequest *request, Str text, Error *err)
{
    if (request->dry_run_path)
        return file_replace(request->dry_run_path, text, 0666, FILE_ATOMIC, err);
    AUTO_BUF Buf out = {0};
    buf_add(&out, text);
    out_write_lines(stdout, &out);
    return true;
}

int htcondor_submit(Arena *arena, HtcondorRequest *request)
{
    const char *program = request->is_dag ? "condor_submit_dag" : "condor_submit";
    AUTO_BUF Buf dag_line = {0};
    Str text = STR("");
    Error err;
    if (!request->is_dry_run && !tool_find(arena, program, &err))
        return complain_of(&err, 1);
    if (request->is_dag)
        htcondor_dag_prepare(arena, request, &dag_line);
    else if (!compose(arena, request, &text, &err))
        return complain_of(&err, 1);

    ToolCommand command = command_for(arena, program, NULL, request);
    if (request->is_dry_run) {
        tool_format(&dag_line, &command);
        buf_add_char(&dag_line, '\n');
        return show(request, request->is_dag ? buf_str(&dag_line) : text, &err)
                   ? 0
                   : complain_of(&err, 1);
    }
    int status = tool_hand_over(&command, text, &err);
    return status < 0 ? complain_of(&err, 1) : status;
}

/* "40 job(s) submitted to cluster 17." */
static void read_clusters(Arena *arena, Str said, QueuedClusters *clusters)
{
    static const Str middle = STR(" job(s) submitted to cluster ");
    for (Str line, id, rest; str_next_line(&said, &line);) {
        ptrdiff_t at = str_find(line, middle);
        int64_t count, cluster;
        if (at > 0 && str_to_int(str_slice(line, 0, (size_t)at), &count) && count > 0 &&
            str_cut(str_skip(line, (size_t)at + middle.len), '.', &id, &rest) &&
            str_to_int(id, &cluster))
            VEC_PUSH_IN(arena, clusters, (QueuedCluster){(int32_t)cluster, (int32_t)count});
    }
}

bool htcondor_queue(Arena *arena, HtcondorRequest *request, QueuedClusters *clusters, Error *err)
{
    AUTO_BUF Buf said = {0};
    Str text = STR("");
    if (request->is_dag)
        htcondor_dag_prepare(arena, request, &said);
    else if (!compose(arena, request, &text, err))
        return false;
    ToolCommand command = request->is_dag
                              ? command_for(arena, "condor_submit_dag", "-update_submit", request)
                              : command_for(arena, "condor_submit", NULL, request);
    buf_clear(&said);
    if (!tool_capture(&command, (ToolOptions){.input = text, .speaks = true}, &said, err))
        return false;
    read_clusters(arena, buf_str(&said), clusters);
    return true;
}

int htcondor_submit_command(Args *args, bool is_dag)
{
    AUTO_ARENA Arena arena = {0};
    HtcondorRequest request = htcondor_read_arguments(args, &arena, is_dag);
    return htcondor_submit(&arena, &request);
}

int htcondor_submit_node(char **words)
{
    AUTO_ARENA Arena arena = {0};
    static const Command as_submit = {.name = "submit", .condor_name = "condor_submit"};
    Args args = {.command = &as_submit, .rest = words};
    HtcondorRequest request = {.is_quiet = true};
    while (*args.rest) {
        args.word = *args.rest++;
        take_submit_word(&request, &args, &arena);
    }
    return out_finish(htcondor_submit(&arena, &request));
}
