#include "eventlog/event.h"

const EventResource *event_resource(const Event *event, const char *name)
{
    for (size_t i = 0; i < event->resource_count; i++)
        if (str_is(event->resources[i].name, name))
            return &event->resources[i];
    return NULL;
}
