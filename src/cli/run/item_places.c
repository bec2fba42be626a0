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

/* With one list a number is no place, so that a pattern such as a{1} stays as it is. */
static Place read_place(Str text, size_t count)
{
    if (!str_starts_with(text, STR("{")))
        return (Place){0};
    size_t number = 0, at = 1;
    for (; at < text.len && isdigit((unsigned char)text.ptr[at]) && number <= count; at++)
        number = 10 * number + (size_t)(text.ptr[at] - '0');
    if (at > 1 && (count == 1 || number < 1 || number > count))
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
    bool is_quoted = within == '\'' || within == '"';
    buf_add_repeated(&quoted, within, is_quoted);
    escape_shell(&quoted, word);
    buf_add_repeated(&quoted, within, is_quoted);
    bool is_backquoted = str_find_char(buf_str(open), '`') >= 0;
    for (size_t i = 0; i < quoted.len; i++) {
        buf_add_repeated(line, '\\', is_backquoted && strchr("\\`", quoted.ptr[i]));
        buf_add_char(line, quoted.ptr[i]);
    }
}

static void fill_place(Buf *line, Place place, const Str *items, const Buf *open)
{
    for (size_t i = place.first; i < place.end; i++) {
        buf_add_repeated(line, ' ', i > place.first);
        add_word(line, place.part(items[i]), open);
    }
}

void item_places_fill(Buf *line, Str command, const Str *items, size_t count)
{
    AUTO_BUF Buf open = {0};
    bool is_placed = false;
    while (command.len) {
        Place place = read_place(command, count);
        size_t length = place.length ?: follow_shell(&open, command);
        if (place.length)
            fill_place(line, place, items, &open);
        else
            buf_add(line, str_slice(command, 0, length));
        is_placed |= place.length > 0;
        command = str_skip(command, length);
    }
    if (is_placed)
        return;
    buf_add_char(line, ' ');
    fill_place(line, (Place){.end = count, .part = whole}, items, &(Buf){0});
}
