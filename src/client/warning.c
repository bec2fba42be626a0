#include "client/warning.h"

static void (*show_warning)(const Error *warning);

void warnings_go_to(void (*show)(const Error *warning))
{
    show_warning = show;
}

void warning_give(const Error *warning)
{
    show_warning(warning);
}
