#include "job/program.h"

#include "base/words.h"

static bool is_interpreter(const char *path)
{
    static const char *const interpreters[] = {
        "sh",   "bash", "dash", "zsh",  "csh",   "tcsh",    "env",    "python", "pypy",
        "perl", "ruby", "node", "java", "julia", "Rscript", "octave", "matlab", "root",
    };
    Str name = str_from(basename(path));
    name.len = strcspn(name.ptr, "0123456789");
    for (size_t i = 0; i < COUNT_OF(interpreters); i++) {
        if (str_is(name, interpreters[i]))
            return true;
    }
    return false;
}

void job_add_program(Buf *out, const Ad *job)
{
    if (ad_lookup(job, NAME("PlimsollSizingGroup"))) {
        buf_add_cstr(out, ad_get_string(job, "PlimsollSizingGroup", ""));
        return;
    }
    const char *executable = ad_get_string(job, "Cmd", "");
    buf_add_cstr(out, executable);
    if (!is_interpreter(executable))
        return;

    Str arguments = str_from(ad_get_string(job, "Arguments", ""));
    if (arguments.len == 0)
        arguments = str_from(ad_get_string(job, "Args", ""));
    for (Str word; str_next_token(&arguments, ARGS_SEPARATORS "'", &word);) {
        if (word.ptr[0] != '-' && str_find_char(word, '=') < 0) {
            buf_printf(out, " " STR_FMT, STR_ARG(word));
            return;
        }
    }
}
