/* A job's name, "CLUSTER.PROC", and the numbers that HTCondor gives to its states and holds. */
#pragma once

#include "base/units.h"

typedef struct {
    int32_t cluster;
    int32_t proc; /* ANY_PROC names the whole cluster */
} JobId;

enum { ANY_PROC = -1 };

/* The values of JobStatus. */
typedef enum {
    JOB_IDLE = 1,
    JOB_RUNNING = 2,
    JOB_REMOVED = 3,
    JOB_COMPLETED = 4,
    JOB_HELD = 5,
    JOB_TRANSFERRING_OUTPUT = 6,
    JOB_SUSPENDED = 7,
} JobStatus;

enum { JOB_STATUS_COUNT = JOB_SUSPENDED + 1 };

/* The values of HoldReasonCode (below 1000) and VacateReasonCode (all). */
typedef enum {
    REASON_NONE = 0,
    REASON_USER_REQUEST = 1,
    REASON_JOB_POLICY = 3,
    REASON_JOB_POLICY_UNDEFINED = 5,
    REASON_CANNOT_EXECUTE = 6,
    REASON_CANNOT_OPEN_OUTPUT = 7,
    REASON_CANNOT_OPEN_INPUT = 8,
    REASON_OUTPUT_TRANSFER = 12,
    REASON_INPUT_TRANSFER = 13,
    REASON_CANNOT_ENTER_IWD = 14,
    REASON_SUBMITTED_ON_HOLD = 15,
    REASON_MISSED_DEFERRAL = 20,
    REASON_STARTD_HELD = 21,
    REASON_SYSTEM_POLICY = 26,
    REASON_BAD_CALENDAR = 27,
    REASON_OUT_OF_RESOURCES = 34,
    REASON_JOB_DURATION = 46,
    REASON_EXECUTE_DURATION = 47,
    REASON_VACATE_JOB_POLICY = 1000,
    REASON_VACATE_SYSTEM_POLICY = 1001,
    REASON_VACATE_COMMAND = 1004,
    REASON_VACATE_UNSPECIFIED = 1005,
    REASON_VACATE_STARTER_ERROR = 1007,
    REASON_VACATE_PREEMPT = 1011,
    REASON_VACATE_SHUTDOWN = 1013,
    REASON_VACATE_REMOVED = 1023,
} ReasonCode;

enum { SUBCODE_MEMORY = 102, SUBCODE_DISK = 104 };

/* The values of JobUniverse. */
typedef enum {
    UNIVERSE_VANILLA = 5,
    UNIVERSE_SCHEDULER = 7,
    UNIVERSE_GRID = 9,
    UNIVERSE_JAVA = 10,
    UNIVERSE_PARALLEL = 11,
    UNIVERSE_LOCAL = 12,
    UNIVERSE_VM = 13,
} Universe;

/* HTCondor cuts slots in steps of this unless it is told otherwise, so it is the least request. */
enum { USUAL_QUANTUM_MIB = 128 };

/* A job as one integer, in which a cluster is a range. The store keeps these. */
static inline int64_t job_key(JobId id)
{
    return (int64_t)((uint64_t)id.cluster << 32 | (uint32_t)id.proc);
}

static inline JobId job_of_key(int64_t key)
{
    return (JobId){(int32_t)(key >> 32), (int32_t)(key & INT32_MAX)};
}

static inline bool job_id_equal(JobId a, JobId b)
{
    return a.cluster == b.cluster && a.proc == b.proc;
}

/* Reads "12.3", or "12" for the whole cluster. */
bool job_id_parse(Str text, JobId *id);

/* The reverse. */
ShortText job_id_text(JobId id);

/* "UserRequest" and so on: the keys of NumHoldsByReason. */
const char *hold_code_name(ReasonCode code);
