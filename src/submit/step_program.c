/* What a job runs: its universe, executable, arguments and environment. */
#include "base/words.h"
#include "submit/steps.h"
#include "submit/task_name.h"
#include "sys/path.h"
#include "sys/process_limits.h"

#include <fnmatch.h>
#include <unistd.h>

static const struct {
    const char *name;
    Universe universe;
    const char *lack;   /* why a real submit refuses it */
    const char *flag;   /* an attribute that it sets to true */
    const char *needed; /* a command that it cannot do without */
} universes[] = {
    {"vanilla", UNIVERSE_VANILLA, NULL, NULL, NULL},
    {"local", UNIVERSE_LOCAL, NULL, NULL, NULL},
    {"scheduler", UNIVERSE_SCHEDULER, NULL, NULL, NULL},
    {"container", UNIVERSE_VANILLA, NULL, "WantContainer", "container_image"},
    {"docker", UNIVERSE_VANILLA, NULL, "WantDocker", "docker_image"},
    {"grid", UNIVERSE_GRID,
     "send jobs to a grid; for Slurm, set PLIMSOLL_ENGINE = slurm in the config", NULL,
     "grid_resource"},
    {"java", UNIVERSE_JAVA, NULL, NULL, NULL},
    {"parallel", UNIVERSE_PARALLEL, "run one job on several machines", NULL, "machine_count"},
    {"vm", UNIVERSE_VM, "run virtual machines", NULL, NULL},
};

static size_t find_universe(Draft *draft, size_t id)
{
    const char *names[COUNT_OF(universes) + 1] = {0};
    Str word = draft_text_or(draft, id, SITE_DEFAULT_UNIVERSE);
    int64_t number = 0;
    str_to_int(word, &number);
    for (size_t i = 0; i < COUNT_OF(universes); i++) {
        if (universes[i].universe == number)
            return i;
        names[i] = universes[i].name;
    }
    return (size_t)draft_keyword(draft, id, word, names, 0);
}

/* The job is to start as a child of its submitter would. */
static void put_submitters_limits(Draft *draft)
{
    ProcessLimits own = process_limits_own();
    buf_clear(&draft->scratch);
    process_limits_format(&draft->scratch, &own);
    draft_put_string(draft, NAME("PlimsollLimits"), buf_str(&draft->scratch));
    draft_put(draft, NAME("PlimsollUmask"), value_int(own.umask));
    draft_put(draft, NAME("PlimsollNice"), value_int(own.nice));
}

void step_universe(Draft *draft, size_t id)
{
    size_t found = find_universe(draft, id);
    bool has_image =
        draft_gives_named(draft, "container_image") || draft_gives_named(draft, "docker_image");
    const char *flag = universes[found].flag, *needed = universes[found].needed;
    if (universes[found].lack)
        draft_refuse(draft, id, universes[found].lack);
    if (needed && !draft_gives_named(draft, needed) && !(flag && has_image))
        draft_fail(draft, id, "this universe needs %s", needed);
    if (flag || has_image)
        draft_put(draft, name_intern(str_from(flag ? flag : "WantContainer")), value_bool(true));

    draft->facts.universe = universes[found].universe;
    draft->facts.in_container = has_image;
    draft_put(draft, draft_attribute(draft, id), value_int(draft->facts.universe));
    if (draft->facts.universe != UNIVERSE_VANILLA && !draft_gives_named(draft, "kill_sig"))
        draft_put_string(draft, NAME("KillSig"), STR("SIGTERM"));
    if (draft->options->rigour == RIGOUR_REAL)
        put_submitters_limits(draft);
}

static void check_executable(Draft *draft, size_t id, const char *path)
{
    FileFacts file = probe_stat(&draft->probe, path);
    int error = probe_readable(&draft->probe, path);
    if (draft->probe.offline || strstr(path, "$$(") ||
        (file.is_folder && !draft->facts.checks_files))
        return;
    if (error)
        draft_fail(draft, id, "cannot read %s: %s", path, strerror(error));
    else if (file.is_folder)
        draft_fail(draft, id, "%s is a folder", path);
    else if (!file.size.bytes)
        draft_fail(draft, id, "%s is empty", path);
    else if (!draft->options->allow_crlf_script && probe_is_crlf_script(&draft->probe, path))
        draft_fail(draft, id,
                   "the script has Windows (CRLF) line ends, so Linux cannot start it; "
                   "mend it with dos2unix");
}

