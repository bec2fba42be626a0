/*
 * The JOBSTATE_LOG, which Pegasus and CRAB follow: "TIME NODE EVENT ID TAG - SEQUENCE". Each
 * attempt at a node has its own sequence number. But for the starts of scripts, the lines follow
 * from the nodes log, so a manager that recovers passes over those that the file already has.
 */
#include "dag/manager/run.h"
#include "dag/node_file.h"
#include "macro/expand.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/file.h"

#include <fcntl.h>
#include <unistd.h>

/* DAGMan gives a NOOP node the events of a job, with this id. */
#define NOOP_JOB "0.2147483647"

enum { JOBSTATE_MAX_BYTES = 1 << 30, SEQUENCE_FIELD = 6 };

typedef struct {
    int64_t sequence; /* or 0 */
    int retry;        /* that has it */
    const char *tag;  /* NULL until the node's file has been read */
} Attempt;

struct Jobstate {
    DagObserver observer;
    Attempt *attempts;
    int64_t last_sequence;
    bool is_recovering;
    Map earlier; /* "NODE EVENT ID", to how many such lines of this job are not yet matched */
    Buf unwritten;
};

typedef struct {
    DagRun *run;
    const Node *node;
    const char *tag;
} TagSearch;

static Str attribute_text(Arena *arena, SubmitFile *file, Str name)
{
    MacroText value;
    Error ignored;
    Str variable = str_from(arena_printf(arena, "MY." STR_FMT, STR_ARG(name)));
    if (!macro_expand(&(MacroScope){.set = &file->macros}, variable, arena, &value, &ignored))
        return STR("");
    Str rest = value.text, word;
    return str_next_token(&rest, "+\" \t", &word) ? word : STR("");
}

static bool read_tag(void *context, Error *err)
{
    TagSearch *search = context;
    DagRun *run = search->run;
    AUTO_ARENA Arena arena = {0};
    SubmitFile *file =
        node_file_read(&arena, &run->dag, search->node, search->node->file,
                       &(NodeContext){.config = run->config, .knobs = run->knobs}, err);
    if (!file)
        return false;
    Str name = attribute_text(&arena, file, STR("job_tag_name"));
    Str tag = attribute_text(&arena, file, name.len ? name : STR("pegasus_site"));
    search->tag = tag.len ? arena_cstr(&run->arena, tag) : "-";
    return true;
}

static const char *tag_of(DagRun *run, const Node *node)
{
    Attempt *attempt = &run->jobstate->attempts[node->id];
    TagSearch search = {run, node};
    Error not_written_yet;
    if (!attempt->tag && node->kind != NODE_SUBDAG &&
        node_visit(node, read_tag, &search, &not_written_yet))
        attempt->tag = search.tag;
    return attempt->tag ?: "-";
}

static bool match_earlier(Jobstate *jobstate, const Node *node, const char *what,
                          const char *detail)
{
    AUTO_BUF Buf key = {0};
    buf_printf(&key, "%s %s %s", node->name.ptr, what, detail);
    int64_t *unmatched = map_get(&jobstate->earlier, buf_str(&key));
    return unmatched && (*unmatched)-- > 0;
}

/* An `epoch` of 0 is that of an event that was inferred, and that a lost log may have had. */
static void add_line(DagRun *run, const Node *node, int64_t epoch, const char *what,
                     const char *detail)
{
    Jobstate *jobstate = run->jobstate;
    Attempt *attempt = &jobstate->attempts[node->id];
    int retry = run->progress.nodes[node->id].retry;
    if ((jobstate->is_recovering || !epoch) && match_earlier(jobstate, node, what, detail)) {
        attempt->retry = retry;
        return;
    }
    if (!attempt->sequence || attempt->retry != retry)
        *attempt = (Attempt){++jobstate->last_sequence, retry, attempt->tag};
    buf_printf(&jobstate->unwritten, "%lld %s %s %s %s - %lld\n",
               (long long)(epoch ?: clock_epoch_s()), node->name.ptr, what, detail,
               tag_of(run, node), (long long)attempt->sequence);
}

static void add_internal(DagRun *run, const char *what, const char *detail)
{
    buf_printf(&run->jobstate->unwritten, "%lld INTERNAL *** %s%s%s ***\n",
               (long long)clock_epoch_s(), what, *detail ? " " : "", detail);
}

static void take_event(void *run, const Node *node, const Event *event)
{
    static const char *const names[] = {
        [EVENT_SUBMIT] = "SUBMIT",        [EVENT_EXECUTE] = "EXECUTE",
        [EVENT_EVICTED] = "JOB_EVICTED",  [EVENT_TERMINATED] = "JOB_TERMINATED",
        [EVENT_ABORTED] = "JOB_ABORTED",  [EVENT_SUSPENDED] = "JOB_SUSPENDED",
        [EVENT_HELD] = "JOB_HELD",        [EVENT_UNSUSPENDED] = "JOB_UNSUSPENDED",
        [EVENT_RELEASED] = "JOB_RELEASED"};
    if ((size_t)event->kind < COUNT_OF(names) && names[event->kind])
        add_line(run, node, event->epoch_ms / 1000, names[event->kind],
                 job_id_text(event->job).text);
}

