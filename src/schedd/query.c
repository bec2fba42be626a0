#include "schedd/query.h"

#include "adio/reader.h"

enum { MOST_ATTRIBUTES = 200, MOST_ROUNDS = 3 };

#define FIRST_SCAN_RECORDS "5000"

static const ToolOptions patient = {.patience_s = SCHEDD_PATIENCE_S};

static bool is_identifier(Str name)
{
    for (size_t i = 0; i < name.len; i++) {
        if (!ascii_is_word(name.ptr[i]))
            return false;
    }
    return name.len > 0;
}

static void add_name(Projection *projection, Str name)
{
    Map *names = &projection->names;
    names->ignore_case = true;
    names->arena = projection->arena;
    if (names->count < MOST_ATTRIBUTES && !map_get(names, name) && is_identifier(name))
        map_put(names, arena_str(projection->arena, name), projection);
}

void projection_add(Projection *projection, const char *names)
{
    for (Str rest = str_from(names), name; str_next_token(&rest, " ", &name);)
        add_name(projection, name);
}

static bool add_reference(const Expr *node, void *projection)
{
    if (node->kind == EXPR_ATTR && node->scope != SCOPE_TARGET)
        add_name(projection, node->name->text);
    return true;
}

static const char *projection_text(Arena *arena, const Projection *projection)
{
    AUTO_BUF Buf text = {0};
    MAP_EACH(entry, &projection->names)
        buf_printf(&text, "%s%s", text.len ? "," : "", entry->key.ptr);
    return arena_cstr(arena, buf_str(&text));
}

/* JSON, because there no string of one job's can pass for an attribute. */
static bool fetch_once(ToolCommand command, Projection *projection, Arena *arena, JobAds *jobs,
                       Error *err)
{
    ToolCommand whole = {0};
    VEC_EACH(word, &command)
        TOOL_ADD(arena, &whole, *word);
    TOOL_ADD(arena, &whole, "-json", "-attributes", projection_text(arena, projection));
    int fd = tool_run(&whole, patient, err);
    AUTO_AD_READER AdReader *reader =
        fd < 0 ? NULL : ad_reader_adopt(fd, STR(""), command.items[0], err);
    *jobs = (JobAds){0};
    for (Ad *job; reader && ad_reader_next(reader, &job, err);) {
        if (!job)
            return true;
        if (!ad_has(job, "ClusterId"))
            return fail(err, "%s printed something other than jobs", command.items[0]);
        VEC_PUSH_IN(arena, jobs, ad_copy(arena, job));
        VEC_EACH(attr, &job->attrs)
            expr_walk(attr_expr(job, attr), add_reference, projection);
    }
    return false;
}

static bool fetch(ToolCommand command, Projection *projection, Arena *arena, JobAds *jobs,
                  Error *err)
{
    size_t asked = 0;
    for (int round = 0; round < MOST_ROUNDS && asked < projection->names.count; round++) {
        asked = projection->names.count;
        if (!fetch_once(command, projection, arena, jobs, err))
            return false;
    }
    return true;
}

bool query_queue(const Schedd *schedd, const char *constraint, Projection *projection, Arena *arena,
                 JobAds *jobs, Error *err)
{
    ToolCommand command = tool_command(arena, schedd, "condor_q");
    TOOL_ADD(arena, &command, "-allusers", "-constraint", constraint);
    return fetch(command, projection, arena, jobs, err);
}

bool query_history_end(const Schedd *schedd, HistoryMark *mark, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf said = {0};
    ToolCommand command = tool_command(&arena, schedd, "condor_history");
    TOOL_ADD(&arena, &command, "-limit", "1", "-af", "strcat(ClusterId, \".\", ProcId)");
    if (!tool_capture(&command, patient, &said, err))
        return false;
    JobId id;
    *mark = (HistoryMark){.is_set = true};
    if (job_id_parse(str_trim(buf_str(&said)), &id))
        mark->newest = job_id_text(id);
    return true;
}

bool query_history(const Schedd *schedd, const char *constraint, Projection *projection,
                   HistoryMark *mark, Arena *arena, JobAds *jobs, Error *err)
{
    HistoryMark end;
    *jobs = (JobAds){0};
    if (!query_history_end(schedd, &end, err))
        return false;
    if (strcmp(end.newest.text, mark->newest.text) != 0) {
        ToolCommand command = tool_command(arena, schedd, "condor_history");
        TOOL_ADD(arena, &command, "-constraint", constraint);
        if (!mark->is_set)
            TOOL_ADD(arena, &command, "-scanlimit", FIRST_SCAN_RECORDS);
        else if (mark->newest.text[0])
            TOOL_ADD(arena, &command, "-since", mark->newest.text);
        if (!fetch(command, projection, arena, jobs, err))
            return false;
    }
    for (size_t low = 0, high = jobs->count; low + 1 < high; low++) {
        Ad *newer = jobs->items[low];
        jobs->items[low] = jobs->items[--high];
        jobs->items[high] = newer;
    }
    *mark = end;
    return true;
}

bool query_has_factory(const Schedd *schedd, const char *constraint, bool *has, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf said = {0};
    ToolCommand command = tool_command(&arena, schedd, "condor_q");
    TOOL_ADD(&arena, &command, "-allusers", "-factory", "-constraint", constraint, "-af",
             "ClusterId");
    bool answered = tool_capture(&command, patient, &said, err);
    *has = str_trim(buf_str(&said)).len > 0;
    return answered;
}

bool query_largest_slot(const Schedd *schedd, int64_t *memory_mib, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf said = {0};
    ToolCommand command = tool_command(&arena, &(Schedd){.pool = schedd->pool}, "condor_status");
    TOOL_ADD(&arena, &command, "-constraint", "DynamicSlot =!= true", "-af",
             "int(TotalSlotMemory ?: Memory)");
    *memory_mib = 0;
    if (!tool_capture(&command, patient, &said, err))
        return false;
    for (Str rest = buf_str(&said), line; str_next_line(&rest, &line);) {
        int64_t slot_mib;
        if (str_to_int(line, &slot_mib))
            *memory_mib = MAX(*memory_mib, MIN(slot_mib, INT32_MAX));
    }
    return true;
}
