#include "cli/run/shell_jobs.h"

#include "base/plain_text.h"
#include "base/words.h"
#include "classad/lines.h"
#include "cli/job_output.h"
#include "cli/run/item_places.h"
#include "sys/file.h"
#include "sys/path.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_LINE_BYTES = 128 * 1024 - 1 }; /* Linux takes no longer argument */
enum { MOST_COMBINATIONS = 10000000 };

#define SHARED_SETTINGS                                                                            \
    "executable = /bin/sh\ntransfer_executable = false\n"                                          \
    "should_transfer_files = NO\ngetenv = true\n"

void line_store_literal(Buf *out, const char *name, Str text)
{
    AUTO_BUF Buf escaped = {0};
    for (ptrdiff_t at; (at = str_find(text, STR("$$("))) >= 0;
         text = str_skip(text, (size_t)at + 2))
        buf_printf(&escaped, STR_FMT LITERAL_DOLLARS, STR_ARG(str_slice(text, 0, (size_t)at)));
    buf_add(&escaped, text);
    line_store_value(out, name, value_string(buf_str(&escaped)));
}

static void store_arguments(Buf *out, const Str *words, size_t count)
{
    AUTO_BUF Buf quoted = {0};
    for (size_t i = 0; i < count; i++)
        words_add_quoted_whole(&quoted, words[i]);
    line_store_literal(out, "Arguments", buf_str(&quoted));
}

/* One of our variables may look like a macro of the pool's. */
static bool environment_has_macro(void)
{
    char **variable = environ;
    while (*variable && !strstr(*variable, "$$("))
        variable++;
    return *variable;
}

