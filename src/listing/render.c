#include "listing/render.h"

#include "base/job_id.h"
#include "sys/clock.h"

#include <math.h>

enum { MINUTE_S = 60, HOUR_S = 60 * MINUTE_S, DAY_S = 24 * HOUR_S };

static bool get_int(Eval *eval, const Name *name, int64_t *number)
{
    return value_to_int(eval_attr(eval, name), number);
}

static Str get_text(Eval *eval, const Name *name)
{
    Value value = eval_attr(eval, name);
    return value.type == VALUE_STRING ? value.string : STR("");
}

/* These two are on the path of every row, where printf would take most of the time. */
static void add_right_aligned(Buf *out, int64_t number, size_t width)
{
    size_t digits = 1;
    for (int64_t rest = number; rest >= 10; rest /= 10)
        digits++;
    buf_add_repeated(out, ' ', width - MIN(width, digits));
    buf_add_int(out, number);
}

static void add_two_digits(Buf *out, char separator, int64_t number)
{
    char text[] = {separator, (char)('0' + number / 10), (char)('0' + number % 10)};
    buf_add(out, (Str){text, sizeof text});
}

bool render_string(Buf *out, Eval *eval, Value value)
{
    (void)eval;
    if (value.type == VALUE_STRING)
        buf_add(out, value.string);
    return value.type == VALUE_STRING;
}

bool render_date(Buf *out, Eval *eval, Value value)
{
    (void)eval;
    int64_t epoch;
    struct tm date;
    if (!value_to_int(value, &epoch) || !localtime_r(&(time_t){epoch}, &date))
        return false;
    add_right_aligned(out, date.tm_mon + 1, 2);
    buf_add_char(out, '/');
    buf_add_int(out, date.tm_mday);
    buf_add_repeated(out, ' ', date.tm_mday < 10);
    add_two_digits(out, ' ', date.tm_hour);
    add_two_digits(out, ':', date.tm_min);
    return true;
}

bool render_duration(Buf *out, Eval *eval, Value value)
{
    (void)eval;
    int64_t seconds;
    if (!value_to_int(value, &seconds))
        return false;
    seconds = MAX(seconds, 0);
    add_right_aligned(out, seconds / DAY_S, 3);
    add_two_digits(out, '+', seconds % DAY_S / HOUR_S);
    add_two_digits(out, ':', seconds % HOUR_S / MINUTE_S);
    add_two_digits(out, ':', seconds % MINUTE_S);
    return true;
}

/* Seconds from `date` to the time at which the ad was made. */
static double age_s(Eval *eval, double date)
{
    int64_t now;
    if (!get_int(eval, NAME("ServerTime"), &now) && !get_int(eval, NAME("MyCurrentTime"), &now) &&
        !get_int(eval, NAME("LastHeardFrom"), &now))
        now = clock_epoch_s();
    return (double)now - date;
}

bool render_age(Buf *out, Eval *eval, Value value)
{
    double date;
    return value_to_real(value, &date) && render_duration(out, eval, value_real(age_s(eval, date)));
}

bool render_count(Buf *out, Eval *eval, Value value)
{
    (void)eval;
    int64_t count;
    if (value_to_int(value, &count) && count > 0)
        buf_add_int(out, count);
    else
        buf_add_char(out, '_');
    return true;
}

bool render_job_id(Buf *out, Eval *eval, Value value)
{
    (void)value;
    int64_t cluster, proc;
    if (!get_int(eval, NAME("ClusterId"), &cluster) || !get_int(eval, NAME("ProcId"), &proc))
        return false;
    buf_add_int(out, cluster);
    buf_add_char(out, '.');
    buf_add_int(out, proc);
    return true;
}

bool render_job_state(Buf *out, Eval *eval, Value value)
{
    static const char *const states[JOB_STATUS_COUNT] = {"U ", "I ", "R ", "X ",
                                                         "C ", "H ", " >", "S "};
    int64_t status;
    if (!value_to_int(value, &status) || status < 0 || status >= JOB_STATUS_COUNT)
        return false;
    if (status == JOB_RUNNING && value_is_true(eval_attr(eval, NAME("TransferringOutput"))))
        status = JOB_TRANSFERRING_OUTPUT;
    bool fetching =
        status == JOB_RUNNING && value_is_true(eval_attr(eval, NAME("TransferringInput")));
    bool queued = (fetching || status == JOB_TRANSFERRING_OUTPUT) &&
                  value_is_true(eval_attr(eval, NAME("TransferQueued")));
    buf_add_cstr(out, fetching ? (queued ? "<q" : "< ") : queued ? "q>" : states[status]);
    return true;
}

bool render_universe(Buf *out, Eval *eval, Value value)
{
    (void)eval;
    static const char *const universes[] = {
        [1] = "Standard", [5] = "Vanilla",   [7] = "Scheduler", [8] = "MPI", [9] = "Grid",
        [10] = "Java",    [11] = "Parallel", [12] = "Local",    [13] = "VM",
    };
    int64_t number;
    if (!value_to_int(value, &number))
        return false;
    bool known = number >= 0 && number < (int64_t)COUNT_OF(universes) && universes[number];
    buf_add_cstr(out, known ? universes[number] : "Unknown");
    return true;
}

