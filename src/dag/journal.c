#include "dag/journal.h"

#include "eventlog/writer.h"
#include "submit/queue.h"
#include "sys/clock.h"
#include "sys/fd.h"

#include <fcntl.h>

/* A record reads "DAG submit 12 1 NODE": its kind, cluster, value and node. */
#define RECORD_MARK "DAG "

static const char *const record_names[] = {
    [RECORD_PRE] = "pre",       [RECORD_POST] = "post",
    [RECORD_SUBMIT] = "submit", [RECORD_WITHDRAWN] = "withdrawn",
    [RECORD_ENDED] = "ended",
};

bool journal_open(Journal *journal, const char *path, bool emptied, Error *err)
{
    journal_close(journal);
    journal->path = path;
    journal->fd =
        open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | (emptied ? O_TRUNC : 0), 0666);
    if (journal->fd < 0)
        return fail_errno(err, "cannot write %s", path);
    journal->reader = event_reader_open(path, err);
    return journal->reader != NULL;
}

void journal_close(Journal *journal)
{
    fd_close(&journal->fd);
    event_reader_free(journal->reader);
    buf_free(&journal->unwritten);
    *journal = (Journal){.fd = -1};
}

void journal_record(Journal *journal, Course *course, Record record)
{
    AUTO_BUF Buf text = {0};
    Event event = {.kind = EVENT_GENERIC, .epoch_ms = clock_epoch_ms()};
    if (record.kind == RECORD_POST) {
        /* DAGMan has an event for this one, which other programs look for. */
        event.kind = EVENT_POST_SCRIPT;
        event.job.cluster = MAX(course->nodes[record.node->id].cluster, 0);
        event.dag_node = record.node->name;
        event.exit_code = MAX(record.value, 0);
        event.exit_signal = MAX(-record.value, 0);
    } else {
        buf_printf(&text, RECORD_MARK "%s %d %d %s", record_names[record.kind], record.cluster,
                   record.value, record.node->name.ptr);
        event.text = buf_str(&text);
    }
    event_write(&journal->unwritten, &event, EVENT_LOG_TEXT);
    course_take_record(course, &record);
}

bool journal_flush(Journal *journal, Error *err)
{
    bool written = fd_write_all(journal->fd, buf_str(&journal->unwritten));
    buf_clear(&journal->unwritten);
    return written || fail_errno(err, "cannot write %s", journal->path);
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

static bool parse_record(const Dag *dag, const Event *event, Record *record)
{
    if (event->kind == EVENT_POST_SCRIPT) {
        *record = (Record){RECORD_POST, map_get(&dag->by_name, event->dag_node), 0,
                           event->exit_signal ? -event->exit_signal : event->exit_code};
        return record->node != NULL;
    }
    Str rest = str_skip(event->text, strlen(RECORD_MARK)), name;
    if (!str_starts_with(event->text, STR(RECORD_MARK)) || !str_next_token(&rest, " ", &name))
        return false;
    size_t kind = 0;
    while (kind < COUNT_OF(record_names) && !str_is(name, record_names[kind]))
        kind++;
    bool submits = kind == RECORD_SUBMIT;
    if (kind == COUNT_OF(record_names) ||
        !take_number(&rest, submits, INT32_MAX, &record->cluster) ||
        !take_number(&rest, submits ? 1 : INT32_MIN, QUEUE_MAX_JOBS, &record->value))
        return false;
    record->kind = (RecordKind)kind;
    record->node = map_get(&dag->by_name, str_trim(rest));
    return record->node != NULL;
}

static bool is_record(const Event *event)
{
    return event->kind == EVENT_GENERIC || event->kind == EVENT_POST_SCRIPT;
}

bool journal_replay(Journal *journal, Course *course, Error *err)
{
    Event event;
    EventStatus status;
    while ((status = event_reader_next(journal->reader, &event, err)) == EVENT_READ) {
        Record record;
        if (!is_record(&event))
            course_take_event(course, &event);
        else if (parse_record(course->dag, &event, &record))
            course_take_record(course, &record);
    }
    return status != EVENT_FAILED;
}

EventStatus journal_next(Journal *journal, Event *event, Error *err)
{
    EventStatus status;
    do
        status = event_reader_next(journal->reader, event, err);
    while (status == EVENT_READ && is_record(event));
    return status;
}
