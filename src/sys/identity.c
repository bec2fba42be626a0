#include "sys/identity.h"

#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

const char *user_name(void)
{
    static char name[LOGIN_NAME_MAX];
    if (name[0])
        return name;

    const struct passwd *entry = getpwuid(geteuid());
    if (entry)
        snprintf(name, sizeof name, "%s", entry->pw_name);
    else
        snprintf(name, sizeof name, "uid%u", geteuid());
    return name;
}

const char *host_name(void)
{
    static char name[HOST_NAME_MAX + 1];
    if (!name[0] && gethostname(name, sizeof name - 1) != 0)
        snprintf(name, sizeof name, "localhost");
    return name;
}
