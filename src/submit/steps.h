/*
 * The steps that make a job's ad. A step is done once for a queue statement, and again for each
 * job only if it read a variable that changes from job to job, or needs what such a step gives.
 * No two steps write the same attribute.
 */
#pragma once

#include "submit/draft.h"

/* What passes from step to step, in Draft.facts or in the ad. */
enum {
    FACT_UNIVERSE = 1 << 0,
    FACT_IWD = 1 << 1,
    FACT_INPUTS = 1 << 2,
    FACT_ARGUMENTS = 1 << 3,
    FACT_TRANSFER = 1 << 4,
    FACT_REQUESTS = 1 << 5,
};

typedef struct {
    void (*run)(Draft *draft, size_t id);
    size_t id; /* the command that it is chiefly about */
    unsigned needs, gives;
} Step;

typedef VEC(Step) Steps;

/* The steps for the commands that the draft is given, in order. */
Steps steps_plan(Arena *arena, const Draft *draft);

/* step_plain.c */
void step_forced(Draft *draft, size_t id);
void step_plain(Draft *draft, size_t id);
void step_batch_name(Draft *draft, size_t id);
void step_notification(Draft *draft, size_t id);
void step_accounting(Draft *draft, size_t id);
void step_concurrency(Draft *draft, size_t id);

/* `text`, the command's value, read as that kind. NULL if it is empty. */
const Expr *plain_value(Draft *draft, size_t id, SubmitKind kind, Str text);

/* step_extended.c */
void step_extended(Draft *draft, size_t id);

/* step_program.c */
void step_universe(Draft *draft, size_t id);
void step_executable(Draft *draft, size_t id);
void step_arguments(Draft *draft, size_t id);
void step_environment(Draft *draft, size_t id);

/* Words in the syntax of `arguments`, into the attribute for the new syntax or for the old. */
void step_words(Draft *draft, size_t id, const Name *quoted, const Name *plain, StrVec *words);

/* step_calendar.c */
void step_cron(Draft *draft, size_t id);

/* step_container.c */
void step_container(Draft *draft, size_t id);
void step_java(Draft *draft, size_t id);

/* step_credentials.c */
void step_oauth(Draft *draft, size_t id);
void step_scitokens(Draft *draft, size_t id);
void step_proxy(Draft *draft, size_t id);

/* step_files.c */
void step_initialdir(Draft *draft, size_t id);
void step_stream(Draft *draft, size_t id);
void step_log(Draft *draft, size_t id);
void step_transfer_mode(Draft *draft, size_t id);
void step_input_files(Draft *draft, size_t id);
void step_output_files(Draft *draft, size_t id);
void step_output_destination(Draft *draft, size_t id);
void step_output_directory(Draft *draft, size_t id);
void step_disk_usage(Draft *draft, size_t id);
void step_input_bytes(Draft *draft, size_t id);

/* step_requests.c */
void step_cpus(Draft *draft, size_t id);
void step_disk(Draft *draft, size_t id);
void step_memory(Draft *draft, size_t id);
void step_gpus(Draft *draft, size_t id);
void step_custom_resource(Draft *draft, size_t id);

/* step_match.c */
void step_requirements(Draft *draft, size_t id);
void step_rank(Draft *draft, size_t id);

/* step_policy.c */
void step_hold(Draft *draft, size_t id);
void step_exit_policy(Draft *draft, size_t id);
void step_checkpoint(Draft *draft, size_t id);
void step_lease(Draft *draft, size_t id);
void step_deferral(Draft *draft, size_t id);
