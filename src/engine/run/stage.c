#include "engine/run/stage.h"

#include "classad/eval.h"
#include "classad/print.h"
#include "engine/run/match_macros.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SCHEDULER_UNIVERSE = 7, LOWEST_PRIORITY = 19 };

#define NULL_DEVICE "/dev/null"

static const struct {
    const char *attribute, *role;
    ReasonCode code;
} standard_streams[] = {
    {"In", "input", REASON_CANNOT_OPEN_INPUT},
    {"Out", "output", REASON_CANNOT_OPEN_OUTPUT},
    {"Err", "error", REASON_CANNOT_OPEN_OUTPUT},
};

bool stage_open(Stage *stage, const Venue *venue, Error *err)
{
    int null_fd = open(NULL_DEVICE, O_RDWR | O_CLOEXEC);
    *stage = (Stage){.venue = venue, .null_fd = null_fd, .streams = {null_fd, null_fd, null_fd}};
    return null_fd >= 0 || fail_errno(err, "cannot open " NULL_DEVICE);
}

void stage_close(Stage *stage)
{
    stage_clear(stage);
    scratch_remove(&stage->scratch);
    fd_close(&stage->null_fd);
}

static bool blame(Mishap *mishap, ReasonCode code)
{
    mishap->code = code;
    return false;
}

/* In the form of HTCondor's hold reasons, which people's policies match. */
static bool blame_call(Mishap *mishap, ReasonCode code, const char *what, int cause)
{
    error_set(&mishap->err, NO_ORIGIN, cause, "%s: %s (errno %d)", what, strerror(cause), cause);
    return blame(mishap, code);
}

static bool check_iwd(Arena *arena, const char *iwd, Mishap *mishap)
{
    if (access(path_join(arena, iwd, "."), X_OK) == 0)
        return true;
    int cause = errno;
    return blame_call(mishap, REASON_CANNOT_ENTER_IWD,
                      arena_printf(arena, "Cannot access initial working directory %s", iwd),
                      cause);
}

