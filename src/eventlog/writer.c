#include "eventlog/writer.h"

#include "eventlog/forms.h"

void event_write(Buf *out, const Event *event, EventLogFormat format)
{
    if (format == EVENT_LOG_TEXT)
        text_write(out, event);
    else
        record_write(out, event, format);
}
