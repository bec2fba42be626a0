/*
 * Writes the text form. A reader knows a headline or the closing "..." by its standing at the
 * margin, so users' text is kept to one line, and that line is indented.
 */
#include "base/escape.h"
#include "eventlog/forms.h"

static void add_line(Buf *out, const char *lead, Str text)
{
    buf_add_cstr(out, lead);
    escape_printable(out, text);
    buf_add_char(out, '\n');
}

static void add_line_if_any(Buf *out, const char *lead, Str text)
{
    if (text.len)
        add_line(out, lead, text);
}

static void add_dag_node(Buf *out, const Event *event)
{
    add_line_if_any(out, "    " DAG_NODE_NOTE, event->dag_node);
}

static void add_exit(Buf *out, const Event *event)
{
    if (!event->exit_signal) {
        buf_printf(out, "\t(1) Normal termination (return value %d)\n", event->exit_code);
        return;
    }
    buf_printf(out, "\t(0) Abnormal termination (signal %d)\n", event->exit_signal);
    if (event->kind != EVENT_POST_SCRIPT)
        buf_add(out, STR("\t(0) No core file\n"));
}

static void add_cpu_time(Buf *out, CpuTime time, const char *span)
{
    buf_add(out, STR("\t\t"));
    spell_cpu_time(out, time);
    buf_printf(out, "  -  %s Remote Usage\n\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  %s Local Usage\n",
               span, span);
}

static void add_bytes_moved(Buf *out, const Event *event, const char *span)
{
    buf_printf(out, "\t%lld  -  %s Bytes Sent By Job\n\t%lld  -  %s Bytes Received By Job\n",
               (long long)event->sent_bytes, span, (long long)event->received_bytes, span);
}

static const char *resource_unit(const EventResource *resource)
{
    return str_is(resource->name, "Memory") ? " (MB)"
           : str_is(resource->name, "Disk") ? " (KB)"
                                            : "";
}

static void widen(int *width, size_t length)
{
    *width = MAX(*width, (int)length);
}

/* Readers cut each row where the words of the heading end, so the columns must line up. */
static void add_resource_table(Buf *out, const Event *event)
{
    if (!event->resource_count)
        return;
    const EventResource *end = event->resources + event->resource_count;
    int name = 20, usage = 8, request = 8, allocated = 9;
    bool any_assigned = false;
    for (const EventResource *row = event->resources; row < end; row++) {
        widen(&name, row->name.len);
        widen(&usage, strlen(spell_amount(row->usage).text));
        widen(&request, strlen(spell_amount(row->request).text));
        widen(&allocated, strlen(spell_amount(row->allocated).text));
        any_assigned |= row->assigned.len > 0;
    }
    buf_printf(out, "\t%-*s : %*s %*s %*s %s\n", name + 3, "Partitionable Resources", usage,
               "Usage", request, "Request", allocated, "Allocated", any_assigned ? "Assigned" : "");
    for (const EventResource *row = event->resources; row < end; row++) {
        buf_add(out, STR("\t   "));
        escape_printable(out, row->name);
        buf_printf(out, "%-*s : %*s %*s %*s ", name - (int)row->name.len, resource_unit(row), usage,
                   spell_amount(row->usage).text, request, spell_amount(row->request).text,
                   allocated, spell_amount(row->allocated).text);
        if (row->assigned.len)
            escape_json(out, row->assigned);
        buf_add_char(out, '\n');
    }
}

static void add_submit(Buf *out, const Event *event, Str notes)
{
    add_line(out, "Job submitted from host: ", event->host);
    add_dag_node(out, event);
    /* Readers take the first note for the DAG's, so the user's must come second. */
    add_line_if_any(out, event->dag_node.len ? "    " : "    \n    ", notes);
}

static void add_execute(Buf *out, const Event *event)
{
    add_line(out, "Job executing on host: ", event->host);
    add_line_if_any(out, "\tSlotName: ", event->slot);
    for (size_t i = 0; i < event->resource_count; i++) {
        ShortText allocated = spell_amount(event->resources[i].allocated);
        if (!allocated.text[0])
            continue;
        buf_add_char(out, '\t');
        escape_printable(out, event->resources[i].name);
        add_line(out, " = ", str_from(allocated.text));
    }
}

static void add_evicted(Buf *out, const Event *event, Str reason)
{
    buf_add(out, STR("Job was evicted."));
    if (event->code)
        buf_printf(out, " Code %d Subcode %d", event->code, event->subcode);
    buf_add_cstr(out, event->requeued ? "\n\t(0) Job terminated and was requeued\n"
                                      : "\n\t(0) CPU times\n");
    add_cpu_time(out, event->run_cpu, "Run");
    add_bytes_moved(out, event, "Run");
    if (event->requeued)
        add_exit(out, event);
    add_line_if_any(out, "\tReason: ", reason);
    add_resource_table(out, event);
}

static void add_terminated(Buf *out, const Event *event)
{
    buf_add(out, STR("Job terminated.\n"));
    add_exit(out, event);
    add_cpu_time(out, event->run_cpu, "Run");
    add_cpu_time(out, event->total_cpu, "Total");
    add_bytes_moved(out, event, "Run");
    add_bytes_moved(out, event, "Total");
    add_resource_table(out, event);
}

