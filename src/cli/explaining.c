#include "cli/explaining.h"

#include "adio/reader.h"
#include "cli/output.h"
#include "cli/pool_client.h"

const Flag explaining_flags[] = {
    {FLAG_JOBS, "--jobs", "FILE",
     "read jobs from this file of ads, or - for standard input, not from the pool"},
    {FLAG_NOW, "--now", "EPOCH",
     "the time, in seconds since 1970; by default, when each ad was taken"},
    {FLAG_ALLOW_COMMANDS, "--allow-commands", NULL, "run the commands that the config includes"},
    {0},
};

bool explaining_take(Explaining *options, Args *args)
{
    if (args->id == FLAG_JOBS)
        options->jobs = args->value;
    else if (args->id == FLAG_NOW)
        options->now = MAX(1, MIN(args_int(args), (int64_t)1 << 42));
    else if (args->id == FLAG_ALLOW_COMMANDS)
        options->allow_commands = true;
    else
        return false;
    return true;
}

Config *explaining_config(const Explaining *options, const char *path, Arena *arena, Error *err)
{
    ConfigOptions how = {.allow_commands = options->allow_commands};
    Config *config =
        path ? config_load_files(arena, &path, 1, how, err) : config_load(arena, how, err);
    if (!config)
        return NULL;
    VEC_EACH(notice, &config_macros(config)->notices) {
        if (notice->kind != NOTICE_SKIPPED_COMMAND)
            continue;
        Error skipped;
        error_set(&skipped, macro_place_origin(notice->place), 0,
                  "skipped the command '" STR_FMT "'; --allow-commands runs it",
                  STR_ARG(notice->text));
        complain_of(&skipped, 0);
    }
    return config;
}

const Ad *explaining_pool_slot(bool may_start, Arena *arena, Error *err)
{
    AUTO_CLIENT Client *client = pool_connect(may_start ? START_ALWAYS : START_NEVER, err);
    if (!client || !client_slots(client, err))
        return NULL;
    AUTO_AD_READER AdReader *reader =
        ad_reader_from_text(client_reply(client)->text, "the pool's slots");
    Ad *slot;
    if (!ad_reader_next(reader, &slot, err))
        return NULL;
    return slot ? ad_flatten(arena, slot) : ad_new(arena, NULL);
}

Page explaining_page(void)
{
    return (Page){.colour = wants_colour(stdout)};
}

void explaining_show(Page *page)
{
    out_write(&page->text);
    buf_free(&page->text);
}
