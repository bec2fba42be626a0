#include "submit/task_name.h"

#include "sys/fd.h"
#include "sys/path.h"

#include <fcntl.h>
#include <unistd.h>

/* "### name: 'ALIGN (sample 3)'", or before Nextflow 24 "# NEXTFLOW TASK: ALIGN (sample 3)". */
static Str find_process(Str head)
{
    static const char *const marks[] = {"### name: ", "# NEXTFLOW TASK: "};
    for (Str line, process; str_next_line(&head, &line);) {
        for (size_t i = 0; i < COUNT_OF(marks); i++) {
            Str rest = str_skip(line, MIN(strlen(marks[i]), line.len));
            if (str_starts_with(line, str_from(marks[i])) && str_next_token(&rest, "' ", &process))
                return process;
        }
    }
    return STR("");
}

void task_name_put(Draft *draft, const char *path)
{
    if (draft->probe.offline || !str_ends_with(str_from(path), STR("/.command.run")))
        return;
    char head[4096];
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t length = fd < 0 ? 0 : read(fd, head, sizeof head);
    Str process = find_process((Str){head, (size_t)MAX(length, 0)});
    if (process.len == 0)
        return;

    /* WORK/3f/9c0e.../.command.run */
    Arena *arena = draft->arena;
    const char *work = path_folder(arena, path_folder(arena, path_folder(arena, path)));
    draft_put_string(draft, NAME("PlimsollSizingGroup"),
                     str_from(arena_printf(arena, "%s/" STR_FMT, work, STR_ARG(process))));
}
