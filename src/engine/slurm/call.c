#include "engine/slurm/call.h"

#include "base/units.h"
#include "base/vec.h"
#include "engine/slurm/arguments.h"
#include "sys/fd.h"
#include "sys/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

enum { READ_BYTES = 64 << 10, OUTPUT_LIMIT_BYTES = 256 << 20, COMPLAINT_LIMIT_BYTES = 600 };

static const char *const *command_environment(Arena *arena)
{
    VEC(const char *) settings = {0};
    for (char **setting = environ; *setting; setting++) {
        if (!variable_is_withheld(*setting))
            VEC_PUSH_IN(arena, &settings, *setting);
    }
    VEC_PUSH_IN(arena, &settings, "LC_ALL=C");
    VEC_PUSH_IN(arena, &settings, "SLURM_BITSTR_LEN=0"); /* squeue cuts no list of tasks short */
    VEC_PUSH_IN(arena, &settings, NULL);
    return settings.items;
}

static int reap(Call *call, bool kills)
{
    if (kills)
        kill(-call->child, SIGKILL);
    loop_disarm(call->loop, &call->deadline);
    loop_unwatch(call->loop, &call->watch);
    fd_close(&call->watch.fd);
    int status = spawn_wait(call->child);
    call->child = 0;
    return status;
}

static void finish(Call *call, bool cut_short)
{
    int status = reap(call, cut_short);
    AUTO_BUF Buf output = call->output;
    call->output = (Buf){0};
    call->done(call->context, &(CallResult){.succeeded = status == 0 && !cut_short,
                                            .cut_short = cut_short,
                                            .output = buf_str(&output)});
}

static void run_out_of_time(void *context)
{
    finish(context, true);
}

static void read_output(void *context)
{
    Call *call = context;
    char *fresh = buf_reserve(&call->output, READ_BYTES);
    ssize_t got = TEMP_FAILURE_RETRY(read(call->watch.fd, fresh, READ_BYTES));
    if (got <= 0) {
        finish(call, false);
        return;
    }
    call->output.len += (size_t)got;

    /* Refused for a full queue, sbatch would try again for minutes. That is the caller's choice. */
    if (str_find((Str){fresh, (size_t)got}, STR("sleeping and retrying")) >= 0 ||
        call->output.len > OUTPUT_LIMIT_BYTES)
        finish(call, true);
}

bool call_start(Call *call, const char *const *argv, int64_t timeout_ms, Error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(err, "cannot run %s", argv[0]);
    AUTO_CLOSE int reader = ends[0];
    AUTO_CLOSE int writer = ends[1];
    AUTO_ARENA Arena arena = {0};
    pid_t child = spawn_start(&(Spawn){.argv = argv,
                                       .env = command_environment(&arena),
                                       .folder = "/",
                                       .fds = (int[]){-1, writer, writer},
                                       .fd_count = 3,
                                       .new_session = true},
                              err);
    if (child < 0)
        return false;
    call->child = child;
    call->watch = (Watch){.fd = fd_take(&reader), .ready = read_output, .context = call};
    call->deadline = (Timer){.due = run_out_of_time, .context = call};
    if (!loop_watch(call->loop, &call->watch, err)) {
        call_abandon(call);
        return false;
    }
    loop_arm(call->loop, &call->deadline, timeout_ms);
    return true;
}

void call_abandon(Call *call)
{
    if (call->child)
        reap(call, true);
    buf_free(&call->output);
}

const char *call_complaint(Arena *arena, const CallResult *result)
{
    AUTO_BUF Buf words = {0};
    Str rest = str_slice(result->output, 0, COMPLAINT_LIMIT_BYTES);
    for (Str line; str_next_line(&rest, &line);) {
        ptrdiff_t label = str_find(line, STR("error: "));
        line = str_trim(label < 0 ? line : str_skip(line, (size_t)label + strlen("error: ")));
        if (line.len)
            buf_printf(&words, "%s" STR_FMT, words.len ? "; " : "", STR_ARG(line));
    }
    if (!words.len)
        return result->cut_short ? "it gave no answer in time" : "it gave no reason";
    return arena_cstr(arena, buf_str(&words));
}

typedef struct {
    const char *command;
    Buf *output;
    Error *err;
    bool ok;
} Waiter;

static void take_result(void *context, const CallResult *result)
{
    Waiter *waiter = context;
    AUTO_ARENA Arena arena = {0};
    buf_add(waiter->output, result->output);
    waiter->ok = result->succeeded || fail(waiter->err, "%s failed: %s", waiter->command,
                                           call_complaint(&arena, result));
}

bool call_and_wait(const char *const *argv, int64_t timeout_ms, Buf *output, Error *err)
{
    Waiter waiter = {.command = argv[0], .output = output, .err = err};
    Call call = {.loop = loop_new(err), .done = take_result, .context = &waiter};
    if (call.loop && call_start(&call, argv, timeout_ms, err)) {
        while (call.child)
            loop_turn(call.loop, true);
    }
    loop_free(call.loop);
    return waiter.ok;
}