static void put_image_size(Draft *draft, int64_t executable_kib)
{
    Str text = draft_text(draft, CMD_IMAGE_SIZE);
    int64_t image_kib = executable_kib;
    if (text.len && (!size_parse(text, KIB, &image_kib) || !image_kib))
        draft_fail(draft, CMD_IMAGE_SIZE, "it must be a size above 0");
    draft_put(draft, NAME("ImageSize"), value_int(image_kib));
    draft_put(draft, NAME("ExecutableSize"), value_int(executable_kib));
    draft->facts.executable_kib = executable_kib;
}

void step_executable(Draft *draft, size_t id)
{
    bool by_shell = draft_text(draft, CMD_SHELL).len > 0;
    const char *path = by_shell ? "/bin/sh" : draft_text(draft, id).ptr;
    bool in_image = draft->facts.in_container && (!*path || *path == '/');
    if (!*path && !in_image)
        draft_fail(draft, id, "the job needs one, or a shell command");
    if (draft->facts.transfer == TRANSFER_NO && draft_bool(draft, CMD_TRANSFER_EXECUTABLE, false))
        draft_fail(draft, CMD_TRANSFER_EXECUTABLE, "should_transfer_files is NO");

    /* One that stays where it is may be on the job's PATH, or among its inputs. */
    bool transferred = !by_shell && draft_bool(draft, CMD_TRANSFER_EXECUTABLE, !in_image);
    if (transferred)
        path = path_join(draft->arena, draft->folder, path);
    else
        draft_put(draft, NAME("TransferExecutable"), value_bool(false));
    if (transferred || (*path == '/' && draft->facts.checks_files && !in_image))
        check_executable(draft, id, path);
    draft_put_string(draft, draft_attribute(draft, id), str_from(path));
    task_name_put(draft, path);
    put_image_size(
        draft, probe_stat(&draft->probe, path_join(draft->arena, draft->facts.iwd, path)).size.kib);
}

/* The new syntax: all in double quotes, within which "" is one. */
static StrVec split_new_syntax(Draft *draft, size_t id, Str text)
{
    StrVec words = {0};
    Buf *inner = &draft->scratch;
    buf_clear(inner);
    size_t at = 1;
    for (; at < text.len && (text.ptr[at] != '"' || text.ptr[at + 1] == '"'); at++) {
        at += text.ptr[at] == '"';
        buf_add_char(inner, text.ptr[at]);
    }
    Error err;
    if (at == text.len)
        draft_fail(draft, id, "the opening double quote is never closed");
    else if (at + 1 < text.len)
        draft_fail(draft, id,
                   "text follows the closing double quote; write \"\" for a quote within, "
                   "and put a word that has blanks in single quotes");
    else if (!words_split_quoted(draft->arena, buf_str(inner), &words, &err))
        draft_fail(draft, id, "%s", err.message);
    return words;
}

static void put_quoted_words(Draft *draft, const Name *attribute, const StrVec *words)
{
    buf_clear(&draft->scratch);
    VEC_EACH(word, words)
        words_add_quoted(&draft->scratch, *word);
    draft_put_string(draft, attribute, buf_str(&draft->scratch));
}

/* The old syntax: blanks part the words, and \" is a double quote. */
static void put_old_words(Draft *draft, size_t id, Str text, const Name *attribute, StrVec *words)
{
    Buf *args = &draft->scratch;
    buf_clear(args);
    for (size_t at = 0; at < text.len; at++) {
        if (text.ptr[at] == '"')
            draft_fail(draft, id,
                       "a double quote must be written \\\"; to keep blanks in a word, "
                       "write \"first 'second word'\"");
        at += text.ptr[at] == '\\' && text.ptr[at + 1] == '"';
        if (!ascii_is_space(text.ptr[at]))
            buf_add_char(args, text.ptr[at]);
        else if (!ascii_is_space(text.ptr[at + 1]))
            buf_add_char(args, ' ');
    }
    draft_put_string(draft, attribute, buf_str(args));
    words_split_plain(draft->arena, buf_str(args), " ", words);
}

