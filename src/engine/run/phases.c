#include "engine/run/phases.h"

#include "base/units.h"
#include "classad/lines.h"
#include "engine/run/container.h"
#include "engine/run/dataflow.h"
#include "engine/run/java.h"
#include "engine/run/program.h"
#include "engine/run/spooled_inputs.h"
#include "engine/run/spooled_outputs.h"
#include "engine/run/url_phases.h"
#include "sys/file.h"
#include "sys/identity.h"
#include "sys/path.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* The guard itself removes a scratch folder of up to this size, in a few milliseconds. */
enum { SMALL_ENTRIES = 64, SMALL_BYTES = 16 << 20 };

static bool has_scratch(const Run *run)
{
    return !run->is_scheduler && !run->progress.is_skipped && run->space->scratch.path[0];
}

static SavedFiles saved_files(const Run *run)
{
    return (SavedFiles){run->site->home, run->id};
}

static Transfer *transfer_of(Run *run)
{
    Transfer *transfer = &run->transfer;
    transfer->job = run->job;
    transfer->iwd = run->iwd;
    transfer->credentials = &run->credentials;
    transfer->scratch = run->space->scratch.path;
    return transfer;
}

static bool is_dataflow(const Run *run)
{
    return run_is_on_its_way(run) && ad_get_bool(run->job, "SkipIfDataflow", false);
}

static void judge_dataflow(Run *run)
{
    run->progress.is_skipped = dataflow_is_up_to_date(run);
    if (!run->progress.is_skipped && !dataflow_mark_unfinished(run, &run->progress.failure.err))
        run_fail(run, REASON_VACATE_STARTER_ERROR);
}

static bool needs_scratch(const Run *run)
{
    return run_is_on_its_way(run) && !run->is_scheduler;
}

static bool needs_place(const Run *run)
{
    return needs_scratch(run) && !run->space->place.prefix[0];
}

static void locate(Run *run)
{
    const GuardSite *site = run->site;
    if (!scratch_place_choose(&run->space->place, site->home, site->name, run->settings->execute,
                              site->node_folder, &run->progress.failure.err))
        run_fail(run, REASON_VACATE_STARTER_ERROR);
}

static void name_scratch(Run *run)
{
    RunSpace *space = run->space;
    run->progress.scratch_use = space->scratch.path[0] ? SCRATCH_UNTOUCHED : SCRATCH_SMALL;
    if (!space->scratch.path[0])
        scratch_name(&space->scratch, &space->place);
}

static void prepare(Run *run)
{
    Scratch *scratch = &run->space->scratch;
    Error *err = &run->progress.failure.err;
    AUTO_BUF Buf room = {0};
    if ((run->progress.scratch_use == SCRATCH_UNTOUCHED || scratch_make(scratch, err)) &&
        scratch_write_ads(scratch, run_format_ads(run, &room), err))
        return;
    run_fail(run, REASON_VACATE_STARTER_ERROR);
    Error ignored; /* the first error says more */
    scratch_remove(scratch, &ignored);
    run->space->place.prefix[0] = '\0'; /* the next run chooses afresh */
}

static bool needs_credentials(const Run *run)
{
    return needs_scratch(run) && run->credentials.count;
}

static void copy_credentials(Run *run)
{
    Error *err = &run->progress.failure.err;
    if (credentials_copy(&run->credentials, run->space->scratch.path, err))
        return;
    Error cause = *err;
    error_set(err, NO_ORIGIN, cause.code,
              "The job lacks a credential: %.600s. Put it there, and release the job",
              cause.message);
    run_fail(run, REASON_INPUT_TRANSFER);
}

static bool needs_inputs(const Run *run)
{
    return run_is_on_its_way(run) && run->transfers;
}

static void ready_stream(Run *run, int stream)
{
    const char *path = stream_destination(run, stream);
    struct stat status;
    Error ignored; /* opening the file gives the better message */
    if (path && stat(path, &status) == 0)
        run->progress.is_diverted[stream] = file_set_has(&run->transfer.sources, &status);
    else if (path)
        folder_make(path_folder(run->job->arena, path), ACCESSPERMS, &ignored);
}

