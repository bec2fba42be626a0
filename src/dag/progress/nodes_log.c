#include "dag/progress/nodes_log.h"

#include "eventlog/writer.h"
#include "submit/queue.h"
#include "sys/clock.h"
#include "sys/fd.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* A record reads "DAG submit 12 1 NODE": its kind, cluster, value, any detail, and node. */
#define RECORD_MARK "DAG "
#define EVENT_END "\n...\n"

/* An event's text is short, so a longer name is written as its hash, after a + that begins no name.
 */
enum { LONGEST_NAME_BYTES = 80 };

static const struct {
    const char *name;
    bool has_detail;
    bool counts_jobs; /* in its value */
} record_forms[] = {
    [RECORD_PRE] = {"pre"},
    [RECORD_POST] = {"post"},
    [RECORD_SUBMIT] = {"submit", .counts_jobs = true},
    [RECORD_WITHDRAWN] = {"withdrawn"},
    [RECORD_ENDED] = {"ended"},
    [RECORD_HALTED] = {"halted"},
    [RECORD_DONE] = {"done"},
    [RECORD_FOUND] = {"found", .has_detail = true, .counts_jobs = true},
    [RECORD_JOB_ENDED] = {"job", .has_detail = true},
};

bool nodes_log_open(NodesLog *log, const char *path, bool emptied, Error *err)
{
    nodes_log_close(log);
    log->path = path;
    AUTO_CLOSE int fd =
        open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | (emptied ? O_TRUNC : 0), 0666);
    if (fd < 0)
        return fail_errno(err, "cannot write %s", path);

    /* Not by its path, which may have been deleted already. */
    AUTO_ARENA Arena arena = {0};
    int read_fd = open(arena_printf(&arena, "/proc/self/fd/%d", fd), O_RDONLY | O_CLOEXEC);
    if (read_fd < 0)
        return fail_errno(err, "cannot read %s", path);
    log->reader = event_reader_adopt(read_fd, STR(""), path);
    log->fd = fd_take(&fd);
    return true;
}

void nodes_log_close(NodesLog *log)
{
    fd_close(&log->fd);
    event_reader_free(log->reader);
    buf_free(&log->unwritten);
    *log = (NodesLog){.fd = -1};
}

bool nodes_log_is_lost(NodesLog *log)
{
    struct stat file;
    if (!fd_is_at(log->fd, log->path, &file) || file.st_size < log->size)
        return true;
    log->size = file.st_size;
    return false;
}

static Str recorded_name(Arena *arena, const Node *node)
{
    Str name = node->name;
    return name.len <= LONGEST_NAME_BYTES && str_trim(name).len == name.len
               ? name
               : str_from(arena_printf(arena, "+%" PRIx64, str_hash(name)));
}

static void append(NodesLog *log, const DagProgress *progress, Record record)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf text = {0};
    Event event = {.kind = EVENT_GENERIC, .epoch_ms = clock_epoch_ms()};
    if (record.kind == RECORD_POST) {
        /* DAGMan has an event for this one, which other programs look for. */
        event.kind = EVENT_POST_SCRIPT;
        event.job.cluster = MAX(progress->nodes[record.node->id].cluster, 0);
        event.dag_node = record.node->name;
        event.exit_code = MAX(record.value, 0);
        event.exit_signal = MAX(-record.value, 0);
    } else {
        buf_printf(&text, RECORD_MARK "%s %d %d ", record_forms[record.kind].name, record.cluster,
                   record.value);
        if (record_forms[record.kind].has_detail)
            buf_printf(&text, "%d ", record.detail);
        buf_add(&text, recorded_name(&arena, record.node));
        event.text = buf_str(&text);
    }
    event_write(&log->unwritten, &event, EVENT_LOG_TEXT);
}

void nodes_log_record(NodesLog *log, DagProgress *progress, Record record)
{
    append(log, progress, record);
    dag_progress_take_record(progress, &record);
}

static void append_attempt(NodesLog *log, const DagProgress *progress, const Node *node)
{
    const NodeState *state = &progress->nodes[node->id];
    int32_t cluster = state->cluster;
    append(log, progress, (Record){RECORD_FOUND, node, cluster, state->job_count, state->retry});
    if (state->stage == STAGE_POST)
        append(log, progress, (Record){RECORD_ENDED, node, cluster, state->job_value});
    for (int32_t i = 0; state->stage == STAGE_QUEUED && i < state->job_count; i++) {
        const Proc *proc = &state->procs.items[i];
        if (proc->state == PROC_ENDED)
            append(log, progress, (Record){RECORD_JOB_ENDED, node, cluster, proc->value, i});
    }
}

