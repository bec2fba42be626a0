/*
 * The tables that completion.bash and completion.zsh read. What may be typed in a place is given as
 * a list of kinds, which are worked out from the placeholders that --help shows there.
 */
#include "manual.h"

#include "base/escape.h"
#include "cli/args.h"
#include "cli/groups.h"

static const struct {
    const char *placeholder;
    const char *kind;
} kinds[] = {
    {"FILE", "file"},   {"FOLDER", "file"}, {"LOG", "file"},
    {"OLD", "file"},    {"OUT", "file"},    {"POLICY", "file"},
    {"CLUSTER", "job"}, {"JOB", "job"},     {"COMMAND", "command"},
};

static bool shows(const char *shown, const char *placeholder)
{
    for (Str word, rest = str_from(shown); str_next_token(&rest, " \n[]{}|.=,", &word);) {
        if (str_equal(word, str_from(placeholder)))
            return true;
    }
    return false;
}

/* Appends the kinds as one word for the shell, such as "file,job", or "none". */
static void add_kinds(Buf *out, const char *shown)
{
    const char *last = NULL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        /* Among files, a command comes only after `--`, which the shell's side sees for itself. */
        if (last && strcmp(kinds[i].kind, "command") == 0)
            continue;
        if (!shows(shown, kinds[i].placeholder) || (last && strcmp(last, kinds[i].kind) == 0))
            continue;
        buf_printf(out, "%s%s", last ? "," : "", kinds[i].kind);
        last = kinds[i].kind;
    }
    if (!last)
        buf_add(out, STR("none"));
}

void bash_add_commands(Buf *out)
{
    buf_add(out, STR("declare -gA _plimsoll_flags=(\n"));
    LISTED_EACH(listed) {
        buf_printf(out, "    [%s]='", listed.command->name);
        FLAG_EACH(flag, listed.command) {
            if (flag->help)
                buf_printf(out, "%s ", flag_name(flag).text);
        }
        buf_add(out, STR("--help'\n"));
    }

    buf_add(out, STR(")\ndeclare -gA _plimsoll_takes=("));
    LISTED_EACH(listed) {
        buf_printf(out, "\n    [%s]=", listed.command->name);
        add_kinds(out, listed.command->usage);
        FLAG_EACH(flag, listed.command) {
            if (!flag->value)
                continue;
            buf_printf(out, " [%s,%s]=", listed.command->name, flag_name(flag).text);
            add_kinds(out, flag->value);
        }
    }
    buf_add(out, STR("\n)\n"));
}

/* One specification for _arguments: *-file[read a file]:FILE:_plimsoll_offer file */
static void add_zsh_flag(Buf *out, const Flag *flag)
{
    AUTO_BUF Buf spec = {0};
    buf_printf(&spec, "*%s[", flag_name(flag).text);
    for (const char *c = flag->help; *c; c++) {
        if (strchr("[]:\\", *c))
            buf_add_char(&spec, '\\');
        buf_add_char(&spec, *c);
    }
    buf_add_char(&spec, ']');
    if (flag->value) {
        buf_printf(&spec, ":%s: _plimsoll_offer ", flag->value);
        add_kinds(&spec, flag->value);
    }
    buf_add(out, STR("\n        "));
    escape_shell(out, buf_str(&spec));
}

void zsh_add_commands(Buf *out)
{
    AUTO_BUF Buf described = {0};
    buf_add(out, STR("subcommands=(\n"));
    LISTED_EACH(listed) {
        buf_clear(&described);
        buf_printf(&described, "%s:%s", listed.command->name, listed.command->summary);
        buf_add(out, STR("    "));
        escape_shell(out, buf_str(&described));
        buf_add_char(out, '\n');
    }

    buf_add(out, STR(")\ncase $words[2] in\n"));
    LISTED_EACH(listed) {
        buf_printf(out, "%s)\n    takes=", listed.command->name);
        add_kinds(out, listed.command->usage);
        buf_add(out, STR(" flags=("));
        FLAG_EACH(flag, listed.command) {
            if (flag->help)
                add_zsh_flag(out, flag);
        }
        buf_add(out, STR(") ;;\n"));
    }
    buf_add(out, STR("esac\n"));
}
