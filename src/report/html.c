#include "report/html.h"

#include "advise/wording.h"
#include "base/escape.h"

enum { LONGEST_NAME_BYTES = 400, NAME_END_BYTES = 32 };

static size_t character_start(Str text, size_t at)
{
    for (int back = 0; back < 3 && (text.ptr[at] & 0xC0) == 0x80; back++)
        at--;
    return at;
}

void html_name(Buf *out, Str name)
{
    size_t before = out->len;
    escape_markup(out, name);
    if (out->len - before <= LONGEST_NAME_BYTES || name.len <= (size_t)2 * NAME_END_BYTES)
        return;
    out->len = before;
    escape_markup(out, str_slice(name, 0, character_start(name, NAME_END_BYTES)));
    buf_printf(out, "…[%06x]…", (unsigned)(str_hash(name) & 0xffffff));
    escape_markup(out, str_skip(name, character_start(name, name.len - NAME_END_BYTES)));
}

Title group_title(const Group *group)
{
    size_t owner_bytes = group->owner.len ? group->owner.len + strlen(" ()") : 0;
    return (Title){str_slice(group->name, 0, group->name.len - owner_bytes), group->owner};
}

void html_title(Buf *out, const char *tag, Title title)
{
    buf_printf(out, "<%s class=\"name\">", tag);
    html_name(out, title.program.len || title.owner.len ? title.program : STR("(not known)"));
    if (title.owner.len) {
        buf_printf(out, "%s<span class=\"owner\">", title.program.len ? " (" : "");
        html_name(out, title.owner);
        buf_printf(out, "</span>%s", title.program.len ? ")" : "");
    }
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
    /* On a narrow screen each cell is labelled from these. */
    buf_add(out, STR("<div class=\"card scroll\"><table style=\""));
    for (int i = 1; headings[i]; i++)
        buf_printf(out, "--column%d:'%s';", i + 1, headings[i]);
    buf_add(out, STR("\">\n<thead><tr>"));
    for (int i = 0; headings[i]; i++)
        buf_printf(out, "<th%s><button>%s</button></th>",
                   i == sorted_by ? " aria-sort=\"descending\"" : "", headings[i]);
    buf_add(out, STR("</tr></thead><tbody>"));
}

void html_open_row(Buf *out, Title title)
{
    buf_add(out, STR("\n<tr>"));
    html_title(out, "td", title);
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
        buf_printf(out,
                   "<tfoot class=\"cut\"><tr><td colspan=\"9\">and %s smaller ones: "
                   "<code>--constraint</code> reports on a part</td></tr></tfoot>",
                   count_text(rows - shown).text);
    buf_add(out, STR("</table></div>\n"));
}