void shell_job_store(Buf *out, const ShellJobs *jobs, const ShellJob *job, const Ad *cluster)
{
    if (jobs->environment_has_macro)
        line_store_literal(out, "Environment", str_from(ad_get_string(cluster, "Environment", "")));
    if (job->line.len)
        store_arguments(out, (Str[]){STR("-c"), job->line}, 2);
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* As a shell would find it. */
static const char *find_program(Arena *arena, const char *name, Error *err)
{
    bool is_path = strchr(name, '/');
    Str folders = is_path ? STR("") : str_from(getenv("PATH") ?: "/usr/bin:/bin"), folder;
    for (bool more = true; more;) {
        more = str_cut(folders, ':', &folder, &folders);
        const char *path = folder.len ? path_join(arena, arena_cstr(arena, folder), name) : name;
        if (is_program(path))
            return path_absolute(arena, path, err);
    }
    bool exists = access(name, F_OK) == 0;
    const char *cause = exists && is_path ? "it is not an executable file"
                        : exists
                            ? "it is not on the PATH; for the file in this folder, put ./ before it"
                        : strpbrk(name, " |<>;")
                            ? "there is no such program; for a line of shell, put sh -c before it"
                            : "there is no such program";
    error_set(err, NO_ORIGIN, exists && is_path ? ENOEXEC : ESRCH, "cannot run '%s': %s", name,
              cause);
    return NULL;
}

static bool read_command(ShellJobs *jobs, const RunPlan *plan, Buf *lines, Error *err)
{
    const char *program = find_program(plan->arena, plan->subject, err);
    if (!program)
        return false;
    line_store_literal(lines, "Cmd", str_from(program));
    store_arguments(lines, plan->words.items + 1, plan->words.count - 1);
    VEC_PUSH_IN(plan->arena, &jobs->jobs, (ShellJob){0});
    return true;
}

/* A line of a list is its own one item. */
static bool add_job(ShellJobs *jobs, const RunPlan *plan, Items items, Origin origin, Error *err)
{
    AUTO_BUF Buf text = {0};
    ShellJob job = {plan->kind == PLAN_LIST ? str_trim(items.of[0]) : items.of[0], items.of[0]};
    if (plan->kind == PLAN_EACH) {
        item_places_fill(&text, str_from(plan->subject), items);
        job.line = arena_str(plan->arena, buf_str(&text));
    }
    if (job.line.len > LONGEST_LINE_BYTES)
        return fail_at(err, origin,
                       "this command is over 128 KB, which Linux cannot pass to a shell");
    if (items.count > 1) {
        buf_clear(&text);
        item_places_fill(&text, STR("{}"), items);
        job.identity = arena_str(plan->arena, buf_str(&text));
    }
    VEC_PUSH_IN(plan->arena, &jobs->jobs, job);
    return true;
}

/* One list needs no mark before it. The last list changes fastest. */
static bool read_combinations(ShellJobs *jobs, const RunPlan *plan, Error *err)
{
    VEC(StrVec) lists = {0};
    bool is_marked = false;
    VEC_EACH(word, &plan->words) {
        bool is_parting = str_equal(*word, STR(LIST_MARK));
        is_marked |= is_parting;
        if (is_parting || !lists.count)
            VEC_PUSH_IN(plan->arena, &lists, (StrVec){0});
        if (!is_parting)
            VEC_PUSH_IN(plan->arena, &VEC_LAST(&lists), *word);
    }
    size_t total = 1;
    VEC_EACH(list, &lists) {
        if (!list->count)
            return fail(err, "a list of items after " LIST_MARK " is empty");
        if ((total *= list->count) > MOST_COMBINATIONS)
            return fail(err, "those lists have over %d combinations", MOST_COMBINATIONS);
    }
    Str *items = ARENA_ARRAY(plan->arena, Str, lists.count);
    for (size_t number = 0; number < total; number++) {
        for (size_t i = lists.count, rest = number; i-- > 0; rest /= lists.items[i].count)
            items[i] = lists.items[i].items[rest % lists.items[i].count];
        if (!add_job(jobs, plan, (Items){items, lists.count, is_marked}, NO_ORIGIN, err))
            return false;
    }
    return true;
}

static bool read_nul_ended(ShellJobs *jobs, const RunPlan *plan, Str rest, Origin origin,
                           Error *err)
{
    for (Str line; rest.len;) {
        origin.line++;
        str_cut(rest, '\0', &line, &rest);
        if (line.len && !add_job(jobs, plan, (Items){&line, 1}, origin, err))
            return false;
    }
    return true;
}

static bool is_continued(Str line)
{
    size_t backslashes = 0;
    while (backslashes < line.len && line.ptr[line.len - 1 - backslashes] == '\\')
        backslashes++;
    return backslashes % 2;
}

static bool read_lines(ShellJobs *jobs, const RunPlan *plan, Error *err)
{
    bool is_piped = plan_reads_standard_input(plan);
    Origin origin = {is_piped ? "<standard input>" : plan->subject};
    Str rest = plan->piped;
    if (!is_piped && !file_read(plan->arena, plan->subject, LARGEST_LIST_BYTES, &rest, err))
        return false;
    if (plan->ends_in_nul)
        return read_nul_ended(jobs, plan, rest, origin, err);
    if (str_ends_with(rest, (Str){"", 1}))
        return fail_at(
            err, origin,
            "it ends in a NUL byte. If it is from find -print0, add -0; if it is UTF-16, save it as UTF-8");
    if (!plain_text_check(rest, origin.file, err))
        return false;
    rest = str_skip_bom(rest);
    for (Str line; str_next_line(&rest, &line);) {
        origin.line++;
        Str bare = str_trim(line);
        bool is_comment = plan->kind == PLAN_LIST && str_starts_with(bare, STR("#"));
        if (plan->kind == PLAN_LIST && !is_comment && is_continued(line))
            return fail_at(
                err, origin,
                "this line ends in a backslash, but each line is a job of its own; join it to the next");
        if (bare.len && !is_comment && !add_job(jobs, plan, (Items){&line, 1}, origin, err))
            return false;
    }
    return true;
}

bool shell_jobs_read(ShellJobs *jobs, const RunPlan *plan, Error *err)
{
    AUTO_BUF Buf lines = {0};
    line_store_value(&lines, ATTR_IS_COMMAND, value_bool(true));
    bool is_read = plan->kind == PLAN_COMMAND ? read_command(jobs, plan, &lines, err)
                   : plan->words.count        ? read_combinations(jobs, plan, err)
                                              : read_lines(jobs, plan, err);
    jobs->environment_has_macro = environment_has_macro();
    jobs->submit_text =
        str_from(arena_printf(plan->arena, SHARED_SETTINGS "queue %zu\n", jobs->jobs.count));
    jobs->cluster_lines = arena_str(plan->arena, buf_str(&lines));
    return is_read;
}
