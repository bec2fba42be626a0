#include "engine/slurm/options.h"

#include "base/units.h"

enum { MOST_JOBS = 100000, LONGEST_S = 86400 };

/* With these, sbatch would not return, or the tasks would be where squeue does not look. */
static bool is_refused(Str argument)
{
    return str_starts_with(argument, STR("-M")) || str_equal(argument, STR("-W")) ||
           str_equal(argument, STR("--wait")) || str_starts_with(argument, STR("--wrap")) ||
           str_starts_with(argument, STR("--cluster"));
}

/* Takes one argument, quoted as on a #SBATCH line. */
static bool take_argument(Str *rest, Buf *argument, Error *err)
{
    char quote = 0;
    for (; rest->len && (quote || !ascii_is_space(rest->ptr[0])); *rest = str_skip(*rest, 1)) {
        char c = rest->ptr[0];
        if (quote && c == quote)
            quote = 0;
        else if (!quote && (c == '"' || c == '\''))
            quote = c;
        else
            buf_add_char(argument, c);
    }
    return !quote || fail(err, "a %c quote is not closed", quote);
}

bool sbatch_arguments_split(Arena *arena, Str text, StrVec *arguments, Error *err)
{
    while ((text = str_trim_left(text)).len) {
        AUTO_BUF Buf argument = {0};
        if (!take_argument(&text, &argument, err))
            return false;
        if (is_refused(buf_str(&argument)))
            return fail(err, "%s cannot be passed on to sbatch", buf_cstr(&argument));
        VEC_PUSH_IN(arena, arguments, arena_str(arena, buf_str(&argument)));
    }
    return true;
}

static bool load_text(const Config *config, const char *knob, Arena *arena, const char **text,
                      Error *err)
{
    Setting setting;
    if (!config_get(config, knob, &setting, err))
        return false;
    *text = arena_cstr(arena, setting.text);
    return true;
}

static bool load_arguments(const Config *config, const char *knob, Arena *arena, StrVec *arguments,
                           Error *err)
{
    Setting setting;
    return config_get(config, knob, &setting, err) &&
           (sbatch_arguments_split(arena, setting.text, arguments, err) ||
            fail_context(err, setting.origin, "%s", knob));
}

bool slurm_options_load(SlurmOptions *options, Arena *arena, const Config *config, Str machine_ad,
                        Error *err)
{
    AUTO_BUF Buf settings = {0};
    if (!settings_encode(&settings, config, machine_ad, err))
        return false;
    *options = (SlurmOptions){.encoded_settings = arena_str(arena, buf_str(&settings))};
    return settings_decode(&options->settings, arena, options->encoded_settings, err) &&
           load_text(config, "PLIMSOLL_SLURM_PARTITION", arena, &options->partition, err) &&
           load_text(config, "PLIMSOLL_SLURM_ACCOUNT", arena, &options->account, err) &&
           load_text(config, "PLIMSOLL_SLURM_QOS", arena, &options->qos, err) &&
           load_arguments(config, "PLIMSOLL_SLURM_ARGS", arena, &options->arguments, err) &&
           config_int(config, "PLIMSOLL_SLURM_MAX_JOBS", 1, MOST_JOBS, &options->max_jobs, err) &&
           config_int(config, "PLIMSOLL_SLURM_POLL_INTERVAL", 1, LONGEST_S,
                      &options->poll_interval_s, err) &&
           config_int(config, "PLIMSOLL_SLURM_PACK_TIME", 0, LONGEST_S, &options->pack_time_s,
                      err) &&
           config_int(config, "PLIMSOLL_SLURM_RESULT_WAIT", 0, LONGEST_S, &options->result_wait_s,
                      err) &&
           config_size(config, "PLIMSOLL_SLURM_MEMORY_MARGIN", MIB, &options->memory_margin_mib,
                       err);
}
