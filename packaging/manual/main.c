/*
 * Run by the build: make-manual TEMPLATES OUTPUT writes the manual pages and the shell completion
 * into the folder OUTPUT. In a template, the line that has @COMMANDS@ gives way to generated text.
 */
#include "manual.h"

#include "cli/groups.h"
#include "cli/output.h"
#include "sys/file.h"

enum { TEMPLATE_LIMIT_BYTES = 1 << 20, FILE_MODE = 0644 };

typedef struct {
    const char *source;
    const char *result;
    void (*add_commands)(Buf *out);
} Template;

static const Template templates[] = {
    {"plimsoll.1", "man1/plimsoll.1", man_add_commands},
    {"completion.bash", "plimsoll", bash_add_commands},
    {"completion.zsh", "_plimsoll", zsh_add_commands},
};

static bool write_filled(Arena *arena, const Template *template, const char *from, const char *to,
                         Error *err)
{
    const char *source = arena_printf(arena, "%s/%s", from, template->source);
    Str text;
    if (!file_read(arena, source, TEMPLATE_LIMIT_BYTES, &text, err))
        return false;

    AUTO_BUF Buf out = {0};
    for (Str line; str_next_line(&text, &line);) {
        if (str_find(line, STR("@COMMANDS@")) >= 0)
            template->add_commands(&out);
        else
            buf_printf(&out, STR_FMT "\n", STR_ARG(line));
    }
    const char *result = arena_printf(arena, "%s/%s", to, template->result);
    return file_replace(result, buf_str(&out), FILE_MODE, FILE_ATOMIC, err);
}

static bool write_page(Arena *arena, const Command *command, const char *to, Error *err)
{
    AUTO_BUF Buf out = {0};
    man_add_page(&out, command);
    const char *path = arena_printf(arena, "%s/man1/plimsoll-%s.1", to, command->name);
    return file_replace(path, buf_str(&out), FILE_MODE, FILE_ATOMIC, err);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        say_aside("Usage: make-manual TEMPLATES OUTPUT");
        return 2;
    }
    AUTO_ARENA Arena arena = {0};
    Error err;
    LISTED_EACH(listed) {
        if (!write_page(&arena, listed.command, argv[2], &err))
            return complain_of(&err, 1);
    }
    for (size_t i = 0; i < COUNT_OF(templates); i++) {
        if (!write_filled(&arena, &templates[i], argv[1], argv[2], &err))
            return complain_of(&err, 1);
    }
    return 0;
}
