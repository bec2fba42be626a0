/*
 * Both kinds of file are a run of fields, each ended by NUL. A job has three: its id, its number
 * among all the jobs of the run in which it last ran, and its identity.
 */
#include "cli/run/record.h"

#include "cli/job_output.h"
#include "client/home.h"
#include "client/job_source.h"
#include "submit/commands.h"
#include "sys/file.h"
#include "sys/path.h"

#include <errno.h>
#include <inttypes.h>

/* In place of the id of a job that succeeded in a run before the last, which history may forget. */
#define DONE "done"

typedef struct {
    JobId id;
    JobStatus status; /* 0 if the store does not know it */
    bool succeeded;
    int64_t number;
} EarlierJob;

typedef struct {
    VEC(EarlierJob *) jobs;
    size_t taken;
} Namesakes;

static void add_field(Buf *out, const char *tag, Str text)
{
    buf_add_cstr(out, tag);
    buf_add(out, text);
    buf_add_char(out, '\0');
}

/* `name` is what the file is for, within the working folder. */
static const char *record_path(Arena *arena, Str name, Error *err)
{
    const char *home = home_find(arena, err),
               *folder = home ? path_absolute(arena, ".", err) : NULL;
    if (!folder)
        return NULL;
    return arena_printf(arena, "%s/records/%016" PRIx64 "-%016" PRIx64, home,
                        str_hash_lasting(str_from(folder)), str_hash_lasting(name));
}

/* A variable makes it another batch. A submit command, such as request_memory, only mends it. */
static const char *batch_path(const RunPlan *plan, Error *err)
{
    AUTO_BUF Buf name = {0};
    buf_add_char(&name, (char)plan->kind);
    if (plan->kind == PLAN_EACH) {
        add_field(&name, "", str_from(plan->subject));
    } else {
        AUTO_FREE char *real =
            plan_reads_standard_input(plan) ? NULL : realpath(plan->subject, NULL);
        add_field(&name, "", str_from(real ?: "-"));
    }
    for (size_t i = 0; plan->kind == PLAN_FILE && i < plan->words.count; i++) {
        Str variable, value;
        str_cut(plan->words.items[i], '=', &variable, &value);
        const SubmitCommand *command = submit_command_find(str_trim(variable));
        if (!command || command - submit_commands < CMD_REQUEST_MEMORY)
            add_field(&name, "", plan->words.items[i]);
    }
    return record_path(plan->arena, buf_str(&name), err);
}

bool record_recall_plan(RunPlan *plan, Error *err)
{
    const char *path = record_path(plan->arena, STR("plan"), err);
    Str rest, field;
    if (!path || !file_read(plan->arena, path, SIZE_MAX, &rest, err))
        return err->code == ENOENT &&
               fail(err,
                    "no list or submit file has been run in this folder, so nothing has failed");
    StrVec newer = plan->settings;
    plan->settings = (StrVec){0};
    plan->ends_in_nul = false; /* that is a fact of the list, and no option to add */
    while (str_cut(rest, '\0', &field, &rest) && field.len) {
        char tag = field.ptr[0];
        if (tag == PLAN_FILE || tag == PLAN_LIST || tag == PLAN_EACH) {
            plan->kind = (PlanKind)tag;
            plan->subject = field.ptr + 1;
        } else if (tag == 'P') {
            plan->packs = true;
        } else if (tag == '0') {
            plan->ends_in_nul = true;
        } else {
            VEC_PUSH_IN(plan->arena, tag == 'W' ? &plan->words : &plan->settings,
                        str_skip(field, 1));
        }
    }
    plan->piped = rest;
    VEC_EACH(setting, &newer)
        VEC_PUSH_IN(plan->arena, &plan->settings, *setting);
    return plan->kind || fail(err, "%s is damaged; name the file to run", path);
}

static void format_plan(Buf *out, const RunPlan *plan)
{
    add_field(out, (char[]){(char)plan->kind, '\0'}, str_from(plan->subject));
    VEC_EACH(word, &plan->words)
        add_field(out, "W", *word);
    VEC_EACH(setting, &plan->settings)
        add_field(out, "S", *setting);
    if (plan->packs)
        add_field(out, "P", STR(""));
    if (plan->ends_in_nul)
        add_field(out, "0", STR(""));
    add_field(out, "", STR(""));
    buf_add(out, plan->piped);
}

static bool read_outcomes(const Map *by_id, int32_t cluster, PoolPart part, Error *err)
{
    AUTO_JOB_SOURCE JobSource *source =
        job_source_open((JobQuery){.part = part, .only = {cluster, ANY_PROC}}, err);
    for (Ad *job; source && job_source_next(source, &job, err);) {
        if (!job)
            return true;
        JobId id = job_id_of(job);
        EarlierJob *earlier = map_get(by_id, MAP_KEY(id));
        if (earlier)
            *earlier = (EarlierJob){id, (JobStatus)ad_get_int(job, "JobStatus", JOB_IDLE),
                                    job_succeeded(job), earlier->number};
    }
    return false;
}

static bool is_executing(const EarlierJob *job)
{
    return job->status == JOB_RUNNING || job->status == JOB_SUSPENDED;
}

