/* Reads one source, statement by statement. */
#include "base/plain_text.h"
#include "macro/reader.h"
#include "macro/reference.h"

#include <errno.h>

enum { MAX_SOURCE_DEPTH = 20, MAX_SOURCES = 100000, MAX_OPEN_IFS = 64, SHOWN_BYTES = 80 };
enum { MAX_TOTAL_MIB = 128, MAX_NOTICES = 10000 };

typedef struct {
    MacroPlace place;
    bool active;  /* the lines of this branch count */
    bool settled; /* no later branch can be taken */
    bool had_else;
    bool had_statement; /* HTCondor forgets an `if` at `queue`, and so needs no `endif` */
} OpenIf;

typedef struct {
    MacroLines lines;
    OpenIf ifs[MAX_OPEN_IFS];
    size_t if_count;
} Reader;

static bool is_active(const Reader *reader)
{
    return reader->if_count == 0 || reader->ifs[reader->if_count - 1].active;
}

static Str after_word(Str text, Str word)
{
    return str_trim(str_skip(text, word.len));
}

static bool start_branch(Reader *reader, const Statement *statement, Str condition, Error *err)
{
    OpenIf *open = &reader->ifs[reader->if_count - 1];
    bool holds = false;
    bool sound = open->settled || condition_test(&reader->lines, statement, condition, &holds, err);
    open->active = sound && holds;
    open->settled |= open->active;
    return sound;
}

static bool is_conditional(Str word)
{
    return str_is(word, "if") || str_is(word, "elif") || str_is(word, "else") ||
           str_is(word, "endif");
}

static bool run_conditional(Reader *reader, const Statement *statement, Error *err)
{
    Str word = statement->name, rest = after_word(statement->line.text, word);
    if (str_is(word, "if")) {
        if (reader->if_count == MAX_OPEN_IFS)
            return fail(err, "`if` is nested over %d deep", MAX_OPEN_IFS);
        OpenIf open = {.place = statement_place(statement, word), .settled = !is_active(reader)};
        reader->ifs[reader->if_count++] = open;
        return start_branch(reader, statement, rest, err);
    }
    if (reader->if_count == 0)
        return fail(err, "`" STR_FMT "` has no `if` before it", STR_ARG(word));
    if (str_is(word, "endif")) {
        reader->if_count--;
        return true;
    }
    OpenIf *open = &reader->ifs[reader->if_count - 1];
    if (open->had_else)
        return fail(err, "`" STR_FMT "` comes after the `else` of this `if`", STR_ARG(word));
    if (str_is(word, "elif"))
        return start_branch(reader, statement, rest, err);
    open->active = !open->settled;
    open->had_else = true;
    return true;
}

static bool refuse(const Statement *statement, Str part, const char *complaint, Error *err)
{
    return statement_check_plain(statement, part, err) &&
           fail(err, "'" STR_FMT "' %s", STR_ARG(str_slice(part, 0, SHOWN_BYTES)), complaint);
}

/* `A += x`, `A +,= x` or `A +&&= x`: gives what is to stand between the old value and the new. */
static bool take_append_sign(const MacroSet *set, Statement *statement, const char **joint)
{
    enum { FIRST_SERIES = 2511 };
    static const char *const joints[][2] = {
        {"+", " "},  {"+,", ","}, {"+;", ";"},     {"+&", "&"},
        {"+|", "|"}, {"+*", "*"}, {"+&&", " && "}, {"+||", " || "},
    };
    if (statement->sign != '=' || !set->version || macro_series(set) < FIRST_SERIES)
        return false;
    size_t length = name_length(statement->name);
    Str sign = statement->options.len ? statement->options : str_skip(statement->name, length);
    for (size_t i = 0; i < COUNT_OF(joints) && length; i++) {
        if (str_is(sign, joints[i][0])) {
            *joint = joints[i][1];
            statement->name.len = length;
            statement->options.len = 0;
            return true;
        }
    }
    return false;
}

