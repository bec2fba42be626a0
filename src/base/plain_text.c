#include "base/plain_text.h"

bool plain_text_check_line_ends(Str text, const char *file, Error *err)
{
    if (str_find_char(text, '\n') < 0 && str_find_char(str_trim(text), '\r') >= 0)
        return fail_at(
            err, (Origin){.file = file},
            "its lines end in a bare carriage return; save it with LF or CRLF line ends");
    return true;
}

bool plain_text_check(Str text, const char *file, Error *err)
{
    if (str_find_char(text, '\0') >= 0)
        return fail_at(
            err, (Origin){.file = file},
            "this is not plain text: it has NUL bytes, as UTF-16 does; save it as UTF-8");
    return plain_text_check_line_ends(text, file, err);
}
