/* A job's files: its folder, streams and log, what is transferred, and how large its inputs are. */
#include "base/url.h"
#include "submit/steps.h"
#include "sys/fd.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define NO_FILE "/dev/null"

static const char *in_iwd(Draft *draft, Str name)
{
    return path_join(draft->arena, draft->facts.iwd, arena_cstr(draft->arena, name));
}

/* A search for one byte is much the faster, and nearly always settles it. */
static bool contains(Str text, Str part)
{
    return str_find_char(text, part.ptr[0]) >= 0 && str_find(text, part) >= 0;
}

/* A name with $$(...) in it is not known until the job has a slot. */
static bool is_checked(const Draft *draft, Str name)
{
    return draft->facts.checks_files && !contains(name, STR("$$("));
}

/* Whether `text` is a URL, or has one. Only a job that transfers files can use it. */
static bool check_url(Draft *draft, size_t id, Str text)
{
    if (!contains(text, STR("://")))
        return false;
    if (id == CMD_LOG)
        draft_fail(draft, id, "it must be a file, not a URL");
    else if (draft->facts.transfer == TRANSFER_NO)
        draft_fail(draft, id, "a URL needs a transfer, and should_transfer_files is NO");
    else if (draft->facts.universe == UNIVERSE_SCHEDULER)
        draft_fail(draft, id, "a URL needs a transfer, and the scheduler universe has none");
    return true;
}

void step_initialdir(Draft *draft, size_t id)
{
    draft->scope->folder = draft->folder;
    Str name = draft_text(draft, id);
    const char *iwd = name.len ? path_join(draft->arena, draft->folder, name.ptr) : draft->folder;
    FileFacts folder = probe_stat(&draft->probe, iwd);
    if (!folder.is_folder && !draft->probe.offline)
        draft_fail(draft, id, "cannot enter %s: %s", iwd,
                   strerror(folder.error ? folder.error : ENOTDIR));
    draft->scope->folder = draft->facts.iwd = iwd;
    draft->facts.checks_files =
        !draft_bool(draft, CMD_SKIP_FILECHECKS, false) && draft->options->rigour == RIGOUR_REAL;
    draft_put_string(draft, draft_attribute(draft, id), str_from(iwd));
}

static FileSize check_input(Draft *draft, size_t id, Str name)
{
    if (check_url(draft, id, name))
        return (FileSize){0};
    const char *path = in_iwd(draft, name);
    int error = is_checked(draft, name) ? probe_readable(&draft->probe, path) : 0;
    if (error)
        draft_fail(draft, id, "cannot read %s: %s", path, strerror(error));
    return probe_size(&draft->probe, path);
}

/*
 * Each job has outputs of its own, and a look at each would take longer than all else. So past a
 * statement's first job, the file is looked at only if its folder cannot be written.
 */
static void check_output(Draft *draft, size_t id, Str name)
{
    if (check_url(draft, id, name) || !is_checked(draft, name))
        return;
    const char *slash = memrchr(name.ptr, '/', name.len);
    const char *folder =
        slash ? in_iwd(draft, (Str){name.ptr, (size_t)(slash - name.ptr) + 1}) : draft->facts.iwd;
    int error = probe_folder_writable(&draft->probe, folder);
    if (!error && !draft->is_first)
        return;
    const char *path = in_iwd(draft, name);
    FileFacts file = probe_stat(&draft->probe, path);
    if (!file.error)
        error = file.is_folder ? EISDIR : access(path, W_OK) == 0 ? 0 : errno;
    if (error == ENOENT)
        draft_fail(draft, id, "the folder %s does not exist", folder);
    else if (error)
        draft_fail(draft, id, "cannot write %s: %s", path, strerror(error));
}

static bool may_transfer(const Draft *draft)
{
    return draft->facts.transfer != TRANSFER_NO && draft->facts.universe != UNIVERSE_SCHEDULER;
}