/* A checkpoint comes after the inputs, since it holds outputs that are still to be delivered. */
static void fetch(Run *run)
{
    RunProgress *progress = &run->progress;
    Error *err = &progress->failure.err;
    if (!run_check_iwd(run))
        return;
    if (!spooled_inputs_check(run->job, err) ||
        !transfer_in(transfer_of(run), &progress->staged, err) ||
        !checkpoint_restore(saved_files(run), &run->transfer, &progress->continues,
                            &progress->staged.bytes, err)) {
        error_add_context(err, NO_ORIGIN, "Transfer input files failure");
        run_fail(run, REASON_INPUT_TRANSFER);
        return;
    }
    copy_credentials(run); /* a proxy is often among the inputs too */
    Remaps remaps = run_remaps(run);
    if (remaps.withheld.count && !spooled_outputs_prepare(run->job, &remaps, err)) {
        run_fail(run, REASON_CANNOT_OPEN_OUTPUT);
        return;
    }
    ready_stream(run, STDOUT_FILENO);
    ready_stream(run, STDERR_FILENO);
}

static bool needs_container(const Run *run)
{
    return run_is_on_its_way(run) && run->image;
}

static bool needs_java(const Run *run)
{
    return run_is_on_its_way(run) && run->is_java;
}

static void wrap(Run *run)
{
    if (!program_describe(run))
        return;
    if (run->image)
        container_wrap(run);
    else if (run->is_java)
        java_wrap(run);
}

static bool needs_explanation(const Run *run)
{
    return run_is_on_its_way(run) && run->progress.launch.result != LAUNCH_DONE;
}

static void note_disk(Run *run, int64_t bytes)
{
    run->progress.disk_bytes = MAX(run->progress.disk_bytes, bytes);
}

static void inspect(Run *run)
{
    const RunSpace *space = run->space;
    ScratchUse *use = &run->progress.scratch_use;
    *use = SCRATCH_UNKNOWN;
    if (!space->place.is_local)
        return;
    if (scratch_is_untouched(&space->scratch)) {
        *use = SCRATCH_UNTOUCHED;
        return;
    }
    DiskWalk walk = {0};
    if (scratch_measure(&space->scratch, &walk, SMALL_ENTRIES) && walk.bytes <= SMALL_BYTES)
        *use = SCRATCH_SMALL;
    note_disk(run, walk.bytes);
    disk_walk_end(&walk);
}

static bool needs_measuring(const Run *run)
{
    return has_scratch(run) && run->progress.scratch_use == SCRATCH_UNKNOWN &&
           run->progress.end != PROGRAM_NOT_RUN;
}

static void measure(Run *run)
{
    DiskWalk walk = {0};
    scratch_measure(&run->space->scratch, &walk, SIZE_MAX);
    note_disk(run, walk.bytes);
    disk_walk_end(&walk);
}

static bool exited_with(const Run *run, int64_t code)
{
    int status = run->progress.wait_status;
    return WIFEXITED(status) && WEXITSTATUS(status) == code;
}

bool run_has_checkpointed(const Run *run)
{
    return exited_with(run, ad_get_int(run->job, "SuccessCheckpointExitCode", -1));
}

/* A program that was killed outright, or that did not say that it had finished, may be mid-write.
 */
static bool has_whole_state(const Run *run)
{
    const RunProgress *progress = &run->progress;
    if (ad_has(run->job, "SuccessCheckpointExitCode"))
        return run_has_checkpointed(run);
    return progress->end == PROGRAM_STOPPED && transfer_happens(run->job, "ON_EXIT_OR_EVICT") &&
           !(WIFSIGNALED(progress->wait_status) && WTERMSIG(progress->wait_status) == SIGKILL);
}

static bool needs_saving(const Run *run)
{
    return run->transfers && run->progress.end != PROGRAM_NOT_RUN && !run->progress.is_removed &&
           has_whole_state(run);
}

/* The pool clears the spool of a job that has this attribute. */
static void note_spooled(Run *run, const char *names)
{
    buf_clear(run->lasting);
    line_store_value(run->lasting, "SpooledOutputFiles", value_string(str_from(names)));
}

static void expect_spooled(Run *run)
{
    if (!run->lasting->len)
        note_spooled(run, ad_get_string(run->job, "SpooledOutputFiles", ""));
}

static void save(Run *run)
{
    AUTO_BUF Buf names = {0};
    Error *warning = &run->progress.warning;
    if (!checkpoint_save(saved_files(run), transfer_of(run), &names, warning)) {
        error_add_context(warning, NO_ORIGIN, "The checkpoint was not saved");
        run_warn(run, "Checkpoint");
    } else if (names.len) {
        note_spooled(run, buf_cstr(&names));
    }
}

