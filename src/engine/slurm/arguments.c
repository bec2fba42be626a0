#include "engine/slurm/arguments.h"

#include "sys/resources.h"

#include <unistd.h>

#define FIELD(name) offsetof(UserArguments, name)

typedef struct {
    const char *name;
    char letter;
    size_t field;        /* that takes its value, if it is not refused */
    const char *refusal; /* the reason */
} SbatchOption;

static const SbatchOption sbatch_options[] = {
    {"partition", 'p', FIELD(partition)},
    {"job-name", 'J', FIELD(name)},
    {"gres", 0, FIELD(gres)},
    {"gpus", 'G', FIELD(gpus)},
    {"gpus-per-node", 0, FIELD(gpus)},
    {"mem", 0, FIELD(memory)},
    {"mem-per-cpu", 0, FIELD(memory)},
    {"mem-per-gpu", 0, FIELD(memory)},
    {"time", 't', FIELD(time)},
    {"array", 'a', .refusal = "use queue"},
    {"chdir", 'D', .refusal = "use initialdir"},
    {"input", 'i', .refusal = "use input"},
    {"output", 'o', .refusal = "use output"},
    {"open-mode", .refusal = "use output"},
    {"error", 'e', .refusal = "use error"},
    {"export", .refusal = "use environment or getenv"},
    {"export-file", .refusal = "use environment or getenv"},
    {"propagate", .refusal = "a job has its submitter's limits"},
    {"requeue", .refusal = "the pool runs a job again itself"},
    {"clusters", 'M', .refusal = "squeue would not show the tasks"},
    {"wait", 'W', .refusal = "sbatch would not return"},
    {"test-only", .refusal = "nothing would run"},
    {"wrap", .refusal = "use executable"},
};

/* Takes one argument, quoted as on a #SBATCH line. */
static bool take_word(Str *rest, Buf *word, Error *err)
{
    char quote = 0;
    for (; rest->len && (quote || !ascii_is_space(rest->ptr[0])); *rest = str_skip(*rest, 1)) {
        char c = rest->ptr[0];
        if (quote && c == quote)
            quote = 0;
        else if (!quote && (c == '"' || c == '\''))
            quote = c;
        else
            buf_add_char(word, c);
    }
    return !quote || fail(err, "a %c quote is not closed", quote);
}

/* Like getopt, sbatch takes the beginning of a long name. `value` is NULL if it is the next word.
 */
static const SbatchOption *find_option(Str word, const char **value)
{
    enum { SHORTEST_ABBREVIATION = 3 };
    bool is_long = str_starts_with(word, STR("--"));
    Str name, rest;
    *value = str_cut(str_skip(word, 2), '=', &name, &rest) ? rest.ptr : NULL;
    if (!is_long)
        *value = word.len > 2 ? word.ptr + 2 : NULL;
    for (size_t i = 0; i < COUNT_OF(sbatch_options) && word.len > 1; i++) {
        const SbatchOption *option = &sbatch_options[i];
        if (is_long
                ? name.len >= SHORTEST_ABBREVIATION && str_starts_with(str_from(option->name), name)
                : option->letter == word.ptr[1])
            return option;
    }
    return NULL;
}

bool user_arguments_add(UserArguments *arguments, Arena *arena, Str text, Error *err)
{
    const char **awaited = NULL;
    for (bool may_be_value = false; (text = str_trim_left(text)).len;) {
        AUTO_BUF Buf taken = {0};
        if (!take_word(&text, &taken, err))
            return false;
        Str word = arena_str(arena, buf_str(&taken));
        VEC_PUSH_IN(arena, &arguments->words, word);
        if (awaited || word.ptr[0] != '-') {
            if (!may_be_value)
                return fail(err, "sbatch would take %s for its script", word.ptr);
            if (awaited)
                *awaited = word.ptr;
            awaited = NULL;
            may_be_value = false;
            continue;
        }
        const char *value;
        const SbatchOption *option = find_option(word, &value);
        may_be_value = !value;
        if (!option || str_is(word, "--export=ALL"))
            continue;
        if (option->refusal)
            return fail(err, "%s cannot be passed on to sbatch: %s", word.ptr, option->refusal);
        const char **field = (const char **)((char *)arguments + option->field);
        *field = value;
        awaited = value ? NULL : field;
    }
    return !awaited || fail(err, "%s lacks its value", VEC_LAST(&arguments->words).ptr);
}

static bool starts_with_any(const char *setting, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (str_starts_with(str_from(setting), str_from(*prefixes)))
            return true;
    }
    return false;
}

static bool is_unheeded(const char *setting)
{
    static const char *const unheeded[] = {
        "SBATCH_ARRAY_INX=", "SBATCH_CLUSTERS=", "SLURM_CLUSTERS=", "SBATCH_ERROR=",
        "SBATCH_EXPORT=",    "SBATCH_INPUT=",    "SBATCH_MEM_PER_", "SBATCH_OPEN_MODE=",
        "SBATCH_OUTPUT=",    "SBATCH_REQUEUE=",  "SBATCH_WAIT=",    NULL};
    return starts_with_any(setting, unheeded) && !str_is(str_from(setting), "SBATCH_EXPORT=ALL");
}

bool variable_is_withheld(const char *setting)
{
    static const char *const of_output[] = {
        "SQUEUE_", "SINFO_", "SCANCEL_", "SCONTROL_", "LC_ALL=", "SLURM_BITSTR_LEN=", NULL};
    static const char *const of_this_host[] = {"CUDA_VISIBLE_", "ROCR_VISIBLE_",
                                               "GPU_DEVICE_ORDINAL=", NULL};
    static const char *const of_an_allocation[] = {"SLURM_", "SLURMD_", NULL};
    static const char *const of_the_cluster[] = {
        "SLURM_CONF=", "SLURM_CONF_SERVER=", "SLURM_JWT=", "SLURM_HINT=", NULL};
    return is_unheeded(setting) || starts_with_any(setting, of_output) ||
           starts_with_any(setting, of_this_host) ||
           (*slurm_allocation() && starts_with_any(setting, of_an_allocation) &&
            !starts_with_any(setting, of_the_cluster));
}

void unheeded_variables(Buf *names)
{
    for (char **setting = environ; *setting; setting++) {
        if (is_unheeded(*setting))
            buf_printf(names, "%s%.*s", names->len ? ", " : "", (int)strcspn(*setting, "="),
                       *setting);
    }
}
