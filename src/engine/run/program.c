#include "engine/run/program.h"

#include "classad/eval.h"
#include "classad/print.h"
#include "engine/run/capture.h"
#include "engine/run/invocation.h"
#include "engine/run/spooled_inputs.h"
#include "sys/fd.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/select.h>
#include <unistd.h>

enum { LOWEST_PRIORITY = 19 };

static const struct {
    const char *attribute, *role;
    ReasonCode code;
} streams[STREAM_COUNT] = {
    {"In", "input", REASON_CANNOT_OPEN_INPUT},
    {"Out", "output", REASON_CANNOT_OPEN_OUTPUT},
    {"Err", "error", REASON_CANNOT_OPEN_OUTPUT},
};

static const char *in_scratch(const Run *run, const char *path)
{
    Arena *arena = run->job->arena;
    return path_join(arena, run->space->scratch.path, path_name(arena, path));
}

Remaps run_remaps(const Run *run)
{
    const char *staging = run->space
                              ? path_join(run->job->arena, run->space->scratch.path, SCRATCH_URLS)
                              : NO_STAGING;
    return remaps_read(run->job, run->iwd, staging);
}

const char *stream_destination(const Run *run, int stream)
{
    const char *name = ad_get_string(run->job, streams[stream].attribute, "");
    if (!*name || strcmp(name, "/dev/null") == 0)
        return NULL;
    if (stream == STDIN_FILENO) {
        name = transfer_standard_input(run->job);
    } else if (run->transfers) {
        Remaps remaps = run_remaps(run);
        name = remaps_find(&remaps, run->job->arena, name) ?: name;
    }
    return path_join(run->job->arena, run->iwd, name);
}

const char *stream_in_scratch(const Run *run, int stream)
{
    const char *output = stream_destination(run, STDOUT_FILENO);
    bool is_output = output && strcmp(output, stream_destination(run, stream)) == 0;
    return in_scratch(run, is_output ? SCRATCH_STDOUT : SCRATCH_STDERR);
}

/* A job that runs in its Iwd reads the inputs that it lists from there. */
static bool is_listed_input(const Run *run, const char *path)
{
    StrVec inputs = transfer_list(run->job, "TransferInput");
    VEC_EACH(input, &inputs) {
        if (strcmp(path, path_join(run->job->arena, run->iwd, input->ptr)) == 0)
            return true;
    }
    return false;
}

/* Output and error go straight to their final place, so that no ending can lose them. */
static LaunchFile stream_file(Run *run, int stream)
{
    RunProgress *progress = &run->progress;
    const char *path = stream_destination(run, stream);
    if (!path)
        return (LaunchFile){0};
    if (stream == STDIN_FILENO && progress->staged.has_standard_input)
        return (LaunchFile){in_scratch(run, path), O_RDONLY};
    if (stream == STDIN_FILENO)
        return (LaunchFile){progress->staged.has_spooled_input ? spooled_input_place(run->job, path)
                                                               : path,
                            O_RDONLY};
    if (capture_takes(run->job, stream))
        return (LaunchFile){0};
    if (!run->transfers && !run->is_scheduler && is_listed_input(run, path))
        progress->is_diverted[stream] = true;
    return (LaunchFile){progress->is_diverted[stream] ? stream_in_scratch(run, stream) : path,
                        O_WRONLY | O_CREAT | O_APPEND | (progress->continues ? 0 : O_TRUNC)};
}

static void set_paths(Run *run)
{
    const Ad *job = run->job;
    const char *program = path_join(job->arena, run->iwd, ad_get_string(job, "Cmd", ""));
    const char *folder = run->transfers ? run->space->scratch.path : run->iwd;
    run->launch = (Launch){
        .program = run->progress.staged.has_program ? in_scratch(run, program) : program,
        .folder = path_join(job->arena, run->iwd, ad_get_string(job, "RemoteIwd", folder))};
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        run->launch.files[stream] = stream_file(run, stream);
}