static bool make_scratch(Stage *stage, const Cast *cast, Error *err)
{
    Arena *arena = cast->job->arena;
    const Venue *venue = stage->venue;

    /* A config written for a site's daemons names a folder that only they can write. */
    const char *execute = cast->settings->execute;
    return (*execute &&
            scratch_make(&stage->scratch, scratch_path(arena, execute, venue->name), err)) ||
           scratch_make(&stage->scratch, scratch_path(arena, venue->scratch_parent, venue->name),
                        err);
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

static bool set_scratch(Stage *stage, const Cast *cast, Mishap *mishap)
{
    /* As in HTCondor, the file does not yet count this start. */
    Ad *shown = ad_new(cast->job->arena, cast->job);
    ad_put(shown, NAME("NumJobStarts"), value_int(ad_get_int(cast->job, "NumJobStarts", 1) - 1));
    AUTO_BUF Buf job = {0};
    AUTO_BUF Buf machine = {0};
    format_ad(&job, shown);
    format_ad(&machine, cast->slot);
    if ((stage->scratch.path || make_scratch(stage, cast, &mishap->err)) &&
        scratch_write_ads(&stage->scratch, buf_str(&job), buf_str(&machine), &mishap->err))
        return true;
    return blame(mishap, REASON_VACATE_STARTER_ERROR);
}

static bool bring_inputs(Stage *stage, const Cast *cast, const char *iwd, Mishap *mishap)
{
    Arena *arena = cast->job->arena;
    stage->transfer = (Transfer){
        .arena = arena,
        .job = cast->job,
        .iwd = iwd,
        .scratch = arena_cstr(arena, str_from(stage->scratch.path)),
        .spool = transfer_spool_folder(arena, stage->venue->home, cast->id),
    };
    stage->launch.folder = stage->transfer.scratch;
    if (!check_iwd(arena, iwd, mishap))
        return false;
    if (transfer_in(&stage->transfer, &stage->launch.program, &mishap->err))
        return true;
    error_add_context(&mishap->err, NO_ORIGIN, "Transfer input files failure");
    return blame(mishap, REASON_INPUT_TRANSFER);
}

/* Output and error go straight to their final place, so that no ending can lose them. */
static const char *stream_path(const Stage *stage, const Ad *job, const char *iwd, int stream)
{
    const char *name = ad_get_string(job, standard_streams[stream].attribute, "");
    if (!*name || strcmp(name, NULL_DEVICE) == 0)
        return NULL;
    if (!stage->transfers || stream == STDIN_FILENO)
        return path_join(job->arena, iwd, name);
    const char *path = transfer_destination(&stage->transfer, name);
    Error ignored; /* opening the file gives the better message */
    folder_make(path_folder(job->arena, path), 0777, &ignored);
    return path;
}

static bool open_streams(Stage *stage, const Ad *job, const char *iwd, Mishap *mishap)
{
    bool resumes = stage->transfers && ad_has(job, "SpooledOutputFiles");
    int writing = O_WRONLY | O_CREAT | O_APPEND | (resumes ? 0 : O_TRUNC);
    for (int stream = 0; stream < (int)COUNT_OF(standard_streams); stream++) {
        const char *path = stream_path(stage, job, iwd, stream);
        if (!path)
            continue;
        int flags = stream == STDIN_FILENO ? O_RDONLY : writing;
        int fd = open(path, flags | O_NOCTTY | O_CLOEXEC, 0666);
        if (fd < 0) {
            int cause = errno;
            const char *what = arena_printf(job->arena, "Failed to open '%s' as standard %s", path,
                                            standard_streams[stream].role);
            return check_iwd(job->arena, iwd, mishap) &&
                   blame_call(mishap, standard_streams[stream].code, what, cause);
        }
        stage->streams[stream] = fd;
    }
    return true;
}

/* A program of the scheduler universe is a client of the pool, and must find it as we did. */
static StrVec scheduler_variables(const Stage *stage, const Cast *cast)
{
    static const char *const prefixes[] = {"CONDOR_CONFIG=", "_CONDOR_",
                                           "XDG_CONFIG_HOME=", "HOME=", NULL};
    Arena *arena = cast->job->arena;
    StrVec variables = {0};
    inherit_variables(arena, prefixes, &variables);
    VEC_PUSH_IN(arena, &variables,
                str_from(arena_printf(arena, "PLIMSOLL_HOME=%s", stage->venue->home)));
    VEC_PUSH_IN(arena, &variables,
                str_from(arena_printf(arena, "CONDOR_ID=%s", job_id_text(cast->id).text)));
    return variables;
}

static int nice_increment(const Cast *cast)
{
    int64_t increment = 0;
    Eval eval = {.arena = cast->job->arena, .my = cast->job, .target = cast->slot};
    if (cast->settings->nice)
        value_to_int(expr_eval(&eval, cast->settings->nice), &increment);
    return (int)MAX(0, MIN(increment, LOWEST_PRIORITY));
}

static bool set_invocation(Stage *stage, const Cast *cast, bool is_scheduler, Mishap *mishap)
{
    Launch *launch = &stage->launch;
    StrVec variables = is_scheduler ? scheduler_variables(stage, cast) : stage->venue->variables;
    Surroundings around = {.job = cast->job,
                           .slot = cast->slot,
                           .settings = cast->settings,
                           .folder = launch->folder,
                           .scratch = is_scheduler ? NULL : stage->scratch.path,
                           .from_host = &variables};
    launch->nice = nice_increment(cast);
    launch->argv = job_arguments(cast->job, launch->program, &mishap->err);
    launch->env = launch->argv ? job_environment(&around, &mishap->err) : NULL;
    return launch->env || blame(mishap, REASON_CANNOT_EXECUTE);
}

bool stage_set(Stage *stage, const Cast *cast, Mishap *mishap)
{
    Ad *job = cast->job;
    if (str_find(cast->job_text, STR("$$(")) >= 0 &&
        !match_macros_expand(job, cast->slot, &mishap->err))
        return blame(mishap, REASON_CANNOT_EXECUTE);

    const char *iwd = ad_get_string(job, "Iwd", "/");
    bool is_scheduler = ad_get_int(job, "JobUniverse", 0) == SCHEDULER_UNIVERSE;
    stage->transfers = !is_scheduler && transfer_is_wanted(job);
    stage->launch =
        (Launch){.program = path_join(job->arena, iwd, ad_get_string(job, "Cmd", "")),
                 .folder = path_join(job->arena, iwd, ad_get_string(job, "RemoteIwd", iwd)),
                 .streams = stage->streams};
    return (is_scheduler || set_scratch(stage, cast, mishap)) &&
           (!stage->transfers || bring_inputs(stage, cast, iwd, mishap)) &&
           set_invocation(stage, cast, is_scheduler, mishap) &&
           open_streams(stage, job, iwd, mishap);
}

/* The kernel blames a script for an interpreter that is missing. This names the true cause. */
static void describe_script(Buf *out, const char *program, int cause)
{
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

void stage_explain_launch(const Stage *stage, LaunchResult result, Mishap *mishap)
{
    AUTO_ARENA Arena arena = {0};
    if (result == LAUNCH_NO_PROCESS) {
        blame(mishap, REASON_VACATE_STARTER_ERROR);
    } else if (result != LAUNCH_NO_FOLDER || check_iwd(&arena, stage->launch.folder, mishap)) {
        int cause = mishap->err.code;
        AUTO_BUF Buf what = {0};
        buf_printf(&what, "Failed to execute '%s'", stage->launch.program);
        describe_script(&what, stage->launch.program, cause);
        blame_call(mishap, REASON_CANNOT_EXECUTE, buf_cstr(&what), cause);
    }
}

/* Sets the scratch folder aside under a name that no guard will remove, and gives that name. */
static const char *keep_scratch(Stage *stage)
{
    Arena *arena = stage->transfer.arena;
    const char *scratch = stage->transfer.scratch;
    char *kept = arena_printf(arena, "%s/outputs_%s_XXXXXX", path_folder(arena, scratch),
                              path_name(arena, stage->transfer.spool));
    scratch_abandon(&stage->scratch);
    if (!mkdtemp(kept))
        strcpy(kept + strlen(kept) - strlen("XXXXXX"), "kept"); /* a full disk can still rename */
    return rename(scratch, kept) == 0 ? kept : scratch;
}

bool stage_deliver(Stage *stage, Mishap *mishap)
{
    Error cause;
    if (!stage->transfers || transfer_out(&stage->transfer, &cause))
        return true;
    bool keeps = stage->transfer.undelivered;
    error_set(&mishap->err, NO_ORIGIN, cause.code, "Transfer output files failure: %s%s%s",
              cause.message, keeps ? ". The job's files are kept in " : "",
              keeps ? keep_scratch(stage) : "");
    return blame(mishap, REASON_OUTPUT_TRANSFER);
}

void stage_clear(Stage *stage)
{
    for (size_t i = 0; i < COUNT_OF(stage->streams); i++) {
        if (stage->streams[i] != stage->null_fd)
            close(stage->streams[i]);
        stage->streams[i] = stage->null_fd;
    }
    if (stage->scratch.path && (stage->transfers || !scratch_is_untouched(&stage->scratch)))
        scratch_remove(&stage->scratch);
    stage->transfers = false;
}
