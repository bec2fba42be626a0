/* Sources from outside: files, text and the output of commands. */
#include "macro/reader.h"
#include "sys/file.h"
#include "sys/spawn.h"

#include <errno.h>
#include <unistd.h>

enum { MAX_SOURCE_BYTES = 64 << 20 };

static bool read_file(const MacroLines *from, const char *path, MacroPlace asked, Error *err)
{
    MacroSet *set = from->set;
    MacroSource source = {SOURCE_FILE, arena_cstr(set->arena, str_from(path)), .parent = asked};
    if (file_read(set->arena, path, MAX_SOURCE_BYTES, &source.text, err)) {
        if (from->syntax->filter)
            from->syntax->filter(from->syntax->context, source.name, &source.text);
        return source_read(from, source, err);
    }
    if (!asked.source || !from->syntax->keep_going) {
        error_locate(err, macro_place_origin(asked));
        return false;
    }
    macro_notice(set, NOTICE_UNREADABLE, asked, arena_str(set->arena, str_from(err->message)));
    return true;
}

/* As in HTCondor, blanks part the words, and quotes mean nothing. */
static bool capture(Str command, Buf *output, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    VEC(const char *) argv = {0};
    VEC_PUSH_IN(&arena, &argv, "/bin/sh");
    for (Str word; str_next_token(&command, " \t", &word);)
        VEC_PUSH_IN(&arena, &argv, arena_cstr(&arena, word));
    if (argv.count == 1)
        return fail(err, "the command is empty");
    VEC_PUSH_IN(&arena, &argv, NULL);
    if (spawn_capture(argv.items + 1, MAX_SOURCE_BYTES, output, err))
        return true;

    /* A script with no #! line is the shell's, as it is for execvp. */
    return err->code == ENOEXEC && spawn_capture(argv.items, MAX_SOURCE_BYTES, output, err);
}

typedef struct {
    bool optional;
    bool command;
    const char *cache; /* `into FILE`: the command runs only if this file is missing */
} IncludeOptions;

static bool read_command(const MacroLines *from, Str command, IncludeOptions options,
                         MacroPlace asked, Error *err)
{
    MacroSet *set = from->set;
    if (options.cache && access(options.cache, F_OK) == 0)
        return read_file(from, options.cache, asked, err);
    if (!from->syntax->allow_commands) {
        macro_notice(set, NOTICE_SKIPPED_COMMAND, asked, arena_str(set->arena, command));
        return true;
    }
    AUTO_BUF Buf output = {0};
    if (!capture(command, &output, err) ||
        (options.cache && !file_replace(options.cache, buf_str(&output), 0666, FILE_ATOMIC, err))) {
        error_locate(err, macro_place_origin(asked));
        return options.optional;
    }
    MacroSource source = {SOURCE_TEXT, arena_printf(set->arena, STR_FMT " |", STR_ARG(command)),
                          arena_str(set->arena, buf_str(&output)), asked};
    return source_read(from, source, err);
}

static bool parse_options(const MacroLines *lines, const Statement *statement,
                          IncludeOptions *options, Error *err)
{
    for (Str rest = statement->options, word, cache; str_next_token(&rest, " \t", &word);) {
        if (str_is(word, "ifexist") || str_is(word, "ifexists")) {
            options->optional = true;
        } else if (str_is(word, "command") || str_is(word, "output")) {
            options->command = true;
        } else if (options->command && str_is(word, "into")) {
            if (!statement_expand(lines, statement, rest, &cache, err))
                return false;
            options->cache = cache.ptr;
            break;
        } else {
            return fail_at(err, statement_origin(statement, word),
                           "'" STR_FMT "' is not one of ifexist, command and into", STR_ARG(word));
        }
    }
    return true;
}

bool include_run(const MacroLines *lines, const Statement *statement, Error *err)
{
    IncludeOptions options = {0};
    Str target;
    if (!parse_options(lines, statement, &options, err) ||
        !statement_expand(lines, statement, statement->value, &target, err))
        return false;
    MacroPlace asked = statement_place(statement, statement->value);
    bool piped = str_ends_with(target, STR("|"));
    if (options.command || piped)
        return read_command(lines, str_trim(str_slice(target, 0, target.len - piped)), options,
                            asked, err);
    if (options.optional && access(target.ptr, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    return read_file(lines, target.ptr, asked, err);
}

bool macro_read_file(MacroSet *set, const MacroSyntax *syntax, const char *path, Error *err)
{
    return macro_include_file(set, syntax, path, (MacroPlace){0}, err);
}

bool macro_include_file(MacroSet *set, const MacroSyntax *syntax, const char *path,
                        MacroPlace asked, Error *err)
{
    return read_file(&(MacroLines){.set = set, .syntax = syntax}, path, asked, err);
}

bool macro_read_text(MacroSet *set, const MacroSyntax *syntax, const char *name, Str text,
                     Error *err)
{
    MacroSource source = {SOURCE_TEXT, arena_cstr(set->arena, str_from(name)),
                          .text = arena_str(set->arena, text)};
    return source_read(&(MacroLines){.set = set, .syntax = syntax}, source, err);
}

bool macro_read_command(MacroSet *set, const MacroSyntax *syntax, Str command, MacroPlace asked,
                        Error *err)
{
    return read_command(&(MacroLines){.set = set, .syntax = syntax}, command, (IncludeOptions){0},
                        asked, err);
}
