#include "advise/kin.h"

#include "job/program.h"

static bool is_hex_or_dash(char c)
{
    return ascii_is_digit(c) || c == '-' || (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'f');
}

static size_t span(Str text, bool (*belongs)(char))
{
    size_t length = 0;
    while (length < text.len && belongs(text.ptr[length]))
        length++;
    return length;
}

/* Puts * for each number, hash or UUID that starts within the first `reach` bytes. */
static Str star_serials(Arena *arena, Str name, size_t reach)
{
    enum { SHORTEST_HASH = 12 };
    char *pattern = arena_alloc(arena, name.len + 1);
    size_t length = 0;
    for (size_t at = 0; at < name.len;) {
        Str rest = str_slice(name, at, reach);
        size_t hash = span(rest, is_hex_or_dash);
        size_t serial = hash >= SHORTEST_HASH ? hash : span(rest, ascii_is_digit);
        pattern[length++] = (char)(serial ? '*' : name.ptr[at]);
        at += MAX(serial, 1);
    }
    return (Str){pattern, length};
}

static Str last_part(Str path)
{
    const char *slash = path.len ? memrchr(path.ptr, '/', path.len) : NULL;
    return slash ? str_skip(path, (size_t)(slash - path.ptr) + 1) : path;
}

/* An event log names no program. One log is taken for one program, and so is a run of DAG nodes. */
static Kin kin_by_log(const Ad *job, Kin kin)
{
    Str node = str_from(ad_get_string(job, "DAGNodeName", ""));
    kin.name = node.len ? node : str_from(ad_get_string(job, "UserLog", "jobs"));
    bool one_of_a_series = node.len || ad_get_bool(job, "AloneInLog", false);
    kin.pattern = star_serials(job->arena, kin.name, one_of_a_series ? kin.name.len : 0);
    kin.program = kin.pattern; /* many a log is called condor.log */
    return kin;
}

Kin job_kin(const Ad *job, Buf *scratch)
{
    Kin kin = {.owner = str_from(ad_get_string(job, "Owner", "")),
               .name = str_from(ad_get_string(job, "Cmd", ""))};
    if (!kin.name.len)
        return kin_by_log(job, kin);

    size_t folder_bytes = kin.name.ptr[0] == '/' ? kin.name.len - last_part(kin.name).len : 0;
    buf_clear(scratch);
    job_add_program(scratch, job);
    kin.name = arena_str(job->arena, buf_str(scratch));
    kin.program = str_skip(kin.name, folder_bytes);
    kin.pattern = star_serials(job->arena, kin.name, folder_bytes);
    return kin;
}
