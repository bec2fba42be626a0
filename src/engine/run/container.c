#include "engine/run/container.h"

#include "base/url.h"
#include "base/words.h"
#include "classad/eval.h"
#include "engine/run/image.h"
#include "engine/run/invocation.h"
#include "engine/run/program.h"
#include "engine/run/tool.h"
#include "sys/copy.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RUNTIME_FAILED = 255, TRIAL_LIMIT_S = 60, MOST_BINDS = 64 };

bool container_needs_user_namespace(void)
{
    int has = 1;
    for (int capability = 0; geteuid() == 0 && has > 0; capability++)
        has = prctl(PR_CAPBSET_READ, capability);
    return has == 0;
}

const char *container_prefix(const char *runtime)
{
    return str_ends_with(str_from(runtime), STR("/singularity")) ? "SINGULARITY" : "APPTAINER";
}

const char *container_runtime_path(Arena *arena, const char *runtime)
{
    return arena_printf(arena, "PATH=%s:%s", path_folder(arena, runtime),
                        getenv("PATH") ?: SYSTEM_PATH);
}

/* A knob that is an expression, with the slot as MY and the job as TARGET, or else plain text. */
static Str knob_for_job(const Run *run, RunText knob)
{
    Arena *arena = run->job->arena;
    Str text = str_from(run->settings->texts[knob]);
    Error ignored;
    const Expr *expr = text.len ? expr_parse(arena, text, &ignored) : NULL;
    if (!expr)
        return text;
    Value value = expr_eval(&(Eval){.arena = arena, .my = run->slot, .target = run->job}, expr);
    return value.type == VALUE_STRING ? value.string : text.ptr[0] == '-' ? text : STR("");
}

static StrVec list_binds(const Run *run)
{
    StrVec binds = {0};
    words_split_plain(run->job->arena, knob_for_job(run, RUN_TEXT_BINDS), ", \t", &binds);
    return binds;
}

static const char *temporary_folder(const Run *run)
{
    return path_join(run->job->arena, run->space->scratch.path, SCRATCH_TEMPORARY);
}

static bool find_runtime(Run *run, Error *err)
{
    Arena *arena = run->job->arena;
    const char *named = run->settings->texts[RUN_TEXT_SINGULARITY];
    const char *found = *named ? tool_locate(arena, named)
                               : tool_locate(arena, "apptainer") ?: tool_locate(arena, "singularity");
    if (!found) {
        error_set(err, NO_ORIGIN, ENOENT,
                  "%s%s. Install Apptainer (the package apptainer, from EPEL, Debian or "
                  "conda-forge), set SINGULARITY to its path in the config, and run plimsoll "
                  "reconfig",
                  *named ? "there is no program " : "apptainer is not on the pool's PATH", named);
        return false;
    }
    /* Apptainer installs a link by the name of singularity, and warns of that one's variables. */
    const char *beside = path_join(arena, path_folder(arena, found), "apptainer");
    snprintf(run->progress.runtime, sizeof run->progress.runtime, "%s",
             path_is_same_file(found, beside) ? beside : found);
    return true;
}

