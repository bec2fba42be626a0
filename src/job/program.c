#include "job/program.h"

#include "base/words.h"

static bool is_interpreter(const char *path)
{
    static const char *const interpreters[] = {
        "sh",   "bash", "dash", "zsh",  "csh",   "tcsh",    "env",    "python", "pypy",
        "perl", "ruby", "node", "java", "julia", "Rscript", "octave", "matlab", "root",
    };
    Str name = str_from(basename(path));
    name.len = strcspn(name.ptr, "0123456789");
    for (size_t i = 0; i < COUNT_OF(interpreters); i++) {
        if (str_is(name, interpreters[i]))
            return true;
    }
    return false;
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

void job_add_program(Buf *out, const Ad *job)
{
    if (ad_lookup(job, NAME("PlimsollSizingGroup"))) {
        buf_add_cstr(out, ad_get_string(job, "PlimsollSizingGroup", ""));
        return;
    }
    const char *executable = ad_get_string(job, "Cmd", "");
    add_path(out, str_from(executable));
    if (!is_interpreter(executable))
        return;

    Str arguments = str_from(ad_get_string(job, "Arguments", ""));
    if (arguments.len == 0)
        arguments = str_from(ad_get_string(job, "Args", ""));
    for (Str word; next_argument(&arguments, &word);) {
        if (word.ptr[0] == '-' || str_find_char(word, '=') >= 0)
            continue;
        buf_add_char(out, ' ');
        add_path(out, word);
        if (str_equal(word, STR("snakemake")))
            add_target_rule(out, arguments);
        return;
    }
}

/* The store keeps these keys, so the hash (FNV-1a) is part of its format. */
int64_t job_program_key(const Ad *job)
{
    AUTO_BUF Buf program = {0};
    job_add_program(&program, job);
    return (int64_t)(str_hash_lasting(buf_str(&program)) >> 1);
}
