#include "cli/args.h"

#include "base/suggest.h"
#include "base/units.h"
#include "base/utf8.h"
#include "cli/help.h"
#include "cli/output.h"

#include <ctype.h>

FlagName flag_name(const Flag *flag)
{
    FlagName name = {0};
    size_t length = 0;
    for (const char *c = flag->name; *c && length < sizeof name.text - 1; c++) {
        if (*c != '|' && *c != ':')
            name.text[length++] = *c;
    }
    return name;
}

const Flag *flag_next(const Command *command, const Flag *previous)
{
    if (previous && previous[1].name)
        return previous + 1;
    for (size_t i = 0; i < FLAG_TABLES; i++) {
        for (const Flag *flag = command->flags[i]; flag && flag->name; flag++) {
            if (!previous)
                return flag;
            if (flag == previous)
                previous = NULL;
        }
    }
    return NULL;
}

static Str without_dashes(const char *word)
{
    return str_from(word + strspn(word, "-"));
}

/* A whole name beats a shortened one; after that, the first row wins. */
static const Flag *find_flag(const Command *command, Str typed)
{
    const Flag *shortened = NULL;
    FLAG_EACH(flag, command) {
        FlagName name = flag_name(flag);
        Str whole = without_dashes(name.text);
        ptrdiff_t shortest = str_find_char(without_dashes(flag->name), '|');
        if (str_equal_nocase(whole, typed))
            return flag;
        if (!shortened && shortest >= 0 && typed.len >= (size_t)shortest &&
            str_starts_with_nocase(whole, typed))
            shortened = flag;
    }
    return shortened;
}

bool complain_of_lookalike(const char *word)
{
    size_t offset;
    const Lookalike *found = utf8_find_lookalike(str_from(word), &offset);
    if (found)
        complain("'%s' has a %s, as pasted from a web page or a document; type it again by hand",
                 word, found->name);
    return found;
}

static _Noreturn void exit_refused(const Args *args)
{
    say_aside("Try 'plimsoll %s --help'.", args->command->name);
    exit(out_finish(args->command->condor_name ? 1 : 2));
}

static _Noreturn void refuse_unknown(const Args *args, Str typed)
{
    if (complain_of_lookalike(args->word))
        exit_refused(args);

    FlagName best = {0};
    Suggestion nearest = {.typed = typed};
    /* One letter is as near to any other. */
    for (const Flag *flag = NULL; typed.len > 1 && (flag = flag_next(args->command, flag));) {
        FlagName name = flag_name(flag);
        Suggestion before = nearest;
        suggestion_offer(&nearest, without_dashes(name.text).ptr);
        if (nearest.best && (!before.best || nearest.distance < before.distance))
            best = name;
    }
    if (!best.text[0] && edit_distance(typed, STR("help")) == 1)
        best = (FlagName){"--help"};
    if (best.text[0])
        args_refuse(args, "unrecognized argument %s; did you mean %s?", args->word, best.text);
    args_refuse(args, "unrecognized argument %s", args->word);
}

static void read_flag(Args *args)
{
    Str typed = without_dashes(args->word);
    typed.len = strcspn(typed.ptr, ":=");
    const char *tail = typed.ptr + typed.len;

    const Flag *flag = find_flag(args->command, typed);
    const Flag *letter = typed.len > 1 && isdigit((unsigned char)typed.ptr[1])
                             ? find_flag(args->command, str_slice(typed, 0, 1))
                             : NULL;
    if (!flag && letter && letter->value && strlen(letter->name) == 2) { /* as in -j4 */
        args->id = letter->id;
        args->value = typed.ptr + 1;
        return;
    }
    if (!flag && (str_is(typed, "help") || str_is(typed, "h"))) {
        help_print(args->command);
        exit(out_finish(0));
    }
    if (!flag && str_is(typed, "version")) {
        help_print_version();
        exit(out_finish(0));
    }
    if (!flag)
        refuse_unknown(args, typed);
    if ((*tail == ':' && !strchr(flag->name, ':')) || (*tail == '=' && !flag->value))
        args_refuse(args, "%s takes nothing after a '%c'", flag_name(flag).text, *tail);

    args->id = flag->id;
    args->modifiers = *tail == ':' ? tail + 1 : "";
    args->value = *tail == '=' ? tail + 1 : flag->value ? args_take(args) : NULL;
}

static bool starts_with_typographic_dash(const char *word)
{
    size_t offset;
    const Lookalike *found = utf8_find_lookalike(str_from(word), &offset);
    return found && offset == 0 && found->plain[0] == '-';
}

/* A word that was meant for a flag counts as one, so that it is refused as one. */
static bool is_flag(const Args *args, const char *word)
{
    return !args->flags_ended &&
           ((word[0] == '-' && word[1] != '\0') || starts_with_typographic_dash(word));
}

bool args_next(Args *args)
{
    if (*args->rest && !args->flags_ended && strcmp(*args->rest, "--") == 0) {
        args->flags_ended = true;
        args->rest++;
    }
    if (!*args->rest)
        return false;

    args->value = args->word = *args->rest++;
    args->id = ARG_OPERAND;
    args->modifiers = "";
    if (is_flag(args, args->word))
        read_flag(args);
    return true;
}

const char *args_take(Args *args)
{
    if (!*args->rest)
        args_refuse(args, "%s needs another argument", args->word);
    return *args->rest++;
}

const char *args_take_operand(Args *args)
{
    return *args->rest && !is_flag(args, *args->rest) ? *args->rest++ : NULL;
}

static _Noreturn void refuse_value(const Args *args, const char *wanted)
{
    if (complain_of_lookalike(args->value))
        exit_refused(args);
    args_refuse(args, "%s needs %s, not '%s'", args->word, wanted, args->value);
}

int64_t args_int(const Args *args)
{
    int64_t number;
    if (!str_to_int(str_from(args->value), &number) || number < 0)
        refuse_value(args, "a whole number");
    return number;
}

int64_t args_size_mib(const Args *args)
{
    int64_t size_mib;
    if (!size_parse(str_from(args->value), MIB, &size_mib) || size_mib == 0)
        refuse_value(args, "a size such as 512MB or 4GB");
    return size_mib;
}

int64_t args_duration_ms(const Args *args)
{
    int64_t duration_ms;
    if (!duration_parse(str_from(args->value), &duration_ms) || duration_ms == 0)
        refuse_value(args, "a time such as 90s, 10m or 1h30m");
    return duration_ms;
}

void args_refuse(const Args *args, const char *format, ...)
{
    Buf text = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    complain("%s", buf_cstr(&text));
    buf_free(&text);
    exit_refused(args);
}
