#include "job/shell_line.h"

ShellLine shell_line_open(Arena *arena, Str text)
{
    return (ShellLine){.arena = arena, .rest = text, .room = arena_alloc(arena, text.len + 1)};
}

static char take_char(ShellLine *line)
{
    char c = line->rest.ptr[0];
    line->rest = str_skip(line->rest, 1);
    return c;
}

/* Returns the character that ended the word, which is a line break at the end of the text. */
static char take_word(ShellLine *line, Str *word)
{
    char quote = 0, last = 0, ending = '\n';
    size_t length = 0, depth = 0; /* of the brackets of $(...) or <(...) */
    for (char c; line->rest.len; last = c) {
        c = take_char(line);
        bool redirects = c == '&' && (last == '>' || str_starts_with(line->rest, STR(">")));
        if (c == '\\' && quote != '\'' && line->rest.len) {
            line->room[length] = take_char(line);
            length += line->room[length] != '\n';
        } else if (quote ? c == quote : strchr("'\"`", c) != NULL) {
            quote = (char)(quote ? 0 : c);
        } else if (!quote && (depth || (c == '(' && last && strchr("$<>", last)))) {
            depth += (size_t)((c == '(') - (c == ')'));
            line->room[length++] = c;
        } else if (!quote && !redirects && strchr(" \t\r\n;|&()", c)) {
            ending = c;
            break;
        } else {
            line->room[length++] = c;
        }
    }
    *word = (Str){line->room, length};
    line->room += length;
    return ending;
}

bool shell_line_next(ShellLine *line)
{
    if (!line->rest.len)
        return false;
    line->words.count = 0;
    char ending = ' ';
    for (Str word; !strchr("\n;|&", ending);) {
        if (str_starts_with(line->rest, STR("#"))) {
            str_cut(line->rest, '\n', &word, &line->rest);
            break;
        }
        ending = take_word(line, &word);
        if (word.len)
            VEC_PUSH_IN(line->arena, &line->words, word);
    }
    line->is_piped = ending == '|' && !str_starts_with(line->rest, STR("|"));
    return true;
}
