#include "sys/process_limits.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

/* RLIMIT_LOCKS is not here: Linux ignores it, and guards mark their jobs with it. */
static const struct {
    const char *name;
    __rlimit_resource_t resource;
    bool portable;
} kinds[] = {
    {"as", RLIMIT_AS, false},
    {"core", RLIMIT_CORE, true},
    {"cpu", RLIMIT_CPU, false},
    {"data", RLIMIT_DATA, false},
    {"fsize", RLIMIT_FSIZE, true},
    {"memlock", RLIMIT_MEMLOCK, false},
    {"msgqueue", RLIMIT_MSGQUEUE, false},
    {"nice", RLIMIT_NICE, false},
    {"nofile", RLIMIT_NOFILE, true},
    {"nproc", RLIMIT_NPROC, false},
    {"rss", RLIMIT_RSS, false},
    {"rtprio", RLIMIT_RTPRIO, false},
    {"rttime", RLIMIT_RTTIME, false},
    {"sigpending", RLIMIT_SIGPENDING, false},
    {"stack", RLIMIT_STACK, true},
};

/* A `pid` of 0 is this process. */
static bool read_limits(pid_t pid, ProcessLimits *limits)
{
    errno = 0;
    *limits = (ProcessLimits){.nice = getpriority(PRIO_PROCESS, (id_t)pid)};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        prlimit(pid, kinds[i].resource, NULL, &limits->of[kinds[i].resource]);
    return errno == 0;
}

ProcessLimits process_limits_own(void)
{
    ProcessLimits own;
    read_limits(0, &own); /* a process can always read its own */
    own.umask = umask(0);
    umask(own.umask);
    return own;
}

static void format_amount(Buf *out, rlim_t amount)
{
    if (amount != RLIM_INFINITY)
        buf_printf(out, "%" PRId64, (int64_t)MIN(amount, (rlim_t)INT64_MAX));
}

void process_limits_format(Buf *out, const ProcessLimits *limits)
{
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const struct rlimit *limit = &limits->of[kinds[i].resource];
        if (limit->rlim_cur == RLIM_INFINITY)
            continue;
        buf_printf(out, "%s%s=", separator, kinds[i].name);
        format_amount(out, limit->rlim_cur);
        buf_add_char(out, ':');
        format_amount(out, limit->rlim_max);
        separator = " ";
    }
}

static rlim_t parse_amount(Str text)
{
    int64_t amount;
    return str_to_int(text, &amount) && amount >= 0 ? (rlim_t)amount : RLIM_INFINITY;
}

void process_limits_parse(ProcessLimits *limits, Str text, bool portable_only)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        Str rest = text, word, name = {0}, amounts = STR(""), soft, hard;
        if (str_next_token(&rest, " ", &word))
            str_cut(word, '=', &name, &amounts);
        if (str_equal(name, str_from(kinds[i].name)))
            text = rest;
        else
            amounts = STR("");
        str_cut(amounts, ':', &soft, &hard);
        if (kinds[i].portable || !portable_only)
            limits->of[kinds[i].resource] = (struct rlimit){parse_amount(soft), parse_amount(hard)};
    }
}

void process_limits_fit(ProcessLimits *wanted, const ProcessLimits *own, Buf *names)
{
    if (wanted->nice < own->nice)
        buf_add_cstr(names, "nice");
    wanted->nice = MAX(wanted->nice, own->nice);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct rlimit *limit = &wanted->of[kinds[i].resource];
        limit->rlim_max = MIN(limit->rlim_max, own->of[kinds[i].resource].rlim_max);
        if (limit->rlim_cur > limit->rlim_max)
            buf_printf(names, "%s%s", names->len ? ", " : "", kinds[i].name);
        limit->rlim_cur = MIN(limit->rlim_cur, limit->rlim_max);
    }
}

static bool is_anywhere_tighter(const ProcessLimits *limits, const ProcessLimits *other)
{
    bool tighter = limits->nice > other->nice;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        tighter |= limits->of[kinds[i].resource].rlim_max < other->of[kinds[i].resource].rlim_max;
    return tighter;
}

bool process_is_more_confined(pid_t pid)
{
    ProcessLimits own, other;
    return read_limits(0, &own) && read_limits(pid, &other) && is_anywhere_tighter(&other, &own) &&
           !is_anywhere_tighter(&own, &other);
}

void descriptor_limit_raise(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}
