/* The commands of a submit file. docs/submit.md describes this table. */
#pragma once

#include "base/str.h"

typedef enum {
    SUBMIT_EXPR, /* a ClassAd expression */
    SUBMIT_BOOL, /* this and the next are evaluated at submit */
    SUBMIT_INT,
    SUBMIT_TEXT,    /* it becomes a string */
    SUBMIT_LIST,    /* words parted by commas or blanks */
    SUBMIT_FILES,   /* paths parted by commas */
    SUBMIT_PATH,    /* as seen from initialdir */
    SUBMIT_KEYWORD, /* one of a few words */
    SUBMIT_SIGNAL,
    SUBMIT_MIB, /* a size or an expression; a bare number is in this unit */
    SUBMIT_KIB,
    SUBMIT_STEPS, /* sizes in MiB parted by commas; the last may be an expression, with units */
} SubmitKind;

typedef enum {
    SUPPORT_FULL,
    SUPPORT_MOOT,    /* it reaches the ad, and could not change a result here */
    SUPPORT_NOTED,   /* it has no effect, and a real submit says so */
    SUPPORT_REFUSED, /* a real submit refuses it; a dry run does not */
} SubmitSupport;

typedef struct {
    const char *name;
    const char *attribute; /* or NULL */
    SubmitKind kind;
    const char *alias; /* or NULL */
    SubmitSupport support;
    const char *lack;              /* if NOTED or REFUSED, what plimsoll does not do: "send mail" */
    bool attribute_is_no_spelling; /* as a rule, "RequestMemory = 1G" is the command too */
} SubmitCommand;

/* The rows that take more than a copy into their attribute. The plain ones follow them. */
typedef enum {
    CMD_UNIVERSE,
    CMD_INITIALDIR,
    CMD_EXECUTABLE,
    CMD_SHELL,
    CMD_TRANSFER_EXECUTABLE,
    CMD_IMAGE_SIZE,
    CMD_ARGUMENTS,
    CMD_ENVIRONMENT,
    CMD_GETENV,
    CMD_INPUT, /* each stream has these three rows, in this order */
    CMD_TRANSFER_INPUT,
    CMD_STREAM_INPUT,
    CMD_OUTPUT,
    CMD_TRANSFER_OUTPUT,
    CMD_STREAM_OUTPUT,
    CMD_ERROR,
    CMD_TRANSFER_ERROR,
    CMD_STREAM_ERROR,
    CMD_LOG,
    CMD_SKIP_FILECHECKS,
    CMD_SHOULD_TRANSFER_FILES,
    CMD_WHEN_TO_TRANSFER_OUTPUT,
    CMD_TRANSFER_INPUT_FILES,
    CMD_TRANSFER_OUTPUT_FILES,
    CMD_TRANSFER_OUTPUT_REMAPS,
    CMD_DISK_USAGE,
    CMD_REQUEST_MEMORY,
    CMD_RETRY_REQUEST_MEMORY,
    CMD_RETRY_REQUEST_MEMORY_INCREASE,
    CMD_RETRY_REQUEST_MEMORY_MAX,
    CMD_REQUEST_CPUS,
    CMD_REQUEST_DISK,
    CMD_RETRY_REQUEST_DISK,
    CMD_REQUEST_GPUS,
    CMD_REQUIRE_GPUS,
    CMD_GPUS_MINIMUM_CAPABILITY,
    CMD_GPUS_MAXIMUM_CAPABILITY,
    CMD_GPUS_MINIMUM_MEMORY,
    CMD_GPUS_MINIMUM_RUNTIME,
    CMD_REQUIREMENTS,
    CMD_RANK,
    CMD_HOLD,
    CMD_MAX_RETRIES,
    CMD_RETRY_UNTIL,
    CMD_SUCCESS_EXIT_CODE,
    CMD_ON_EXIT_REMOVE,
    CMD_ON_EXIT_HOLD,
    CMD_CHECKPOINT_EXIT_CODE,
    CMD_NOTIFICATION,
    CMD_BATCH_NAME,
    CMD_NICE_USER,
    CMD_ACCOUNTING_GROUP,
    CMD_ACCOUNTING_GROUP_USER,
    CMD_CONCURRENCY_LIMITS,
    CMD_CONCURRENCY_LIMITS_EXPR,
    CMD_JOB_LEASE_DURATION,
    CMD_DEFERRAL_TIME,
    CMD_JAVA_VM_ARGS,
    CMD_OUTPUT_DESTINATION,
    CMD_OUTPUT_DIRECTORY,
    CMD_USE_OAUTH_SERVICES,
    CMD_USE_SCITOKENS,
    CMD_SCITOKENS_FILE,
    CMD_USE_X509USERPROXY,
    CMD_X509USERPROXY,
    CMD_FIRST_PLAIN,
} SubmitCommandId;

/* Ends in a zeroed row. */
extern const SubmitCommand submit_commands[];
extern const size_t submit_command_count;

/* By any of its spellings, in any case; or NULL. */
const SubmitCommand *submit_command_find(Str name);

/* Whether `name` sets an attribute outright, as "MY.Tier" (written "+Tier") does, and which. */
bool submit_names_attribute(Str name, Str *attribute);

/* Whether `name` asks for a custom resource, as "request_Licences" does, and which. */
bool submit_names_resource(Str name, Str *resource);
