/* What a knob's value is, and what it is used for, from all the tables that know. */
#pragma once

#include "check/model/checker.h"
#include "config/vocabulary.h"
#include "submit/commands.h"

typedef struct {
    Str name; /* without its prefixes */
    bool is_known;
    bool is_policy; /* a pool here reads it */
    KnownType type;
    Role role;              /* unless the type is a text, a list or a path */
    const KnownName *known; /* or NULL */
} KnobUse;

KnobUse knob_use(Str written);

/* PREEMPT, for STARTD.SLOT_TYPE_1_PREEMPT_VANILLA. */
Str knob_without_prefixes(Str written);

/* The role of a submit command, or of the attribute that it sets. False if it is plain text. */
bool command_role(const SubmitCommand *command, Role *role);

/* The command that sets this attribute and nothing else, or NULL. */
const SubmitCommand *command_of_attribute(Str attribute);