/* The value, after a reference to the one before it. */
static MacroText appended(MacroSet *set, const Statement *statement, const char *joint,
                          MacroText value)
{
    if (!macro_is_defined(&(MacroScope){.set = set}, statement->name))
        return value;
    const char *before =
        arena_printf(set->arena, "$(" STR_FMT ")%s", STR_ARG(statement->name), joint);
    MacroText whole = {
        .text = str_from(arena_printf(set->arena, "%s" STR_FMT, before, STR_ARG(value.text)))};
    VEC_PUSH_IN(
        set->arena, &whole.pieces,
        (MacroPiece){.computed = true, .place = statement_place(statement, statement->name)});
    VEC_EACH(piece, &value.pieces) {
        VEC_PUSH_IN(set->arena, &whole.pieces, *piece);
        VEC_LAST(&whole.pieces).start += (uint32_t)strlen(before);
    }
    return whole;
}

static bool assign(const Reader *reader, const Statement *written, MacroText value, Error *err)
{
    Statement plain = *written, *statement = &plain;
    const char *joint;
    if (take_append_sign(reader->lines.set, statement, &joint))
        value = appended(reader->lines.set, statement, joint, value);

    const MacroLines *lines = &reader->lines;
    MacroSet *set = lines->set;
    Str name = statement->name;
    if (str_find_char(name, '$') >= 0 && !statement_expand(lines, statement, name, &name, err))
        return false;
    bool attribute = lines->syntax->submit_syntax && name.len && strchr("+-", name.ptr[0]);
    Str bare = str_skip(name, attribute);
    if (bare.len == 0 || name_length(bare) < bare.len)
        return refuse(statement, statement->name, "is not a name: use letters, digits, '_' and '.'",
                      err);
    if (lines->syntax->submit_syntax && statement->options.len)
        return refuse(statement, statement->line.text, "has a blank in its name; is '_' meant?",
                      err);
    if (attribute && name.ptr[0] == '-')
        value.text.len = 0;
    if (attribute)
        name = str_from(arena_printf(set->arena, "MY." STR_FMT, STR_ARG(bare)));
    if (statement->options.len)
        macro_notice(set, NOTICE_ODD_ASSIGNMENT, statement_place(statement, statement->options),
                     statement->options);
    macro_assign_text(set, name, statement_place(statement, statement->name), value);
    VEC_LAST(&set->assignments)->conditional = reader->if_count > 0;
    return true;
}

static bool run_block(Reader *reader, const Statement *statement, Error *err)
{
    MacroText block;
    if (!lines_take_block(&reader->lines, statement->value, &block))
        return fail(err, "this block has no line @" STR_FMT " to end it",
                    STR_ARG(statement->value));
    return !is_active(reader) || assign(reader, statement, block, err);
}

static bool run_message(const MacroLines *lines, const Statement *statement, bool fatal, Error *err)
{
    Str message;
    if (!statement_expand(lines, statement, statement->value, &message, err))
        return false;
    if (fatal)
        return fail(err, "%s", message.len ? message.ptr : "the file stops here with `error`");
    macro_notice(lines->set, NOTICE_WARNING, statement_place(statement, statement->name), message);
    return true;
}

bool macro_line_has_verb(Str line)
{
    Statement statement = statement_split((MacroText){.text = line});
    Str word = statement.name, options = statement.options;
    bool assigns = statement.sign && (!options.len || options.ptr[0] == '+');
    return line.len && !assigns && !is_conditional(word) && !str_is(word, "use") &&
           !str_is(word, "include") && !str_is(word, "error") && !str_is(word, "warning");
}

static bool is_queue(const Statement *statement)
{
    Str word = statement->name;
    bool assigns = statement->sign && !statement->options.len;
    return str_is(word, "queue") ||
           (!assigns && word.len >= strlen("iter") && str_starts_with_nocase(STR("iterate"), word));
}

bool macro_line_is_queue(Str line)
{
    Statement statement = statement_split((MacroText){.text = str_trim(line)});
    return is_queue(&statement);
}

static bool is_callers(const MacroSyntax *syntax, const Statement *statement)
{
    return syntax->takes_any_verb ? macro_line_has_verb(statement->line.text)
                                  : syntax->takes_queue && is_queue(statement);
}

static bool run_callers(Reader *reader, const Statement *statement, Error *err)
{
    const MacroSyntax *syntax = reader->lines.syntax;
    for (size_t i = 0; i < reader->if_count; i++)
        reader->ifs[i].had_statement = true;
    return syntax->statement(syntax->context, &statement->line, &reader->lines, err);
}

