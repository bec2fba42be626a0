#include "cli/pool_flags.h"

#include "cli/output.h"
#include "sys/identity.h"

#include <sys/utsname.h>

enum { FLAG_PLACE = 200, FLAG_VERSION, FLAG_WITHOUT_EFFECT };

const Flag pool_flags[] = {
    {FLAG_PLACE, "-n|ame", "NAME", "accepted if NAME is this machine, as -pool is"},
    {FLAG_PLACE, "-p|ool", "HOST"},
    {FLAG_VERSION, "-v|ersion", NULL, "print the version as HTCondor's tools do"},
    {FLAG_WITHOUT_EFFECT, "-d|ebug:"},
    {FLAG_WITHOUT_EFFECT, "-e|xpert"},
    {0},
};

const Flag daemon_flags[] = {
    {FLAG_WITHOUT_EFFECT, "-a|ll"},
    {FLAG_WITHOUT_EFFECT, "-m|aster"},
    {FLAG_WITHOUT_EFFECT, "-sc|hedd"},
    {FLAG_WITHOUT_EFFECT, "-st|artd"},
    {FLAG_WITHOUT_EFFECT, "-da|emon", "NAME",
     "accepted, as -all, -master, -schedd and -startd are"},
    {FLAG_WITHOUT_EFFECT, "-su|bsystem", "NAME"},
    {0},
};

/* A daemon's name is [USER@]HOST[:PORT]. */
static bool names_this_machine(const char *name)
{
    const char *at = strrchr(name, '@');
    Str host = str_from(at ? at + 1 : name), short_name, domain;
    host.len = strcspn(host.ptr, ":");
    str_cut(str_from(host_name()), '.', &short_name, &domain);
    return str_is(host, host_name()) || str_equal_nocase(host, short_name) ||
           str_is(host, "localhost");
}

void print_condor_version(void)
{
    struct utsname system = {0};
    uname(&system);
    for (char *c = system.machine; *c; c++)
        *c = ascii_upper(*c);
    say("$CondorVersion: 25.7.2 2026-03-16 plimsoll %s $", PLIMSOLL_VERSION);
    say("$CondorPlatform: %s-Linux $", system.machine);
}

void pool_flags_take(Args *args)
{
    if (args->id == FLAG_VERSION) {
        print_condor_version();
        exit(out_finish(0));
    }
    if (args->id == FLAG_PLACE && !names_this_machine(args->value))
        args_refuse(args, "cannot reach %s: there is only your own pool, on %s", args->value,
                    host_name());
}

void daemon_flags_take(Args *args)
{
    if (args->id == ARG_OPERAND)
        args->id = FLAG_PLACE;
    pool_flags_take(args);
}
