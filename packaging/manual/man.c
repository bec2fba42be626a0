/* Manual pages, in the man(7) macros. */
#include "manual.h"

#include "cli/args.h"
#include "cli/groups.h"
#include "cli/help.h"

/* Appends a line of text that roff sets as it is, so that what is copied from a page runs. */
static void add_line(Buf *out, Str text)
{
    if (str_starts_with(text, STR(".")))
        buf_add(out, STR("\\&"));
    for (size_t i = 0; i < text.len; i++) {
        switch (text.ptr[i]) {
        case '\\':
            buf_add(out, STR("\\e"));
            break;
        case '-':
            buf_add(out, STR("\\-"));
            break;
        case '\'':
            buf_add(out, STR("\\(aq"));
            break;
        case '`':
            buf_add(out, STR("\\(ga"));
            break;
        case '~':
            buf_add(out, STR("\\(ti"));
            break;
        default:
            buf_add_char(out, text.ptr[i]);
        }
    }
    buf_add_char(out, '\n');
}

static void add_item(Buf *out, const char *term, const char *meaning)
{
    buf_add(out, STR(".TP\n.B\n"));
    add_line(out, str_from(term));
    add_line(out, str_from(meaning));
}

static void add_synopsis(Buf *out, const Command *command)
{
    buf_add(out, STR(".SH SYNOPSIS\n"));
    Str form, forms = str_from(command->usage);
    do {
        str_cut(forms, '\n', &form, &forms);
        buf_add(out, STR(".B\nplimsoll "));
        add_line(out, str_from(command->name));
        if (form.len)
            add_line(out, form);
        if (forms.len)
            buf_add(out, STR(".br\n"));
    } while (forms.len);
}

static void add_description(Buf *out, const Command *command)
{
    buf_add(out, STR(".SH DESCRIPTION\n"));
    Str text = str_from(command->description ? command->description : command->summary);
    for (Str paragraph; str_next_token(&text, "\n", &paragraph);) {
        add_line(out, paragraph);
        if (text.len)
            buf_add(out, STR(".PP\n"));
    }
    if (command->condor_name)
        buf_printf(out, ".PP\nIt stands in for HTCondor's\n.BR %s .\n", command->condor_name);
}

static void add_options(Buf *out, const Command *command)
{
    buf_add(out, STR(".SH OPTIONS\n"));
    AUTO_BUF Buf term = {0};
    FLAG_EACH(flag, command) {
        if (!flag->help)
            continue;
        buf_clear(&term);
        help_add_flag(&term, flag);
        add_item(out, buf_cstr(&term), flag->help);
    }
    add_item(out, "--help", "describe the command");
}

static void add_examples(Buf *out, const Command *command)
{
    if (!command->examples)
        return;
    buf_add(out, STR(".SH EXAMPLES\n.EX\n"));
    for (Str line, examples = str_from(command->examples); str_next_line(&examples, &line);)
        add_line(out, line);
    buf_add(out, STR(".EE\n"));
}

void man_add_page(Buf *out, const Command *command)
{
    buf_add(out, STR(".TH PLIMSOLL-"));
    for (const char *c = command->name; *c; c++)
        buf_add_char(out, ascii_upper(*c));
    buf_add(out, STR(" 1 \"\" plimsoll\n.nh\n.ad l\n"));
    buf_printf(out, ".SH NAME\nplimsoll-%s \\- ", command->name);
    add_line(out, str_from(command->summary));
    add_synopsis(out, command);
    add_description(out, command);
    add_options(out, command);
    add_examples(out, command);
    buf_add(out, STR(".SH SEE ALSO\n.BR plimsoll (1)\n"));
}

void man_add_commands(Buf *out)
{
    LISTED_EACH(listed) {
        if (listed.heading)
            buf_printf(out, ".SS %s\n", listed.heading);
        buf_printf(out, ".TP 28\n.BR plimsoll-%s (1)\n", listed.command->name);
        add_line(out, str_from(listed.command->summary));
    }
}
