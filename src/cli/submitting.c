#include "cli/submitting.h"

#include "check/check.h"
#include "cli/output.h"
#include "cli/pool_client.h"

void submitting_print_findings(const Findings *findings)
{
    AUTO_BUF Buf text = {0};
    findings_render(&text, findings, SEVERITY_WARNING, wants_colour(stderr));
    (void)fputs(buf_cstr(&text), stderr);
}

static void warn(void *context __attribute__((unused)), Origin origin, const char *text)
{
    AUTO_BUF Buf place = {0};
    origin_format(&place, origin);
    say_aside("%s: warning: %s", buf_cstr(&place), text);
}

static bool commit(const Submission *submission, Error *err)
{
    bool committed = client_commit(submission->client, submission->must_be_runnable, err);
    pool_print_notes(submission->client);
    pool_compare_config(submission->client);
    return committed;
}

bool submitting_queue(Submission *submission, SubmitFile *file, Error *err)
{
    if (!submission_send(submission, file, warn, err))
        return false;
    if (!submission->unchecked) {
        Findings findings = check_submit(file->macros.arena, file);
        submitting_print_findings(&findings);
    }
    if (!submission->clusters.count)
        return true;
    if (submission->client && !commit(submission, err))
        return false;
    (void)fprintf(stderr, STR_FMT, STR_ARG(submission->ladders));
    return true;
}
