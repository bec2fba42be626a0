#include "cli/survey_input.h"

#include "base/counts.h"
#include "classad/eval.h"
#include "cli/output.h"
#include "client/ad_file.h"
#include "client/job_source.h"
#include "policy/guard_report.h"
#include "sys/fd.h"
#include "sys/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { FLAG_CONSTRAINT = 100, FLAG_QUANTUM };
enum { HEAD_BYTES = 64 << 10 };

const Flag survey_input_flags[] = {
    {FLAG_CONSTRAINT, "--constraint", "EXPR", "look only at the jobs for which this is true"},
    {FLAG_QUANTUM, "--quantum", "SIZE", "slots are cut in multiples of this (default 128MB)"},
    {0},
};

const Expr *survey_input_expression(SurveyInput *input, const Args *args)
{
    Error err;
    const Expr *expr = expr_parse(&input->arena, str_from(args->value), &err);
    if (!expr)
        args_refuse(args, "%s %s: %s", args->word, args->value, err.message);
    return expr;
}

void survey_input_take(SurveyInput *input, const Args *args)
{
    if (args->id == FLAG_QUANTUM) {
        input->quantum_mib = args_size_mib(args);
    } else if (args->id == FLAG_CONSTRAINT) {
        const Expr *expr = survey_input_expression(input, args);
        input->constraint =
            input->constraint ? expr_binary(&input->arena, OP_AND, input->constraint, expr) : expr;
    } else {
        VEC_PUSH_IN(&input->arena, &input->files, args->value);
    }
}

typedef struct {
    const Expr *constraint;
    JobSink sink;
    size_t read, taken;
} Reading;

static void take_if_wanted(void *context, const Ad *job)
{
    Reading *reading = context;
    job = guard_report_apply(job->arena, job);
    Eval eval = {.arena = job->arena, .my = job};
    reading->read++;
    if (reading->constraint && !value_is_true(expr_eval(&eval, reading->constraint)))
        return;
    reading->taken++;
    reading->sink.take(reading->sink.context, job);
}

/* A file whose first bytes have been read. */
typedef struct {
    const char *name;
    int fd;
    Buf text;
} OpenFile;

static bool read_log(Reading *reading, OpenFile *file, Error *err)
{
    EventReader *reader = event_reader_adopt(fd_take(&file->fd), buf_str(&file->text), file->name);
    bool ok = log_usage_read(reader, file->name, (JobSink){take_if_wanted, reading}, err);
    AUTO_BUF Buf skipped = {0};
    if (ok && event_reader_describe_skipped(reader, &skipped))
        complain("%s", buf_cstr(&skipped));
    event_reader_free(reader);
    return ok;
}

static bool read_trace(Reading *reading, OpenFile *file, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    Trace trace;
    if (!fd_read_all(file->fd, TRACE_MAX_BYTES, &file->text))
        return errno == EFBIG ? fail(err, "cannot read %s: it is larger than the limit of %s",
                                     file->name, size_text(TRACE_MAX_BYTES).text)
                              : fail_errno(err, "cannot read %s", file->name);
    if (!trace_parse(&trace, buf_str(&file->text), file->name, &arena, err))
        return false;
    if (trace.bad_rows && !trace.rows.count) {
        *err = trace.first_fault;
        return false;
    }
    if (trace.bad_rows) {
        error_add_context(&trace.first_fault, NO_ORIGIN, "skipped %zu row%s", trace.bad_rows,
                          trace.bad_rows == 1 ? "" : "s, and in this first one");
        complain_of(&trace.first_fault, 0);
    }
    if (trace.lacks_run_times)
        complain("%s: there is no runtime_s column, so each job counts as an hour", file->name);
    trace_give_jobs(&trace, (JobSink){take_if_wanted, reading});
    VEC_FREE(&trace.rows);
    return true;
}

