#include "job/program.h"

#include "base/words.h"

static bool is_interpreter(Str name)
{
    return str_is_among(name, "sh bash dash zsh csh tcsh env python pypy perl ruby node java julia "
                              "Rscript octave matlab root");
}

/* These run the command that follows them. */
static bool is_launcher(Str name)
{
    return str_is_among(name, "env exec nice nohup stdbuf time timeout");
}

/* In a line of shell, these only prepare for the command that follows. */
static bool is_preparation(Str word)
{
    return str_is_among(word, "cd pushd export set source . module ulimit umask mkdir");
}

/* Cuts `*path` at its last slash, and gives what followed. */
static Str take_last_part(Str *path)
{
    const char *slash = path->len ? memrchr(path->ptr, '/', path->len) : NULL;
    Str part = slash ? str_skip(*path, (size_t)(slash - path->ptr) + 1) : *path;
    path->len -= part.len + (slash != NULL);
    return part;
}

/* WORK/.snakemake/tmp.x1y2z3/snakejob.RULE.17.sh */
static bool add_snakemake_rule(Buf *out, Str path)
{
    Str folder = path, name = take_last_part(&folder);
    if (!str_starts_with(name, STR("snakejob.")) || !str_ends_with(name, STR(".sh")))
        return false;
    name = str_slice(name, 0, name.len - strlen(".sh"));
    while (name.len > strlen("snakejob.") && strchr("0123456789", name.ptr[name.len - 1]))
        name.len--;
    Str above = folder;
    if (str_starts_with(take_last_part(&above), STR("tmp.")))
        folder = above;
    buf_printf(out, STR_FMT "/" STR_FMT "*.sh", STR_ARG(folder), STR_ARG(name));
    return true;
}

/* WORK/3f/9c0e.../.command.run, where submit could not tell the task's process. */
static bool add_nextflow_task(Buf *out, Str path)
{
    if (!str_equal(take_last_part(&path), STR(".command.run")))
        return false;
    take_last_part(&path);
    take_last_part(&path);
    buf_printf(out, STR_FMT "/*/*/.command.run", STR_ARG(path));
    return true;
}

/* ROOT/WORKFLOW/UUID/call-TASK/shard-3/attempt-2/execution/script, perhaps within another call. */
static bool add_cromwell_call(Buf *out, Str path)
{
    if (!str_ends_with(path, STR("/execution/script")) || str_find(path, STR("/call-")) < 0)
        return false;
    for (Str part; str_next_token(&path, "/", &part);) {
        if (str_starts_with(part, STR("shard-")) || str_starts_with(part, STR("attempt-")))
            continue;
        bool is_run_id =
            str_starts_with(path, STR("call-")) || str_starts_with(path, STR("/call-"));
        buf_add_char(out, '/');
        buf_add(out, is_run_id ? STR("*") : part);
    }
    return true;
}

/* A workflow manager writes a script for each job, under a name that shows which are alike. */
static void add_path(Buf *out, Str path)
{
    if (!add_snakemake_rule(out, path) && !add_nextflow_task(out, path) &&
        !add_cromwell_call(out, path))
        buf_add(out, path);
}

static bool next_argument(Str *arguments, Str *word)
{
    return str_next_token(arguments, ARGS_SEPARATORS "'", word);
}

/* python -m snakemake ... --target-jobs 'RULE:sample=a' */
static void add_target_rule(Buf *out, Str arguments)
{
    for (Str word, rule, wildcards; next_argument(&arguments, &word);) {
        if (str_equal(word, STR("--target-jobs")) && next_argument(&arguments, &word) &&
            str_cut(word, ':', &rule, &wildcards)) {
            buf_printf(out, " " STR_FMT, STR_ARG(rule));
            return;
        }
    }
}

/* Passes the next `&&`, `;` or line break, if a command follows it. */
static bool skip_command(Str *line)
{
    for (size_t i = 0; i < line->len; i++) {
        Str rest = str_skip(*line, i), word;
        size_t length = str_starts_with(rest, STR("&&")) ? 2 : strchr(";\n", rest.ptr[0]) != NULL;
        if (!length)
            continue;
        Str next = rest = str_skip(rest, length);
        if (!next_argument(&rest, &word))
            return false;
        *line = next;
        return true;
    }
    return false;
}

/* "python" of "/usr/bin/python3.11". */
static Str name_without_version(Str path)
{
    Str name = take_last_part(&path);
    while (name.len && strchr("0123456789.", name.ptr[name.len - 1]))
        name.len--;
    return name;
}

/* The first operand; and after one that only runs another program, the next as well. */
static void add_script(Buf *out, Str arguments, bool follows_launcher)
{
    for (Str word; next_argument(&arguments, &word);) {
        bool is_amount =
            follows_launcher && strchr("0123456789", word.ptr[0]) && str_find_char(word, '/') < 0;
        if (word.ptr[0] == '-' || str_find_char(word, '=') >= 0 || is_amount ||
            (is_preparation(word) && skip_command(&arguments)))
            continue;
        buf_add_char(out, ' ');
        add_path(out, word);
        if (str_equal(word, STR("snakemake")))
            add_target_rule(out, arguments);
        Str name = name_without_version(word);
        follows_launcher = is_launcher(name);
        if (!follows_launcher && !is_interpreter(name))
            return;
    }
}

void job_add_program(Buf *out, const Ad *job)
{
    if (ad_lookup(job, NAME("PlimsollSizingGroup"))) {
        buf_add_cstr(out, ad_get_string(job, "PlimsollSizingGroup", ""));
        return;
    }
    const char *executable = ad_get_string(job, "Cmd", ""), *name = basename(executable);
    add_path(out, str_from(executable));
    bool launches = is_launcher(str_from(name));
    if (!launches && !is_interpreter((Str){name, strcspn(name, "0123456789")}))
        return;

    Str arguments = str_from(ad_get_string(job, "Arguments", ""));
    add_script(out, arguments.len ? arguments : str_from(ad_get_string(job, "Args", "")), launches);
}

/* The store keeps these keys, so the hash (FNV-1a) is part of its format. */
int64_t job_program_key(const Ad *job)
{
    AUTO_BUF Buf program = {0};
    job_add_program(&program, job);
    return (int64_t)(str_hash_lasting(buf_str(&program)) >> 1);
}