static bool is_in_image(const char *image, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    AUTO_CLOSE int root = open(image, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    return fd >= 0;
}

/* The machine's own programs need its libraries, so they never stand in for an image's. */
static bool is_users_program(const Run *run, const char *name, const char *path)
{
    static const char *const system_folders[] = {"/bin", "/sbin", "/usr"};
    if (ad_get_bool(run->job, "TransferExecutable", true))
        return true;
    for (size_t i = 0; i < COUNT_OF(system_folders); i++) {
        if (path_is_within(str_from(name), str_from(system_folders[i])))
            return false;
    }
    return access(path, F_OK) == 0 &&
           (name[0] != '/' || !is_in_image(run->progress.container.image, name));
}

/* One of the user's that the container would not see is copied to where it will. */
static bool place_program(Run *run, Error *err)
{
    Arena *arena = run->job->arena;
    ContainerPlan *plan = &run->progress.container;
    const char *name = ad_get_string(run->job, "Cmd", "");
    const char *path = path_join(arena, run->iwd, name);
    if (run->progress.staged.has_program)
        return true;
    plan->program = PROGRAM_IN_IMAGE;
    if (!*name || !is_users_program(run, name, path))
        return true;
    AUTO_FREE char *real = realpath(path, NULL);
    plan->program = PROGRAM_IN_FOLDER;
    if (!run->transfers && real && path_is_within(str_from(real), str_from(run->iwd)) &&
        path_is_within(str_from(path), str_from(run->iwd)) && access(path, X_OK) == 0)
        return true;
    plan->program = PROGRAM_COPIED;
    const char *folder = path_join(arena, temporary_folder(run), "program");
    const char *copy = path_join(arena, folder, path_name(arena, path));
    return folder_make(folder, S_IRWXU, err) && file_copy(path, copy, err) &&
           (chmod(copy, S_IRWXU) == 0 || fail_errno(err, "cannot run %s", copy));
}

/* As in HTCondor, a site may list folders that only some of its machines have. */
static void look_at_machine(Run *run)
{
    ContainerPlan *plan = &run->progress.container;
    StrVec binds = list_binds(run);
    for (size_t i = 0; i < MIN(binds.count, MOST_BINDS); i++) {
        Str source, rest;
        str_cut(binds.items[i], ':', &source, &rest);
        if (access(arena_cstr(run->job->arena, source), F_OK) != 0)
            plan->missing_binds |= UINT64_C(1) << i;
    }
    if (ad_get_int(run->job, "RequestGPUs", 0) > 0)
        plan->gpu_flag = access("/dev/kfd", F_OK) == 0 && access("/dev/nvidiactl", F_OK) != 0
                             ? "--rocm"
                             : "--nv";
}

static void fail_container(Run *run, ReasonCode code)
{
    error_add_context(&run->progress.failure.err, NO_ORIGIN, "Cannot run in the container %.300s",
                      url_shown(run->job->arena, run->image));
    run_fail(run, code);
}

void container_prepare(Run *run)
{
    ContainerPlan *plan = &run->progress.container;
    Error *err = &run->progress.failure.err;
    if (!run_check_iwd(run))
        return;
    if (!find_runtime(run, err)) {
        fail_container(run, REASON_CANNOT_EXECUTE);
        return;
    }
    const char *image = image_make_ready(run, err);
    if (!image) {
        fail_container(run, REASON_INPUT_TRANSFER);
        return;
    }
    snprintf(plan->image, sizeof plan->image, "%s", image);
    look_at_machine(run);
    if (!folder_make(temporary_folder(run), S_IRWXU, err) || !place_program(run, err))
        fail_container(run, REASON_CANNOT_EXECUTE);
}

/* The folder that the job works in, or the scratch folder if that holds it. */
static const char *own_folder(const Run *run)
{
    const char *scratch = run->space->scratch.path, *folder = run->launch.folder;
    return path_is_within(str_from(folder), str_from(scratch)) ? scratch : folder;
}

/* A path of the machine's, as it is seen within the container. */
static const char *seen_within(const Run *run, const char *path)
{
    const char *target = run->settings->texts[RUN_TEXT_TARGET_DIR], *own = own_folder(run);
    if (!*target)
        target = ad_get_string(run->job, "ContainerTargetDir", "");
    if (!*target || !path_is_within(str_from(path), str_from(own)))
        return path;
    return arena_printf(run->job->arena, "%s%s", target, path + strlen(own));
}

/* Unlike --bind, this takes any name: its fields are quoted as in CSV. */
static void add_mount(const Run *run, StrVec *words, const char *folder)
{
    const char *const fields[][2] = {{"source", folder}, {"destination", seen_within(run, folder)}};
    AUTO_BUF Buf mount = {0};
    buf_add(&mount, STR("type=bind"));
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        buf_printf(&mount, ",\"%s=", fields[i][0]);
        for (const char *at = fields[i][1]; *at; at++)
            buf_add_repeated(&mount, *at, *at == '"' ? 2 : 1);
        buf_add_char(&mount, '"');
    }
    Arena *arena = run->job->arena;
    words_add(arena, words, "--mount", arena_cstr(arena, buf_str(&mount)), NULL);
}

