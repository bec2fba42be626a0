/* Reads an event log in any form, to its end. */
#include "base/plain_text.h"
#include "eventlog/reader.h"
#include "fuzz.h"

void fuzz(Arena *arena, Str input)
{
    (void)arena;
    event_log_recognise(input);
    EventReader *reader = event_reader_adopt(fuzz_descriptor(input), STR(""), "fuzz.log");
    Event event;
    Error err;
    EventStatus status;
    while ((status = event_reader_next(reader, &event, &err)) == EVENT_READ)
        event_resource(&event, "Memory");
    REQUIRE(status == EVENT_NONE_YET || !plain_text_check_line_ends(input, "fuzz.log", &err));
    AUTO_BUF Buf skipped = {0};
    event_reader_describe_skipped(reader, &skipped);
    event_reader_free(reader);
}
