#include "schedd/inline_nodes.h"

#include "base/map.h"
#include "sys/file.h"
#include "sys/path.h"

#include <inttypes.h>

enum { LARGEST_DAG_BYTES = 256 << 20 };

/* "JOB NAME FILE REST", where FILE may open a description. */
typedef struct {
    Str keyword, name, file, rest;
} Definition;

static bool read_definition(Str line, Definition *found)
{
    static const char *const keywords[] = {"JOB",     "NODE",        "FINAL",
                                           "SERVICE", "PROVISIONER", "SUBMIT-DESCRIPTION"};
    if (!str_next_token(&line, " \t", &found->keyword) ||
        !str_next_token(&line, " \t", &found->name) || !str_next_token(&line, " \t", &found->file))
        return false;
    found->rest = line;
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (str_is(found->keyword, keywords[i]))
            return true;
    }
    return false;
}

/* Empty unless the word opens a description. */
static Str closing_of(Arena *arena, Str word)
{
    if (str_starts_with(word, STR("@=")))
        return str_from(arena_printf(arena, "@" STR_FMT, STR_ARG(str_skip(word, 2))));
    return str_is(word, "{") ? STR("}") : STR("");
}

/* Takes a description from `*text`. A file is named after what it holds, and so never changes. */
static bool write_description(Arena *arena, const char *folder, Str closing, Str *text,
                              Definition *definition, Error *err)
{
    AUTO_BUF Buf body = {0};
    for (Str line, word; str_next_line(text, &line);) {
        definition->rest = line;
        if (str_next_token(&definition->rest, " \t", &word) && str_equal(word, closing))
            break;
        buf_printf(&body, STR_FMT "\n", STR_ARG(line));
    }
    const char *path =
        arena_printf(arena, "%s/%016" PRIx64 ".sub", folder, str_hash(buf_str(&body)));
    definition->file = str_from(path);
    return file_replace(path, buf_str(&body), 0666, FILE_ATOMIC, err);
}

static bool move_out(Arena *arena, const char *folder, Str text, Map *shared, Buf *out, Error *err)
{
    for (Str line; str_next_line(&text, &line);) {
        Definition found;
        if (!read_definition(line, &found)) {
            buf_printf(out, STR_FMT "\n", STR_ARG(line));
            continue;
        }
        Str closing = closing_of(arena, found.file);
        const char *named = map_get(shared, found.file);
        if (closing.len && !write_description(arena, folder, closing, &text, &found, err))
            return false;
        if (str_is(found.keyword, "SUBMIT-DESCRIPTION"))
            map_put(shared, found.name, arena_cstr(arena, found.file));
        else
            buf_printf(out, STR_FMT " " STR_FMT " " STR_FMT " " STR_FMT "\n",
                       STR_ARG(found.keyword), STR_ARG(found.name),
                       STR_ARG(named ? str_from(named) : found.file),
                       STR_ARG(str_trim(found.rest)));
    }
    return true;
}

bool inline_nodes_move_out(const char *path, const char *copy, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf out = {0};
    const char *folder = path_absolute(&arena, ".plimsoll/nodes", err);
    Map shared = {.arena = &arena};
    Str text;
    if (folder && strpbrk(folder, " \t"))
        return fail(err, "a DAG file cannot name %s", folder);

    /* Twice, since a node may name a description that comes later. */
    if (!folder || !folder_make(folder, 0755, err) ||
        !file_read(&arena, path, LARGEST_DAG_BYTES, &text, err) ||
        !move_out(&arena, folder, text, &shared, &out, err))
        return false;
    buf_clear(&out);
    return move_out(&arena, folder, str_skip_bom(text), &shared, &out, err) &&
           file_replace(copy, buf_str(&out), 0666, FILE_ATOMIC, err);
}