/* A workflow's manager hands its nice value to its jobs, which would get the increment twice. */
static int64_t nice_increment(const Run *run)
{
    int64_t increment = 0;
    Eval eval = {.arena = run->job->arena, .my = run->job, .target = run->slot};
    if (run->settings->nice && !run->is_scheduler)
        value_to_int(expr_eval(&eval, run->settings->nice), &increment);
    return MAX(0, MIN(increment, LOWEST_PRIORITY));
}

static void set_limits(Run *run)
{
    const ProcessLimits *own = run->own_limits;
    ProcessLimits *limits = &run->limits;
    *limits = *own;
    const char *text = ad_get_string(run->job, "PlimsollLimits", NULL);
    if (text)
        process_limits_parse(limits, str_from(text), run->site->node_folder);
    else /* the service has raised its own, and select(2) can take no more */
        limits->of[RLIMIT_NOFILE].rlim_cur = MIN(own->of[RLIMIT_NOFILE].rlim_cur, FD_SETSIZE);
    limits->umask = (mode_t)ad_get_int(run->job, "PlimsollUmask", own->umask) & ACCESSPERMS;
    int64_t nice = ad_get_int(run->job, "PlimsollNice", own->nice);
    limits->nice =
        (int)MAX(PRIO_MIN, MIN(MIN(nice, PRIO_MAX) + nice_increment(run), LOWEST_PRIORITY));

    AUTO_BUF Buf lowered = {0};
    process_limits_fit(limits, own, &lowered);
    run->launch.limits = limits;
    if (!lowered.len)
        return;
    error_set(&run->progress.warning, NO_ORIGIN, 0,
              "The job runs with less than its submitter had, because %s has no more to give: %s",
              run->site->node_folder ? "the node" : "the pool's service", buf_cstr(&lowered));
    run_warn(run, "Limits");
}

/* A program of the scheduler universe is a client of the pool, and must find it as we did. */
static StrVec scheduler_variables(const Run *run)
{
    static const char *const prefixes[] = {"CONDOR_CONFIG=", "_CONDOR_",
                                           "XDG_CONFIG_HOME=", "HOME=", NULL};
    Arena *arena = run->job->arena;
    StrVec variables = {0};
    inherit_variables(arena, prefixes, &variables);
    VEC_PUSH_IN(arena, &variables,
                str_from(arena_printf(arena, "PLIMSOLL_HOME=%s", run->site->home)));
    VEC_PUSH_IN(arena, &variables,
                str_from(arena_printf(arena, "CONDOR_ID=%s", job_id_text(run->id.job).text)));
    return variables;
}

bool program_describe(Run *run)
{
    Launch *launch = &run->launch;
    set_paths(run);
    set_limits(run);
    StrVec variables = run->is_scheduler ? scheduler_variables(run) : run->site->variables;
    const char *scratch = run->is_scheduler ? NULL : run->space->scratch.path;
    bool delivers_all = run->transfers && transfer_is_optional(run->job);
    StrVec credentials = {0};
    credentials_add_variables(&run->credentials, scratch, run->job->arena, &credentials);
    Surroundings around = {.job = run->job,
                           .slot = run->slot,
                           .settings = run->settings,
                           .home = run->image ? NULL : run->site->home,
                           .folder = launch->folder,
                           .scratch = scratch,
                           .temporary = delivers_all ? in_scratch(run, SCRATCH_TEMPORARY) : scratch,
                           .from_host = &variables,
                           .credentials = &credentials};
    Error *err = &run->progress.failure.err;
    launch->argv = job_arguments(&around, launch->program, err);
    launch->env = launch->argv ? job_environment(&around, err) : NULL;
    if (!launch->env)
        run_fail(run, REASON_CANNOT_EXECUTE);
    return launch->env != NULL;
}