static bool has_succeeded(const Run *run)
{
    return run->progress.end == PROGRAM_EXITED && exited_with(run, job_success_code(run->job));
}

static bool has_results(const Run *run)
{
    return transfer_happens(run->job, "ON_SUCCESS") ? has_succeeded(run)
                                                    : run->progress.end == PROGRAM_EXITED;
}

static bool needs_delivery(const Run *run)
{
    const RunProgress *progress = &run->progress;
    if (progress->end == PROGRAM_EXITED)
        return run->transfers || progress->is_diverted[STDOUT_FILENO] ||
               progress->is_diverted[STDERR_FILENO];
    return progress->end == PROGRAM_STOPPED && run_is_on_its_way(run) && run->transfers &&
           transfer_is_optional(run->job);
}

static void owe_delivery(Run *run)
{
    run->progress.owes_delivery = true;
}

/* Output comes last, in case error is another name for the same file. */
static void deliver_streams(const Run *run, TreeCopy *copy)
{
    copy->manner = COPY_DELIVERY;
    for (int stream = STDERR_FILENO; stream >= STDOUT_FILENO; stream--) {
        const char *path = stream_destination(run, stream);
        if (path && run->progress.is_diverted[stream])
            tree_copy_file(copy, stream_in_scratch(run, stream), path);
        else if (path)
            tree_copy_include(copy, path);
    }
}

/* What an unfinished job wrote is the user's too, but it must not replace anything of theirs. */
static void deliver(Run *run)
{
    RunProgress *progress = &run->progress;
    bool is_final = has_results(run);
    Remaps remaps = run_remaps(run);
    const char *folder = is_final ? remaps.folder : remaps_local_folder(run->job, run->iwd);
    TreeCopy copy =
        transfer_begin_out(transfer_of(run), folder, is_final ? COPY_DELIVERY : COPY_DELIVERY_NEW);
    copy.keeps_paths = !is_final || transfer_keeps_paths(run->job);
    copy.remaps = is_final ? &remaps : NULL;
    if (run->transfers && (is_final || transfer_is_optional(run->job)))
        transfer_outputs(&run->transfer, &copy, is_final ? MISSING_FAILS : MISSING_IS_PASSED_OVER);
    if (progress->end == PROGRAM_EXITED)
        deliver_streams(run, &copy);
    tree_copy_sync(&copy);

    if (copy.backup_count) {
        error_set(&progress->warning, NO_ORIGIN, EEXIST,
                  "Unnamed outputs replaced %zu of your files. Each is kept, as in %s",
                  copy.backup_count, path_name(run->job->arena, copy.last_backup));
        run_warn(run, "ReplacedFiles");
    }
    progress->bytes_out = copy.bytes;
    progress->has_delivered = true;
    progress->owes_delivery = progress->has_left_behind = copy.left_behind;
    if (copy.failed && progress->end == PROGRAM_EXITED) {
        progress->failure = (RunFailure){REASON_OUTPUT_TRANSFER, copy.err};
        error_add_context(&progress->failure.err, NO_ORIGIN, "Transfer output files failure");
    }
}

static bool has_finished_dataflow(const Run *run)
{
    return has_succeeded(run) && !run->progress.owes_delivery && is_dataflow(run);
}

static void end_dataflow(Run *run)
{
    dataflow_mark_finished(run);
}

static bool needs_keeping(const Run *run)
{
    return run->progress.owes_delivery;
}

static void keep(Run *run)
{
    RunProgress *progress = &run->progress;
    bool is_on_node = run->site->node_folder;
    credentials_remove(&run->credentials, run->space->scratch.path);
    const char *kept = scratch_keep(saved_files(run), transfer_of(run), is_on_node);
    bool stays_on_node = is_on_node && !str_starts_with(str_from(kept), str_from(run->site->home));
    Error cause = progress->failure.err;
    bool has_failed = run_has_failed(run);
    error_set(has_failed ? &progress->failure.err : &progress->warning, NO_ORIGIN, cause.code,
              "%.600s. The job's files are kept%s%s in %s",
              has_failed ? cause.message : "Delivery was cut short", stays_on_node ? " on " : "",
              stays_on_node ? host_name() : "", kept);
    if (!has_failed)
        run_warn(run, "KeptFiles");
}