bool nodes_log_begin_again(NodesLog *log, const DagProgress *progress, Error *err)
{
    if (!nodes_log_open(log, log->path, false, err))
        return false;
    VEC_EACH(each, &progress->dag->nodes) {
        const NodeState *state = &progress->nodes[(*each)->id];
        if (state->stage == STAGE_DONE)
            append(log, progress, (Record){RECORD_DONE, *each});
        else if (state->cluster > 0 && (state->stage == STAGE_QUEUED || state->stage == STAGE_POST))
            append_attempt(log, progress, *each);
    }
    return nodes_log_flush(log, err);
}

/* After a write that was cut short, ours or the pool's, the next event must begin a line. */
static bool end_torn_line(int fd)
{
    char last = '\n';
    off_t size = lseek(fd, 0, SEEK_END);
    return size >= 0 && (size == 0 || pread(fd, &last, 1, size - 1) >= 0) &&
           (last == '\n' || fd_write_all(fd, STR("\n")));
}

bool nodes_log_flush(NodesLog *log, Error *err)
{
    Str rest = buf_str(&log->unwritten);
    bool written = !rest.len || (end_torn_line(log->fd) && fd_write_some(log->fd, &rest));
    if (!written)
        error_set_errno(err, "cannot write %s", log->path);

    /* A record that was torn is written again whole; one that lacks only its newline has counted.
     */
    Str all = buf_str(&log->unwritten);
    size_t whole = rest.len == all.len ? 0 : MIN(all.len, all.len - rest.len + 1);
    while (whole && !str_ends_with(str_slice(all, 0, whole), STR(EVENT_END)))
        whole--;
    buf_drop_front(&log->unwritten, whole);
    return written;
}

static bool take_number(Str *rest, int64_t least, int64_t most, int *number)
{
    Str word;
    int64_t value;
    if (!str_next_token(rest, " ", &word) || !str_to_int(word, &value) || value < least ||
        value > most)
        return false;
    *number = (int)value;
    return true;
}

static bool parse_record(const Dag *dag, const Map *hashed_names, const Event *event,
                         Record *record)
{
    if (event->kind == EVENT_POST_SCRIPT) {
        *record = (Record){RECORD_POST, map_get(&dag->by_name, event->dag_node), 0,
                           event->exit_signal > 0 ? -event->exit_signal : MAX(event->exit_code, 0)};
        return record->node != NULL;
    }
    Str rest = str_skip(event->text, strlen(RECORD_MARK)), name;
    if (!str_starts_with(event->text, STR(RECORD_MARK)) || !str_next_token(&rest, " ", &name))
        return false;
    size_t kind = 0;
    while (kind < COUNT_OF(record_forms) && !str_is(name, record_forms[kind].name))
        kind++;
    if (kind == COUNT_OF(record_forms))
        return false;
    bool counts = record_forms[kind].counts_jobs;
    *record = (Record){.kind = (RecordKind)kind};
    if (!take_number(&rest, counts, INT32_MAX, &record->cluster) ||
        !take_number(&rest, counts ? 1 : -INT32_MAX, QUEUE_MAX_JOBS, &record->value) ||
        (record_forms[kind].has_detail && !take_number(&rest, 0, INT32_MAX, &record->detail)))
        return false;
    record->node = map_get(&dag->by_name, str_trim(rest)) ?: map_get(hashed_names, str_trim(rest));
    return record->node != NULL;
}

static bool is_record(const Event *event)
{
    return event->kind == EVENT_GENERIC || event->kind == EVENT_POST_SCRIPT;
}

bool nodes_log_replay(NodesLog *log, DagProgress *progress, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    Map hashed_names = {.arena = &arena};
    VEC_EACH(node, &progress->dag->nodes) {
        Str name = recorded_name(&arena, *node);
        if (name.ptr != (*node)->name.ptr)
            map_put(&hashed_names, name, *node);
    }
    Event event;
    EventStatus status;
    while ((status = event_reader_next(log->reader, &event, err)) == EVENT_READ) {
        Record record;
        if (!is_record(&event))
            dag_progress_take_event(progress, &event);
        else if (parse_record(progress->dag, &hashed_names, &event, &record))
            dag_progress_take_record(progress, &record);
    }
    return status != EVENT_FAILED;
}

EventStatus nodes_log_next(NodesLog *log, Event *event, Error *err)
{
    EventStatus status;
    do
        status = event_reader_next(log->reader, event, err);
    while (status == EVENT_READ && is_record(event));
    return status;
}