/* Config and submit files also read as ads. */
static bool is_job(const Ad *ad)
{
    return ad_has(ad, "ClusterId") || ad_has(ad, "RequestMemory") || ad_has(ad, "MemoryUsage") ||
           ad_has(ad, "ResidentSetSize") || ad_has(ad, "ResidentSetSize_RAW");
}

static bool read_ads(Reading *reading, OpenFile *file, Error *err)
{
    AUTO_AD_READER AdReader *reader =
        ad_reader_adopt(fd_take(&file->fd), buf_str(&file->text), file->name, err);
    if (!reader)
        return false;
    size_t ads = 0, jobs = 0;
    bool whole = true;
    for (Ad *ad; (whole = ad_file_next(reader, &ads, &ad, err)) && ad;) {
        if (ad_reader_is_cut(reader)) {
            error_set(err, ad_reader_origin(reader), 0,
                      "skipped the last job, whose ad is unfinished");
            complain_of(err, 0);
        } else if (is_job(ad)) {
            jobs++;
            take_if_wanted(reading, ad);
        }
    }
    if (!jobs && (ads || (!whole && ad_reader_format(reader) == AD_FORMAT_LONG && !err->code)))
        return fail_at(
            err, ((Origin){file->name}),
            "this is not a job event log, a file of job ads, or a CSV with a peak_mb column");
    if (!whole && jobs && !err->code) {
        error_add_context(err, NO_ORIGIN, "skipped the rest of the file");
        return complain_of(err, 0) == 0;
    }
    return whole;
}

static bool read_head(OpenFile *file, Error *err)
{
    for (ssize_t count = 1; count && file->text.len < HEAD_BYTES; file->text.len += (size_t)count) {
        size_t wanted = HEAD_BYTES - file->text.len;
        count = TEMP_FAILURE_RETRY(read(file->fd, buf_reserve(&file->text, wanted), wanted));
        if (count < 0)
            return fail_errno(err, "cannot read %s", file->name);
    }
    Str head = buf_str(&file->text);
    if (str_starts_with(head, STR("\xFF\xFE")) || str_starts_with(head, STR("\xFE\xFF")))
        return fail_at(err, ((Origin){file->name}), "this is UTF-16: save it as UTF-8");
    return true;
}

static bool read_file(Reading *reading, const char *path, Error *err)
{
    OpenFile file = {strcmp(path, "-") == 0 ? "standard input" : path, file_open_input(path)};
    if (file.fd < 0)
        return fail_errno(err, "cannot read %s", file.name);
    bool ok = read_head(&file, err);
    Str head = buf_str(&file.text);
    ok = ok && (event_log_recognise(head) ? read_log
                : trace_recognise(head)   ? read_trace
                                          : read_ads)(reading, &file, err);
    fd_close(&file.fd);
    buf_free(&file.text);
    return ok;
}

static bool read_pool(Reading *reading, Error *err)
{
    AUTO_JOB_SOURCE JobSource *source =
        job_source_open((JobQuery){.part = FROM_QUEUE_AND_HISTORY}, err);
    for (Ad *job; source && job_source_next(source, &job, err); take_if_wanted(reading, job))
        if (!job)
            return true;
    return false;
}

bool survey_input_read(const SurveyInput *input, JobSink sink, Error *err)
{
    Reading reading = {input->constraint, sink};
    if (!input->files.count && !read_pool(&reading, err))
        return false;
    VEC_EACH(path, &input->files)
        if (!read_file(&reading, *path, err))
            return false;
    if (reading.read && !reading.taken)
        complain("--constraint is true of none of the %s read", counted(reading.read, "job").text);
    return true;
}

SurveyOptions survey_input_options(const SurveyInput *input)
{
    return (SurveyOptions){.quantum_mib = input->quantum_mib ? input->quantum_mib : 128,
                           .may_repeat = input->files.count > 0};
}

void survey_input_tell_repeats(const Survey *survey)
{
    if (survey->repeated)
        complain("counted each job once, and left out %s",
                 counted(survey->repeated, "repeated record").text);
}
