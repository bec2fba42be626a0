/* Parses one event of the text form. Lines are known by what they say, as versions differ. */
#include "base/vec.h"
#include "eventlog/forms.h"

typedef VEC(EventResource) Resources;

static bool take_int32(Str *rest, const char *prefix, int32_t *number)
{
    int64_t wide = 0;
    if (!take_prefix(rest, prefix) || !take_int(rest, &wide) || wide != (int32_t)wide)
        return false;
    *number = (int32_t)wide;
    return true;
}

/* "005 (001.000.000) " */
static bool take_kind_and_job(Str *rest, Event *event)
{
    int32_t kind = 0, subproc = 0;
    if (rest->len < 4 || !ascii_is_digit(rest->ptr[0]) || rest->ptr[3] != ' ' ||
        !take_int32(rest, "", &kind))
        return false;
    event->kind = (EventKind)kind;
    return take_int32(rest, " (", &event->job.cluster) && take_int32(rest, ".", &event->job.proc) &&
           take_int32(rest, ".", &subproc) && take_prefix(rest, ") ");
}

bool text_is_headline(Str line)
{
    Event event;
    return take_kind_and_job(&line, &event);
}

static bool next_line(Str *body, Str *line)
{
    if (!str_next_line(body, line))
        return false;
    *line = str_trim(*line);
    return true;
}

static Str after(Str text, const char *marker)
{
    ptrdiff_t at = str_find(text, str_from(marker));
    return at < 0 ? STR("") : str_trim(str_skip(text, (size_t)at + strlen(marker)));
}

/* "Code 21 Subcode 137" */
static bool parse_codes(Str line, Event *event)
{
    return take_int32(&line, "Code ", &event->code) &&
           take_int32(&line, " Subcode ", &event->subcode);
}

static bool parse_exit(Str line, Event *event)
{
    return take_int32(&line, "(1) Normal termination (return value ", &event->exit_code) ||
           take_int32(&line, "(0) Abnormal termination (signal ", &event->exit_signal);
}

static void parse_notes(Str body, Event *event)
{
    Str line;
    if (next_line(&body, &line) && take_prefix(&line, DAG_NODE_NOTE))
        event->dag_node = line;
    if (next_line(&body, &line))
        event->text = line;
}

static void parse_execute(Str body, Arena *arena, Event *event)
{
    Resources resources = {0};
    for (Str line, name, value; next_line(&body, &line);) {
        if (take_prefix(&line, "SlotName: "))
            event->slot = line;
        else if (str_cut(line, '=', &name, &value) && parse_amount(value) >= 0)
            VEC_PUSH_IN(arena, &resources,
                        (EventResource){str_trim(name), AMOUNT_UNKNOWN, AMOUNT_UNKNOWN,
                                        parse_amount(value)});
    }
    event->resources = resources.items;
    event->resource_count = resources.count;
}

/* How far past the colon `word` ends in the table's heading. */
static size_t column_end(Str heading, const char *word)
{
    ptrdiff_t at = str_find(heading, str_from(word));
    return at < 0 ? SIZE_MAX : (size_t)at + strlen(word);
}

/*
 *     Partitionable Resources :    Usage  Request Allocated Assigned
 *        Gpus                 :                 1         1 "CUDA1"
 *
 * A cell may be blank, so a number belongs to the first free column that it starts within. Old
 * versions let a wide number push the rest of its row to the right, which `shift` allows for.
 */
static void parse_cells(Str cells, const size_t ends[3], EventResource *row)
{
    double *amounts[] = {&row->usage, &row->request, &row->allocated};
    size_t column = 0, shift = 0;
    for (Str rest = cells, cell; str_next_token(&rest, " \t", &cell); column++) {
        size_t start = (size_t)(cell.ptr - cells.ptr), end = start + cell.len;
        while (column < 3 && start - shift >= ends[column])
            column++;
        if (column == 3) {
            Str assigned = str_trim(str_skip(cells, start));
            row->assigned =
                assigned.ptr[0] == '"' ? str_slice(assigned, 1, assigned.len - 1) : assigned;
            return;
        }
        *amounts[column] = parse_amount(cell);
        shift = end > ends[column] ? end - ends[column] : 0;
    }
}

static void parse_table(Str heading, Str body, Arena *arena, Event *event)
{
    Str label, cells;
    str_cut(heading, ':', &label, &heading);
    size_t ends[] = {column_end(heading, "Usage"), column_end(heading, "Request"),
                     column_end(heading, "Allocated")};
    Resources resources = {0};
    for (Str line; next_line(&body, &line) && str_cut(line, ':', &label, &cells);) {
        EventResource row = {{0}, AMOUNT_UNKNOWN, AMOUNT_UNKNOWN, AMOUNT_UNKNOWN};
        if (!str_next_token(&label, " ", &row.name) || str_is(row.name, "Job"))
            break;
        parse_cells(cells, ends, &row);
        VEC_PUSH_IN(arena, &resources, row);
    }
    event->resources = resources.items;
    event->resource_count = resources.count;
}

