#include "engine/run/java.h"

#include "base/words.h"
#include "engine/run/invocation.h"
#include "engine/run/tool.h"
#include "sys/path.h"

#include <errno.h>
#include <stdio.h>

void java_find(Run *run)
{
    RunProgress *progress = &run->progress;
    const char *name = run->settings->texts[RUN_TEXT_JAVA];
    const char *java = tool_locate(run->job->arena, *name ? name : "java");
    snprintf(progress->runtime, sizeof progress->runtime, "%s", java ?: "");
    if (java)
        return;
    error_set(&progress->failure.err, NO_ORIGIN, ENOENT,
              "There is no program %s. Install Java, set JAVA to its path in the config, and run "
              "plimsoll reconfig",
              *name ? name : "java on the pool's PATH");
    run_fail(run, REASON_CANNOT_EXECUTE);
}

static const char *class_path(const Run *run)
{
    Arena *arena = run->job->arena;
    const char *program = run->launch.program;
    StrVec defaults = {0}, jars = transfer_list(run->job, "JarFiles");
    words_split_plain(arena, str_from(run->settings->texts[RUN_TEXT_CLASS_PATH]), ", \t",
                      &defaults);
    AUTO_BUF Buf path = {0};
    VEC_EACH(entry, &defaults)
        buf_printf(&path, "%s:", entry->ptr);
    VEC_EACH(jar, &jars) {
        bool loses_folder = run->transfers && (jar->ptr[0] == '/' ||
                                               !ad_get_bool(run->job, "PreserveRelativePaths", 0));
        buf_printf(&path, "%s:", loses_folder ? path_name(arena, jar->ptr) : jar->ptr);
    }
    bool is_jar = str_ends_with_nocase(str_from(program), STR(".jar"));
    buf_add_cstr(&path, is_jar ? program : path_folder(arena, program));
    return arena_cstr(arena, buf_str(&path));
}

void java_wrap(Run *run)
{
    Arena *arena = run->job->arena;
    Launch *launch = &run->launch;
    Error *err = &run->progress.failure.err;
    StrVec words = {0};
    words_add(arena, &words, run->progress.runtime, "-classpath", class_path(run), NULL);
    if (!words_split_quoted(arena, str_from(run->settings->texts[RUN_TEXT_JAVA_ARGUMENTS]), &words,
                            err) ||
        !job_words(run->job, "JavaVMArguments", "JavaVMArgs", ARGS_SEPARATORS, &words, err)) {
        run_fail(run, REASON_CANNOT_EXECUTE);
        return;
    }
    for (const char *const *argument = launch->argv + 1; *argument; argument++)
        words_add(arena, &words, *argument, NULL);
    launch->argv = words_as_array(arena, &words);
    launch->program = run->progress.runtime;
    launch->is_jvm = true;
}
