#include "check/inputs/inputs.h"
#include "sys/file.h"

/* An Error has only numbers for its place, so the line is read again to be shown. */
Finding finding_of_refusal(Arena *arena, const char *path, const Error *err)
{
    MacroSource *source = ARENA_NEW(arena, MacroSource);
    *source = (MacroSource){
        SOURCE_TEXT, arena_cstr(arena, str_from(err->file[0] ? err->file : path)), .text = STR("")};
    MacroPlace place = {.source = source, .line = err->line};
    Error ignored;
    Str rest = {0}, line = {0};
    if (err->line && strcmp(source->name, "-") != 0 &&
        file_read(arena, source->name, MAX_FILE_BYTES, &rest, &ignored)) {
        source->text = rest;
        rest = str_skip_bom(rest);
        for (int number = 0; number < err->line && str_next_line(&rest, &line);)
            number++;
        place.offset = line.ptr ? (uint32_t)(line.ptr - source->text.ptr) : 0;
    }
    return (Finding){SEVERITY_ERROR,
                     all_kinds[KIND_REFUSED].name,
                     arena_cstr(arena, str_from(err->message)),
                     place,
                     line.len,
                     .statement = place};
}
