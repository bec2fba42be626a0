/* Writes the XML and JSON forms, a value to a line. Strings read as they do in the text form. */
#include "base/escape.h"
#include "eventlog/forms.h"
#include "eventlog/record_fields.h"

typedef struct {
    Buf *out;
    bool xml;
    size_t depth;
    bool empty; /* the innermost record has no value yet */
    Buf scratch;
} Record;

static void new_line(Record *record)
{
    buf_add_char(record->out, '\n');
    buf_add_repeated(record->out, ' ', record->depth * (record->xml ? 4 : 2));
}

static void add(Record *record, const char *xml, const char *json)
{
    buf_add_cstr(record->out, record->xml ? xml : json);
}

static void open_record(Record *record)
{
    add(record, "<c>", "{");
    record->depth++;
    record->empty = true;
}

static void close_record(Record *record)
{
    record->depth--;
    record->empty = false;
    new_line(record);
    add(record, "</c>", "}");
}

/* HTCondor's XML reader undoes backslash escapes, and knows no entity for a quote. */
static void add_xml_string(Buf *out, Str printable)
{
    for (size_t i = 0; i < printable.len; i++) {
        char c = printable.ptr[i];
        if (c == '<' || c == '>' || c == '&')
            escape_markup(out, str_slice(printable, i, i + 1));
        else
            buf_add_repeated(out, c, c == '\\' ? 2 : 1);
    }
}

static void open_value(Record *record, Str name)
{
    if (!record->empty)
        add(record, "", ",");
    record->empty = false;
    new_line(record);
    add(record, "<a n=\"", "");
    (record->xml ? escape_markup : escape_json)(record->out, name);
    add(record, "\">", ": ");
}

static void put_string(Record *record, Str name, const char *lead, Str text)
{
    buf_clear(&record->scratch);
    buf_add_cstr(&record->scratch, lead);
    escape_printable(&record->scratch, text);
    open_value(record, name);
    add(record, "<s>", "");
    (record->xml ? add_xml_string : escape_json)(record->out, buf_str(&record->scratch));
    add(record, "</s></a>", "");
}

static void put_int(Record *record, Str name, int64_t number)
{
    open_value(record, name);
    add(record, "<i>", "");
    buf_add_int(record->out, number);
    add(record, "</i></a>", "");
}

static void put_bool(Record *record, Str name, bool value)
{
    open_value(record, name);
    add(record, value ? "<b v=\"t\"/></a>" : "<b v=\"f\"/></a>", value ? "true" : "false");
}

static void put_number(Record *record, Str name, Str text, bool real)
{
    open_value(record, name);
    add(record, real ? "<r>" : "<i>", "");
    buf_add(record->out, text);
    add(record, real ? "</r></a>" : "</i></a>", "");
}

static void put_amount(Record *record, Str name, double amount)
{
    ShortText spelt = spell_amount(amount);
    if (spelt.text[0])
        put_number(record, name, str_from(spelt.text), strchr(spelt.text, '.'));
}

static void put_attribute(Record *record, const EventAttribute *attribute)
{
    if (attribute->type == ATTRIBUTE_STRING)
        put_string(record, attribute->name, "", attribute->text);
    else if (attribute->type == ATTRIBUTE_BOOL)
        put_bool(record, attribute->name, str_is(attribute->text, "true"));
    else
        put_number(record, attribute->name, attribute->text, attribute->type == ATTRIBUTE_REAL);
}

static void put_cpu_time(Record *record, Str name, CpuTime time)
{
    open_value(record, name);
    add(record, "<s>", "\"");
    spell_cpu_time(record->out, time);
    add(record, "</s></a>", "\"");
}

static void put_time(Record *record, int64_t epoch_ms)
{
    open_value(record, STR("EventTime"));
    add(record, "<s>", "\"");
    spell_time(record->out, epoch_ms, 'T');
    buf_add_char(record->out, '.');
    spell_padded(record->out, llabs(epoch_ms % 1000), 3);
    add(record, "</s></a>", "\"");
}