static ShortText script_job(const DagRun *run, const Node *node, ScriptKind kind)
{
    int32_t cluster = run->progress.nodes[node->id].cluster;
    if (kind == SCRIPT_POST && node->noop)
        return (ShortText){NOOP_JOB};
    return kind == SCRIPT_POST && cluster > 0 ? job_id_text((JobId){cluster, 0}) : (ShortText){"-"};
}

static void add_script_line(DagRun *run, const Node *node, ScriptKind kind, const char *what)
{
    AUTO_ARENA Arena arena = {0};
    add_line(run, node, clock_epoch_s(),
             arena_printf(&arena, "%s_SCRIPT_%s", script_kind_names[kind], what),
             script_job(run, node, kind).text);
}

static void take_script_end(void *run, const Node *node, ScriptKind kind, int value)
{
    if (kind == SCRIPT_POST)
        add_script_line(run, node, kind, "TERMINATED");
    add_script_line(run, node, kind, value ? "FAILURE" : "SUCCESS");
}

static void take_jobs_end(void *run, const Node *node, int value)
{
    AUTO_ARENA Arena arena = {0};
    if (node->noop) {
        add_line(run, node, clock_epoch_s(), "SUBMIT", NOOP_JOB);
        add_line(run, node, clock_epoch_s(), "JOB_TERMINATED", NOOP_JOB);
    }
    if (value == RETURN_NOT_SUBMITTED)
        add_line(run, node, clock_epoch_s(), "SUBMIT_FAILURE", "-");
    else
        add_line(run, node, clock_epoch_s(), value ? "JOB_FAILURE" : "JOB_SUCCESS",
                 arena_printf(&arena, "%d", value));
}

static void count_earlier(DagRun *run, Str key)
{
    int64_t *count = map_get(&run->jobstate->earlier, key);
    if (!count) {
        count = ARENA_NEW(&run->arena, int64_t);
        map_put(&run->jobstate->earlier, arena_str(&run->arena, key), count);
    }
    ++*count;
}

/* Sequence numbers go on from an earlier run's; and the lines of this job are counted. */
static void read_earlier(DagRun *run, Str text, const char *own_id)
{
    Jobstate *jobstate = run->jobstate;
    bool is_own = false;
    for (Str line; str_next_line(&text, &line);) {
        Str fields[SEQUENCE_FIELD + 1] = {0};
        for (size_t i = 0; i < COUNT_OF(fields) && str_next_token(&line, " ", &fields[i]);)
            i++;
        if (str_is(fields[3], "DAGMAN_STARTED"))
            is_own = str_is(fields[4], own_id);
        int64_t sequence;
        if (!str_to_int(fields[SEQUENCE_FIELD], &sequence) || sequence > INT32_MAX)
            continue;
        jobstate->last_sequence = MAX(jobstate->last_sequence, sequence);
        const Node *node = is_own ? map_get(&run->dag.by_name, fields[1]) : NULL;
        if (!node)
            continue;
        jobstate->attempts[node->id].sequence = sequence;
        count_earlier(run, (Str){fields[1].ptr, (size_t)(fields[4].ptr - 1 - fields[1].ptr)});
    }
}

void jobstate_open(DagRun *run, bool recovering)
{
    const char *path = run->dag.reports.jobstate_path;
    if (!path)
        return;
    Jobstate *jobstate = run->jobstate = ARENA_NEW(&run->arena, Jobstate);
    jobstate->observer = (DagObserver){take_event, take_script_end, take_jobs_end, run};
    jobstate->attempts = ARENA_ARRAY(&run->arena, Attempt, run->dag.nodes.count);
    jobstate->is_recovering = recovering;
    jobstate->earlier.arena = &run->arena;
    run->progress.observer = &jobstate->observer;

    AUTO_ARENA Arena arena = {0};
    ShortText id = job_id_text((JobId){run->id, 0});
    Str text;
    Error there_is_none;
    if (file_read(&arena, path, JOBSTATE_MAX_BYTES, &text, &there_is_none))
        read_earlier(run, text, recovering ? id.text : "");
    add_internal(run, "DAGMAN_STARTED", id.text);
    if (recovering)
        add_internal(run, "RECOVERY_STARTED", "");
}

void jobstate_recovered(DagRun *run)
{
    if (!run->jobstate)
        return;
    run->jobstate->is_recovering = false;
    add_internal(run, "RECOVERY_FINISHED", "");
}

void jobstate_script_started(DagRun *run, const Node *node, ScriptKind kind)
{
    if (run->jobstate && kind != SCRIPT_HOLD)
        add_script_line(run, node, kind, "STARTED");
}

void jobstate_finished(DagRun *run, int exit_code)
{
    if (run->jobstate)
        add_internal(run, "DAGMAN_FINISHED", arena_printf(&run->arena, "%d", exit_code));
    jobstate_flush(run);
}

void jobstate_flush(DagRun *run)
{
    if (!run->jobstate || !run->jobstate->unwritten.len)
        return;
    Buf *unwritten = &run->jobstate->unwritten;
    const char *path = run->dag.reports.jobstate_path;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    Str rest = buf_str(unwritten);
    if (fd < 0 || !fd_write_some(fd, &rest)) {
        Error err;
        error_set_errno(&err, "cannot write %s", path);
        run_log_warn_of(run, &err);
    }
    buf_drop_front(unwritten, unwritten->len - rest.len);
}

void jobstate_close(DagRun *run)
{
    if (run->jobstate)
        buf_free(&run->jobstate->unwritten);
}
