#include "engine/slurm/bulletin.h"

#include "classad/lines.h"
#include "sys/file.h"
#include "sys/path.h"

#include <inttypes.h>

void bulletin_put(Buf *out, const Bulletin *bulletin)
{
    const int64_t head[] = {ENGINE_FORMAT_VERSION,      bulletin->number,
                            bulletin->is_last,          bulletin->taken.cpus,
                            bulletin->taken.memory_mib, bulletin->taken.gpus,
                            bulletin->left_ms,          (int64_t)bulletin->declined.count};
    for (size_t i = 0; i < COUNT_OF(head); i++)
        wire_put_int(out, head[i]);
    VEC_EACH(declined, &bulletin->declined) {
        run_id_put(out, declined->run);
        wire_put_int(out, declined->needs_ms);
        wire_put_int(out, declined->is_too_long);
    }
    wire_put_str(out, bulletin->entries);
}

bool bulletin_get(Str bytes, Arena *arena, Bulletin *bulletin)
{
    WireReader reader = {.rest = bytes};
    *bulletin = (Bulletin){0};
    wire_get_bounded(&reader, 1, ENGINE_FORMAT_VERSION);
    bulletin->number = wire_get_bounded(&reader, 1, INT32_MAX);
    bulletin->is_last = wire_get_int(&reader);
    bulletin->taken.cpus = wire_get_bounded(&reader, 0, INT32_MAX);
    bulletin->taken.memory_mib = wire_get_bounded(&reader, 0, INT32_MAX);
    bulletin->taken.gpus = wire_get_bounded(&reader, 0, INT32_MAX);
    bulletin->left_ms = wire_get_bounded(&reader, 0, INT64_MAX);
    for (int64_t count = wire_get_int(&reader); count > 0 && !reader.broken; count--) {
        Declined declined = {.run = run_id_get(&reader)};
        declined.needs_ms = wire_get_int(&reader);
        declined.is_too_long = wire_get_int(&reader);
        VEC_PUSH_IN(arena, &bulletin->declined, declined);
    }
    bulletin->entries = wire_get_str(&reader);
    return !reader.broken;
}

const char *worker_name(Arena *arena, SpooledRun worker)
{
    return arena_printf(arena, "%s.%" PRId64, worker.batch, worker.index);
}

const char *worker_folder(Arena *arena, SpooledRun worker)
{
    return spool_path(arena, worker.home,
                      path_join(arena, WORKERS_FOLDER, worker_name(arena, worker)));
}

void worker_status_write(SpooledRun worker, const WorkerStatus *status)
{
    AUTO_ARENA Arena arena = {0};
    Ad *ad = ad_new(&arena, NULL);
    ShortText task = task_id_text(status->task);
    const char *node = status->node ?: "queue";
    ad_set_string(ad, "Name", arena_printf(&arena, "worker%s@%s", task.text, node));
    ad_set_string(ad, "Machine", node);
    ad_set_bool(ad, "PlimsollWorker", true);
    ad_set_string(ad, "SlurmJobId", task.text);
    ad_set_string(ad, "State",
                  !status->node     ? "Matched"
                  : status->running ? "Claimed"
                                    : "Unclaimed");
    ad_set_string(ad, "Activity", status->running ? "Busy" : "Idle");
    if (status->wait_reason.len)
        ad_set_str(ad, "PlimsollWaitReason", status->wait_reason);
    ad_set_int(ad, "Cpus", status->size.cpus);
    ad_set_int(ad, "Memory", status->size.memory_mib);
    ad_set_int(ad, "GPUs", status->size.gpus);
    ad_set_int(ad, "SlurmAllocatedCpus", status->taken.cpus);
    ad_set_int(ad, "SlurmAllocatedMemory", status->taken.memory_mib);
    ad_set_int(ad, "NumDynamicSlots", status->running);
    ad_set_int(ad, "PlimsollBacklog", status->backlog);
    if (status->ends_epoch_s)
        ad_set_int(ad, "PlimsollWorkerEnds", status->ends_epoch_s);

    AUTO_BUF Buf lines = {0};
    Error ignored; /* it is only for show */
    ad_store(&lines, ad);
    file_replace(path_join(&arena, worker_folder(&arena, worker), WORKER_AD_FILE), buf_str(&lines),
                 0600, FILE_ATOMIC, &ignored);
}
