/* Who may set each attribute of a job. Submit, qedit and the service all ask this one table. */
#pragma once

#include "base/str.h"

typedef enum {
    SET_BY_USER,    /* in a submit file, or by qedit */
    SET_AT_SUBMIT,  /* in a submit file, and never changed */
    SET_BY_MANAGER, /* a DAG's manager edits it into its own job */
    SET_AT_INTAKE,  /* by the pool; as in HTCondor, a submit file's value is passed over */
    SET_BY_POOL,
} AttrSetter;

AttrSetter attr_setter(Str name);
