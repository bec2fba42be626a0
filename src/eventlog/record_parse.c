/* Parses one event of the XML or JSON form: first into names and their text, then into an Event. */
#include "base/map.h"
#include "base/utf8.h"
#include "base/vec.h"
#include "classad/lexer.h"
#include "eventlog/forms.h"
#include "eventlog/record_fields.h"

#include <expat.h>
#include <jansson.h>

typedef struct {
    Str name;
    Str text;    /* of a string or number; "t" or "f" for a boolean */
    bool nested; /* it is in ExecuteProps or the like */
} Pair;

typedef struct {
    Arena *arena;
    VEC(Pair) pairs;
    Map texts; /* of the pairs that are not nested */
} Record;

static void record_add(Record *record, Str name, Str text, bool nested)
{
    Pair pair = {arena_str(record->arena, name), arena_str(record->arena, text), nested};
    VEC_PUSH_IN(record->arena, &record->pairs, pair);
    if (!nested)
        map_put(&record->texts, pair.name, arena_copy(record->arena, &pair.text, sizeof pair.text));
}

static Str record_text(const Record *record, const char *name)
{
    const Str *text = map_get(&record->texts, str_from(name));
    return text ? *text : STR("");
}

static void add_json_value(Record *record, const char *name, const json_t *value, bool nested)
{
    const char *text = json_string_value(value);
    if (json_is_integer(value))
        text = arena_printf(record->arena, "%lld", json_integer_value(value));
    else if (json_is_real(value))
        text = arena_printf(record->arena, "%.17g", json_real_value(value));
    else if (json_is_boolean(value))
        text = json_is_true(value) ? "t" : "f";
    record_add(record, str_from(name), str_from(text), nested);
}

static bool read_json(Record *record, Str text)
{
    json_t *object = json_loadb(text.ptr, text.len, JSON_DISABLE_EOF_CHECK, NULL);
    const char *name, *inner_name;
    json_t *value, *inner;
    json_object_foreach(object, name, value)
    {
        add_json_value(record, name, value, false);
        json_object_foreach(value, inner_name, inner)
        {
            add_json_value(record, inner_name, inner, true);
        }
    }
    json_decref(object);
    return record->pairs.count > 0;
}

typedef struct {
    Record *record;
    int depth; /* of <c> elements */
    Str name;
    Buf text;
} XmlScan;

static void open_element(void *context, const char *element, const char **attributes)
{
    XmlScan *scan = context;
    Str first_attribute = str_from(attributes[0] ? attributes[1] : NULL);
    buf_clear(&scan->text);
    if (strcmp(element, "c") == 0)
        scan->depth++;
    else if (strcmp(element, "a") == 0)
        scan->name = arena_str(scan->record->arena, first_attribute);
    else
        buf_add(&scan->text, first_attribute);
}

static void close_element(void *context, const char *element)
{
    XmlScan *scan = context;
    if (strcmp(element, "c") == 0)
        scan->depth--;
    else if (strcmp(element, "a") != 0)
        record_add(scan->record, scan->name,
                   string_unescape(scan->record->arena, buf_str(&scan->text)), scan->depth > 1);
}

static void add_characters(void *context, const char *text, int length)
{
    buf_add(&((XmlScan *)context)->text, (Str){text, (size_t)length});
}

static bool read_xml(Record *record, Str text)
{
    XML_Parser parser = XML_ParserCreate("UTF-8");
    if (!parser)
        out_of_memory();
    XmlScan scan = {record};
    XML_SetUserData(parser, &scan);
    XML_SetElementHandler(parser, open_element, close_element);
    XML_SetCharacterDataHandler(parser, add_characters);
    bool parsed = XML_Parse(parser, text.ptr, (int)text.len, true) == XML_STATUS_OK;
    XML_ParserFree(parser);
    buf_free(&scan.text);
    return parsed;
}

/* HTCondor copies a reason's bytes as they are, and one that the parsers refuse would lose a hold.
 */