void step_stream(Draft *draft, size_t id)
{
    size_t transfer_id = id + 1, stream_id = id + 2;
    Str name = draft_text(draft, id);
    bool is_file = name.len && !str_equal(name, STR(NO_FILE));
    bool transferred = draft_bool(draft, transfer_id, true) && is_file;
    bool streamed = draft_bool(draft, stream_id, false);
    draft_put_string(draft, draft_attribute(draft, id), is_file ? name : STR(NO_FILE));
    if (transferred)
        draft_put(draft, draft_attribute(draft, stream_id), value_bool(streamed));
    else
        draft_put(draft, draft_attribute(draft, transfer_id), value_bool(false));
    if (id == CMD_INPUT)
        draft->facts.stdin_size = transferred ? check_input(draft, id, name) : (FileSize){0};
    else if (transferred && !draft_text(draft, CMD_OUTPUT_DESTINATION).len &&
             !(may_transfer(draft) && draft_text(draft, CMD_OUTPUT_DIRECTORY).len))
        check_output(draft, id, name);
}

/* The service would make the log with its own umask, and might show what the submitter hides. */
static void create_private_log(const char *path)
{
    mode_t mask = umask(0);
    umask(mask);
    if (!(mask & (S_IRGRP | S_IROTH)))
        return;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0664);
    fd_close(&fd); /* what is wrong with the path is for check_output to say */
}

void step_log(Draft *draft, size_t id)
{
    Str name = draft_text(draft, id);
    if (!name.len)
        return;
    check_output(draft, id, name);
    if (is_checked(draft, name) && !draft->failed)
        create_private_log(in_iwd(draft, name));
    draft_put_string(draft, draft_attribute(draft, id), str_from(in_iwd(draft, name)));
}

/* Older files have these words. */
typedef const char *const Synonyms[][2];
static Synonyms mode_synonyms = {{"always", "YES"}, {"true", "YES"},       {"never", "NO"},
                                 {"false", "NO"},   {"auto", "IF_NEEDED"}, {0}};
static Synonyms moment_synonyms = {{"always", "ON_EXIT_OR_EVICT"},
                                   {"true", "ON_EXIT_OR_EVICT"},
                                   {"never", "ON_EXIT"},
                                   {"false", "ON_EXIT"},
                                   {"onexit", "ON_EXIT"},
                                   {"onsuccess", "ON_SUCCESS"},
                                   {0}};

static Str resolve_synonym(Str word, Synonyms synonyms)
{
    for (; **synonyms; synonyms++) {
        if (str_is(word, (*synonyms)[0]))
            return str_from((*synonyms)[1]);
    }
    return word;
}

void step_transfer_mode(Draft *draft, size_t id)
{
    enum { ON_EXIT, ON_EXIT_OR_EVICT };
    static const char *const modes[] = {"YES", "NO", "IF_NEEDED", NULL};
    static const char *const moments[] = {"ON_EXIT", "ON_EXIT_OR_EVICT", "ON_SUCCESS", NULL};
    Str mode_word = draft_text_or(draft, id, SITE_SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES);
    Str moment_word = draft_text(draft, CMD_WHEN_TO_TRANSFER_OUTPUT);
    mode_word = resolve_synonym(mode_word, mode_synonyms);
    moment_word = resolve_synonym(moment_word, moment_synonyms);
    if (str_is(mode_word, modes[TRANSFER_NO]) &&
        (str_is(moment_word, "none") || str_is(moment_word, "null")))
        moment_word = STR("");

    int moment = draft_keyword(draft, CMD_WHEN_TO_TRANSFER_OUTPUT, moment_word, moments, ON_EXIT);
    TransferMode mode =
        (TransferMode)draft_keyword(draft, id, mode_word, modes,
                                    moment == ON_EXIT_OR_EVICT ? TRANSFER_YES : TRANSFER_IF_NEEDED);
    if ((mode == TRANSFER_NO && moment_word.len) ||
        (mode == TRANSFER_IF_NEEDED && moment == ON_EXIT_OR_EVICT))
        draft_fail(draft, CMD_WHEN_TO_TRANSFER_OUTPUT, "should_transfer_files is %s", modes[mode]);

    draft->facts.transfer = mode;
    draft_put_string(draft, draft_attribute(draft, id), str_from(modes[mode]));
    if (mode != TRANSFER_NO)
        draft_put_string(draft, NAME("WhenToTransferOutput"), str_from(moments[moment]));
    if (mode != TRANSFER_YES)
        draft_put_string(draft, NAME("FileSystemDomain"),
                         draft_knob(draft, SITE_FILESYSTEM_DOMAIN));
}