static bool run_statement(Reader *reader, const Statement *statement, Error *err)
{
    MacroLines *lines = &reader->lines;
    const MacroSyntax *syntax = lines->syntax;
    if (is_conditional(statement->name))
        return run_conditional(reader, statement, err);
    if (is_callers(syntax, statement))
        return !is_active(reader) || run_callers(reader, statement, err);
    if (statement->sign == '@')
        return run_block(reader, statement, err);
    if (!is_active(reader))
        return true;

    Str word = str_skip(statement->name, str_starts_with(statement->name, STR("@")));
    if (statement->sign == ':' && str_is(word, "use"))
        return use_run(lines, statement, err);
    if (statement->sign == ':' && str_is(word, "include"))
        return include_run(lines, statement, err);
    if (statement->sign == ':' && (str_is(word, "error") || str_is(word, "warning")))
        return run_message(lines, statement, str_is(word, "error"), err);

    /* Old config files assign with a colon. */
    bool removes =
        syntax->submit_syntax && str_starts_with(word, STR("-")) && !statement->options.len;
    if (statement->sign == '=' || (statement->sign == ':' && !syntax->submit_syntax) || removes)
        return assign(reader, statement, statement_part(lines, statement, statement->value), err);
    return refuse(statement, statement->line.text,
                  str_is(word, "use") || str_is(word, "include")
                      ? "needs a ':' before what it names"
                      : "is not of the form NAME = VALUE",
                  err);
}

/* Gives the error its place; or, under `keep_going`, turns it into a notice and gives true. */
static bool recover(const MacroLines *lines, MacroPlace place, Error *err)
{
    MacroSet *set = lines->set;
    error_locate(err, macro_place_origin(place));
    if (!lines->syntax->keep_going || err->code != 0 || set->notices.count >= MAX_NOTICES)
        return false;
    macro_notice(set, NOTICE_ERROR, place, arena_str(set->arena, str_from(err->message)));
    return true;
}

static bool check_source(const MacroLines *from, const MacroSource *source, Error *err)
{
    if (from->depth >= MAX_SOURCE_DEPTH || from->set->sources.count >= MAX_SOURCES) {
        error_set(err, macro_place_origin(source->parent), ELOOP,
                  "%s includes itself, or there are over %d levels or %d includes", source->name,
                  MAX_SOURCE_DEPTH, MAX_SOURCES);
        return false;
    }
    from->set->source_bytes += source->text.len;
    if (from->set->source_bytes > (size_t)MAX_TOTAL_MIB << 20) {
        error_set(err, macro_place_origin(source->parent), EFBIG,
                  "with %s, the files come to over %d MB", source->name, MAX_TOTAL_MIB);
        return false;
    }
    return plain_text_check(source->text, source->name, err);
}

static bool check_line_count(const MacroLines *lines, Error *err)
{
    if (lines->set->statement_lines <= MAX_STATEMENT_LINES)
        return true;
    error_set(err, macro_place_origin((MacroPlace){lines->source, 0, lines->line}), EFBIG,
              "there are over %d lines of statements", MAX_STATEMENT_LINES);
    return false;
}

bool source_read(const MacroLines *from, MacroSource source, Error *err)
{
    if (!check_source(from, &source, err))
        return false;
    MacroSet *set = from->set;
    const MacroSource *kept = arena_copy(set->arena, &source, sizeof source);
    VEC_PUSH_IN(set->arena, &set->sources, kept);

    Reader reader;
    reader.lines =
        (MacroLines){set, from->syntax, kept, str_skip_bom(source.text), 0, from->depth + 1};
    reader.if_count = 0;
    for (MacroText line; macro_lines_next(&reader.lines, set->arena, &line);) {
        Statement statement = statement_split(line);
        set->statement_lines++;
        bool is_done =
            check_line_count(&reader.lines, err) && run_statement(&reader, &statement, err);
        if (!check_line_count(&reader.lines, err) ||
            (!is_done && !recover(&reader.lines, macro_text_place(&line, 0), err)))
            return false;
    }
    if (reader.if_count == 0)
        return true;
    const OpenIf *open = &reader.ifs[reader.if_count - 1];
    const char *complaint = "this `if` has no `endif`";
    if (!open->had_statement)
        return fail(err, "%s", complaint) || recover(&reader.lines, open->place, err);
    macro_notice(set, NOTICE_WARNING, open->place, str_from(complaint));
    return true;
}