/* In the form of HTCondor's hold reasons, which people's policies match. */
static void fail_call(Run *run, ReasonCode code, const char *what, int cause)
{
    error_set(&run->progress.failure.err, NO_ORIGIN, cause, "%s: %s (errno %d)", what,
              strerror(cause), cause);
    run_fail(run, code);
}

static bool check_folder(Run *run, const char *folder)
{
    Arena *arena = run->job->arena;
    if (access(path_join(arena, folder, "."), X_OK) == 0)
        return true;
    int cause = errno;
    fail_call(run, REASON_CANNOT_ENTER_IWD,
              arena_printf(arena, "Cannot access initial working directory %s", folder), cause);
    return false;
}

bool run_check_iwd(Run *run)
{
    return spooled_folder(run->job) || check_folder(run, run->iwd);
}

/* The kernel blames a script for an interpreter that is missing. This names the true cause. */
static void describe_script(Buf *out, const char *program, int cause)
{
    if (cause != ENOENT && cause != ENOEXEC)
        return;
    char start[256];
    AUTO_CLOSE int fd = open(program, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : read(fd, start, sizeof start);
    Str line, rest;
    str_cut((Str){start, got > 0 ? (size_t)got : 0}, '\n', &line, &rest);
    bool is_script = str_starts_with(line, STR("#!"));
    if (cause == ENOENT && is_script && str_ends_with(line, STR("\r")))
        buf_add_cstr(out, ", a script with Windows line endings (CRLF)");
    else if (cause == ENOENT && is_script)
        buf_printf(out, " with its interpreter " STR_FMT, STR_ARG(str_trim(str_skip(line, 2))));
    else if (cause == ENOEXEC && !is_script)
        buf_add_cstr(out, ", which is not a program for this machine and does not begin with #!");
}

void program_explain_failure(Run *run)
{
    LaunchOutcome outcome = run->progress.launch;
    const Launch *launch = &run->launch;
    AUTO_BUF Buf what = {0};
    set_paths(run);
    if (outcome.result == LAUNCH_NO_STREAM || outcome.result == LAUNCH_OUTPUT_IS_INPUT) {
        buf_printf(&what, "Failed to open '%s' as standard %s%s",
                   launch->files[outcome.stream].path, streams[outcome.stream].role,
                   outcome.result == LAUNCH_NO_STREAM ? "" : ", which would empty its input");
        if (run_check_iwd(run))
            fail_call(run, streams[outcome.stream].code, buf_cstr(&what), outcome.code);
    } else if (outcome.result != LAUNCH_NO_FOLDER || check_folder(run, launch->folder)) {
        const char *program = run->progress.runtime[0] ? run->progress.runtime : launch->program;
        buf_printf(&what, "Failed to execute '%s'", program);
        describe_script(&what, program, outcome.code);
        fail_call(run, REASON_CANNOT_EXECUTE, buf_cstr(&what), outcome.code);
    }
}

/* As `condor_q -long` would, but with no parsing where the two syntaxes agree. */
static void format_ad(Buf *out, const Ad *ad)
{
    AD_EACH(each, ad)
    {
        buf_add(out, each.attr->name->text);
        buf_add(out, STR(" = "));
        size_t start = out->len;
        attr_print(out, each.owner, each.attr, SYNTAX_STORED);
        if (str_find_char(str_skip(buf_str(out), start), '\\') >= 0) {
            out->len = start;
            attr_print(out, each.owner, each.attr, SYNTAX_OLD);
        }
        buf_add_char(out, '\n');
    }
}

AdTexts run_format_ads(const Run *run, Buf *room)
{
    /* As in HTCondor, the file does not yet count this start. */
    Ad *shown = ad_new(run->job->arena, run->job);
    ad_put(shown, NAME("NumJobStarts"), value_int(ad_get_int(run->job, "NumJobStarts", 1) - 1));
    format_ad(room, shown);
    size_t job_end = room->len;
    format_ad(room, run->slot);
    return (AdTexts){str_slice(buf_str(room), 0, job_end), str_skip(buf_str(room), job_end)};
}
