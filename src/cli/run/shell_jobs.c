#include "cli/run/shell_jobs.h"

#include "base/escape.h"
#include "base/plain_text.h"
#include "base/words.h"
#include "classad/lines.h"
#include "cli/job_output.h"
#include "sys/file.h"
#include "sys/path.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_LINE_BYTES = 128 * 1024 - 1 }; /* Linux takes no longer argument */

#define SHARED_SETTINGS                                                                            \
    "executable = /bin/sh\ntransfer_executable = false\nshould_transfer_files = NO\ngetenv = "     \
    "true\n"

void line_store_literal(Buf *out, const char *name, Str text)
{
    AUTO_BUF Buf escaped = {0};
    for (ptrdiff_t at; (at = str_find(text, STR("$$("))) >= 0;
         text = str_skip(text, (size_t)at + 2))
        buf_printf(&escaped, STR_FMT "$$(DOLLARDOLLAR)", STR_ARG(str_slice(text, 0, (size_t)at)));
    buf_add(&escaped, text);
    line_store_value(out, name, value_string(buf_str(&escaped)));
}

static void store_arguments(Buf *out, const Str *words, size_t count)
{
    AUTO_BUF Buf quoted = {0};
    for (size_t i = 0; i < count; i++)
        words_add_quoted(&quoted, words[i]);
    line_store_literal(out, "Arguments", buf_str(&quoted));
}

void shell_job_store(Buf *out, const ShellJob *job)
{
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

static Str without_extension(Str item)
{
    for (size_t at = item.len; at-- > 1 && item.ptr[at] != '/';) {
        if (item.ptr[at] == '.' && item.ptr[at - 1] != '/')
            return str_slice(item, 0, at);
    }
    return item;
}

/* An item is one word, whatever is in it, and whether or not its place is within quotes. */
static void add_item(Buf *line, Str item, char quote)
{
    buf_add_repeated(line, quote, quote != '\0');
    escape_shell(line, item);
    buf_add_repeated(line, quote, quote != '\0');
}

/* The item is the last word of a command that has no place for it. */
static Str fill_in(Arena *arena, Str command, Str item)
{
    AUTO_BUF Buf line = {0};
    bool is_placed = false;
    for (char quote = '\0'; command.len;) {
        size_t length = str_starts_with(command, STR("{}"))    ? 2
                        : str_starts_with(command, STR("{.}")) ? 3
                                                               : 0;
        char c = command.ptr[0];
        if (length) {
            add_item(&line, length == 2 ? item : without_extension(item), quote);
            is_placed = true;
        } else {
            length = c == '\\' && quote != '\'' ? 2 : 1;
            buf_add(&line, str_slice(command, 0, length));
            if (quote ? c == quote : c == '\'' || c == '"')
                quote = (char)(quote ? '\0' : c);
        }
        command = str_skip(command, length);
    }
    if (!is_placed) {
        buf_add_char(&line, ' ');
        escape_shell(&line, item);
    }
    return arena_str(arena, buf_str(&line));
}

static bool add_job(ShellJobs *jobs, const RunPlan *plan, Str text, Origin origin, Error *err)
{
    if (str_find_char(text, '\0') >= 0)
        return fail_at(err, origin, "this line has a NUL byte, which no command can");
    Str line = plan->kind == PLAN_EACH ? fill_in(plan->arena, str_from(plan->subject), text) : text;
    if (line.len > LONGEST_LINE_BYTES)
        return fail_at(err, origin,
                       "this command is over 128 KB, which Linux cannot pass to a shell");
    VEC_PUSH_IN(plan->arena, &jobs->jobs, (ShellJob){text, line});
    return true;
}

static bool read_lines(ShellJobs *jobs, const RunPlan *plan, Error *err)
{
    bool is_piped = plan_reads_standard_input(plan);
    Origin origin = {is_piped ? "<standard input>" : plan->subject};
    Str rest = plan->piped;
    if ((!is_piped && !file_read(plan->arena, plan->subject, LARGEST_LIST_BYTES, &rest, err)) ||
        !plain_text_check(rest, origin.file, err))
        return false;
    rest = str_skip_bom(rest);
    for (Str line; str_next_line(&rest, &line);) {
        origin.line++;
        Str bare = str_trim(line);
        bool is_comment = plan->kind == PLAN_LIST && str_starts_with(bare, STR("#"));
        if (bare.len && !is_comment && !add_job(jobs, plan, line, origin, err))
            return false;
    }
    return true;
}

bool shell_jobs_read(ShellJobs *jobs, const RunPlan *plan, Error *err)
{
    AUTO_BUF Buf lines = {0};
    line_store_value(&lines, ATTR_IS_COMMAND, value_bool(true));
    bool is_read = plan->kind == PLAN_COMMAND ? read_command(jobs, plan, &lines, err)
                                              : plan->words.count || read_lines(jobs, plan, err);
    for (size_t i = 0; is_read && plan->kind == PLAN_EACH && i < plan->words.count; i++)
        is_read = add_job(jobs, plan, plan->words.items[i], NO_ORIGIN, err);
    jobs->submit_text =
        str_from(arena_printf(plan->arena, SHARED_SETTINGS "queue %zu\n", jobs->jobs.count));
    jobs->cluster_lines = arena_str(plan->arena, buf_str(&lines));
    return is_read;
}
