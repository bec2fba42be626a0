#include "cli/run/file_jobs.h"

#include "submit/commands.h"

enum { TELLING_NAMES = 32 };

static bool is_telling(Str name)
{
    const SubmitCommand *command = submit_command_find(name);
    Str rest;
    return command ? command - submit_commands <= CMD_OUTPUT : !submit_names_attribute(name, &rest);
}

/* Those that are set again after the first statement, and bear on what a job does. */
static StrVec find_telling_names(const SubmitFile *file)
{
    const MacroSet *macros = &file->macros;
    StrVec names = {0};
    Map seen = {.ignore_case = true, .arena = macros->arena};
    size_t end = VEC_LAST(&file->queues).bound;
    for (size_t i = file->queues.items[0].bound; i < end && seen.count < TELLING_NAMES; i++) {
        Str name = macros->assignments.items[i]->name;
        if (map_get(&seen, name) || !is_telling(name))
            continue;
        map_put(&seen, name, &seen);
        VEC_PUSH_IN(macros->arena, &names, name);
    }
    return names;
}

/* Such as out.$(Process), which has no other macro to tell one job's file from another's. */
static bool is_named_by_number(Str word)
{
    static const char *const numbers[] = {"(Process", "(ProcId", "(Row", "(ItemIndex"};
    Str before, macro;
    if (!str_cut(word, '$', &before, &macro) || str_find_char(macro, '$') >= 0)
        return false;
    macro = str_skip(macro, (size_t)MAX(str_find_char(macro, '('), 0));
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (str_starts_with_nocase(macro, str_from(numbers[i])))
            return true;
    }
    return false;
}

static const MacroAssignment *find_numbered(const MacroSet *macros)
{
    VEC_EACH(assignment, &macros->assignments) {
        for (Str rest = (*assignment)->value.text, word; str_next_token(&rest, " \t;", &word);) {
            if (is_named_by_number(word))
                return *assignment;
        }
    }
    return NULL;
}

FileJobs file_jobs_read(const SubmitFile *file)
{
    return (FileJobs){file, find_telling_names(file), find_numbered(&file->macros)};
}

void file_job_identify(Buf *out, const FileJobs *jobs, const JobOffer *offer)
{
    if (offer->queue->form != QUEUE_COUNT_ONLY)
        buf_add(out, str_trim(offer->item));
    VEC_EACH(name, &jobs->telling_names) {
        const MacroAssignment *found =
            macro_find_before(&jobs->file->macros, *name, offer->queue->bound);
        if (found)
            buf_printf(out, "\n" STR_FMT, STR_ARG(found->value.text));
    }
}