void step_words(Draft *draft, size_t id, const Name *quoted, const Name *plain, StrVec *words)
{
    Str text = draft_text(draft, id);
    if (text.len && text.ptr[0] != '"') {
        put_old_words(draft, id, text, plain, words);
        return;
    }
    if (text.len)
        *words = split_new_syntax(draft, id, text);
    put_quoted_words(draft, quoted, words);
}

void step_arguments(Draft *draft, size_t id)
{
    Str command = draft_text(draft, CMD_SHELL);
    StrVec *words = &draft->facts.arguments;
    *words = (StrVec){0};
    if (command.len) {
        put_quoted_words(draft, draft_attribute(draft, id),
                         &(StrVec){(Str[]){STR("-c"), command}, 2, 2});
        words_split_plain(draft->arena, command, " \t<>|;'\"", words);
    } else {
        step_words(draft, id, draft_attribute(draft, id), NAME("Args"), words);
    }
}

static Str variable_name(Str variable)
{
    Str name, value;
    str_cut(variable, '=', &name, &value);
    return name;
}

static int compare_variables(const void *a, const void *b)
{
    return str_compare(variable_name(*(const Str *)a), variable_name(*(const Str *)b));
}

/* With nothing but "!PATTERN" in the list, all else is wanted. */
static bool is_wanted(const char *name, const StrVec *patterns)
{
    bool matched = false, any_positive = false;
    VEC_EACH(pattern, patterns) {
        bool negative = pattern->ptr[0] == '!';
        bool matches = fnmatch(pattern->ptr + negative, name, FNM_CASEFOLD) == 0;
        if (negative && matches)
            return false;
        matched |= matches;
        any_positive |= !negative;
    }
    return matched || !any_positive;
}

static void import_variables(Draft *draft, StrVec *variables)
{
    Str list = draft_text(draft, CMD_GETENV);
    StrVec patterns = {0};
    if (!list.len || str_is(list, "false") || str_is(list, "0"))
        return;
    if (!str_is(list, "true") && !str_is(list, "1"))
        words_split_plain(draft->arena, list, ",; \t", &patterns);
    else if (!draft->file->source.knobs->allow_getenv)
        draft_fail(draft, CMD_GETENV, "the config has SUBMIT_ALLOW_GETENV = false; list the names");
    for (char **each = environ; *each; each++) {
        Str variable = str_from(*each), name = variable_name(variable);
        /* As in HTCondor: a line break could not be shown in a -long listing. */
        if (name.len && name.len < variable.len &&
            (draft->file->source.keeps_line_breaks || !strchr(*each, '\n')) &&
            is_wanted(arena_cstr(draft->arena, name), &patterns))
            VEC_PUSH_IN(draft->arena, variables, variable);
    }
}

void step_environment(Draft *draft, size_t id)
{
    StrVec all = {0}, written = {0}, kept = {0};
    import_variables(draft, &all);
    Str text = draft_text(draft, id);
    bool quoted = str_starts_with(text, STR("\""));
    if (quoted)
        written = split_new_syntax(draft, id, text);
    else
        words_split_plain(draft->arena, text, text.ptr[0] == '|' ? "|" : ENV_SEPARATORS, &written);
    VEC_EACH(each, &written) {
        Str variable = quoted ? *each : str_trim_left(*each);
        if (variable.len && str_find_char(variable, '=') < 1)
            draft_fail(draft, id, "`" STR_FMT "` is not NAME=VALUE", STR_ARG(variable));
        if (variable.len)
            VEC_PUSH_IN(draft->arena, &all, variable);
    }
    Map seen = {.arena = draft->arena};
    for (size_t i = all.count; i-- > 0;) {
        if (!map_get(&seen, variable_name(all.items[i])))
            VEC_PUSH_IN(draft->arena, &kept, all.items[i]);
        map_put(&seen, variable_name(all.items[i]), &seen);
    }
    VEC_SORT(&kept, compare_variables);
    put_quoted_words(draft, draft_attribute(draft, id), &kept);
}
