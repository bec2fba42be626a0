#include "submit/commands.h"

#include "base/map.h"

#define MOOT .support = SUPPORT_MOOT
#define NOTED(what) .support = SUPPORT_NOTED, .lack = (what)
#define REFUSED(what) .support = SUPPORT_REFUSED, .lack = (what)
#define NO_SIGNING REFUSED("sign URLs with storage keys; use a URL that is signed already")

/* clang-format off */
#define ROW(command, attr, type, ...) \
    {.name = (command), .attribute = (attr), .kind = SUBMIT_##type, __VA_ARGS__}

const SubmitCommand submit_commands[] = {
    [CMD_UNIVERSE] = ROW("universe", "JobUniverse", KEYWORD),
    [CMD_INITIALDIR] = ROW("initialdir", "Iwd", PATH, .alias = "initial_dir"),
    [CMD_EXECUTABLE] = ROW("executable", "Cmd", PATH),
    [CMD_SHELL] = ROW("shell", NULL, TEXT),
    [CMD_TRANSFER_EXECUTABLE] = ROW("transfer_executable", "TransferExecutable", BOOL),
    [CMD_IMAGE_SIZE] = ROW("image_size", "ImageSize", KIB),
    [CMD_ARGUMENTS] = ROW("arguments", "Arguments", TEXT, .alias = "args"),
    [CMD_ENVIRONMENT] = ROW("environment", "Environment", TEXT, .alias = "env"),
    [CMD_GETENV] = ROW("getenv", NULL, LIST, .alias = "get_env"),
    [CMD_INPUT] = ROW("input", "In", PATH, .alias = "stdin", .attribute_is_no_spelling = true),
    [CMD_TRANSFER_INPUT] = ROW("transfer_input", "TransferIn", BOOL),
    [CMD_STREAM_INPUT] = ROW("stream_input", "StreamIn", BOOL),
    [CMD_OUTPUT] = ROW("output", "Out", PATH, .alias = "stdout", .attribute_is_no_spelling = true),
    [CMD_TRANSFER_OUTPUT] = ROW("transfer_output", "TransferOut", BOOL),
    [CMD_STREAM_OUTPUT] = ROW("stream_output", "StreamOut", BOOL),
    [CMD_ERROR] = ROW("error", "Err", PATH, .alias = "stderr", .attribute_is_no_spelling = true),
    [CMD_TRANSFER_ERROR] = ROW("transfer_error", "TransferErr", BOOL),
    [CMD_STREAM_ERROR] = ROW("stream_error", "StreamErr", BOOL),
    [CMD_LOG] = ROW("log", "UserLog", PATH),
    [CMD_SKIP_FILECHECKS] = ROW("skip_filechecks", NULL, BOOL),
    [CMD_SHOULD_TRANSFER_FILES] = ROW("should_transfer_files", "ShouldTransferFiles", KEYWORD),
    [CMD_WHEN_TO_TRANSFER_OUTPUT] = ROW("when_to_transfer_output", "WhenToTransferOutput", KEYWORD),
    [CMD_TRANSFER_INPUT_FILES] = ROW("transfer_input_files", "TransferInput", FILES,
        .alias = "TransferInputFiles", .attribute_is_no_spelling = true),
    [CMD_TRANSFER_OUTPUT_FILES] = ROW("transfer_output_files", "TransferOutput", FILES,
        .alias = "TransferOutputFiles", .attribute_is_no_spelling = true),
    [CMD_TRANSFER_OUTPUT_REMAPS] = ROW("transfer_output_remaps", "TransferOutputRemaps", TEXT),
    [CMD_DISK_USAGE] = ROW("disk_usage", "DiskUsage", KIB),
    [CMD_REQUEST_MEMORY] = ROW("request_memory", "RequestMemory", MIB),
    [CMD_RETRY_REQUEST_MEMORY] = ROW("retry_request_memory", NULL, STEPS),
    [CMD_RETRY_REQUEST_MEMORY_INCREASE] = ROW("retry_request_memory_increase", NULL, STEPS),
    [CMD_RETRY_REQUEST_MEMORY_MAX] = ROW("retry_request_memory_max", NULL, STEPS),
    [CMD_REQUEST_CPUS] = ROW("request_cpus", "RequestCpus", EXPR),
    [CMD_REQUEST_DISK] = ROW("request_disk", "RequestDisk", KIB),
    [CMD_RETRY_REQUEST_DISK] = ROW("retry_request_disk", NULL, KIB),
    [CMD_REQUEST_GPUS] = ROW("request_gpus", "RequestGPUs", EXPR),
    [CMD_REQUIRE_GPUS] = ROW("require_gpus", "RequireGPUs", EXPR),
    [CMD_GPUS_MINIMUM_CAPABILITY] = ROW("gpus_minimum_capability", "GPUsMinCapability", EXPR),
    [CMD_GPUS_MAXIMUM_CAPABILITY] = ROW("gpus_maximum_capability", "GPUsMaxCapability", EXPR),
    [CMD_GPUS_MINIMUM_MEMORY] = ROW("gpus_minimum_memory", "GPUsMinMemory", MIB),
    [CMD_GPUS_MINIMUM_RUNTIME] = ROW("gpus_minimum_runtime", "GPUsMinRuntime", TEXT),
    [CMD_REQUIREMENTS] = ROW("requirements", "Requirements", EXPR),
    [CMD_RANK] = ROW("rank", "Rank", EXPR, .alias = "preferences", MOOT),
    [CMD_HOLD] = ROW("hold", NULL, BOOL),
    [CMD_MAX_RETRIES] = ROW("max_retries", "JobMaxRetries", INT),
    [CMD_RETRY_UNTIL] = ROW("retry_until", NULL, EXPR),
    [CMD_SUCCESS_EXIT_CODE] = ROW("success_exit_code", "JobSuccessExitCode", INT),
    [CMD_ON_EXIT_REMOVE] = ROW("on_exit_remove", "OnExitRemove", EXPR),
    [CMD_ON_EXIT_HOLD] = ROW("on_exit_hold", "OnExitHold", EXPR),
    [CMD_CHECKPOINT_EXIT_CODE] = ROW("checkpoint_exit_code", "SuccessCheckpointExitCode", INT),
    [CMD_NOTIFICATION] = ROW("notification", "JobNotification", KEYWORD, NOTED("send mail")),
    [CMD_BATCH_NAME] = ROW("batch_name", "JobBatchName", TEXT),
    [CMD_NICE_USER] = ROW("nice_user", "NiceUser", BOOL, MOOT),
    [CMD_ACCOUNTING_GROUP] = ROW("accounting_group", "AcctGroup", TEXT,
        .alias = "AccountingGroup", MOOT),
    [CMD_ACCOUNTING_GROUP_USER] = ROW("accounting_group_user", "AcctGroupUser", TEXT, MOOT),
    [CMD_CONCURRENCY_LIMITS] = ROW("concurrency_limits", "ConcurrencyLimits", LIST),
    [CMD_CONCURRENCY_LIMITS_EXPR] = ROW("concurrency_limits_expr", NULL, EXPR),
    [CMD_JOB_LEASE_DURATION] = ROW("job_lease_duration", "JobLeaseDuration", EXPR, MOOT),
    [CMD_DEFERRAL_TIME] = ROW("deferral_time", "DeferralTime", EXPR),
    [CMD_JAVA_VM_ARGS] = ROW("java_vm_args", "JavaVMArgs", TEXT, .alias = "java_vm_arguments"),
    [CMD_OUTPUT_DESTINATION] = ROW("output_destination", "OutputDestination", TEXT),
    [CMD_OUTPUT_DIRECTORY] = ROW("output_directory", "OutputDirectory", TEXT),
    [CMD_USE_OAUTH_SERVICES] = ROW("use_oauth_services", "OAuthServicesNeeded", LIST,
        .alias = "UseOAuthServices"),
    [CMD_USE_SCITOKENS] = ROW("use_scitokens", NULL, TEXT, .alias = "use_scitoken"),
    [CMD_SCITOKENS_FILE] = ROW("scitokens_file", "ScitokensFile", PATH),
    [CMD_USE_X509USERPROXY] = ROW("use_x509userproxy", NULL, BOOL),
    [CMD_X509USERPROXY] = ROW("x509userproxy", "x509userproxy", PATH),

    ROW("priority", "JobPrio", INT, .alias = "prio"),
    ROW("max_idle", "JobMaterializeMaxIdle", INT, .alias = "materialize_max_idle"),
    ROW("max_materialize", "JobMaterializeLimit", INT),
    ROW("periodic_hold", "PeriodicHold", EXPR),
    ROW("periodic_hold_reason", "PeriodicHoldReason", EXPR),
    ROW("periodic_hold_subcode", "PeriodicHoldSubCode", EXPR),
    ROW("periodic_release", "PeriodicRelease", EXPR),
    ROW("periodic_remove", "PeriodicRemove", EXPR),
    ROW("periodic_vacate", "PeriodicVacate", EXPR),
    ROW("on_exit_hold_reason", "OnExitHoldReason", EXPR),
    ROW("on_exit_hold_subcode", "OnExitHoldSubCode", EXPR),
    ROW("allowed_job_duration", "AllowedJobDuration", EXPR),
    ROW("allowed_execute_duration", "AllowedExecuteDuration", EXPR),
    ROW("leave_in_queue", "LeaveJobInQueue", EXPR),
    ROW("noop_job", "IsNoopJob", EXPR),
    ROW("noop_job_exit_code", "NoopJobExitCode", EXPR),
    ROW("noop_job_exit_signal", "NoopJobExitSignal", EXPR),
    ROW("kill_sig", "KillSig", SIGNAL),
    ROW("remove_kill_sig", "RemoveKillSig", SIGNAL),
    ROW("hold_kill_sig", "HoldKillSig", SIGNAL),
    ROW("kill_sig_timeout", "KillSigTimeout", INT),
    ROW("job_max_vacate_time", "JobMaxVacateTime", EXPR),
    ROW("max_job_retirement_time", "MaxJobRetirementTime", EXPR),
    ROW("want_graceful_removal", "WantGracefulRemoval", EXPR),
    ROW("preserve_relative_paths", "PreserveRelativePaths", BOOL),
    ROW("remote_initialdir", "RemoteIwd", TEXT),
    ROW("log_xml", "UserLogUseXML", BOOL),
    ROW("dagman_log", "DAGManNodesLog", PATH),
    ROW("dag_node_name", "DAGNodeName", TEXT),
    ROW("dagman_job_id", "DAGManJobId", EXPR),
    ROW("submit_event_notes", "SubmitEventNotes", TEXT),
    ROW("submit_event_user_notes", "SubmitEventUserNotes", TEXT),
    ROW("description", "JobDescription", TEXT),
    ROW("batch_id", "JobBatchId", TEXT),
    ROW("batch_queue", "BatchQueue", TEXT),
    ROW("batch_project", "BatchProject", TEXT),
    ROW("batch_runtime", "BatchRuntime", EXPR),
    ROW("batch_extra_submit_args", "BatchExtraSubmitArgs", TEXT),

    ROW("project_name", "ProjectName", TEXT, MOOT),
    ROW("jobset", "JobSetName", TEXT, MOOT),
    ROW("notify_user", "NotifyUser", TEXT, MOOT),
    ROW("email_attributes", "EmailAttributes", LIST, MOOT),
    ROW("keep_claim_idle", "KeepClaimIdle", EXPR, MOOT),
    ROW("copy_to_spool", NULL, BOOL, MOOT),
    ROW("run_as_owner", "RunAsOwner", BOOL, MOOT),
    ROW("load_profile", "LoadProfile", BOOL, MOOT),
    ROW("want_job_networking", "WantJobNetworking", BOOL, MOOT),
    ROW("match_list_length", "LastMatchListLength", INT, MOOT),
    ROW("encrypt_input_files", "EncryptInputFiles", TEXT, MOOT),
    ROW("encrypt_output_files", "EncryptOutputFiles", TEXT, MOOT),
    ROW("dont_encrypt_input_files", "DontEncryptInputFiles", TEXT, MOOT),
    ROW("dont_encrypt_output_files", "DontEncryptOutputFiles", TEXT, MOOT),
    ROW("transfer_checkpoint_files", "TransferCheckpoint", TEXT),
    ROW("delegate_job_gsi_credentials_lifetime", "DelegateJobGSICredentialsLifetime", INT, MOOT),
    ROW("deferral_window", "DeferralWindow", EXPR, .alias = "cron_window"),
    ROW("deferral_prep_time", "DeferralPrepTime", EXPR, .alias = "cron_prep_time", MOOT),
    ROW("machine_count", NULL, INT, .alias = "node_count", MOOT),
    ROW("jar_files", "JarFiles", FILES),
    ROW("docker_network_type", "DockerNetworkType", TEXT),
    ROW("docker_pull_policy", "DockerPullPolicy", TEXT, MOOT),
    ROW("docker_override_entrypoint", "DockerOverrideEntrypoint", BOOL),
    ROW("container_target_dir", "ContainerTargetDir", TEXT),
    ROW("container_service_names", "ContainerServiceNames", TEXT, MOOT),
    ROW("transfer_container", "TransferContainer", BOOL),
    ROW("aws_region", "AWSRegion", TEXT, MOOT),

    ROW("next_job_start_delay", "NextJobStartDelay", EXPR, NOTED("pause between starts")),
    ROW("coresize", "CoreSize", INT, .alias = "core_size", NOTED("set a job's core size")),
    ROW("stack_size", "StackSize", EXPR, NOTED("set a job's stack size")),
    ROW("cuda_version", NULL, TEXT, .alias = "CUDAVersion",
        NOTED("match on it; use gpus_minimum_runtime")),
    ROW("docker_send_credentials", "DockerSendCredentials", BOOL,
        NOTED("send them; Apptainer has your own registry logins")),
    ROW("want_io_proxy", "WantIOProxy", BOOL, NOTED("serve condor_chirp")),
    ROW("max_transfer_input_mb", "MaxTransferInputMB", EXPR, NOTED("limit transfers")),
    ROW("max_transfer_output_mb", "MaxTransferOutputMB", EXPR, NOTED("limit transfers")),
    ROW("erase_output_and_error_on_restart", "EraseOutputAndErrorOnRestart", BOOL,
        NOTED("keep the output of earlier runs")),
    ROW("job_ad_information_attrs", "JobAdInformationAttrs", TEXT),
    ROW("ulog_execute_attrs", "UserLogExecuteEventAttrs", TEXT, NOTED("log attributes")),
    ROW("job_machine_attrs", "JobMachineAttrs", TEXT, NOTED("record the machine's attributes")),
    ROW("job_machine_attrs_history_length", "JobMachineAttrsHistoryLength", INT, MOOT),
    ROW("manifest", "ManifestDesired", BOOL, NOTED("write manifests")),
    ROW("manifest_dir", "ManifestDir", TEXT, NOTED("write manifests")),
    ROW("submit_event_notes_attrs", NULL, TEXT, NOTED("log attributes")),
    ROW("suspend_job_at_exec", NULL, BOOL, NOTED("stop a job for a debugger")),
    ROW("want_ads", NULL, TEXT, NOTED("write further ads for a job")),
    ROW("starter_debug", "JobStarterDebug", TEXT, NOTED("write a starter's log")),
    ROW("starter_log", "JobStarterLog", TEXT, NOTED("write a starter's log")),

    ROW("docker_image", "DockerImage", TEXT),
    ROW("container_image", "ContainerImage", TEXT),
    ROW("mount_under_scratch", "MountUnderScratch", TEXT),
    ROW("grid_resource", "GridResource", TEXT, REFUSED("send jobs to a grid")),
    ROW("cron_minute", "CronMinute", TEXT),
    ROW("cron_hour", "CronHour", TEXT),
    ROW("cron_day_of_month", "CronDayOfMonth", TEXT),
    ROW("cron_month", "CronMonth", TEXT),
    ROW("cron_day_of_week", "CronDayOfWeek", TEXT),
    ROW("skip_if_dataflow", "SkipIfDataflow", BOOL),
    ROW("checkpoint_destination", "CheckpointDestination", TEXT,
        NOTED("send checkpoints away; it keeps them in the pool's folder")),
    ROW("transfer_plugins", "TransferPlugins", TEXT),
    ROW("public_input_files", "PublicInputFiles", FILES),
    ROW("transfer_common_input", "CommonInputFiles", FILES),
    ROW("on_evict_checks", NULL, TEXT, .alias = "TransformOnEvict",
        REFUSED("read a job's own transforms; use retry_request_memory or retry_request_disk")),
    ROW("tool_daemon_cmd", "ToolDaemonCmd", TEXT, REFUSED("run a tool beside a job")),
    ROW("WantParallelScheduling", NULL, BOOL, REFUSED("start jobs together")),
    ROW("exit_requirements", NULL, TEXT, REFUSED("read this; use on_exit_remove")),
    ROW("primary_unix_group", "PrimaryUnixGroup", TEXT, REFUSED("change a job's group")),
    ROW("encrypt_execute_directory", "EncryptExecuteDirectory", BOOL, REFUSED("encrypt folders")),
    ROW("aws_access_key_id_file", NULL, PATH, .alias = "s3_access_key_id_file", NO_SIGNING),
    ROW("aws_secret_access_key_file", NULL, PATH, .alias = "s3_secret_access_key_file",
        NO_SIGNING),
    ROW("gs_access_key_id_file", NULL, PATH, NO_SIGNING),
    ROW("gs_secret_access_key_file", NULL, PATH, NO_SIGNING),
    {0},
};
/* clang-format on */

const size_t submit_command_count = COUNT_OF(submit_commands) - 1;

const SubmitCommand *submit_command_find(Str name)
{
    /* A map's values cannot be const, so each points to the row's place in `marks`. */
    static char marks[COUNT_OF(submit_commands)];
    static Map spellings = {.ignore_case = true};
    if (!spellings.count) {
        for (const SubmitCommand *row = submit_commands; row->name; row++) {
            char *mark = &marks[row - submit_commands];
            map_put(&spellings, str_from(row->name), mark);
            if (row->alias)
                map_put(&spellings, str_from(row->alias), mark);
            if (row->attribute && !row->attribute_is_no_spelling)
                map_put(&spellings, str_from(row->attribute), mark);
        }
        map_put(&spellings, STR("job_iwd"), &marks[CMD_INITIALDIR]);
        map_put(&spellings, STR("arguments2"), &marks[CMD_ARGUMENTS]);
        map_put(&spellings, STR("java_vm_arguments2"), &marks[CMD_JAVA_VM_ARGS]);
        map_put(&spellings, STR("environment2"), &marks[CMD_ENVIRONMENT]);
    }
    const char *mark = map_get(&spellings, name);
    return mark ? &submit_commands[mark - marks] : NULL;
}

bool submit_names_attribute(Str name, Str *attribute)
{
    *attribute = str_skip(name, strlen("MY."));
    return str_starts_with_nocase(name, STR("MY."));
}

bool submit_names_resource(Str name, Str *resource)
{
    *resource = str_skip(name, strlen("request_"));
    /* HTCondor takes the singulars for slips, not for resources. */
    return str_starts_with_nocase(name, STR("request_")) && resource->len >= 2 &&
           resource->ptr[0] != '_' && !str_is(*resource, "cpu") && !str_is(*resource, "gpu") &&
           !submit_command_find(name);
}