static void put_field(Record *record, const Event *event, const RecordField *field)
{
    const void *value = (const char *)event + field->offset;
    Str name = str_from(field->name);
    switch (field->type) {
    case FIELD_STR:
    case FIELD_DAG_NOTE:
        if (((const Str *)value)->len)
            put_string(record, name, field->type == FIELD_DAG_NOTE ? DAG_NODE_NOTE : "",
                       *(const Str *)value);
        break;
    case FIELD_INT:
        put_int(record, name, *(const int *)value);
        break;
    case FIELD_AMOUNT:
        put_amount(record, name, (double)*(const int64_t *)value);
        break;
    case FIELD_BOOL:
        put_bool(record, name, *(const bool *)value);
        break;
    case FIELD_CPU_TIME:
        put_cpu_time(record, name, *(const CpuTime *)value);
        break;
    }
}

static void put_exit(Record *record, const Event *event)
{
    put_bool(record, STR("TerminatedNormally"), !event->exit_signal);
    if (event->exit_signal)
        put_int(record, STR("TerminatedBySignal"), event->exit_signal);
    else
        put_int(record, STR("ReturnValue"), event->exit_code);
}

static void put_allocations(Record *record, const Event *event)
{
    open_value(record, STR("ExecuteProps"));
    open_record(record);
    for (size_t i = 0; i < event->resource_count; i++)
        put_amount(record, event->resources[i].name, event->resources[i].allocated);
    close_record(record);
    add(record, "</a>", "");
}

static Str compose(Buf *name, const char *prefix, Str resource, const char *suffix)
{
    buf_clear(name);
    buf_add_cstr(name, prefix);
    buf_add(name, resource);
    buf_add_cstr(name, suffix);
    return buf_str(name);
}

static void put_resources(Record *record, const Event *event)
{
    AUTO_BUF Buf name = {0};
    for (size_t i = 0; i < event->resource_count; i++) {
        const EventResource *row = &event->resources[i];
        put_amount(record, compose(&name, "", row->name, "Usage"), row->usage);
        put_amount(record, compose(&name, "Request", row->name, ""), row->request);
        put_amount(record, row->name, row->allocated);
        if (row->assigned.len)
            put_string(record, compose(&name, "Assigned", row->name, ""), "", row->assigned);
    }
}

void record_write(Buf *out, const Event *event, EventLogFormat format)
{
    const RecordLayout *layout = record_layout(event->kind);
    Record record = {.out = out, .xml = format == EVENT_LOG_XML};
    Event cut = *event;
    cut.text = event_text_to_write(event);

    open_record(&record);
    put_string(&record, STR("MyType"), layout->my_type, STR(""));
    put_int(&record, STR("EventTypeNumber"), event->kind);
    put_int(&record, STR("Cluster"), event->job.cluster);
    put_int(&record, STR("Proc"), event->job.proc);
    put_int(&record, STR("Subproc"), 0);
    put_time(&record, event->epoch_ms);
    for (const RecordField *field = layout->fields; field->name; field++)
        put_field(&record, &cut, field);
    if (event_has_exit(event))
        put_exit(&record, event);
    if (event->kind == EVENT_REMOTE_ERROR)
        put_string(&record, STR("Daemon"), "starter", STR(""));
    if (event->is_warning)
        put_int(&record, STR("CriticalError"), 0);
    if (event->kind == EVENT_CLUSTER_REMOVE)
        put_int(&record, STR("Completion"), 1);
    for (size_t i = 0; i < event->attribute_count; i++)
        put_attribute(&record, &event->attributes[i]);
    if (event->kind == EVENT_EXECUTE && event->resource_count)
        put_allocations(&record, event);
    else
        put_resources(&record, event);
    close_record(&record);
    buf_add_char(out, '\n');
    buf_free(&record.scratch);
}
