/* HTCondor's file transfer, between a job's Iwd and its scratch folder. */
#pragma once

#include "engine/run/credentials.h"
#include "engine/run/tree_copy.h"

/* Names at the top of a scratch folder that are no outputs, beside the two ads. */
#define SCRATCH_STDOUT "_condor_stdout"
#define SCRATCH_STDERR "_condor_stderr"
#define SCRATCH_TEMPORARY ".pltmp"
#define SCRATCH_URLS "_condor_urls"

/* The first four fields are the caller's. All that it holds lives in the job ad's arena. */
typedef struct {
    const Ad *job;
    const char *iwd, *scratch;
    const Credentials *credentials;
    FileSet sources; /* the user's files that came in */
    Map staged;      /* by path: what came in, as it was then */
    bool has_staged;
    int64_t fetched_epoch_ns;
} Transfer;

/*
 * Whether the job runs in its scratch folder. IF_NEEDED, the default, means that it does only if
 * it would find its Iwd laid out otherwise than it expects. A spooled job always does.
 */
bool transfer_is_wanted(const Ad *job);

/* Whether HTCondor would have run it in its Iwd, and so have left the user all that it wrote. */
bool transfer_is_optional(const Ad *job);

/* Whether WhenToTransferOutput is `moment`. */
bool transfer_happens(const Ad *job, const char *moment);

/* Whether a relative path keeps its folders on the way. */
bool transfer_keeps_paths(const Ad *job);

/* The names in one of the job's lists, in its arena. */
StrVec transfer_list(const Ad *job, const char *attribute);

/* Likewise, all the files that the job has brought in, but for its executable and `input`. */
StrVec transfer_input_list(const Ad *job);

/* An entry of transfer_plugins: "tar = tar_plugin.py; box, gdrive = cloud_plugin". */
typedef struct {
    Str schemes;
    const char *name;
} JobPlugin;

typedef VEC(JobPlugin) JobPlugins;

JobPlugins transfer_plugins(const Ad *job);

/* The job's `input` as a path; for one that is downloaded, the name that it gets. */
const char *transfer_standard_input(const Ad *job);

typedef struct {
    bool has_program, has_standard_input; /* in the scratch folder, by their last names */
    bool has_spooled_input;               /* its `input` is to be read from the submit's copy */
    int64_t bytes;
} Staged;

bool transfer_in(Transfer *transfer, Staged *staged, Error *err);

/* Passes over the names that are no outputs. It is for TreeCopy.select, with a Transfer. */
CopySelection transfer_select_all(const void *transfer, const char *path, const struct stat *entry);

/* Begins a copy from the scratch folder. */
TreeCopy transfer_begin_out(const Transfer *transfer, const char *to, CopyManner manner);

typedef enum { MISSING_FAILS, MISSING_IS_PASSED_OVER } MissingFile;

/* Copies what is listed in `attribute`, but for what has to be downloaded. */
void transfer_listed(const Transfer *transfer, TreeCopy *copy, const char *attribute,
                     MissingFile missing);

/* Copies the job's outputs: those that it lists, and those that go without being listed. */
void transfer_outputs(const Transfer *transfer, TreeCopy *copy, MissingFile missing);
