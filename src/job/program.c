#include "job/program.h"

#include "base/utf8.h"
#include "base/words.h"
#include "job/shell_line.h"

#include <inttypes.h>

enum { MOST_COMMANDS = 6, LONGEST_CODE = 48 };

static bool is_shell(Str name)
{
    return str_is_among(name, "sh bash dash zsh csh tcsh");
}

static bool is_interpreter(Str name)
{
    return is_shell(name) ||
           str_is_among(name,
                        "env python pypy perl ruby node java julia Rscript octave matlab root");
}

/* These run the command that follows them. */
static bool is_launcher(Str name)
{
    return str_is_among(name, "env exec nice nohup stdbuf time timeout");
}

/* In a line of shell, these only prepare for the work, or tidy up after it. */
static bool is_chore(Str word)
{
    return str_is_among(word, "cd pushd popd export set source . module ulimit umask mkdir echo "
                              "printf cp mv rm touch test [ [[ exit true wait for done fi }");
}

/* These come before a command. */
static bool is_shell_keyword(Str word)
{
    return str_is_among(word, "if then elif else while until do { !");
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

/* python -m snakemake ... --target-jobs 'RULE:sample=a' */
static void add_target_rule(Buf *out, const Str *word, const Str *end)
{
    for (Str rule, wildcards; word + 1 < end; word++) {
        if (str_equal(*word, STR("--target-jobs")) && str_cut(word[1], ':', &rule, &wildcards)) {
            buf_printf(out, " " STR_FMT, STR_ARG(rule));
            return;
        }
    }
}

/* "python" of "/usr/bin/python3.11". */
static Str name_without_version(Str path)
{
    Str name = take_last_part(&path);
    while (name.len && strchr("0123456789.", name.ptr[name.len - 1]))
        name.len--;
    return name;
}

/* Whether the word after this flag is the program itself, as in `bash -lc` or `perl -ne`. */
static bool takes_code(Str interpreter, Str flag)
{
    if (!str_starts_with(flag, STR("-")))
        return false;
    if (is_shell(interpreter) || str_is_among(interpreter, "python pypy"))
        return flag.len <= strlen("-euxc") && flag.ptr[1] != '-' && str_ends_with(flag, STR("c"));
    return str_is_among(flag, "-e -ne -pe -le -lne -lpe -ane -lane --eval -batch") ||
           (str_is(interpreter, "matlab") && str_is(flag, "-r"));
}

/* The code with * for each number and string, since those are what a batch varies. */
static void add_code(Buf *out, Str code)
{
    size_t start = out->len;
    buf_add_char(out, ' ');
    for (size_t at = 0; at < code.len; at++) {
        char c = code.ptr[at], last = buf_str(out).ptr[out->len - 1];
        ptrdiff_t quoted = c == '"' || c == '\'' ? str_find_char(str_skip(code, at + 1), c) : -1;
        at += (size_t)(quoted + 1);
        if (quoted >= 0 || ascii_is_digit(c))
            c = '*';
        else if (ascii_is_space(c))
            c = ' ';
        if (c != last || (c != '*' && c != ' '))
            buf_add_char(out, c);
    }
    Str shape = str_skip(buf_str(out), start), rest = shape;
    for (int count = 0; rest.len && count < LONGEST_CODE; count++)
        utf8_next(&rest);
    if (rest.len) {
        out->len -= rest.len;
        buf_printf(out, "... #%06" PRIx64, str_hash_lasting(shape) & 0xFFFFFF);
    }
}

static void add_line(Buf *out, Arena *arena, Str text);

/* The first operand of `runner`; and after one that only runs another program, the next as well. */
static void add_script(Buf *out, Arena *arena, Str runner, const Str *word, const Str *end)
{
    for (; word < end; word++) {
        if (word + 1 < end && is_interpreter(runner) && takes_code(runner, *word)) {
            if (is_shell(runner))
                add_line(out, arena, word[1]);
            else
                add_code(out, word[1]);
            return;
        }
        if (!word->len || strchr("-<>", word->ptr[0]) || str_find_char(*word, '=') >= 0 ||
            (is_launcher(runner) && ascii_is_digit(word->ptr[0]) && str_find_char(*word, '/') < 0))
            continue;
        buf_add_char(out, ' ');
        add_path(out, *word);
        if (str_equal(*word, STR("snakemake")))
            add_target_rule(out, word, end);
        runner = name_without_version(*word);
        if (!is_launcher(runner) && !is_interpreter(runner))
            return;
    }
}

/* The program of each command: "head | xz; ./fit". A line of chores goes by the first. */
static void add_line(Buf *out, Arena *arena, Str text)
{
    ShellLine line = shell_line_open(arena, text);
    Str first_chore = {0};
    const char *joint = "";
    for (int count = 0; count < MOST_COMMANDS && shell_line_next(&line);) {
        if (!line.words.count)
            continue;
        const Str *word = line.words.items, *end = word + line.words.count;
        while (word < end && (is_shell_keyword(*word) || str_find_char(*word, '=') >= 0))
            word++;
        if (word == end)
            continue;
        if (is_chore(*word)) {
            first_chore = first_chore.len ? first_chore : *word;
            continue;
        }
        buf_add_cstr(out, joint);
        add_script(out, arena, STR(""), word, end);
        joint = line.is_piped ? " |" : ";";
        count++;
    }
    if (!*joint && first_chore.len)
        buf_printf(out, " " STR_FMT, STR_ARG(first_chore));
}

void job_add_program(Buf *out, const Ad *job)
{
    if (ad_lookup(job, NAME("PlimsollSizingGroup"))) {
        buf_add_cstr(out, ad_get_string(job, "PlimsollSizingGroup", ""));
        return;
    }
    const char *executable = ad_get_string(job, "Cmd", ""), *name = basename(executable);
    add_path(out, str_from(executable));
    Str runner = {name, strcspn(name, "0123456789")};
    if (!is_launcher(str_from(name)) && !is_interpreter(runner))
        return;

    AUTO_ARENA Arena arena = {0};
    StrVec words = {0};
    Error ignored;
    Str quoted = str_from(ad_get_string(job, "Arguments", ""));
    if (quoted.len)
        words_split_quoted(&arena, quoted, &words, &ignored);
    else
        words_split_plain(&arena, str_from(ad_get_string(job, "Args", "")), ARGS_SEPARATORS,
                          &words);
    if (words.count)
        add_script(out, &arena, runner, words.items, words.items + words.count);
}

/* The store keeps these keys, so the hash (FNV-1a) is part of its format. */
int64_t job_program_key(const Ad *job)
{
    AUTO_BUF Buf program = {0};
    job_add_program(&program, job);
    return (int64_t)(str_hash_lasting(buf_str(&program)) >> 1);
}
