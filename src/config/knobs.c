#include "config/knobs.h"

#include "base/alloc.h"

/* clang-format off */
const Knob all_knobs[] = {
    /* The pool */
    {"PLIMSOLL_ENGINE", "local", KNOB_TEXT, "Where jobs run: `local` or `slurm`"},
    {"PLIMSOLL_IDLE_EXIT", "30", KNOB_SECONDS, "How long an idle service waits before it exits"},
    {"PLIMSOLL_MAX_HISTORY", "1000000", KNOB_COUNT, "Finished jobs kept in the history"},
    {"EVENT_LOG", NULL, KNOB_PATH, "A log of every job's events"},
    {"EVENT_LOG_USE_XML", "false", KNOB_BOOL, "Whether it is in XML"},
    {"EVENT_LOG_JOB_AD_INFORMATION_ATTRS", NULL, KNOB_LIST, "Attributes of the job to log there after each event"},
    {"JOB_EPOCH_HISTORY", NULL, KNOB_PATH, "A file that gains a job's ad at the end of each run"},
    {"JOB_EPOCH_HISTORY_DIR", NULL, KNOB_PATH, "A folder that gains the same, in a file for each job"},
    {"START_LOCAL_UNIVERSE", "true", KNOB_EXPRESSION, "When a job of the local universe may start, as by `TotalLocalJobsRunning`"},
    {"START_SCHEDULER_UNIVERSE", "true", KNOB_EXPRESSION, "The same for the scheduler universe, with `TotalSchedulerJobsRunning`"},
    {"CONDOR_Q_DASH_BATCH_IS_DEFAULT", "true", KNOB_BOOL, "Whether `q` has a row for each batch"},
    {"Q_DEFAULT_PRINT_FORMAT_FILE", NULL, KNOB_PATH, "A print format for `q -nobatch`"},
    {"Q_DEFAULT_*_PRINT_FORMAT_FILE", NULL, KNOB_PATH, "The same for `RUN`, `IDLE`, `HOLD`, `DAG`, `MEMORY`, `IO` or `GRID`"},
    {"MEMORY", "$(DETECTED_MEMORY)", KNOB_MIB, "Memory of the local pool"},
    {"RESERVED_MEMORY", "0", KNOB_MIB, "Taken from `MEMORY`, for other uses"},
    {"NUM_CPUS", "$(DETECTED_CPUS_LIMIT)", KNOB_COUNT, "CPUs of the local pool"},
    {"DISK", NULL, KNOB_KIB, "Disk of the local pool; by default, what is free in `EXECUTE`"},
    {"EXECUTE", NULL, KNOB_PATH, "Holds jobs' scratch folders; by default, in /var/tmp or the pool's folder"},
    {"MACHINE_RESOURCE_*", NULL, KNOB_TEXT, "A further resource: a count, or a list of ids"},
    {"STARTD_ATTRS", NULL, KNOB_LIST, "Macros to publish as attributes of the slot"},
    {"MODIFY_REQUEST_EXPR_REQUESTMEMORY", "quantize(RequestMemory,{128})", KNOB_EXPRESSION, "The slot's `Memory`, from the request"},
    {"MODIFY_REQUEST_EXPR_REQUESTCPUS", "quantize(RequestCpus,{1})", KNOB_EXPRESSION, "The slot's `Cpus`, from the request"},
    {"MODIFY_REQUEST_EXPR_REQUESTDISK", "quantize(RequestDisk,{Target.DiskQuantum?:1024})", KNOB_EXPRESSION, "The slot's `Disk`, from the request"},
    {"STARTER_JOB_ENVIRONMENT", NULL, KNOB_TEXT, "Variables to add to every job's environment"},
    {"STARTER_NUM_THREADS_ENV_VARS", "CUBACORES GOMAXPROCS JULIA_NUM_THREADS MKL_NUM_THREADS NUMEXPR_NUM_THREADS OMP_NUM_THREADS OMP_THREAD_LIMIT OPENBLAS_NUM_THREADS PYTHON_CPU_COUNT ROOT_MAX_THREADS TF_LOOP_PARALLEL_ITERATIONS TF_NUM_THREADS", KNOB_LIST, "Variables that are set to the job's number of CPUs"},
    {"JOB_RENICE_INCREMENT", NULL, KNOB_EXPRESSION, "How much nicer jobs are than their submitter"},

    /* Containers, Java and URLs */
    {"SINGULARITY", NULL, KNOB_PATH, "Apptainer; by default, `apptainer` or `singularity` on the `PATH`"},
    {"SINGULARITY_BIND_EXPR", "SingularityBind", KNOB_TEXT, "Further folders that a container sees: `SOURCE[:PLACE[:ro]]`, as a list or an expression"},
    {"SINGULARITY_TARGET_DIR", NULL, KNOB_PATH, "Where a job's folder is within its container"},
    {"SINGULARITY_EXTRA_ARGUMENTS", NULL, KNOB_TEXT, "Further arguments for `apptainer exec`"},
    {"PLIMSOLL_UNPACK_IMAGES", "true", KNOB_BOOL, "Jobs run in an unpacked copy of a SIF file"},
    {"PLIMSOLL_IMAGE_DAYS", "7", KNOB_COUNT, "Days for which an unused image is kept"},
    {"JAVA", NULL, KNOB_PATH, "The JVM; by default, `java` on the `PATH`"},
    {"JAVA_CLASSPATH_DEFAULT", ".", KNOB_LIST, "The start of every class path"},
    {"JAVA_EXTRA_ARGUMENTS", NULL, KNOB_TEXT, "Further arguments for the JVM"},
    {"FILETRANSFER_PLUGINS", NULL, KNOB_LIST, "Programs that serve further schemes of URL"},
    {"MAX_FILE_TRANSFER_PLUGIN_LIFETIME", "72000", KNOB_SECONDS, "The longest that curl, a plugin or the fetch of an image may take"},
    {"PLIMSOLL_URL_TRIES", "5", KNOB_COUNT, "Tries of curl for a file, if the network or the server fails"},
    {"PLIMSOLL_URL_STALL_TIME", "120", KNOB_SECONDS, "How long a try may stand still"},

    /* Credentials */
    {"SEC_CREDENTIAL_DIRECTORY_OAUTH", NULL, KNOB_PATH, "Holds tokens, as `USER/SERVICE.use`; by default, `credentials` in the pool's folder"},
    {"SEC_CREDENTIAL_REFRESH", "5", KNOB_SECONDS, "Between looks for a running job's renewed credentials; 0 is never"},
    {"CRED_MIN_TIME_LEFT", "120", KNOB_SECONDS, "A submit refuses a proxy that has less time left"},

    /* Slurm */
    {"PLIMSOLL_SLURM_PARTITION", NULL, KNOB_TEXT, "For `sbatch --partition`"},
    {"PLIMSOLL_SLURM_ACCOUNT", NULL, KNOB_TEXT, "For `sbatch --account`"},
    {"PLIMSOLL_SLURM_QOS", NULL, KNOB_TEXT, "For `sbatch --qos`"},
    {"PLIMSOLL_SLURM_ARGS", NULL, KNOB_TEXT, "Further arguments for `sbatch`"},
    {"PLIMSOLL_SLURM_MAX_JOBS", "1000", KNOB_COUNT, "Jobs handed to Slurm at a time"},
    {"PLIMSOLL_SLURM_POLL_INTERVAL", "10", KNOB_SECONDS, "Between calls of `squeue`"},
    {"PLIMSOLL_SLURM_PACK_TIME", "60", KNOB_SECONDS, "A task younger than this takes another job; 0 is never"},
    {"PLIMSOLL_SLURM_MEMORY_MARGIN", "64", KNOB_MIB, "Asked of Slurm above the job's limit"},
    {"PLIMSOLL_SLURM_MEMORY_OPTION", "mem", KNOB_TEXT, "How `sbatch` is first asked for memory: `mem`, `mem-per-cpu` or `none`"},
    {"PLIMSOLL_SLURM_WORKER_CPUS", NULL, KNOB_COUNT, "CPUs of each worker; with its memory, this turns workers on"},
    {"PLIMSOLL_SLURM_WORKER_MEMORY", NULL, KNOB_MIB, "Memory that each worker has for jobs"},
    {"PLIMSOLL_SLURM_WORKER_GPUS", NULL, KNOB_COUNT, "GPUs of each worker that is for jobs that need them"},
    {"PLIMSOLL_SLURM_WORKER_TIME", NULL, KNOB_SECONDS, "How long a worker lasts; by default, the partition decides"},
    {"PLIMSOLL_SLURM_WORKER_IDLE", "15", KNOB_SECONDS, "How long a worker waits for a job before it leaves"},
    {"PLIMSOLL_SLURM_MAX_WORKERS", "10", KNOB_COUNT, "Workers at a time, running or in Slurm's queue"},
    {"PLIMSOLL_SLURM_RESULT_WAIT", "120", KNOB_SECONDS, "How long to wait for a finished task's result file"},

    /* The memory limit */
    {"CGROUP_MEMORY_LIMIT_POLICY", NULL, KNOB_TEXT, "`hard`, `custom` or `none`; if unset, `hard`, unless `PREEMPT` limits memory"},
    {"CGROUP_HARD_MEMORY_LIMIT_EXPR", NULL, KNOB_EXPRESSION, "The limit in MiB under `custom`"},
    {"PLIMSOLL_METER", "auto", KNOB_TEXT, "How memory is measured: `auto`, `cgroup` or `procfs`"},
    {"GROW_IN_PLACE", "true", KNOB_BOOL, "A job takes its next retry step without restarting"},
    {"PLIMSOLL_GROW_WAIT", NULL, KNOB_SECONDS, "The longest that a job waits for room beyond its request; if unset, while others run"},
    {"PLIMSOLL_PACK", "false", KNOB_BOOL, "A request is a ceiling, and the machine is filled by what jobs use"},
    {"LEND_SPARE_MEMORY", "false", KNOB_BOOL, "A job with no step left may use unclaimed memory"},

    /* Policy on the slot */
    {"START", "True", KNOB_EXPRESSION, "Whether a job may start"},
    {"WANT_SUSPEND", "False", KNOB_EXPRESSION, "Whether `SUSPEND` is consulted instead of `PREEMPT`"},
    {"SUSPEND", "False", KNOB_EXPRESSION, "When to suspend a job"},
    {"CONTINUE", "True", KNOB_EXPRESSION, "When to resume it"},
    {"PREEMPT", "False", KNOB_EXPRESSION, "When to evict a job"},
    {"WANT_HOLD", NULL, KNOB_EXPRESSION, "Whether an evicted job is held instead of restarted"},
    {"WANT_HOLD_REASON", NULL, KNOB_EXPRESSION, "The text of that hold"},
    {"WANT_HOLD_SUBCODE", NULL, KNOB_EXPRESSION, "Its subcode"},
    {"WANT_VACATE", "True", KNOB_EXPRESSION, "Whether an evicted job gets its kill signal before SIGKILL"},
    {"KILL", "False", KNOB_EXPRESSION, "When to stop waiting for it to exit"},
    {"MAXJOBRETIREMENTTIME", NULL, KNOB_EXPRESSION, "Seconds from its start for which a job is spared"},
    {"MachineMaxVacateTime", "$(MaxVacateTime)", KNOB_EXPRESSION, "Seconds from the kill signal to SIGKILL"},

    /* Policy on the queue */
    {"SYSTEM_PERIODIC_*_NAMES", NULL, KNOB_LIST, "The named rules of one kind, in order"},
    {"SYSTEM_PERIODIC_*_REASON", NULL, KNOB_EXPRESSION, "A rule's text"},
    {"SYSTEM_PERIODIC_*_SUBCODE", NULL, KNOB_EXPRESSION, "A rule's subcode"},
    {"SYSTEM_PERIODIC_HOLD", NULL, KNOB_EXPRESSION, "When to hold a job"},
    {"SYSTEM_PERIODIC_RELEASE", NULL, KNOB_EXPRESSION, "When to release a job"},
    {"SYSTEM_PERIODIC_REMOVE", NULL, KNOB_EXPRESSION, "When to remove a job"},
    {"SYSTEM_PERIODIC_VACATE", NULL, KNOB_EXPRESSION, "When to evict a job"},
    {"SYSTEM_PERIODIC_HOLD_*", NULL, KNOB_EXPRESSION, "A named rule to hold"},
    {"SYSTEM_PERIODIC_RELEASE_*", NULL, KNOB_EXPRESSION, "A named rule to release"},
    {"SYSTEM_PERIODIC_REMOVE_*", NULL, KNOB_EXPRESSION, "A named rule to remove"},
    {"SYSTEM_PERIODIC_VACATE_*", NULL, KNOB_EXPRESSION, "A named rule to evict"},
    {"SYSTEM_MAX_RELEASES", "-1", KNOB_COUNT, "Holds after which no rule releases a job; -1 is no limit"},
    {"PLIMSOLL_MAX_EVICTIONS", "5", KNOB_COUNT, "Evictions by one rule before a job is held"},
    {"PLIMSOLL_WARN_ONLY", NULL, KNOB_LIST, "Rules that only log what they would have done"},

    /* Submitting */
    {"SUBMIT_REQUIREMENT_NAMES", NULL, KNOB_LIST, "The submit requirements, in order"},
    {"SUBMIT_REQUIREMENT_*_REASON", NULL, KNOB_EXPRESSION, "What a refused user is told"},
    {"SUBMIT_REQUIREMENT_*_IS_WARNING", NULL, KNOB_BOOL, "Warn instead of refusing"},
    {"SUBMIT_REQUIREMENT_*", NULL, KNOB_EXPRESSION, "What must be true of a submitted job"},
    {"JOB_TRANSFORM_NAMES", NULL, KNOB_LIST, "The transforms, in order"},
    {"JOB_TRANSFORM_*", NULL, KNOB_TEXT, "Changes to make to each submitted job"},
    {"SUBMIT_ATTRS", NULL, KNOB_LIST, "Macros to add as attributes of every job"},
    {"SUBMIT_EXPRS", NULL, KNOB_LIST, "The old name of `SUBMIT_ATTRS`"},
    {"MAX_JOBS_PER_SUBMISSION", NULL, KNOB_COUNT, "The most jobs in one submit"},
    {"MAX_JOBS_PER_OWNER", "100000", KNOB_COUNT, "If you set it, a submit that would put more jobs in the queue is refused"},
    {"EXTENDED_SUBMIT_COMMANDS", NULL, KNOB_TEXT, "Further submit commands, each with a sample of its type"},
    {"JOB_DEFAULT_REQUESTMEMORY", "128", KNOB_EXPRESSION, "The request of a job that states none; if unset, `auto` from 128"},
    {"JOB_DEFAULT_REQUESTCPUS", "1", KNOB_EXPRESSION, "The same for CPUs"},
    {"JOB_DEFAULT_REQUESTDISK", "MAX({1024, (TransferInputSizeMB+1) * 1.25}) * 1024", KNOB_EXPRESSION, "The same for disk"},
    {"JOB_DEFAULT_REQUESTGPUS", NULL, KNOB_EXPRESSION, "The same for GPUs"},
    {"JOB_DEFAULT_LEASE_DURATION", "2400", KNOB_SECONDS, "The default `job_lease_duration`"},
    {"JOB_DEFAULT_NOTIFICATION", NULL, KNOB_TEXT, "The default `notification`"},
    {"DEFAULT_JOB_MAX_RETRIES", "2", KNOB_COUNT, "The default `max_retries` of a job with `retry_until`"},
    {"DEFAULT_UNIVERSE", NULL, KNOB_TEXT, "The default `universe`"},
    {"DEFAULT_RANK", NULL, KNOB_EXPRESSION, "The default `rank`"},
    {"APPEND_RANK", NULL, KNOB_EXPRESSION, "Added to every `rank`"},
    {"APPEND_REQUIREMENTS", NULL, KNOB_EXPRESSION, "Joined to every `requirements`"},
    {"APPEND_REQ_VANILLA", NULL, KNOB_EXPRESSION, "The same, for the vanilla universe"},
    {"SUBMIT_REQUEST_MISSING_UNITS", NULL, KNOB_TEXT, "`warn` or `error` for a size with no unit"},
    {"SUBMIT_ALLOW_GETENV", "true", KNOB_BOOL, "Whether `getenv = true` is allowed"},
    {"SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES", NULL, KNOB_TEXT, "The default `should_transfer_files`"},
    {"ON_EVICT_CHECK_RequestMemory_REQUIREMENTS", NULL, KNOB_EXPRESSION, "The test written into a job's retry transform"},
    {"FILESYSTEM_DOMAIN", "$(FULL_HOSTNAME)", KNOB_TEXT, "Names the shared filesystem in jobs' requirements"},

    /* DAGs */
    {"DAGMAN_MAX_JOBS_IDLE", "1000", KNOB_COUNT, "The default `-maxidle`"},
    {"DAGMAN_MAX_JOBS_SUBMITTED", "0", KNOB_COUNT, "The default `-maxjobs`; 0 is no limit"},
    {"DAGMAN_MAX_PRE_SCRIPTS", "20", KNOB_COUNT, "PRE scripts at a time"},
    {"DAGMAN_MAX_POST_SCRIPTS", "20", KNOB_COUNT, "POST scripts at a time"},
    {"DAGMAN_ALWAYS_RUN_POST", "false", KNOB_BOOL, "Run a POST script even if the PRE script failed"},
    {"DAGMAN_MANAGER_JOB_APPEND_GETENV", NULL, KNOB_LIST, "Further variables for a DAG's own job"},
    {"DAGMAN_AUTO_RESCUE", "true", KNOB_BOOL, "Start from the newest rescue file"},
    {"DAGMAN_MAX_RESCUE_NUM", "100", KNOB_COUNT, "The most rescue files"},
    {"DAGMAN_DEFAULT_APPEND_VARS", "false", KNOB_BOOL, "`VARS` override the submit file"},
    {"DAGMAN_RETRY_NODE_FIRST", "false", KNOB_BOOL, "A retried node goes before other ready nodes"},
    {"DAGMAN_SUBMIT_DEPTH_FIRST", "false", KNOB_BOOL, "Children go before other ready nodes"},
    {"DAGMAN_RESET_RETRIES_UPON_RESCUE", "true", KNOB_BOOL, "A rescue file restores every node's retries"},
    {"DAGMAN_DEFAULT_PRIORITY", "0", KNOB_COUNT, "The default `-priority`"},
    {"DAGMAN_MAX_HOLD_SCRIPTS", "20", KNOB_COUNT, "HOLD scripts at a time"},
    {"DAGMAN_MAX_JOB_HOLDS", "100", KNOB_COUNT, "Holds after which a node's jobs are removed"},
    {"DAGMAN_NODE_JOB_FAILURE_TOLERANCE", "0", KNOB_COUNT, "Jobs of a node that may fail"},
    {"DAGMAN_REMOVE_JOB_LIST_ON_FAILURE", "true", KNOB_BOOL, "A failed node's other jobs are removed"},
    {"DAGMAN_PROHIBIT_MULTI_JOBS", "false", KNOB_BOOL, "A node with several jobs fails"},
    {"DAGMAN_SUPPRESS_JOB_LOGS", "false", KNOB_BOOL, "Nodes' jobs write no `log` of their own"},
    {"DAGMAN_SUPPRESS_NOTIFICATION", "false", KNOB_BOOL, "Nodes' jobs have `notification = never`"},
    {"DAGMAN_SUBMIT_DELAY", "0", KNOB_SECONDS, "Before each node is submitted"},
    {"DAGMAN_METRICS_FILE_VERSION", "2", KNOB_COUNT, "The form of the metrics file"},
    {"DAGMAN_REPORT_GRAPH_METRICS", "false", KNOB_BOOL, "That file also describes the graph"},
    {"DAGMAN_GENERATE_SUBDAG_SUBMITS", "true", KNOB_BOOL, "Write each sub-DAG's submit file"},
    {"DAGMAN_USE_DIRECT_SUBMIT", "true", KNOB_BOOL, "If false, every `queue` statement of a node is read"},
    {"DAGMAN_INHERIT_ATTRS", NULL, KNOB_LIST, "Attributes of the DAG's own job to give its nodes"},
    {"DAGMAN_INHERIT_ATTRS_PREFIX", NULL, KNOB_TEXT, "Put before their names"},
    {"DAGMAN_DEFAULT_NODE_LOG", NULL, KNOB_TEXT, "The event log of the nodes"},
    {"DAGMAN_INSERT_SUB_FILE", NULL, KNOB_PATH, "The default `-insert_sub_file`"},
    {"DAGMAN_CONFIG_FILE", NULL, KNOB_PATH, "The default `-config`"},

    /* Checks */
    {"PLIMSOLL_CHECK_DECLARE", NULL, KNOB_LIST, "Names that are set where `check` cannot see; `*` stands for any text"},
    {"PLIMSOLL_CHECK_IGNORE", NULL, KNOB_LIST, "Kinds of finding to leave out"},

    /* Reading the config */
    {"LOCAL_CONFIG_DIR", NULL, KNOB_LIST, "Folders whose files are read next, by name"},
    {"LOCAL_CONFIG_DIR_EXCLUDE_REGEXP", "^(\\..*|#.*|.*~|.*\\.(pl|py|sh|rpmsave|rpmnew|dpkg-old|dpkg-dist|cfsaved))$", KNOB_TEXT, "Files in them to pass over"},
    {"LOCAL_CONFIG_FILE", NULL, KNOB_LIST, "Files to read after those, or one command ending in a bar"},
    {"REQUIRE_LOCAL_CONFIG_FILE", "true", KNOB_BOOL, "Whether a missing one is an error"},

    /* Accepted: every rule here is evaluated on live figures */
    {"PERIODIC_EXPR_INTERVAL", "60", KNOB_SECONDS, NULL},
    {"MAX_PERIODIC_EXPR_INTERVAL", "1200", KNOB_SECONDS, NULL},
    {"POLLING_INTERVAL", "5", KNOB_SECONDS, NULL},
    {"UPDATE_INTERVAL", "300", KNOB_SECONDS, NULL},
    {"PID_SNAPSHOT_INTERVAL", "15", KNOB_SECONDS, NULL},
    {"CGROUP_POLLING_INTERVAL", "5", KNOB_SECONDS, NULL},
    {"STARTER_INITIAL_UPDATE_INTERVAL", "8", KNOB_SECONDS, NULL},
    {"STARTER_UPDATE_INTERVAL", "300", KNOB_SECONDS, NULL},
    {"SHADOW_QUEUE_UPDATE_INTERVAL", "900", KNOB_SECONDS, NULL},
    {"NEGOTIATOR_INTERVAL", "60", KNOB_SECONDS, NULL},
    {"KILLING_TIMEOUT", "30", KNOB_SECONDS, NULL},
    {"CGROUP_IGNORE_CACHE_MEMORY", "true", KNOB_BOOL, NULL},
    {"MEMORY_USAGE_METRIC", "((ResidentSetSize+1023)/1024)", KNOB_EXPRESSION, NULL},
    {"IS_OWNER", "False", KNOB_EXPRESSION, NULL},
    {"RANK", NULL, KNOB_EXPRESSION, NULL},
    {"PREEMPTION_REQUIREMENTS", "False", KNOB_EXPRESSION, NULL},
    {"DAEMON_LIST", "MASTER", KNOB_LIST, NULL},
    {0},
};
/* clang-format on */

bool knob_pattern_covers(const char *pattern, Str name)
{
    size_t at = 0;
    for (; pattern[at] && pattern[at] != '*'; at++)
        if (at == name.len || ascii_lower(pattern[at]) != ascii_lower(name.ptr[at]))
            return false;
    if (!pattern[at])
        return at == name.len;
    return at < name.len &&
           str_ends_with_nocase(str_skip(name, at + 1), str_from(pattern + at + 1));
}

const Knob *knob_find(Str name)
{
    for (const Knob *knob = all_knobs; knob->name; knob++)
        if (knob_pattern_may_cover(knob->name, name) && knob_pattern_covers(knob->name, name))
            return knob;
    return NULL;
}

const char *knob_daemon(Str name)
{
    static const struct {
        const char *pattern, *daemon;
    } readers[] = {
        {"EXECUTE", "STARTD"},
        {"STARTER_*", "STARTER"},
        {"JOB_RENICE_INCREMENT", "STARTER"},
        {"MAX_JOBS_PER_*", "SCHEDD"},
        {"EXTENDED_SUBMIT_COMMANDS", "SCHEDD"},
    };
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (knob_pattern_covers(readers[i].pattern, name))
            return readers[i].daemon;
    return NULL;
}
