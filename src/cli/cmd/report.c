#include "report/report.h"

#include "base/counts.h"
#include "cli/output.h"
#include "cli/survey_input.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/resources.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { FLAG_OUTPUT = 1, FLAG_TITLE };

static const Flag flags[] = {
    {FLAG_OUTPUT, "-o|utput", "FILE", "write the page there; - is standard output"},
    {FLAG_TITLE, "--title", "TEXT", "the heading of the page"},
    {0},
};

static void take_job(void *report, const Ad *job)
{
    report_add(report, job);
}

static bool is_an_input(const SurveyInput *input, const char *path)
{
    struct stat output, file;
    VEC_EACH(name, &input->files)
        if (stat(path, &output) == 0 && stat(*name, &file) == 0 && file.st_dev == output.st_dev &&
            file.st_ino == output.st_ino)
            return true;
    return false;
}

/* A web server never sees half a page; but a link or a device is written through, not replaced. */
static bool save(const char *path, Str page, Error *err)
{
    struct stat status;
    if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
        return file_replace(path, page, 0666, FILE_ATOMIC, err);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return (fd >= 0 && fd_write_all(fd, page)) || fail_errno(err, "cannot write %s", path);
}

static bool make_page(const SurveyInput *input, const char *path, const char *title, Error *err)
{
    AUTO_BUF Buf page = {0};
    Report *report = report_new(survey_input_options(input));
    bool ok = survey_input_read(input, (JobSink){take_job, report}, err);
    size_t jobs = 0;
    if (ok) {
        Amounts machine = {
            {[RESOURCE_CPUS] = usable_cpus(""), [RESOURCE_MEMORY] = usable_memory_mib("")}};
        const Survey *survey = report_write(report, &page, title, &machine, clock_epoch_s());
        survey_input_tell_repeats(survey);
        jobs = survey->jobs.count;
    }
    report_free(report);
    if (ok && strcmp(path, "-") == 0) {
        out_write(&page);
        return true;
    }
    if (!ok || !save(path, buf_str(&page), err))
        return false;
    say("Wrote %s, on %s.", path, counted(jobs, "job").text);
    return true;
}

static int run(Args *args)
{
    SurveyInput input = {0};
    const char *path = NULL, *title = "Memory requested and used";
    while (args_next(args)) {
        if (args->id == FLAG_OUTPUT)
            path = args->value;
        else if (args->id == FLAG_TITLE)
            title = args->value;
        else
            survey_input_take(&input, args);
    }
    if (!path)
        args_refuse(args, "say where the page should go, as in -o report.html");
    if (is_an_input(&input, path))
        args_refuse(args, "the page would replace %s, which it is to be made from", path);

    Error err;
    bool ok = make_page(&input, path, title, &err);
    arena_free(&input.arena);
    return ok ? 0 : complain_of(&err, 2);
}

const Command report_command = {
    .name = "report",
    .summary = "Show requests against use, as one web page",
    .usage = "[OPTION...] [FILE...] -o FILE.html",
    .description =
        "Reads what advise reads: job event logs, history files, the output of condor_q -long or "
        "-json, or CSV traces; with no FILE, the pool. The page shows waste by owner and by "
        "program, requests against use, what each program should request, what --pack would gain, "
        "holds and retries by cause, and memory over time. It is one file that needs no network, "
        "so it can be mailed.",
    .examples = "plimsoll report -o memory.html\n"
                "condor_history -long | plimsoll report - --title 'March' -o march.html",
    .flags = {flags, survey_input_flags},
    .run = run,
};