static void add_mounts(const Run *run, StrVec *words)
{
    Arena *arena = run->job->arena;
    const char *scratch = run->space->scratch.path, *temporary = temporary_folder(run);
    const char *home = run->transfers && transfer_is_optional(run->job) ? temporary : scratch;
    words_add(arena, words, "--workdir", temporary, "--home",
              arena_printf(arena, "%s:%s", home, seen_within(run, home)), "--pwd",
              seen_within(run, run->launch.folder), NULL);
    add_mount(run, words, scratch); /* the home may have been covered by /tmp or /var/tmp */
    if (own_folder(run) != scratch)
        add_mount(run, words, own_folder(run));
    if (!run->transfers && strcmp(run->launch.folder, run->iwd) != 0)
        add_mount(run, words, run->iwd);

    StrVec binds = list_binds(run), emptied = {0};
    for (size_t i = 0; i < binds.count; i++) {
        if (i >= MOST_BINDS || !(run->progress.container.missing_binds >> i & 1))
            words_add(arena, words, "--bind", binds.items[i].ptr, NULL);
    }
    words_split_plain(arena, str_from(ad_get_string(run->job, "MountUnderScratch", "")), ", \t\"",
                      &emptied);
    VEC_EACH(folder, &emptied) {
        if (!str_equal(*folder, STR("/tmp")) && !str_equal(*folder, STR("/var/tmp")))
            words_add(arena, words, "--scratch", folder->ptr, NULL);
    }
}

/* All up to the image. */
static bool begin_command(const Run *run, const char *verb, StrVec *words, Error *err)
{
    Arena *arena = run->job->arena;
    const RunProgress *progress = &run->progress;
    words_add(arena, words, progress->runtime, "--silent", "--nocolor", verb, "--contain", "--ipc",
              "--cleanenv", "--no-eval", NULL);
    if (container_needs_user_namespace())
        words_add(arena, words, "--userns", NULL);
    if (str_is(str_from(ad_get_string(run->job, "DockerNetworkType", "")), "none"))
        words_add(arena, words, "--net", "--network", "none", NULL);
    words_add(arena, words, progress->container.gpu_flag, NULL);
    add_mounts(run, words);
    if (!words_split_quoted(arena, knob_for_job(run, RUN_TEXT_CONTAINER_ARGUMENTS), words, err))
        return fail_context(err, NO_ORIGIN, "SINGULARITY_EXTRA_ARGUMENTS");
    words_add(arena, words, progress->container.image, NULL);
    return true;
}

/* Where the user's own program lies on the machine. */
static const char *program_outside(const Run *run)
{
    Arena *arena = run->job->arena;
    const char *program = run->launch.program;
    if (run->progress.container.program != PROGRAM_COPIED)
        return program;
    return arena_printf(arena, "%s/program/%s", temporary_folder(run), path_name(arena, program));
}

/* It is empty if the job has none, and so runs what its image names. */
static const char *program_within(const Run *run)
{
    if (run->progress.container.program == PROGRAM_IN_IMAGE)
        return ad_get_string(run->job, "Cmd", "");
    return seen_within(run, program_outside(run));
}

/* The job's variables are handed in by name, so that LD_PRELOAD and its like act only there. */
static const char *const *runtime_environment(const Run *run)
{
    Arena *arena = run->job->arena;
    const char *runtime = run->progress.runtime, *prefix = container_prefix(runtime);
    StrVec handed = {0}, own = {0};
    words_add(arena, &handed, container_runtime_path(arena, runtime), NULL);
    for (const char *const *setting = run->launch.env; *setting; setting++) {
        Str name, value;
        str_cut(str_from(*setting), '=', &name, &value);
        if (str_starts_with(name, str_from(prefix)) || str_equal(name, STR("CUDA_VISIBLE_DEVICES")))
            words_add(arena, &own, *setting, NULL);
        if (!str_starts_with(name, str_from(prefix)) && !str_equal(name, STR("HOME")))
            words_add(arena, &handed,
                      arena_printf(arena, "%sENV_" STR_FMT "=%s", prefix, STR_ARG(name),
                                   seen_within(run, value.ptr)),
                      NULL);
    }
    VEC_EACH(setting, &own)
        VEC_PUSH_IN(arena, &handed, *setting);
    return variables_settle(arena, &handed);
}

