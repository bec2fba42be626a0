#include "cli/args.h"
#include "cli/output.h"
#include "cli/top_frame.h"
#include "sys/fd.h"
#include "sys/signals.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

enum { FLAG_ONCE = 1, FLAG_EVERY, FLAG_BY_MEMORY };
enum { USUAL_EVERY_MS = 1000, USUAL_ROWS = 24, FILE_COLUMNS = 200 };

/* A screen of its own, with no cursor and no wrapping. */
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[?7h\033[?25h\033[?1049l"

static const Flag flags[] = {
    {FLAG_ONCE, "--once", NULL, "print it once, as it does when the output is no terminal"},
    {FLAG_EVERY, "--every", "TIME", "how often to refresh it (default: 1s)"},
    {FLAG_BY_MEMORY, "--by-memory", NULL, "the jobs that use most come first"},
    {0},
};

static bool locale_is_utf8(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        if (value && *value)
            return strcasestr(value, "utf-8") || strcasestr(value, "utf8");
    }
    return false;
}

static void enter_screen(struct termios keys)
{
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    fputs(ENTER_SCREEN, stdout);
}

static void leave_screen(const struct termios *keys)
{
    fputs(LEAVE_SCREEN, stdout);
    fflush(stdout);
    tcsetattr(STDIN_FILENO, TCSANOW, keys);
}

static bool draw(TopView *view, Error *err)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    view->rows = size.ws_row ?: USUAL_ROWS;
    view->columns = terminal_columns(stdout);
    AUTO_BUF Buf frame = {0};
    AUTO_BUF Buf screen = {0};
    if (!top_frame(&frame, view, err))
        return false;
    Str rest = buf_str(&frame), line;
    for (size_t row = 1; row <= view->rows; row++) {
        str_cut(rest, '\n', &line, &rest);
        buf_printf(&screen, "\033[%zuH\033[K" STR_FMT, row, STR_ARG(line));
    }
    out_write(&screen);
    fflush(stdout);
    return true;
}

/* False to quit. An arrow is known by the last letter of its sequence, and a page key by its digit.
 */
static bool take_keys(TopView *view)
{
    char keys[64];
    ssize_t got = read(STDIN_FILENO, keys, sizeof keys);
    for (ssize_t i = 0; i < got; i++) {
        char key = keys[i];
        size_t step = key == '5' || key == '6' || key == ' ' ? view->rows / 2 : 1;
        if (key == 'q')
            return false;
        if (key == 'm')
            view->by_memory = !view->by_memory;
        else if (key == 'A' || key == 'k' || key == '5')
            view->first_job -= MIN(view->first_job, step);
        else if (key == 'B' || key == 'j' || key == '6' || key == ' ')
            view->first_job += step;
    }
    return got > 0;
}

/* False to quit. */
static bool take_signal(int fd, const struct termios *keys)
{
    struct signalfd_siginfo received;
    if (read(fd, &received, sizeof received) != sizeof received || received.ssi_signo == SIGWINCH)
        return true;
    if (received.ssi_signo != SIGTSTP)
        return false;
    leave_screen(keys);
    raise(SIGSTOP);
    enter_screen(*keys);
    return true;
}

static bool watch(TopView *view, int every_ms, Error *err)
{
    AUTO_CLOSE int signals =
        signals_open(SIGNALS(SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH), err);
    if (signals < 0)
        return false;
    struct termios keys = {0};
    struct pollfd inputs[] = {
        {.fd = tcgetattr(STDIN_FILENO, &keys) == 0 ? STDIN_FILENO : -1, .events = POLLIN},
        {.fd = signals, .events = POLLIN}};
    enter_screen(keys);
    bool is_drawn;
    while ((is_drawn = draw(view, err))) {
        poll(inputs, COUNT_OF(inputs), every_ms);
        if ((inputs[0].revents && !take_keys(view)) || !take_signal(signals, &keys))
            break;
    }
    leave_screen(&keys);
    return is_drawn;
}

static int run(Args *args)
{
    AUTO_ARENA Arena arena = {0};
    Selection who = {.arena = &arena, .with_dag_nodes = true};
    TopView view = {.who = &who,
                    .columns = is_terminal(stdout) ? terminal_columns(stdout) : FILE_COLUMNS,
                    .is_unicode = locale_is_utf8(),
                    .is_coloured = wants_colour(stdout)};
    bool once = !is_terminal(stdout);
    int64_t every_ms = USUAL_EVERY_MS;
    for (JobId id; args_next(args);) {
        if (args->id == FLAG_ONCE)
            once = true;
        else if (args->id == FLAG_EVERY)
            every_ms = args_duration_ms(args);
        else if (args->id == FLAG_BY_MEMORY)
            view.by_memory = true;
        else if (job_id_parse(str_from(args->value), &id))
            selection_add_id(&who, id);
        else
            args_refuse(args, "'%s' is not a job or a cluster", args->value);
    }
    Error err;
    AUTO_BUF Buf frame = {0};
    bool is_shown =
        once ? top_frame(&frame, &view, &err) : watch(&view, (int)MIN(every_ms, INT32_MAX), &err);
    out_write(&frame);
    top_view_free(&view);
    return is_shown ? 0 : complain_of(&err, 1);
}

const Command top_command = {
    .name = "top",
    .summary = "Watch jobs and their memory, live",
    .usage = "[OPTION...] [CLUSTER[.PROC]...]",
    .description =
        "Shows the running jobs, then the held and idle ones. USE is the memory that a job holds "
        "now, LEASE what the pool has set aside for it, and REQUEST its limit, or 'auto' if it may "
        "grow as it needs. OVER TIME is its memory over the whole run. A wide screen also shows "
        "CPU% and PEAK.\n\n"
        "A job in the state 'wait' is paused until there is memory for it, 'susp' has been "
        "suspended, and 'after' waits for the cluster that 'run --after' named.",
    .examples = "plimsoll top\nplimsoll top --once 12",
    .flags = {flags},
    .run = run,
};
