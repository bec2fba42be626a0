#include "listing/job_tables.h"

/* These have no value for a job that is not with Slurm. */
#define SLURM_NODE "isString(SlurmJobId) ? splitSlotName(RemoteHost)[1] : undefined"
#define SLURM_MEMORY "isString(SlurmJobId) ? strcat(MemoryInUse, \" MB\") : undefined"

#define IF_LEASED(mib) "isString(PlimsollTerms) ? strcat(" mib ", \" MB\") : undefined"
#define ROUNDED_LIMIT                                                                              \
    "MemoryProvisioned > RequestMemory ? (" IF_LEASED("MemoryProvisioned") ") : undefined"
#define WAITS_FOR "PlimsollWaitsForMemory =?= true ? \"memory\" : PlimsollWaitReason"

static const ColumnSpec OWNER[] = {
    {"OWNER", "Owner", -14, FIT_CUT, render_string, .missing = '?'},
    {0},
};

static const ColumnSpec OWNER_OR_NODE[] = {
    {"OWNER/NODENAME", "Owner", -17, FIT_CUT, render_dag_owner},
    {0},
};

static const ColumnSpec SUBMITTED[] = {
    {"  SUBMITTED", "QDate", 11, .render = render_date},
    {0},
};

static const ColumnSpec TIMES[][2] = {
    [TIME_OF_THIS_RUN] = {{"    RUN_TIME", "JobStatus", 12, .render = render_run_time}},
    [TIME_OF_ALL_RUNS] = {{"    RUN_TIME", "RemoteWallClockTime", 12,
                           .render = render_total_run_time}},
    [TIME_ON_CPU] = {{"    CPU_TIME", "RemoteUserCpu", 12, .render = render_duration}},
};

static const ColumnSpec ANY_JOB[] = {
    {"ST", "JobStatus", -2, .render = render_job_state},
    {"PRI", "JobPrio", -3, FIT_GROW, .format = "%d"},
    {"SIZE", "ImageSize", 4, FIT_GROW, render_size},
    OPTIONAL_TEXT("SLURM_ID", "SlurmJobId"),
    OPTIONAL_TEXT("NODE", SLURM_NODE),
    OPTIONAL_TEXT("MEM_NOW", SLURM_MEMORY),
    {"CMD", "Cmd", .render = render_command},
    {0},
};

static const ColumnSpec RUNNING_JOB[] = {
    {"HOST(S)", "RemoteHost", -1, FIT_GROW, render_string},
    OPTIONAL_TEXT("SLURM_ID", "SlurmJobId"),
    OPTIONAL_TEXT("MEM_NOW", SLURM_MEMORY),
    OPTIONAL_TEXT("REQUEST", IF_LEASED("RequestMemory")),
    OPTIONAL_TEXT("LIMIT", ROUNDED_LIMIT),
    OPTIONAL_TEXT("LEASE", IF_LEASED("PlimsollLease")),
    OPTIONAL_TEXT("IN_USE", IF_LEASED("MemoryInUse")),
    OPTIONAL_TEXT("WAITS_FOR", WAITS_FOR),
    {0},
};

static const ColumnSpec JOB_MEMORY[] = {
    {"TERMS", "PlimsollTerms ?: \"reserved\"", -8, FIT_GROW, render_string},
    {"REQUEST", "RequestMemory", 7, FIT_GROW, .format = "%d"},
    {"  LIMIT", "MemoryProvisioned", 7, FIT_GROW, .format = "%d"},
    {"  LEASE", "PlimsollLease ?: MemoryProvisioned", 7, FIT_GROW, .format = "%d"},
    {" IN_USE", "MemoryInUse", 7, FIT_GROW, .format = "%d"},
    {"   PEAK", "MemoryUsage", 7, FIT_GROW, .format = "%d"},
    OPTIONAL_TEXT("WAITS_FOR", "JobStatus == 7 ? \"continue\" : " WAITS_FOR),
    {0},
};

static const ColumnSpec IDLE_JOB[] = {
    {"UNIVERSE", "JobUniverse", -9, .render = render_universe},
    {"CPUS", "RequestCpus", 4, FIT_GROW, .format = "%d"},
    {"MEMORY", "RequestMemory", 6, FIT_GROW, .format = "%d"},
    {"STARTS", "NumJobStarts ?: 0", 6, FIT_GROW},
    OPTIONAL_TEXT("SLURM_ID", "SlurmJobId"),
    OPTIONAL_TEXT("WAITS_FOR", "PlimsollWaitReason"),
    {"LAST_HOST", "LastRemoteHost"},
    {0},
};

static const ColumnSpec HELD_JOB[] = {
    {"HELD_SINCE", "EnteredCurrentStatus", 11, .render = render_date},
    {"CODE/SUB", "HoldReasonCode", -8, FIT_GROW, render_hold_code},
    {"HOLD_REASON", "strcat(HoldReason, \" -- \", PlimsollAdvice) ?: HoldReason",
     .render = render_string},
    {0},
};

static const ColumnSpec JOB_TRANSFERS[] = {
    {"RUNS", "NumJobStarts ?: 0", 4, FIT_GROW},
    {"ST", "JobStatus", -2, .render = render_job_state},
    {" INPUT", "BytesRecvd ?: 0", 10, FIT_GROW, .format = "%.1f"},
    {" OUTPUT", "BytesSent ?: 0", 10, FIT_GROW, .format = "%.1f"},
    {" RATE", "(BytesRecvd ?: 0) + (BytesSent ?: 0)", 10, FIT_GROW, .format = "%.1f"},
    {"MISC", "JobUniverse"},
    {0},
};

static const ColumnSpec GRID_JOB[] = {
    {"STATUS", "GridJobStatus", -10, FIT_GROW, render_string},
    {"GRID->MANAGER    HOST", "GridResource", -27, FIT_GROW, render_string},
    {"GRID_JOB_ID", "GridJobId", .render = render_string},
    {0},
};

void queue_table(Layout *layout, JobTableStyle style)
{
    static const ColumnSpec *const last_columns[] = {
        [JOB_TABLE_ALL] = ANY_JOB,       [JOB_TABLE_RUNNING] = RUNNING_JOB,
        [JOB_TABLE_MEMORY] = JOB_MEMORY, [JOB_TABLE_IDLE] = IDLE_JOB,
        [JOB_TABLE_HELD] = HELD_JOB,     [JOB_TABLE_TRANSFERS] = JOB_TRANSFERS,
        [JOB_TABLE_GRID] = GRID_JOB,
    };
    layout_add_job_id(layout);
    layout_add_table(layout,
                     style.node_names && style.table == JOB_TABLE_ALL ? OWNER_OR_NODE : OWNER);
    if (style.table == JOB_TABLE_ALL || style.table == JOB_TABLE_RUNNING) {
        layout_add_table(layout, SUBMITTED);
        layout_add_table(layout, TIMES[style.time]);
    }
    layout_add_table(layout, last_columns[style.table]);
}

void history_table(Layout *layout)
{
    static const ColumnSpec id[] = {{" ID", "ClusterId", -12, .render = render_job_id}, {0}};
    static const ColumnSpec outcome[] = {
        {"  RUN_TIME", "RemoteWallClockTime ?: RemoteUserCpu ?: 0", 12, .render = render_duration},
        {"ST", "JobStatus", -2, .render = render_job_state},
        {"  COMPLETED", "CompletionDate", 11, .render = render_date},
        {"CMD", "Cmd", .render = render_command},
        {0},
    };
    layout_add_table(layout, id);
    layout_add_table(layout, OWNER);
    layout_add_table(layout, SUBMITTED);
    layout_add_table(layout, outcome);
}
