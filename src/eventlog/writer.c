#include "eventlog/writer.h"

#include "eventlog/forms.h"
#include "eventlog/record_fields.h"

bool event_kind_is_known(EventKind kind)
{
    return record_layout(kind) && kind != EVENT_AD_INFORMATION;
}

void event_write(Buf *out, const Event *event, EventLogFormat format)
{
    if (format == EVENT_LOG_TEXT)
        text_write(out, event);
    else
        record_write(out, event, format);
}
