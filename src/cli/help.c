#include "cli/help.h"

#include "cli/args.h"
#include "cli/groups.h"
#include "cli/output.h"

#include <errno.h>

enum { WIDTH = 80, FLAG_COLUMN = 28, COMMAND_COLUMN = 18 };

/* Appends the words of `text`, from `column` on, in lines that begin at `indent`. */
static void add_wrapped(Buf *out, Str text, size_t column, size_t indent)
{
    bool first = true;
    for (Str word; str_next_token(&text, " ", &word); first = false) {
        if (!first && column + 1 + word.len > WIDTH) {
            buf_add_char(out, '\n');
            buf_add_repeated(out, ' ', column = indent);
        } else if (!first) {
            buf_add_char(out, ' ');
            column++;
        }
        buf_add(out, word);
        column += word.len;
    }
    buf_add_char(out, '\n');
}

static void add_row(Buf *out, const char *term, const char *meaning, size_t column)
{
    buf_printf(out, "  %s", term);
    size_t used = strlen(term) + 2;
    if (used + 2 > column) {
        buf_add_char(out, '\n');
        used = 0;
    }
    buf_add_repeated(out, ' ', column - used);
    add_wrapped(out, str_from(meaning), column, column);
}

void help_add_flag(Buf *out, const Flag *flag)
{
    buf_add_cstr(out, flag_name(flag).text);
    if (strchr(flag->name, ':'))
        buf_add(out, STR("[:...]"));
    if (flag->value)
        buf_printf(out, " %s", flag->value);
}

static void add_flags(Buf *out, const Command *command)
{
    AUTO_BUF Buf term = {0};
    FLAG_EACH(flag, command) {
        if (!flag->help)
            continue;
        if (term.len == 0)
            buf_add(out, STR("\nOptions:\n"));
        buf_clear(&term);
        help_add_flag(&term, flag);
        add_row(out, buf_cstr(&term), flag->help, FLAG_COLUMN);
    }
}

void help_print(const Command *command)
{
    AUTO_BUF Buf out = {0};
    Str line;
    Str forms = str_from(command->usage);
    bool is_link =
        command->condor_name && strcmp(program_invocation_short_name, command->condor_name) == 0;
    do {
        str_cut(forms, '\n', &line, &forms);
        buf_printf(&out, "%s %s%s%s" STR_FMT "\n",
                   out.len ? "      " : "Usage:", is_link ? "" : "plimsoll ",
                   is_link ? command->condor_name : command->name, line.len ? " " : "",
                   STR_ARG(line));
    } while (forms.len);

    if (command->summary)
        buf_printf(&out, "\n%s.\n", command->summary);
    if (command->description)
        buf_add_char(&out, '\n');
    for (Str text = str_from(command->description); str_next_line(&text, &line);)
        add_wrapped(&out, line, 0, 0);

    add_flags(&out, command);
    if (command->examples)
        buf_add(&out, STR("\nExamples:\n"));
    for (Str examples = str_from(command->examples); str_next_line(&examples, &line);)
        buf_printf(&out, "  " STR_FMT "\n", STR_ARG(line));
    out_write(&out);
}

void help_print_overview(void)
{
    AUTO_BUF Buf out = {0};
    buf_add(&out, STR("Usage: plimsoll COMMAND [ARGUMENT...]\n\n"
                      "Runs HTCondor jobs under a millisecond memory guard.\n"));
    LISTED_EACH(listed) {
        if (listed.heading)
            buf_printf(&out, "\n%s:\n", listed.heading);
        add_row(&out, listed.command->name, listed.command->summary, COMMAND_COLUMN);
    }
    buf_add(&out, STR("\n'plimsoll COMMAND --help' describes a command.\n"));
    out_write(&out);
}

void help_print_version(void)
{
    say("plimsoll %s", PLIMSOLL_VERSION);
}
