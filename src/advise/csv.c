#include "advise/csv.h"

/* Takes a cell from after its opening quote. One that is never closed ends with its line. */
static Str take_quoted(CsvReader *reader, Arena *arena)
{
    Str rest = reader->rest;
    size_t end = 0;
    while (end < rest.len &&
           (rest.ptr[end] != '"' || str_starts_with(str_skip(rest, end), STR("\"\""))))
        end += rest.ptr[end] == '"' ? 2 : 1;
    if (end == rest.len)
        return STR("");
    char *cell = arena_alloc(arena, end + 1);
    size_t length = 0;
    for (size_t i = 0; i < end; i += rest.ptr[i] == '"' ? 2 : 1) {
        cell[length++] = rest.ptr[i];
        reader->line += rest.ptr[i] == '\n';
    }
    reader->rest = str_skip(rest, end + 1);
    return (Str){cell, length};
}

static Str take_plain(CsvReader *reader)
{
    Str rest = reader->rest;
    size_t end = 0;
    while (end < rest.len && rest.ptr[end] != reader->separator && rest.ptr[end] != '\n' &&
           rest.ptr[end] != '\r')
        end++;
    reader->rest = str_skip(rest, end);
    return str_slice(rest, 0, end);
}

static bool take_char(CsvReader *reader, char wanted)
{
    bool found = reader->rest.len && reader->rest.ptr[0] == wanted;
    reader->rest = str_skip(reader->rest, found);
    return found;
}

bool csv_next_row(CsvReader *reader, Arena *arena, StrVec *cells)
{
    cells->count = 0;
    if (!reader->rest.len)
        return false;
    do {
        while (take_char(reader, ' ')) {
        }
        Str quoted = take_char(reader, '"') ? take_quoted(reader, arena) : STR("");
        Str plain = take_plain(reader);
        VEC_PUSH_IN(arena, cells, str_trim(quoted.len ? quoted : plain));
    } while (take_char(reader, reader->separator));
    take_char(reader, '\r');
    take_char(reader, '\n');
    reader->line++;
    return true;
}

static bool is_mark(char c)
{
    return c == ',' || c == '.';
}

char csv_decimal_mark(Str number)
{
    size_t first = 0, end = number.len;
    while (first < number.len && !is_mark(number.ptr[first]))
        first++;
    if (first == number.len)
        return 0;
    while (!is_mark(number.ptr[end - 1]))
        end--;
    char last = number.ptr[end - 1];
    if (end - 1 > first && last == number.ptr[first])
        return last == ',' ? '.' : ',';
    bool could_part_thousands = end - 1 == first && first >= 1 && first <= 3 &&
                                number.ptr[0] != '0' && number.len - end == 3;
    return (char)(could_part_thousands ? 0 : last);
}

/* The bytes of a thousands separator at the start of `rest`, if three digits follow it. */
static size_t thousands_separator(Str rest, char mark)
{
    const char *const separators[] = {
        mark == ',' ? "." : mark ? "," : " ", " ", "'", "\u00A0", "\u202F", "\u2019"};
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        size_t length = strlen(separators[i]), end = length;
        if (!str_starts_with(rest, (Str){separators[i], length}))
            continue;
        while (end < rest.len && ascii_is_digit(rest.ptr[end]))
            end++;
        return end - length == 3 ? length : 0;
    }
    return 0;
}

bool csv_number(Str text, char mark, double *number)
{
    char plain[64];
    size_t length = 0;
    for (; text.len && length < sizeof plain; text = str_skip(text, 1)) {
        if (length && !ascii_is_digit(text.ptr[0]))
            text = str_skip(text, thousands_separator(text, mark));
        plain[length++] = (char)(mark && text.ptr[0] == mark ? '.' : text.ptr[0]);
    }
    return !text.len && str_to_double((Str){plain, length}, number);
}
