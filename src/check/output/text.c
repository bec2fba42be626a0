/* Findings as a compiler prints them. */
#include "base/escape.h"
#include "base/utf8.h"
#include "check/fix.h"
#include "check/output/output.h"

/* A longer line is shown from just before what is wrong with it. */
enum { SHOWN_BYTES = 240, LEAD_BYTES = 60 };

const char *severity_name(Severity severity)
{
    return severity == SEVERITY_ERROR ? "error" : severity == SEVERITY_WARNING ? "warning" : "note";
}

size_t findings_count(const Findings *findings, Severity least)
{
    size_t count = 0;
    VEC_EACH(finding, findings)
        count += finding->severity >= least && !finding->repeats;
    return count;
}

Origin reported_origin(const Finding *finding)
{
    MacroPlace written = macro_place_written(finding->place);
    return macro_place_origin(finding->statement.line == written.line ? written
                                                                      : finding->statement);
}

static size_t width_of(Str text)
{
    AUTO_BUF Buf shown = {0};
    escape_printable(&shown, text);
    return utf8_length(buf_str(&shown));
}

static void add_source_line(Buf *out, int number, Str line, size_t from)
{
    buf_printf(out, "%5d | %s", number, from ? "..." : "");
    escape_printable(out, str_slice(line, from, from + SHOWN_BYTES));
    buf_add_cstr(out, line.len > from + SHOWN_BYTES ? "...\n" : "\n");
}

static void add_excerpt(Buf *out, const Finding *finding, const char *paint, const char *plain)
{
    MacroPlace place = macro_place_written(finding->place);
    if (!place.source || place.source->text.len == 0)
        return;
    if (finding->statement.line != place.line)
        add_source_line(out, finding->statement.line, macro_place_line(finding->statement), 0);

    Str line = macro_place_line(place);
    size_t at = (size_t)(place.source->text.ptr + place.offset - line.ptr);
    size_t from = line.len > SHOWN_BYTES && at > LEAD_BYTES ? at - LEAD_BYTES : 0;
    size_t length = finding->length;
    if (place.source != finding->place.source)
        for (length = 0; at + length < line.len && ascii_is_word(line.ptr[at + length]);)
            length++;
    add_source_line(out, place.line, line, from);
    buf_add_cstr(out, from ? "      |    " : "      | ");
    buf_add_repeated(out, ' ', width_of(str_slice(line, from, at)));
    buf_printf(out, "%s^", paint);
    buf_add_repeated(
        out, '~', MAX(width_of(str_slice(line, at, MIN(at + length, from + SHOWN_BYTES))), 1) - 1);
    buf_printf(out, "%s\n", plain);
}

void add_link(Buf *out, const MacroLink *link)
{
    Origin origin = macro_place_origin(link->place);
    buf_printf(out, "$(" STR_FMT ")", STR_ARG(link->name));
    const MacroSource *used = NULL;
    for (MacroPlace place = link->place; place.source && place.source->kind == SOURCE_TEMPLATE;
         place = place.source->parent)
        used = place.source;
    if (used)
        buf_printf(out, " in use %s", used->name);
    if (origin.file) {
        buf_add_cstr(out, " at ");
        origin_format(out, (Origin){.file = origin.file, .line = origin.line});
    }
}

static void add_aside(Buf *out, const char *label, Str text)
{
    for (Str line; str_next_line(&text, &line); label = "") {
        buf_printf(out, "%5s %c ", label, *label ? '=' : ' ');
        escape_printable(out, line);
        buf_add_char(out, '\n');
    }
}

bool add_corrected_line(Buf *out, const Findings *findings, const Finding *finding)
{
    MacroPlace place = finding->edit.place;
    return place.source && edits_apply(out, findings, place.source, macro_place_line(place), false);
}

static void render_one(Buf *out, const Findings *findings, const Finding *finding, bool colour)
{
    static const char *const paints[] = {"\033[1;36m", "\033[1;35m", "\033[1;31m"};
    const char *paint = colour ? paints[finding->severity] : "", *plain = colour ? "\033[0m" : "";
    AUTO_BUF Buf text = {0};
    origin_format(&text, reported_origin(finding));
    escape_printable(out, buf_str(&text));
    buf_printf(out, "%s%s%s:%s ", text.len ? ": " : "", paint, severity_name(finding->severity),
               plain);
    escape_printable(out, str_from(finding->message));
    buf_printf(out, " [%s]\n", finding->kind);
    add_excerpt(out, finding, paint, plain);

    const MacroLink *link = finding->via;
    for (int shown = 0; link && shown < SHOWN_LINKS; link = link->outer, shown++) {
        buf_clear(&text);
        add_link(&text, link);
        add_aside(out, "via", buf_str(&text));
    }
    buf_clear(&text);
    if (add_corrected_line(&text, findings, finding))
        add_aside(out, "fix", buf_str(&text));
    else if (finding->advice)
        add_aside(out, "help", str_from(finding->advice));
}

void findings_render(Buf *out, const Findings *findings, Severity least, bool colour)
{
    VEC_EACH(finding, findings)
        if (finding->severity >= least && !finding->repeats)
            render_one(out, findings, finding, colour);
}