/* While any job of the last run is executing, its idle ones have their turn to come. */
static void choose_replaced(RunRecord *record, const Map *by_id)
{
    bool goes_on = false;
    MAP_EACH(entry, by_id)
        goes_on |= is_executing(entry->value);
    MAP_EACH(entry, by_id) {
        EarlierJob *job = entry->value;
        if (job->status == JOB_HELD || (job->status == JOB_IDLE && !goes_on)) {
            selection_add_id(&record->replaced, job->id);
            job->status = JOB_REMOVED;
        }
    }
}

static bool read_earlier(RunRecord *record, Str rest, Error *err)
{
    Arena *arena = record->arena;
    Map by_id = {.arena = arena}, clusters = {.arena = arena};
    VEC(const EarlierJob *) all = {0};
    for (Str id, number, identity; rest.len;) {
        EarlierJob *job = ARENA_NEW(arena, EarlierJob);
        if (!str_cut(rest, '\0', &id, &rest) || !str_cut(rest, '\0', &number, &rest) ||
            !str_cut(rest, '\0', &identity, &rest) || !str_to_int(number, &job->number) ||
            !((job->succeeded = str_is(id, DONE)) || job_id_parse(id, &job->id)))
            return fail(err, "%s is damaged; run it all again, without --failed", record->path);
        Namesakes *namesakes = map_get(&record->earlier, identity);
        if (!namesakes)
            map_put(&record->earlier, identity, namesakes = ARENA_NEW(arena, Namesakes));
        VEC_PUSH_IN(arena, &namesakes->jobs, job);
        VEC_PUSH_IN(arena, &all, job);
        if (!job->succeeded) {
            map_put(&by_id, MAP_KEY(job->id), job);
            map_put(&clusters, MAP_KEY(job->id.cluster), job);
        }
    }
    MAP_EACH(entry, &clusters) {
        int32_t cluster = ((const EarlierJob *)entry->value)->id.cluster;
        if (!read_outcomes(&by_id, cluster, FROM_QUEUE_AND_PENDING, err) ||
            !read_outcomes(&by_id, cluster, FROM_QUEUE_AND_HISTORY, err))
            return false;
    }
    choose_replaced(record, &by_id);
    VEC_EACH(job, &all) {
        if ((*job)->succeeded)
            map_put(&record->taken_numbers, MAP_KEY((*job)->number), record);
    }
    return true;
}

bool record_open(RunRecord *record, const RunPlan *plan, Error *err)
{
    Arena *arena = plan->arena;
    *record = (RunRecord){.arena = arena,
                          .path = batch_path(plan, err),
                          .earlier.arena = arena,
                          .taken_numbers.arena = arena,
                          .replaced.arena = arena};
    if (record->path && plan->kind == PLAN_EACH)
        record->last_each_path = record_path(arena, STR("each"), err);
    if (!record->path || !plan->only_failed)
        return record->path;
    Str text;
    if (file_read(arena, record->path, SIZE_MAX, &text, err) ||
        (err->code == ENOENT && record->last_each_path &&
         file_read(arena, record->last_each_path, SIZE_MAX, &text, err)))
        return read_earlier(record, text, err);
    return err->code == ENOENT &&
           fail(err, "'plimsoll run' has not run %s in this folder%s; leave out --failed",
                plan->kind == PLAN_EACH || plan_reads_standard_input(plan) ? "such a list"
                                                                           : plan->subject,
                plan->kind == PLAN_FILE ? ", with the same NAME=VALUEs" : "");
}

bool record_admits(RunRecord *record, Str identity, JobId id)
{
    Namesakes *namesakes = map_get(&record->earlier, identity);
    const EarlierJob *job = namesakes && namesakes->taken < namesakes->jobs.count
                                ? namesakes->jobs.items[namesakes->taken++]
                                : &(EarlierJob){0};
    bool goes_on = job->status == JOB_IDLE || is_executing(job);
    add_field(&record->entries, "",
              str_from(job->succeeded ? DONE : job_id_text(goes_on ? job->id : id).text));
    buf_printf(&record->entries, "%" PRId64,
               job->succeeded || goes_on ? job->number : record->count);
    buf_add_char(&record->entries, '\0');
    record->count++;
    add_field(&record->entries, "", identity);
    record->succeeded += job->succeeded;
    record->unfinished += goes_on;
    return !job->succeeded && !goes_on;
}

bool record_took_number(const RunRecord *record)
{
    int64_t number = record->count - 1;
    return map_get(&record->taken_numbers, MAP_KEY(number));
}

bool record_save(const RunRecord *record, const RunPlan *plan, Error *err)
{
    AUTO_BUF Buf text = {0};
    format_plan(&text, plan);
    const char *plan_path = record_path(record->arena, STR("plan"), err);
    return plan_path && folder_make(path_folder(record->arena, plan_path), 0700, err) &&
           file_replace(record->path, buf_str(&record->entries), 0600, FILE_ATOMIC, err) &&
           (!record->last_each_path ||
            file_replace(record->last_each_path, buf_str(&record->entries), 0600, FILE_ATOMIC,
                         err)) &&
           file_replace(plan_path, buf_str(&text), 0600, FILE_ATOMIC, err);
}

void record_free(RunRecord *record)
{
    buf_free(&record->entries);
}