/* Docker hands the executable to the image's entry point, if it has one. */
static bool uses_entry_point(const Run *run)
{
    return !*ad_get_string(run->job, "Cmd", "") ||
           (ad_get_bool(run->job, "WantDocker", false) &&
            !ad_get_bool(run->job, "DockerOverrideEntrypoint", false));
}

void container_wrap(Run *run)
{
    Arena *arena = run->job->arena;
    Launch *launch = &run->launch;
    const char *program = program_within(run);
    StrVec words = {0};
    if (!begin_command(run, uses_entry_point(run) ? "run" : "exec", &words,
                       &run->progress.failure.err)) {
        fail_container(run, REASON_CANNOT_EXECUTE);
        return;
    }
    words_add(arena, &words, *program ? program : NULL, NULL);
    for (const char *const *argument = launch->argv + 1; *argument; argument++)
        words_add(arena, &words, *argument, NULL);
    launch->argv = words_as_array(arena, &words);
    launch->env = runtime_environment(run);
    launch->program = run->progress.runtime;
}

bool container_may_have_failed(const Run *run)
{
    int status = run->progress.wait_status;
    return run->image && run->progress.end == PROGRAM_EXITED && !run_has_failed(run) &&
           WIFEXITED(status) && WEXITSTATUS(status) == RUNTIME_FAILED;
}

/* Exits with 0 unless it finds the program, or the interpreter that it names, to be missing. */
static const char trial_script[] =
    "[ -n \"$0\" ] || exit 0\n"
    "case $0 in */*) [ -e \"$0\" ] && found=$0 ;; *) found=$(command -v -- \"$0\") ;; esac ||\n"
    "    { echo \"it has no program $0\"; exit 2; }\n"
    "[ \"$(head -c 2 \"$found\" 2>/dev/null)\" = '#!' ] || exit 0\n"
    "read -r line <\"$found\"; set -- ${line#??}\n"
    "[ -x \"$1\" ] || { echo \"it has no $1, which is the interpreter of $0\"; exit 2; }";

enum { TRIAL_FOUND_CAUSE = 2 };

void container_try(Run *run)
{
    Arena *arena = run->job->arena;
    RunProgress *progress = &run->progress;
    Error *err = &progress->failure.err;
    StrVec words = {0};
    if (!program_describe(run) || !begin_command(run, "exec", &words, err))
        return;
    /* A job that has cleared its folder has run. */
    if (access(temporary_folder(run), F_OK) != 0 ||
        (progress->container.program != PROGRAM_IN_IMAGE &&
         access(program_outside(run), X_OK) != 0))
        return;
    const char *program = uses_entry_point(run) ? "" : program_within(run);
    words_add(arena, &words, "/bin/sh", "-c", trial_script, program, NULL);
    AUTO_BUF Buf output = {0};
    Tool tool = {.argv = words_as_array(arena, &words),
                 .env = runtime_environment(run),
                 .limit_s = TRIAL_LIMIT_S};
    int status = tool_call(&tool, &output, err);
    bool has_no_shell = strstr(buf_cstr(&output), "/bin/sh") && strcmp(program, "/bin/sh") != 0;
    if (status == TRIAL_FOUND_CAUSE)
        error_set(err, NO_ORIGIN, ENOENT, STR_FMT, STR_ARG(str_trim(buf_str(&output))));
    else if (status > 0 && !has_no_shell)
        tool_explain(path_name(arena, progress->runtime), status, buf_str(&output), "", err);
    else
        return;
    if (!run->settings->unpacks_images && strstr(buf_cstr(&output), "/dev/fuse"))
        error_add_context(err, NO_ORIGIN,
                          "it cannot be mounted; set PLIMSOLL_UNPACK_IMAGES = true");
    progress->end = PROGRAM_NOT_RUN;
    fail_container(run, REASON_CANNOT_EXECUTE);
}