static Str without_forbidden_bytes(Arena *arena, Str text)
{
    char *copy = arena_cstr(arena, text);
    for (Str rest = text; rest.len;) {
        char *at = copy + (text.len - rest.len);
        int32_t code_point = utf8_next(&rest);
        if ((code_point < ' ' && code_point != '\n') || (code_point | 1) == 0xFFFF)
            memset(at, ascii_is_space(*at) ? ' ' : '?', (size_t)(copy + text.len - rest.len - at));
    }
    return (Str){copy, text.len};
}

static bool get_int(const Record *record, const char *name, int *number)
{
    int64_t wide = 0;
    if (!str_to_int(record_text(record, name), &wide) || wide != (int)wide)
        return false;
    *number = (int)wide;
    return true;
}

static void get_field(const Record *record, const RecordField *field, Event *event)
{
    void *value = (char *)event + field->offset;
    Str text = record_text(record, field->name);
    switch (field->type) {
    case FIELD_STR:
        *(Str *)value = text;
        break;
    case FIELD_DAG_NOTE:
        if (take_prefix(&text, DAG_NODE_NOTE))
            *(Str *)value = text;
        break;
    case FIELD_INT:
        get_int(record, field->name, value);
        break;
    case FIELD_AMOUNT:
        *(int64_t *)value = (int64_t)parse_amount(text);
        break;
    case FIELD_BOOL:
        *(bool *)value = str_is(text, "t");
        break;
    case FIELD_CPU_TIME:
        *(CpuTime *)value = parse_cpu_time(text);
        break;
    }
}

static Str resource_text(const Record *record, const char *prefix, Str name, const char *suffix)
{
    return record_text(
        record, arena_printf(record->arena, "%s" STR_FMT "%s", prefix, STR_ARG(name), suffix));
}

/* A run's resources are those that it requested; at its start, those that the slot lists. */
static void get_resources(const Record *record, Event *event)
{
    VEC(EventResource) rows = {0};
    VEC_EACH(pair, &record->pairs) {
        EventResource row = {pair->name, AMOUNT_UNKNOWN, AMOUNT_UNKNOWN, parse_amount(pair->text)};
        if (event->kind == EVENT_EXECUTE) {
            if (pair->nested && row.allocated >= 0)
                VEC_PUSH_IN(record->arena, &rows, row);
        } else if (!pair->nested && take_prefix(&row.name, "Request")) {
            row.usage = parse_amount(resource_text(record, "", row.name, "Usage"));
            row.request = parse_amount(pair->text);
            row.allocated = parse_amount(resource_text(record, "", row.name, ""));
            row.assigned = resource_text(record, "Assigned", row.name, "");
            VEC_PUSH_IN(record->arena, &rows, row);
        }
    }
    event->resources = rows.items;
    event->resource_count = rows.count;
}

bool record_parse(Str text, EventLogFormat format, Calendar *calendar, Arena *arena, Event *event)
{
    Record record = {.arena = arena, .texts = {.ignore_case = true, .arena = arena}};
    if (!(format == EVENT_LOG_XML ? read_xml : read_json)(&record,
                                                          without_forbidden_bytes(arena, text)))
        return false;

    *event = (Event){0};
    int kind = 0;
    Str time = record_text(&record, "EventTime");
    if (!get_int(&record, "EventTypeNumber", &kind) || kind < 0 ||
        !get_int(&record, "Cluster", &event->job.cluster) ||
        !take_time(&time, calendar, &event->epoch_ms))
        return false;
    event->kind = (EventKind)kind;
    if (!get_int(&record, "Proc", &event->job.proc))
        event->job.proc = ANY_PROC;

    const RecordLayout *layout = record_layout(event->kind);
    if (!layout)
        return true;
    for (const RecordField *field = layout->fields; field->name; field++)
        get_field(&record, field, event);
    if (event_has_exit(event) && !get_int(&record, "TerminatedBySignal", &event->exit_signal))
        get_int(&record, "ReturnValue", &event->exit_code);
    get_resources(&record, event);
    return true;
}
