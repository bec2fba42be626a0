#include "report/html.h"

#include "advise/wording.h"
#include "base/escape.h"

enum { NAME_END_BYTES = 48 };

static size_t character_start(Str text, size_t at)
{
    for (int back = 0; back < 3 && (text.ptr[at] & 0xC0) == 0x80; back++)
        at--;
    return at;
}

void html_name(Buf *out, Str name)
{
    if (name.len > (size_t)2 * NAME_END_BYTES) {
        escape_markup(out, str_slice(name, 0, character_start(name, NAME_END_BYTES)));
        buf_add(out, STR("…"));
        name = str_skip(name, character_start(name, name.len - NAME_END_BYTES));
    }
    escape_markup(out, name);
}

void html_findable_name(Buf *out, const char *tag, Str name)
{
    buf_printf(out, "<%s class=\"name\">", tag);
    html_name(out, name.len ? name : STR("(not known)"));
    buf_printf(out, "</%s>", tag);
}

void html_open_section(Buf *out, const char *id, const char *heading, const char *lead)
{
    buf_printf(out, "<section id=\"%s\">\n<h2>%s</h2>\n<p>%s</p>\n", id, heading, lead);
}

void html_close_section(Buf *out)
{
    buf_add(out, STR("</section>\n"));
}

void html_open_table(Buf *out, const char *const *headings, int sorted_by)
{
    buf_add(out, STR("<div class=\"card scroll\"><table>\n<thead><tr>"));
    for (int i = 0; headings[i]; i++)
        buf_printf(out, "<th%s><button>%s</button></th>",
                   i == sorted_by ? " aria-sort=\"descending\"" : "", headings[i]);
    buf_add(out, STR("</tr></thead><tbody>"));
}

void html_open_row(Buf *out, Str name)
{
    buf_add(out, STR("\n<tr>"));
    html_findable_name(out, "td", name);
}

void html_cell(Buf *out, double value, ShortText text)
{
    buf_printf(out, "<td data-value=\"%.9g\">", value);
    escape_markup(out, str_from(text.text));
    buf_add(out, STR("</td>"));
}

void html_count_cell(Buf *out, size_t count)
{
    html_cell(out, (double)count, count_text(count));
}

void html_close_table(Buf *out, size_t shown, size_t rows)
{
    buf_add(out, STR("\n</tbody>"));
    if (shown < rows)
        buf_printf(out, "<tfoot><tr><td colspan=\"9\">and %s smaller ones</td></tr></tfoot>",
                   count_text(rows - shown).text);
    buf_add(out, STR("</table></div>\n"));
}
