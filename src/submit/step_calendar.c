/* The cron_* commands are plain ones, whose texts are checked here. */
#include "policy/calendar.h"
#include "submit/steps.h"

#include <time.h>

void step_cron(Draft *draft, size_t id)
{
    static const char *const commands[CRON_FIELD_COUNT] = {
        "cron_minute", "cron_hour", "cron_day_of_month", "cron_month", "cron_day_of_week"};
    CronTable table;
    bool has_any = false;
    for (CronField field = 0; field < CRON_FIELD_COUNT; field++) {
        size_t command = draft_command_id(commands[field]);
        Str text = draft_text(draft, command);
        Error err;
        if (!cron_read_field(&table, field, text, &err))
            draft_fail(draft, command, "%s", err.message);
        has_any |= text.len > 0;
    }
    if (has_any && draft_text(draft, id).len)
        draft_fail(draft, id, "it cannot be used with the cron_* commands");
    if (has_any && !draft->failed && !cron_next(&table, time(NULL)))
        draft_fail(draft, draft_command_id(commands[CRON_DAY_OF_MONTH]),
                   "no month in cron_month has that day");
}
