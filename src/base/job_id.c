#include "base/job_id.h"

#include "base/alloc.h"

#include <stdio.h>

static bool parse_part(Str text, int32_t *part)
{
    int64_t number;
    if (text.len == 0 || !ascii_is_digit(text.ptr[0]) || !str_to_int(text, &number) ||
        number > INT32_MAX)
        return false;
    *part = (int32_t)number;
    return true;
}

bool job_id_parse(Str text, JobId *id)
{
    Str cluster, proc;
    str_cut(text, '.', &cluster, &proc);
    id->proc = ANY_PROC;
    return parse_part(cluster, &id->cluster) && (proc.len == 0 || parse_part(proc, &id->proc));
}

ShortText job_id_text(JobId id)
{
    ShortText out;
    if (id.proc == ANY_PROC)
        snprintf(out.text, sizeof out.text, "%d", id.cluster);
    else
        snprintf(out.text, sizeof out.text, "%d.%d", id.cluster, id.proc);
    return out;
}

const char *hold_code_name(ReasonCode code)
{
    static const char *const names[] = {
        [REASON_USER_REQUEST] = "UserRequest",
        [REASON_JOB_POLICY] = "JobPolicy",
        [REASON_JOB_POLICY_UNDEFINED] = "JobPolicyUndefined",
        [REASON_CANNOT_EXECUTE] = "FailedToCreateProcess",
        [REASON_CANNOT_OPEN_OUTPUT] = "UnableToOpenOutput",
        [REASON_CANNOT_OPEN_INPUT] = "UnableToOpenInput",
        [REASON_OUTPUT_TRANSFER] = "TransferOutputError",
        [REASON_INPUT_TRANSFER] = "TransferInputError",
        [REASON_CANNOT_ENTER_IWD] = "IwdError",
        [REASON_STARTD_HELD] = "StartdHeldJob",
        [REASON_SYSTEM_POLICY] = "SystemPolicy",
        [REASON_OUT_OF_RESOURCES] = "JobOutOfResources",
        [REASON_JOB_DURATION] = "JobDurationExceeded",
        [REASON_EXECUTE_DURATION] = "JobExecuteExceeded",
    };
    return (size_t)code < COUNT_OF(names) && names[code] ? names[code] : "Unspecified";
}
