/* The startd's cron job: it prints an ad whenever the stopped jobs or the counts change. */
#include "base/escape.h"
#include "cli/args.h"
#include "cli/output.h"
#include "sys/fd.h"
#include "sys/identity.h"
#include "sys/path.h"
#include "sys/spawn.h"
#include "wrapper/beacon.h"
#include "wrapper/config_lines.h"
#include "wrapper/tidings.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum { INTERVAL_MS = 500, SHORTEST_INTERVAL_MS = 100 };

/* "STOPS WARNINGS", from the watcher that this one replaces. */
#define COUNTS_VARIABLE "PLIMSOLL_WATCHER_COUNTS"

static volatile sig_atomic_t was_reconfigured;

static void note_reconfig(int signal_number)
{
    (void)signal_number;
    was_reconfigured = true;
}

/* False once nobody is left to read our output. */
static bool rest(const Tidings *tidings)
{
    struct pollfd fds[] = {{.fd = STDOUT_FILENO}, {.fd = tidings->fd, .events = POLLIN}};
    poll(NULL, 0, SHORTEST_INTERVAL_MS);
    poll(fds, COUNT_OF(fds), INTERVAL_MS);
    return !fds[0].revents;
}

/* `words` are the values of MAIL and CONDOR_ADMIN. */
static void mail_administrator(char **words, const char *fault)
{
    if (!words[0] || !words[1] || !*words[0])
        return;
    AUTO_ARENA Arena arena = {0};
    VEC(const char *) argv = {0};
    const char *opening[] = {words[0], "-s",
                             arena_printf(&arena, "[plimsoll] Memory policy on %s", host_name())};
    for (size_t i = 0; i < COUNT_OF(opening); i++)
        VEC_PUSH_IN(&arena, &argv, opening[i]);
    for (Str list = str_from(words[1]), address; str_next_token(&list, ", ", &address);)
        VEC_PUSH_IN(&arena, &argv, arena_cstr(&arena, address));
    if (argv.count == COUNT_OF(opening))
        return;
    VEC_PUSH_IN(&arena, &argv, NULL);

    AUTO_BUF Buf body = {0};
    buf_printf(&body, "The job wrapper on %s reports:\n\n  ", host_name());
    escape_printable(&body, str_from(fault));
    buf_add_cstr(&body, "\n\nNo more mail comes from this machine until condor_reconfig.\n");
    AUTO_CLOSE int fd = memfd_create("mail", MFD_CLOEXEC);
    Error ignored;
    if (fd >= 0 && fd_write_all(fd, buf_str(&body)) && lseek(fd, 0, SEEK_SET) == 0)
        spawn_start(&(Spawn){.argv = argv.items, .fds = (int[]){fd, -1, -1}, .fd_count = 3},
                    &ignored);
}

static void follow_upgrade(const char *program, char **words, const Tidings *tidings)
{
    if (!program || access(program, X_OK) != 0 || path_is_same_file(program, SPAWN_SELF))
        return;
    char counts[48];
    snprintf(counts, sizeof counts, "%" PRId64 " %" PRId64, tidings->stops, tidings->warnings);
    setenv(COUNTS_VARIABLE, counts, true);
    execl(program, program, WATCHER_COMMAND, words[0], words[0] ? words[1] : NULL, NULL);
}

enum { BY_PID, BY_SLOT, FOR_ADMINISTRATOR, AD_COUNT };

/* Policy sees each ad at once. Only the last is worth sending to the collector. */
static bool publish(const Tidings *tidings, Buf published[static AD_COUNT], Error *err)
{
    static const char *const endings[AD_COUNT] = {"-", "- Slots", "- Counts update:true"};
    Buf ads[AD_COUNT] = {0};
    bool listed = beacons_list(&ads[BY_PID], &ads[BY_SLOT], err);
    tidings_publish(tidings, &ads[FOR_ADMINISTRATOR]);
    for (size_t i = 0; i < AD_COUNT; i++) {
        if (listed && !str_equal(buf_str(&ads[i]), buf_str(&published[i])))
            printf("%s%s\n", buf_cstr(&ads[i]), endings[i]);
        buf_free(&published[i]);
        published[i] = ads[i];
    }
    fflush(stdout);
    return listed;
}

static int run(Args *args)
{
    AUTO_ARENA Arena arena = {0};
    char **mail_words = args->rest;
    if (args_next(args) && !(args->id == ARG_OPERAND && args->rest[0] && !args->rest[1]))
        args_refuse(args, "only HTCondor's startd runs this command");
    signal(SIGHUP, note_reconfig);
    signal(SIGCHLD, SIG_IGN);

    Error err;
    const char *program = path_of_self(&arena, &err);
    Tidings tidings = {0};
    Str stops, warnings;
    if (str_cut(str_from(getenv(COUNTS_VARIABLE)), ' ', &stops, &warnings) &&
        !(str_to_int(stops, &tidings.stops) && str_to_int(warnings, &tidings.warnings)))
        tidings = (Tidings){0};
    tidings_listen(&tidings);
    Buf published[AD_COUNT] = {0};
    bool is_working;
    do {
        if (was_reconfigured)
            tidings.fault[0] = '\0';
        was_reconfigured = false;
        bool was_sound = !tidings.fault[0];
        tidings_receive(&tidings);
        if (was_sound && tidings.fault[0])
            mail_administrator(mail_words, tidings.fault);
        is_working = publish(&tidings, published, &err);
        follow_upgrade(program, mail_words, &tidings);
    } while (is_working && rest(&tidings));
    for (size_t i = 0; i < AD_COUNT; i++)
        buf_free(&published[i]);
    return is_working ? 0 : complain_of(&err, 1);
}

const Command wrapper_watcher_command = {
    .name = WATCHER_COMMAND,
    .usage = "[MAIL CONDOR_ADMIN]",
    .run = run,
};