static bool add_run_time(Buf *out, Eval *eval, double earlier_s)
{
    int64_t status, began;
    if (!get_int(eval, NAME("JobStatus"), &status))
        return false;
    bool running = (status == JOB_RUNNING || status > JOB_HELD) &&
                   (get_int(eval, NAME("ShadowBday"), &began) ||
                    get_int(eval, NAME("JobCurrentStartDate"), &began));
    double current_s = running ? age_s(eval, (double)began) : 0;
    return render_duration(out, eval, value_real(earlier_s + current_s));
}

bool render_run_time(Buf *out, Eval *eval, Value value)
{
    (void)value;
    return add_run_time(out, eval, 0);
}

bool render_total_run_time(Buf *out, Eval *eval, Value value)
{
    double earlier_s = 0;
    value_to_real(value, &earlier_s);
    return add_run_time(out, eval, earlier_s);
}

bool render_size(Buf *out, Eval *eval, Value value)
{
    enum { COLUMNS = 4 };
    double mib, image_kib;
    if (!value_to_real(eval_attr(eval, NAME("MemoryUsage")), &mib)) {
        if (!value_to_real(value, &image_kib))
            return false;
        mib = image_kib / KIB;
    }
    int64_t tenths = mib > 0 ? (int64_t)rint(MIN(mib, (double)TIB) * 10) : 0;
    size_t end = out->len + COLUMNS;
    buf_add_int(out, tenths / 10);
    if (out->len < end)
        buf_add_char(out, '.');
    if (out->len < end)
        buf_add_int(out, tenths % 10);
    return true;
}

bool render_command(Buf *out, Eval *eval, Value value)
{
    if (value.type != VALUE_STRING)
        return false;
    Str description = get_text(eval, NAME("JobDescription"));
    if (description.len) {
        buf_printf(out, "(" STR_FMT ")", STR_ARG(description));
        return true;
    }
    const char *slash = strrchr(value.string.ptr, '/');
    buf_add_cstr(out, slash ? slash + 1 : value.string.ptr);
    Str arguments = get_text(eval, NAME("Arguments"));
    if (!arguments.len)
        arguments = get_text(eval, NAME("Args"));
    buf_add_repeated(out, ' ', arguments.len > 0);
    buf_add(out, arguments);
    return true;
}

bool render_dag_owner(Buf *out, Eval *eval, Value value)
{
    Str node = get_text(eval, NAME("DAGNodeName"));
    if (!node.len)
        return render_string(out, eval, value);
    int64_t depth = 1;
    get_int(eval, NAME("PlimsollDagDepth"), &depth);
    buf_add_repeated(out, ' ', (size_t)MAX(MIN(depth, INT8_MAX), 1));
    buf_add(out, STR("|-"));
    buf_add(out, node);
    return true;
}

bool render_hold_code(Buf *out, Eval *eval, Value value)
{
    int64_t code, subcode;
    if (!value_to_int(value, &code))
        return false;
    add_right_aligned(out, code, 4);
    if (get_int(eval, NAME("HoldReasonSubCode"), &subcode)) {
        buf_add_char(out, '/');
        buf_add_int(out, subcode);
    }
    return true;
}

/* `unit` is the power of 1024 bytes that `value` counts. */
static bool add_readable_size(Buf *out, Value value, size_t unit)
{
    static const char *const units[] = {"B ", "KB", "MB", "GB", "TB"};
    double amount;
    if (!value_to_real(value, &amount))
        return false;
    for (; amount > KIB && unit + 1 < COUNT_OF(units); unit++)
        amount /= KIB;
    buf_printf(out, "%.1f %s", amount, units[unit]);
    return true;
}

static bool render_bytes(Buf *out, Eval *eval, Value value)
{
    (void)eval;
    return add_readable_size(out, value, 0);
}

static bool render_kib(Buf *out, Eval *eval, Value value)
{
    (void)eval;
    return add_readable_size(out, value, 1);
}

static bool render_mib(Buf *out, Eval *eval, Value value)
{
    (void)eval;
    return add_readable_size(out, value, 2);
}

Renderer *renderer_find(Str name)
{
    static const struct {
        const char *name;
        Renderer *render;
    } renderers[] = {
        {"ACTIVITY_TIME", render_age},
        {"BATCH_NAME", render_string},
        {"CPU_TIME", render_run_time},
        {"DAG_OWNER", render_dag_owner},
        {"DATE", render_date},
        {"ELAPSED_TIME", render_age},
        {"JOB_COMMAND", render_command},
        {"JOB_DESCRIPTION", render_command},
        {"JOB_ID", render_job_id},
        {"JOB_STATUS", render_job_state},
        {"JOB_UNIVERSE", render_universe},
        {"MEMORY_USAGE", render_size},
        {"OWNER", render_string},
        {"QDATE", render_date},
        {"READABLE_BYTES", render_bytes},
        {"READABLE_KB", render_kib},
        {"READABLE_MB", render_mib},
        {"REMOTE_HOST", render_string},
        {"RUNTIME", render_duration},
        {"TIME", render_duration},
    };
    for (size_t i = 0; i < COUNT_OF(renderers); i++) {
        if (str_is(name, renderers[i].name))
            return renderers[i].render;
    }
    return NULL;
}