static bool needs_cleaning(const Run *run)
{
    return has_scratch(run) && !run->progress.owes_delivery &&
           run->progress.scratch_use != SCRATCH_UNTOUCHED;
}

static void clean(Run *run)
{
    if (scratch_remove(&run->space->scratch, &run->progress.warning))
        return;
    error_add_context(&run->progress.warning, NO_ORIGIN, "The job left something behind");
    run_warn(run, "Scratch");
}

const Phase phases[PHASE_COUNT] = {
    [PHASE_DATAFLOW] = {"finding whether its outputs are up to date", BY_WORKER, STOP_CANCELS, 0,
                        is_dataflow, NULL, judge_dataflow},
    [PHASE_LOCATE] = {"choosing a place for its scratch folder", BY_WORKER, STOP_CANCELS,
                      REASON_VACATE_STARTER_ERROR, needs_place, NULL, locate},
    [PHASE_PREPARE] = {"making its scratch folder", BY_EITHER, STOP_CANCELS,
                       REASON_VACATE_STARTER_ERROR, needs_scratch, name_scratch, prepare},
    [PHASE_CREDENTIALS] = {"copying its credentials", BY_WORKER, STOP_CANCELS,
                           REASON_VACATE_STARTER_ERROR, needs_credentials, NULL, copy_credentials},
    [PHASE_DOWNLOAD] = {"downloading its inputs", BY_WORKER, STOP_CANCELS,
                        REASON_VACATE_STARTER_ERROR, urls_are_inputs, NULL, urls_download},
    [PHASE_FETCH] = {"copying its inputs", BY_WORKER, STOP_CANCELS, REASON_VACATE_STARTER_ERROR,
                     needs_inputs, NULL, fetch},
    [PHASE_CONTAINER] = {"fetching or unpacking its container's image", BY_WORKER, STOP_CANCELS,
                         REASON_VACATE_STARTER_ERROR, needs_container, NULL, container_prepare},
    [PHASE_JAVA] = {"looking for Java", BY_WORKER, STOP_CANCELS, REASON_VACATE_STARTER_ERROR,
                    needs_java, NULL, java_find},
    [PHASE_WRAP] = {NULL, BY_GUARD, STOP_CANCELS, 0, run_is_on_its_way, NULL, wrap},
    [PHASE_EXECUTE] = {"opening its input, output, error, folder or executable", BY_PROGRAM,
                       STOP_CANCELS, 0, run_is_on_its_way},
    [PHASE_EXPLAIN] = {"finding why it could not start", BY_WORKER, STOP_CANCELS,
                       REASON_VACATE_STARTER_ERROR, needs_explanation, NULL,
                       program_explain_failure},
    [PHASE_TRY_CONTAINER] = {"finding whether its container started", BY_WORKER, STOP_HURRIES, 0,
                             container_may_have_failed, NULL, container_try},
    [PHASE_INSPECT] = {NULL, BY_GUARD, STOP_HURRIES, 0, has_scratch, NULL, inspect},
    [PHASE_MEASURE] = {"measuring its scratch folder", BY_WORKER, STOP_HURRIES, 0, needs_measuring,
                       NULL, measure},
    [PHASE_SAVE] = {"saving its checkpoint", BY_WORKER, STOP_HURRIES, 0, needs_saving,
                    expect_spooled, save},
    [PHASE_DELIVER] = {"delivering its outputs", BY_WORKER, STOP_HURRIES, REASON_OUTPUT_TRANSFER,
                       needs_delivery, owe_delivery, deliver},
    [PHASE_UPLOAD] = {"uploading its outputs", BY_WORKER, STOP_HURRIES, REASON_OUTPUT_TRANSFER,
                      urls_are_outputs, owe_delivery, urls_upload},
    [PHASE_DATAFLOW_END] = {"noting that its outputs are whole", BY_WORKER, STOP_HURRIES, 0,
                            has_finished_dataflow, NULL, end_dataflow},
    [PHASE_KEEP] = {"setting its files aside", BY_WORKER, STOP_DETACHES, 0, needs_keeping,
                    expect_spooled, keep},
    [PHASE_CLEAN] = {"removing its scratch folder", BY_EITHER, STOP_HURRIES, 0, needs_cleaning,
                     NULL, clean},
};
