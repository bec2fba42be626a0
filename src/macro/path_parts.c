/* $Fpnx(PATH) and its kin. */
#include "macro/functions.h"
#include "sys/path.h"

static int count_letter(Str letters, char wanted)
{
    int count = 0;
    for (size_t i = 0; i < letters.len; i++)
        count += ascii_lower(letters.ptr[i]) == wanted;
    return count;
}

/* The offset after the last '/' that comes before `end`, or 0. */
static size_t component_start(Str path, size_t end)
{
    while (end > 0 && path.ptr[end - 1] != '/')
        end--;
    return end;
}

/* A dot that begins the name, as in ".profile", starts no extension. */
static size_t extension_start(Str path, size_t name)
{
    for (size_t dot = path.len; dot > name + 1; dot--)
        if (path.ptr[dot - 1] == '.')
            return dot - 1;
    return path.len;
}

static Str select_parts(Str path, Str letters)
{
    int folders = count_letter(letters, 'd');
    bool wants_folder = folders || count_letter(letters, 'p');
    bool wants_name = count_letter(letters, 'n'), wants_extension = count_letter(letters, 'x');
    size_t bare = count_letter(letters, 'b') > 0;
    if (!wants_folder && !wants_name && !wants_extension)
        return path;

    size_t name = component_start(path, path.len), extension = extension_start(path, name);
    size_t from = folders ? name : 0;
    for (; folders > 0 && from > 0; folders--)
        from = component_start(path, from - 1);
    if (!wants_folder)
        from = wants_name ? name : extension + bare;
    if (wants_extension)
        return str_skip(path, from);
    return str_slice(path, from, wants_name ? extension : name - (name ? bare : 0));
}

static Str without_quotes(Str text)
{
    bool quoted = text.len >= 2 && (text.ptr[0] == '"' || text.ptr[0] == '\'') &&
                  text.ptr[text.len - 1] == text.ptr[0];
    return quoted ? str_slice(text, 1, text.len - 1) : text;
}

static void add_turning_slashes(Buf *out, Str path, char from, char to)
{
    size_t start = out->len;
    buf_add(out, path);
    for (size_t i = start; i < out->len; i++)
        if (out->ptr[i] == from)
            out->ptr[i] = to;
}

void path_parts_add(MacroCall *call, Buf *out, Str path, Str letters)
{
    Str quote = count_letter(letters, 'a') ? STR("'") : STR("\"");
    if (!count_letter(letters, 'q'))
        quote.len = 0;

    AUTO_BUF Buf whole = {0};
    path = without_quotes(path);
    if (call->folder && count_letter(letters, 'f') && path.len && path.ptr[0] != '/') {
        while (str_starts_with(path, STR("./")))
            path = str_skip(path, 2);
        path = str_from(path_join(call->scratch, call->folder, arena_cstr(call->scratch, path)));
        call->varies = true;
    }
    add_turning_slashes(&whole, path, count_letter(letters, 'u') ? '\\' : '/', '/');
    buf_add(out, quote);
    add_turning_slashes(out, select_parts(buf_str(&whole), letters), '/',
                        count_letter(letters, 'w') ? '\\' : '/');
    buf_add(out, quote);
}
