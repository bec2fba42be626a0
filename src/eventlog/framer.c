#include "eventlog/framer.h"

#include "eventlog/forms.h"

static void skip(Skipped *skipped, int64_t line)
{
    if (skipped->count++ == 0)
        skipped->first_line = line;
}

void framer_reject(Framer *framer)
{
    skip(&framer->broken_events, framer->event_line);
    framer->open = false;
}

static bool starts_event(Str line, EventLogFormat *format)
{
    if (text_is_headline(line))
        *format = EVENT_LOG_TEXT;
    else if (str_starts_with(line, STR("<c>")))
        *format = EVENT_LOG_XML;
    else if (str_equal(line, STR("{")) || str_starts_with(line, STR("{\"")))
        *format = EVENT_LOG_JSON;
    else
        return false;
    return true;
}

static int occurrences(Str text, Str word)
{
    int count = 0;
    for (ptrdiff_t at; (at = str_find(text, word)) >= 0; count++)
        text = str_skip(text, (size_t)at + word.len);
    return count;
}

static int depth_after(const Framer *framer, Str line)
{
    return framer->depth + occurrences(line, STR("<c>")) - occurrences(line, STR("</c>"));
}

bool framer_would_finish(const Framer *framer, Str line)
{
    if (!framer->open)
        return false;
    line = str_trim_right(line);
    if (framer->format == EVENT_LOG_TEXT)
        return str_equal(line, STR("..."));
    if (framer->format == EVENT_LOG_XML)
        return depth_after(framer, line) <= 0;
    return str_starts_with(line, STR("}")) || (!framer->text.len && str_ends_with(line, STR("}")));
}

/* Old XML logs have a prologue and a root element, and some JSON logs part events with dots. */
static bool is_padding(Str line)
{
    static const char *const starts[] = {"<?xml",       "<!DOCTYPE",  "<classads>",
                                         "</classads>", "<eventlog>", "</eventlog>"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (str_starts_with(line, str_from(starts[i])))
            return true;
    return line.len == 0 || str_equal(line, STR("..."));
}

/* Bodies are indented, but for an XML string of several lines and the attributes of event 028. */
static bool belongs_in_body(const Framer *framer, Str line)
{
    if (framer->format == EVENT_LOG_XML || line.len == 0 || ascii_is_space(line.ptr[0]))
        return true;
    return framer->format == EVENT_LOG_JSON ? line.ptr[0] == '"' : str_find(line, STR(" = ")) > 0;
}

/* A crash can leave a run of NULs on NFS, and joining files leaves byte-order marks within. */
static Str clean(Str line)
{
    while (line.len && line.ptr[0] == '\0')
        line = str_skip(line, 1);
    return str_skip_bom(line);
}

bool framer_add_line(Framer *framer, Str line)
{
    framer->line++;
    line = clean(line);
    bool starts = starts_event(str_trim_right(line), &framer->format);
    if (framer->open && (starts || framer->text.len > EVENT_MAX_BYTES))
        framer_reject(framer);
    if (starts) {
        buf_clear(&framer->text);
        framer->open = true;
        framer->depth = 0;
        framer->event_line = framer->line;
    }

    bool finishes = framer_would_finish(framer, line);
    if (!framer->open || !(starts || finishes || belongs_in_body(framer, line))) {
        if (!is_padding(str_trim(line)))
            skip(&framer->junk_lines, framer->line);
        return false;
    }
    if (framer->format == EVENT_LOG_XML)
        framer->depth = depth_after(framer, line);
    if (!finishes || framer->format != EVENT_LOG_TEXT) {
        buf_add(&framer->text, line);
        buf_add_char(&framer->text, '\n');
    }
    framer->open = !finishes;
    return finishes;
}