static void add_image_size(Buf *out, const Event *event)
{
    buf_printf(out, "Image size of job updated: %lld\n", (long long)event->image_kib);
    if (event->memory_mib >= 0)
        buf_printf(out, "\t%lld  -  MemoryUsage of job (MB)\n", (long long)event->memory_mib);
    if (event->rss_kib >= 0)
        buf_printf(out, "\t%lld  -  ResidentSetSize of job (KB)\n", (long long)event->rss_kib);
}

static void add_reason_and_codes(Buf *out, const Event *event, Str reason)
{
    add_line(out, "\t", reason.len ? reason : STR("Reason unspecified"));
    buf_printf(out, "\tCode %d Subcode %d\n", event->code, event->subcode);
}

static void add_attribute_update(Buf *out, const Event *event)
{
    buf_add_cstr(out, event->old_value.len ? "Changing job attribute " : "Setting job attribute ");
    escape_printable(out, event->attribute);
    if (event->old_value.len) {
        buf_add(out, STR(" from "));
        escape_printable(out, event->old_value);
    }
    add_line(out, " to ", event->new_value);
}

static void add_information(Buf *out, const Event *event)
{
    buf_printf(out,
               "Job ad information event triggered.\nCluster = %d\nProc = %d\n"
               "EventTypeNumber = %d\nTriggerEventTypeNumber = %d\n",
               event->job.cluster, event->job.proc, event->kind, event->code);
    for (size_t i = 0; i < event->attribute_count; i++) {
        const EventAttribute *attribute = &event->attributes[i];
        escape_printable(out, attribute->name);
        buf_add(out, STR(" = "));
        if (attribute->type == ATTRIBUTE_STRING)
            escape_json(out, attribute->text);
        else
            buf_add(out, attribute->text);
        buf_add_char(out, '\n');
    }
}

static void add_body(Buf *out, const Event *event)
{
    Str text = event_text_to_write(event);
    switch (event->kind) {
    case EVENT_SUBMIT:
        add_submit(out, event, text);
        break;
    case EVENT_EXECUTE:
        add_execute(out, event);
        break;
    case EVENT_EVICTED:
        add_evicted(out, event, text);
        break;
    case EVENT_TERMINATED:
        add_terminated(out, event);
        break;
    case EVENT_IMAGE_SIZE:
        add_image_size(out, event);
        break;
    case EVENT_GENERIC:
        /* HTCondor looks for the closing dots in what follows the time, too. */
        add_line(out, str_starts_with(text, STR("...")) ? " " : "", text);
        break;
    case EVENT_ABORTED:
        buf_add(out, STR("Job was aborted.\n"));
        add_line_if_any(out, "\t", text);
        break;
    case EVENT_SUSPENDED:
        buf_printf(out, "Job was suspended.\n\tNumber of processes actually suspended: %d\n",
                   event->process_count);
        break;
    case EVENT_UNSUSPENDED:
        buf_add(out, STR("Job was unsuspended.\n"));
        break;
    case EVENT_HELD:
        buf_add(out, STR("Job was held.\n"));
        add_reason_and_codes(out, event, text);
        break;
    case EVENT_RELEASED:
        buf_add(out, STR("Job was released.\n"));
        add_line_if_any(out, "\t", text);
        break;
    case EVENT_POST_SCRIPT:
        buf_add(out, STR("POST Script terminated.\n"));
        add_exit(out, event);
        add_dag_node(out, event);
        break;
    case EVENT_REMOTE_ERROR:
        buf_printf(out, "%s from starter on ", event->is_warning ? "Warning" : "Error");
        escape_printable(out, event->slot);
        buf_add(out, STR(":\n"));
        add_reason_and_codes(out, event, text);
        break;
    case EVENT_ATTRIBUTE_UPDATE:
        add_attribute_update(out, event);
        break;
    case EVENT_AD_INFORMATION:
        add_information(out, event);
        break;
    case EVENT_CLUSTER_SUBMIT:
        add_line(out, "Cluster submitted from host: ", event->host);
        break;
    case EVENT_CLUSTER_REMOVE:
        buf_printf(out, "Cluster removed\n\tMaterialized %d jobs from %d items.\tComplete\n",
                   event->process_count, event->process_count);
        break;
    case EVENT_DATAFLOW_SKIPPED:
        buf_add(out, STR("Dataflow job was skipped.\n"));
        break;
    case EVENT_SHADOW_EXCEPTION:
    case EVENT_RECONNECT_FAILED:
        break;
    case EVENT_PRE_SKIP:
        buf_add(out, STR("PRE script return value is PRE_SKIP value\n"));
        add_dag_node(out, event);
        break;
    }
}

static void add_id_part(Buf *out, int32_t number)
{
    if (number < 0)
        buf_add_char(out, '-');
    spell_padded(out, llabs(number), number < 0 ? 2 : 3);
    buf_add_char(out, '.');
}

void text_write(Buf *out, const Event *event)
{
    spell_padded(out, event->kind, 3);
    buf_add(out, STR(" ("));
    add_id_part(out, event->job.cluster);
    add_id_part(out, event->job.proc);
    buf_add(out, STR("000) "));
    spell_time(out, event->epoch_ms, ' ');
    buf_add_char(out, ' ');
    add_body(out, event);
    buf_add(out, STR("...\n"));
}
