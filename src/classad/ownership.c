#include "classad/ownership.h"

#include "base/alloc.h"

/* The first row that fits decides. A name may begin or end with *. */
static const struct {
    const char *name;
    AttrSetter setter;
} setters[] = {
    {"PlimsollSizingGroup", SET_BY_USER},
    {"PlimsollRunsAlone", SET_BY_USER},
    {"PlimsollPack", SET_BY_USER},
    {"PlimsollAfter", SET_AT_SUBMIT},
    {"PlimsollPassHeld", SET_AT_SUBMIT},
    {"PlimsollDag*", SET_BY_MANAGER},
    {"Plimsoll*", SET_BY_POOL},

    {"JobUniverse", SET_AT_SUBMIT},
    {"MyType", SET_AT_SUBMIT},
    {"TargetType", SET_AT_SUBMIT},

    {"ClusterId", SET_AT_INTAKE},
    {"ProcId", SET_AT_INTAKE},
    {"Owner", SET_AT_INTAKE},
    {"User", SET_AT_INTAKE},
    {"QDate", SET_AT_INTAKE},
    {"GlobalJobId", SET_AT_INTAKE},
    {"TotalSubmitProcs", SET_AT_INTAKE},

    /* Its state, and what its run was given, from which a slot is rebuilt after a crash. */
    {"JobStatus", SET_BY_POOL},
    {"*Provisioned", SET_BY_POOL},
    {"AssignedGPUs", SET_BY_POOL},
    {"DSlotId", SET_BY_POOL},
    {"RemoteHost", SET_BY_POOL},
    {"SlurmJobId", SET_BY_POOL},
    {"SpooledOutputFiles", SET_BY_POOL},
};

static bool fits(Str name, Str pattern)
{
    if (str_starts_with(pattern, STR("*")))
        return str_ends_with_nocase(name, str_skip(pattern, 1));
    if (str_ends_with(pattern, STR("*")))
        return str_starts_with_nocase(name, str_slice(pattern, 0, pattern.len - 1));
    return str_equal_nocase(name, pattern);
}

AttrSetter attr_setter(Str name)
{
    for (size_t i = 0; i < COUNT_OF(setters); i++) {
        if (fits(name, str_from(setters[i].name)))
            return setters[i].setter;
    }
    return SET_BY_USER;
}