/* Sets the command's attribute, and returns the names. */
static StrVec put_file_list(Draft *draft, size_t id)
{
    StrVec names = {0};
    Str text = draft_text(draft, id);
    Buf *list = &draft->scratch;
    buf_clear(list);
    for (Str rest = text_unquoted(text), name; str_next_token(&rest, ",", &name);) {
        name = str_trim(name);
        if (!name.len)
            continue;
        buf_add_repeated(list, ',', names.count > 0);
        buf_add(list, name);
        VEC_PUSH_IN(draft->arena, &names, name);
    }
    if (names.count && draft->facts.transfer == TRANSFER_NO)
        draft_fail(draft, id, "should_transfer_files is NO");
    /* An empty list of outputs means none, where no list means all. */
    if (names.count || (text.len && id == CMD_TRANSFER_OUTPUT_FILES))
        draft_put_string(draft, draft_attribute(draft, id), buf_str(list));
    return names;
}

void step_input_files(Draft *draft, size_t id)
{
    StrVec names = put_file_list(draft, id);
    FileSize total = {0};
    VEC_EACH(name, &names) {
        FileSize size = check_input(draft, id, *name);
        total.bytes += size.bytes;
        total.kib += size.kib;
    }
    draft->facts.inputs_size = total;
}

void step_output_files(Draft *draft, size_t id)
{
    put_file_list(draft, id);
    Str remaps = text_unquoted(draft_text(draft, CMD_TRANSFER_OUTPUT_REMAPS));
    check_url(draft, CMD_TRANSFER_OUTPUT_REMAPS, remaps);
    if (remaps.len)
        draft_put_string(draft, NAME("TransferOutputRemaps"), remaps);
}

void step_output_destination(Draft *draft, size_t id)
{
    Str place = text_unquoted(draft_text(draft, id));
    if (!place.len)
        return;
    if (!url_scheme(place).len)
        draft_fail(draft, id, "it must be a URL; for a folder, there is output_directory");
    check_url(draft, id, place);
    draft_put_string(draft, draft_attribute(draft, id), place);
}

void step_output_directory(Draft *draft, size_t id)
{
    Str folder = text_unquoted(draft_text(draft, id));
    if (!folder.len)
        return;
    if (draft_text(draft, CMD_OUTPUT_DESTINATION).len)
        draft_fail(draft, id, "it cannot be used with output_destination");
    else if (url_scheme(folder).len)
        draft_fail(draft, id, "it must be a folder; for a URL, there is output_destination");
    else if (!may_transfer(draft))
        draft_warn(draft, id, "this has no effect, since the job transfers no files");
    draft_put_string(draft, draft_attribute(draft, id), str_from(in_iwd(draft, folder)));
}

void step_disk_usage(Draft *draft, size_t id)
{
    const Facts *facts = &draft->facts;
    int64_t input_kib = facts->executable_kib + facts->stdin_size.kib + facts->inputs_size.kib;
    int64_t usage_kib = input_kib;
    Str text = draft_text(draft, id);
    if (text.len && (!size_parse(text, KIB, &usage_kib) || !usage_kib))
        draft_fail(draft, id, "it must be a size above 0");
    draft_put(draft, draft_attribute(draft, id), value_int(usage_kib));
    draft_put(draft, NAME("TransferInputSizeMB"), value_int(divide_up(input_kib, KIB)));
}

/* The size of the file that an argument names, alone or as in --reads=FILE. */
static int64_t argument_bytes(Draft *draft, Str word, Str inputs)
{
    Str flag, value;
    if (str_cut(word, '=', &flag, &value))
        word = value;
    /* Most arguments are numbers and flags, which are not worth a system call. */
    if (strspn(word.ptr, "0123456789.") == word.len || word.ptr[0] == '-')
        return 0;
    for (Str input; str_next_token(&inputs, ",", &input);) {
        if (str_equal(input, word))
            return 0;
    }
    FileFacts file = probe_stat(&draft->probe, in_iwd(draft, word));
    return file.is_folder ? 0 : file.size.bytes;
}

void step_input_bytes(Draft *draft, size_t id __attribute__((unused)))
{
    const Facts *facts = &draft->facts;
    if (!facts->auto_memory)
        return;
    int64_t bytes = facts->stdin_size.bytes + facts->inputs_size.bytes;
    Str inputs =
        str_from(facts->inputs_size.bytes ? ad_get_string(draft->ad, "TransferInput", "") : "");
    VEC_EACH(word, &facts->arguments)
        bytes += argument_bytes(draft, *word, inputs);
    if (bytes)
        draft_put(draft, NAME("PlimsollInputBytes"), value_int(bytes));
}
