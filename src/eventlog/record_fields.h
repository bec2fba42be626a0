/* Private to this folder: what XML and JSON records call the plain fields of an Event. */
#pragma once

#include "eventlog/event.h"

typedef enum {
    FIELD_STR,      /* left out if empty */
    FIELD_DAG_NOTE, /* a Str that is written after DAG_NODE_NOTE */
    FIELD_INT,
    FIELD_AMOUNT, /* an int64_t, left out if unknown */
    FIELD_BOOL,
    FIELD_CPU_TIME,
} FieldType;

typedef struct {
    const char *name;
    FieldType type;
    size_t offset; /* within an Event */
} RecordField;

typedef struct {
    const char *my_type;
    RecordField fields[6]; /* a row without a name ends them */
} RecordLayout;

/* NULL for a kind that EventKind does not name. */
const RecordLayout *record_layout(EventKind kind);

/* Whether the event says how a program ended. */
static inline bool event_has_exit(const Event *event)
{
    return event->kind == EVENT_TERMINATED || event->kind == EVENT_POST_SCRIPT || event->requeued;
}