static void parse_end_of_run(Str body, Arena *arena, Event *event)
{
    for (Str line; next_line(&body, &line);) {
        if (str_starts_with(line, STR("Partitionable Resources"))) {
            parse_table(line, body, arena, event);
            return;
        }
        bool is_figure =
            !str_starts_with(line, STR("Reason: ")) && str_find(line, STR("  -  ")) > 0;
        if (is_figure && str_ends_with(line, STR("Run Remote Usage")))
            event->run_cpu = parse_cpu_time(line);
        else if (is_figure && str_ends_with(line, STR("Total Remote Usage")))
            event->total_cpu = parse_cpu_time(line);
        else if (str_starts_with(line, STR("(")))
            event->requeued |= !parse_exit(line, event) && str_ends_with(line, STR("requeued"));
        else if (!is_figure && event->kind == EVENT_EVICTED && !event->text.len) {
            take_prefix(&line, "Reason: ");
            event->text = line;
        }
    }
}

static void parse_image_size(Str headline, Str body, Event *event)
{
    event->image_kib = (int64_t)parse_amount(after(headline, ":"));
    event->memory_mib = event->rss_kib = AMOUNT_UNKNOWN;
    int64_t number = 0;
    for (Str line; next_line(&body, &line) && take_int(&line, &number);) {
        if (take_prefix(&line, "  -  MemoryUsage"))
            event->memory_mib = number;
        else if (take_prefix(&line, "  -  ResidentSetSize"))
            event->rss_kib = number;
    }
}

static void parse_reason(Str body, Event *event)
{
    next_line(&body, &event->text);
    for (Str line; next_line(&body, &line);)
        parse_codes(line, event);
}

static void parse_script(Str body, Event *event)
{
    for (Str line; next_line(&body, &line);)
        if (!parse_exit(line, event) && take_prefix(&line, DAG_NODE_NOTE))
            event->dag_node = line;
}

/* "Changing job attribute RequestMemory from 128 to 256" */
static void parse_attribute_update(Str headline, Event *event)
{
    Str rest;
    str_cut(after(headline, " attribute "), ' ', &event->attribute, &rest);
    if (take_prefix(&rest, "from ")) {
        event->old_value = str_slice(rest, 0, (size_t)str_find(rest, STR(" to ")));
        rest = str_skip(rest, event->old_value.len + 1);
    }
    take_prefix(&rest, "to ");
    event->new_value = rest;
}

static void parse_body(Str headline, Str body, Arena *arena, Event *event)
{
    switch (event->kind) {
    case EVENT_SUBMIT:
        event->host = after(headline, "host:");
        parse_notes(body, event);
        break;
    case EVENT_EXECUTE:
        event->host = after(headline, "host:");
        parse_execute(body, arena, event);
        break;
    case EVENT_EVICTED:
    case EVENT_TERMINATED:
        parse_codes(after(headline, "."), event);
        parse_end_of_run(body, arena, event);
        break;
    case EVENT_IMAGE_SIZE:
        parse_image_size(headline, body, event);
        break;
    case EVENT_GENERIC:
        event->text = headline;
        break;
    case EVENT_REMOTE_ERROR:
        event->slot = after(str_slice(headline, 0, headline.len - 1), " on ");
        event->is_warning = str_starts_with(headline, STR("Warning"));
        parse_reason(body, event);
        break;
    case EVENT_SHADOW_EXCEPTION:
    case EVENT_ABORTED:
    case EVENT_HELD:
    case EVENT_RELEASED:
        parse_reason(body, event);
        break;
    case EVENT_SUSPENDED:
        body = after(body, ":");
        take_int32(&body, "", &event->process_count);
        break;
    case EVENT_POST_SCRIPT:
    case EVENT_PRE_SKIP:
        parse_script(body, event);
        break;
    case EVENT_ATTRIBUTE_UPDATE:
        parse_attribute_update(headline, event);
        break;
    case EVENT_CLUSTER_SUBMIT:
        event->host = after(headline, "host:");
        break;
    case EVENT_CLUSTER_REMOVE:
        body = after(body, "Materialized");
        take_int32(&body, "", &event->process_count);
        break;
    case EVENT_UNSUSPENDED:
    case EVENT_RECONNECT_FAILED:
    case EVENT_AD_INFORMATION:
    case EVENT_DATAFLOW_SKIPPED:
        break;
    }
}

bool text_parse(Str text, Calendar *calendar, Arena *arena, Event *event)
{
    Str headline;
    *event = (Event){0};
    if (!next_line(&text, &headline) || !take_kind_and_job(&headline, event) ||
        !take_time(&headline, calendar, &event->epoch_ms))
        return false;
    parse_body(str_trim(headline), text, arena, event);
    return true;
}
