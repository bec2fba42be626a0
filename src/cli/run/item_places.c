#include "cli/run/item_places.h"

#include "base/escape.h"

#include <ctype.h>

static Str whole(Str item)
{
    return item;
}

static Str without_extension(Str item)
{
    for (size_t at = item.len; at-- > 1 && item.ptr[at] != '/';) {
        if (item.ptr[at] == '.' && item.ptr[at - 1] != '/')
            return str_slice(item, 0, at);
    }
    return item;
}

/* Where its last name begins; `*item` loses the slashes that follow that. */
static size_t find_name(Str *item)
{
    while (item->len > 1 && item->ptr[item->len - 1] == '/')
        item->len--;
    const char *slash = item->len ? memrchr(item->ptr, '/', item->len) : NULL;
    return slash ? (size_t)(slash - item->ptr) + 1 : 0;
}

static Str name_of(Str item)
{
    size_t start = find_name(&item);
    return start < item.len ? str_skip(item, start) : item;
}

static Str bare_name_of(Str item)
{
    return without_extension(name_of(item));
}

static Str folder_of(Str item)
{
    size_t start = find_name(&item);
    return start ? str_slice(item, 0, MAX(start - 1, 1)) : STR(".");
}

static const struct {
    const char *ending;
    Str (*part)(Str item);
} forms[] = {{"}", whole},
             {".}", without_extension},
             {"/}", name_of},
             {"/.}", bare_name_of},
             {"//}", folder_of}};

typedef struct {
    size_t length; /* in the command; 0 if it is no place */
    size_t first, end;
    Str (*part)(Str item);
} Place;

static Place read_place(Str text, Items items)
{
    if (!str_starts_with(text, STR("{")))
        return (Place){0};
    size_t number = 0, at = 1, count = items.count;
    for (; at < text.len && isdigit((unsigned char)text.ptr[at]) && number <= count; at++)
        number = 10 * number + (size_t)(text.ptr[at] - '0');
    if (at > 1 && (!items.are_numbered || number < 1 || number > count))
        return (Place){0};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (str_starts_with(str_skip(text, at), str_from(forms[i].ending)))
            return (Place){at + strlen(forms[i].ending), number ? number - 1 : 0, number ?: count,
                           forms[i].part};
    }
    return (Place){0};
}

/* `open` has the quotes, backquotes and brackets that the shell is within, the innermost last. */
static char innermost(const Buf *open)
{
    return (char)(open->len ? open->ptr[open->len - 1] : '\0');
}

static bool is_within_quotes(const Buf *open)
{
    return innermost(open) == '\'' || innermost(open) == '"';
}

/* Follows the shell through the start of `text`, and gives how many bytes that took. */
static size_t follow_shell(Buf *open, Str text)
{
    char c = text.ptr[0], within = innermost(open);
    if (within && c == (within == '(' ? ')' : within)) {
        open->len--;
    } else if (within == '\'') {
        return 1;
    } else if (c == '\\' || (str_starts_with(text, STR("${")) && text.len > 2 &&
                             isdigit((unsigned char)text.ptr[2]))) {
        return MIN(text.len, 2);
    } else if (str_starts_with(text, STR("$("))) {
        buf_add_char(open, '(');
        return 2;
    } else if (c == '`' || (within != '"' && (c == '\'' || c == '"' || c == '('))) {
        buf_add_char(open, c);
    }
    return 1;
}

/* It steps out of the quotes that it is in. Backquotes are read twice, so they need more. */
static void add_word(Buf *line, Str word, const Buf *open)
{
    AUTO_BUF Buf quoted = {0};
    char within = innermost(open);
    bool is_quoted = is_within_quotes(open);
    buf_add_repeated(&quoted, within, is_quoted);
    escape_shell(&quoted, word);
    buf_add_repeated(&quoted, within, is_quoted);
    bool is_backquoted = str_find_char(buf_str(open), '`') >= 0;
    for (size_t i = 0; i < quoted.len; i++) {
        buf_add_repeated(line, '\\', is_backquoted && strchr("\\`", quoted.ptr[i]));
        buf_add_char(line, quoted.ptr[i]);
    }
}

static bool ends_in_variable(Str line)
{
    while (line.len && ascii_is_word(line.ptr[line.len - 1]))
        line.len--;
    return str_ends_with(line, STR("$"));
}

static bool is_number(Str line, size_t from)
{
    while (from < line.len && ascii_is_digit(line.ptr[from]))
        from++;
    return from == line.len;
}

/* Empty quotes keep a bare item from lengthening a $NAME, and from being the 2 of 2>FILE. */
static void fill_place(Buf *line, Place place, Items items, const Buf *open, Str rest)
{
    size_t start = line->len;
    for (size_t i = place.first; i < place.end; i++) {
        buf_add_repeated(line, ' ', i > place.first);
        if (!is_within_quotes(open) && ends_in_variable(buf_str(line)))
            buf_add(line, STR("\"\""));
        start = line->len;
        add_word(line, place.part(items.of[i]), open);
    }
    if (rest.len && strchr("<>", rest.ptr[0]) && is_number(buf_str(line), start))
        buf_add(line, STR("\"\""));
}

/* The length of the comment that `text` begins with, if the shell is at the start of a word. */
static size_t comment_length(Str text, const Buf *open)
{
    if (text.ptr[0] != '#' || is_within_quotes(open) || str_find_char(buf_str(open), '`') >= 0)
        return 0;
    ptrdiff_t end = str_find_char(text, '\n');
    return end < 0 ? text.len : (size_t)end;
}

static bool has_place(Str text, Items items)
{
    while (text.len && !read_place(text, items).length)
        text = str_skip(text, 1);
    return text.len;
}

/*
 * A comment is left as it is: its quotes mean nothing, and an item's line break would end it. So
 * one that ends the command, or has a place, swallows the items.
 */
void item_places_fill(Buf *line, Str command, Items items)
{
    AUTO_BUF Buf open = {0};
    bool is_placed = false, begins_word = true;
    while (command.len) {
        Place place = read_place(command, items);
        size_t comment = begins_word ? comment_length(command, &open) : 0;
        Str piece = str_slice(command, 0, place.length ?: comment ?: follow_shell(&open, command));
        command = str_skip(command, piece.len);
        is_placed |= place.length || (comment && (!command.len || has_place(piece, items)));
        begins_word = piece.len == 1 && strchr(" \t\n;&|(", piece.ptr[0]);
        if (place.length)
            fill_place(line, place, items, &open, command);
        else
            buf_add(line, piece);
    }
    if (is_placed)
        return;
    buf_add_char(line, ' ');
    fill_place(line, (Place){.end = items.count, .part = whole}, items, &(Buf){0}, STR(""));
}
