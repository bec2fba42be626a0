/* From physical lines to logical ones, and from those to the parts of a statement. */
#include "base/utf8.h"
#include "macro/expand.h"
#include "macro/reader.h"
#include "macro/reference.h"

static bool take_physical(MacroLines *lines, Str *line)
{
    if (!str_next_line(&lines->rest, line))
        return false;
    lines->line++;
    *line = str_trim(*line);
    return true;
}

static bool count_line(MacroSet *set)
{
    return ++set->statement_lines <= MAX_STATEMENT_LINES;
}

static MacroPlace place_at(const MacroLines *lines, Str text)
{
    return (MacroPlace){lines->source, (uint32_t)(text.ptr - lines->source->text.ptr), lines->line};
}

static bool is_comment(Str line)
{
    return line.len > 0 && line.ptr[0] == '#';
}

static bool is_continued(Str line)
{
    return line.len > 0 && line.ptr[line.len - 1] == '\\';
}

static bool begins_statement(const MacroLines *lines)
{
    static const char *const keywords[] = {"if",  "elif",    "else",  "endif",
                                           "use", "include", "queue", "iterate"};
    Str line = str_trim_left(lines->rest);
    line = str_skip(line, str_starts_with(line, STR("+")));
    Str word = str_slice(line, 0, name_length(line));
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (str_is(word, keywords[i]))
            return true;
    Str sign = str_trim_left(str_skip(line, word.len));
    return word.len && sign.len > 1 && sign.ptr[0] == '=' && !strchr("=?!", sign.ptr[1]);
}

/*
 * Takes the next part of a continued line, passing over comments. HTCondor ends the line at a
 * comment that is not itself continued. So do we if a statement follows, and we carry on if what
 * follows could only be a mistake on its own.
 */
static bool take_continuation(MacroLines *lines, Str *part)
{
    while (take_physical(lines, part)) {
        if (!is_comment(*part))
            return true;
        if (is_continued(*part))
            continue;
        if (!count_line(lines->set))
            return false;
        macro_notice(lines->set, NOTICE_INNER_COMMENT, place_at(lines, *part), *part);
        if (begins_statement(lines))
            return false;
    }
    return false;
}

bool macro_lines_next(MacroLines *lines, Arena *arena, MacroText *line)
{
    Str part;
    do {
        if (!take_physical(lines, &part))
            return false;
    } while (part.len == 0 || is_comment(part));

    MacroPiece first = {.place = place_at(lines, part)};
    *line = (MacroText){.text = part, .pieces = {arena_copy(arena, &first, sizeof first), 1, 1}};
    if (!is_continued(part))
        return true;

    AUTO_BUF Buf joined = {0};
    buf_add(&joined, str_slice(part, 0, part.len - 1));
    while (is_continued(part) && count_line(lines->set) && take_continuation(lines, &part) &&
           part.len) {
        VEC_PUSH_IN(arena, &line->pieces,
                    (MacroPiece){.start = (uint32_t)joined.len, .place = place_at(lines, part)});
        buf_add(&joined, str_slice(part, 0, part.len - is_continued(part)));
    }
    line->text = arena_str(arena, buf_str(&joined));
    return true;
}

bool lines_take_block(MacroLines *lines, Str tag, MacroText *block)
{
    Arena *arena = lines->set->arena;
    AUTO_BUF Buf joined = {0};
    *block = (MacroText){0};
    for (MacroText line; count_line(lines->set) && macro_lines_next(lines, arena, &line);) {
        if (str_starts_with(line.text, STR("@")) && str_equal(str_skip(line.text, 1), tag)) {
            block->text = arena_str(arena, buf_str(&joined));
            return true;
        }
        if (joined.len)
            buf_add_char(&joined, '\n');
        VEC_EACH(piece, &line.pieces) {
            piece->start += (uint32_t)joined.len;
            VEC_PUSH_IN(arena, &block->pieces, *piece);
        }
        buf_add(&joined, line.text);
    }
    return false;
}

static size_t sign_length(Str text, size_t at)
{
    char c = text.ptr[at];
    if (c == '@' && at + 1 < text.len && text.ptr[at + 1] == '=')
        return 2;
    return c == '=' || c == ':';
}

Statement statement_split(MacroText line)
{
    Str text = line.text;
    size_t name_end = 0, sign = 0;
    for (; sign < text.len && !sign_length(text, sign); sign++) {
        if (!name_end && ascii_is_space(text.ptr[sign]))
            name_end = sign;
        if (text.ptr[sign] == '(' && sign > 0 && text.ptr[sign - 1] == '$')
            sign = MAX(sign, matching_bracket(text, sign));
    }
    name_end = name_end ? name_end : sign;
    bool has_sign = sign < text.len;
    return (Statement){
        .line = line,
        .name = str_slice(text, 0, name_end),
        .options = str_trim(str_slice(text, name_end, sign)),
        .sign = byte_at(text, sign),
        .value = str_trim_left(str_skip(text, has_sign ? sign + sign_length(text, sign) : sign)),
    };
}

static size_t offset_of(const Statement *statement, Str part)
{
    return (size_t)(part.ptr - statement->line.text.ptr);
}

MacroPlace statement_place(const Statement *statement, Str part)
{
    return macro_text_place(&statement->line, offset_of(statement, part));
}

Origin statement_origin(const Statement *statement, Str part)
{
    return macro_place_origin(statement_place(statement, part));
}

bool statement_check_plain(const Statement *statement, Str part, Error *err)
{
    size_t offset;
    const Lookalike *lookalike = utf8_find_lookalike(part, &offset);
    return !lookalike ||
           fail_at(err, statement_origin(statement, str_skip(part, offset)),
                   "there is a %s here; type '%s' instead", lookalike->name, lookalike->plain);
}

MacroText statement_part(const MacroLines *lines, const Statement *statement, Str part)
{
    size_t from = offset_of(statement, part);
    return macro_text_slice(lines->set->arena, &statement->line, from, from + part.len);
}

bool statement_expand(const MacroLines *lines, const Statement *statement, Str part, Str *text,
                      Error *err)
{
    AUTO_BUF Buf expanded = {0};
    if (!macro_append_text(&(MacroScope){.set = lines->set}, part, &expanded, err)) {
        error_locate(err, statement_origin(statement, part));
        return false;
    }
    *text = arena_str(lines->set->arena, str_trim(buf_str(&expanded)));
    return true;
}
