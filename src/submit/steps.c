#include "submit/steps.h"

/* A step comes after all that give what it needs. */
static const Step for_every_job[] = {
    {step_universe, CMD_UNIVERSE, 0, FACT_UNIVERSE},
    {step_transfer_mode, CMD_SHOULD_TRANSFER_FILES, 0, FACT_TRANSFER},
    {step_executable, CMD_EXECUTABLE, FACT_UNIVERSE | FACT_IWD | FACT_TRANSFER, FACT_INPUTS},
    {step_arguments, CMD_ARGUMENTS, 0, FACT_ARGUMENTS},
    {step_container, CMD_UNIVERSE, FACT_UNIVERSE | FACT_IWD, 0},
    {step_java, CMD_JAVA_VM_ARGS, FACT_UNIVERSE | FACT_ARGUMENTS, 0},
    {step_environment, CMD_ENVIRONMENT, 0, 0},
    {step_stream, CMD_INPUT, FACT_IWD, FACT_INPUTS},
    {step_stream, CMD_OUTPUT, FACT_UNIVERSE | FACT_IWD | FACT_TRANSFER, 0},
    {step_stream, CMD_ERROR, FACT_UNIVERSE | FACT_IWD | FACT_TRANSFER, 0},
    {step_log, CMD_LOG, FACT_IWD, 0},
    {step_input_files, CMD_TRANSFER_INPUT_FILES, FACT_IWD | FACT_TRANSFER, FACT_INPUTS},
    {step_output_files, CMD_TRANSFER_OUTPUT_FILES, FACT_TRANSFER, 0},
    {step_output_destination, CMD_OUTPUT_DESTINATION, FACT_TRANSFER, 0},
    {step_output_directory, CMD_OUTPUT_DIRECTORY, FACT_UNIVERSE | FACT_IWD | FACT_TRANSFER, 0},
    {step_oauth, CMD_USE_OAUTH_SERVICES, 0, 0},
    {step_scitokens, CMD_SCITOKENS_FILE, FACT_IWD, 0},
    {step_proxy, CMD_X509USERPROXY, FACT_IWD, 0},
    {step_disk_usage, CMD_DISK_USAGE, FACT_INPUTS, 0},
    {step_cpus, CMD_REQUEST_CPUS, 0, FACT_REQUESTS},
    {step_gpus, CMD_REQUEST_GPUS, 0, FACT_REQUESTS},
    {step_disk, CMD_REQUEST_DISK, 0, FACT_REQUESTS},
    {step_memory, CMD_REQUEST_MEMORY, FACT_UNIVERSE | FACT_REQUESTS, FACT_REQUESTS},
    {step_input_bytes, CMD_INPUT, FACT_IWD | FACT_INPUTS | FACT_ARGUMENTS | FACT_REQUESTS, 0},
    {step_requirements, CMD_REQUIREMENTS, FACT_UNIVERSE | FACT_TRANSFER | FACT_REQUESTS, 0},
    {step_rank, CMD_RANK, 0, 0},
    {step_hold, CMD_HOLD, 0, 0},
    {step_exit_policy, CMD_ON_EXIT_REMOVE, 0, 0},
    {step_checkpoint, CMD_CHECKPOINT_EXIT_CODE, 0, 0},
    {step_lease, CMD_JOB_LEASE_DURATION, FACT_UNIVERSE, 0},
    {step_deferral, CMD_DEFERRAL_TIME, 0, 0},
    {step_cron, CMD_DEFERRAL_TIME, 0, 0},
    {step_batch_name, CMD_BATCH_NAME, 0, 0},
    {step_notification, CMD_NOTIFICATION, 0, 0},
    {step_accounting, CMD_ACCOUNTING_GROUP, 0, 0},
    {step_concurrency, CMD_CONCURRENCY_LIMITS, 0, 0},
};

Steps steps_plan(Arena *arena, const Draft *draft)
{
    Steps steps = {0};
    /* It is first, since $Ff() in any command starts from there. */
    VEC_PUSH_IN(arena, &steps, (Step){step_initialdir, CMD_INITIALDIR, 0, FACT_IWD});
    for (size_t id = 0; id < draft->givens.count; id++) {
        const Given *given = &draft->givens.items[id];
        if (!draft_gives(draft, id))
            continue;
        bool requests =
            given->attribute && str_starts_with_nocase(given->attribute->text, STR("Request"));
        unsigned gives = requests ? FACT_REQUESTS : 0;
        if (given->extended)
            VEC_PUSH_IN(arena, &steps, (Step){step_extended, id, FACT_IWD, gives});
        else if (id >= submit_command_count)
            VEC_PUSH_IN(arena, &steps,
                        (Step){given->forced ? step_forced : step_custom_resource, id, 0, gives});
    }
    for (size_t i = 0; i < COUNT_OF(for_every_job); i++)
        VEC_PUSH_IN(arena, &steps, for_every_job[i]);
    for (size_t id = CMD_FIRST_PLAIN; id < submit_command_count; id++) {
        unsigned needs = submit_commands[id].kind == SUBMIT_PATH ? FACT_IWD : 0;
        if (draft_gives(draft, id))
            VEC_PUSH_IN(arena, &steps, (Step){step_plain, id, needs, 0});
    }
    return steps;
}
