/*
 * What people are known to write, where no rule about spelling would tell. Every special case that
 * the checks make by name is a row of the one table in habits.c, with its reason.
 */
#pragma once

#include "base/str.h"

typedef enum {
    HABIT_FUNCTION,       /* a function by its name in another language */
    HABIT_ATTRIBUTE,      /* an attribute by what it means */
    HABIT_SLOT_ATTRIBUTE, /* the slot's, where the job has its own */
    HABIT_COMMAND,        /* a submit command by what it means */
    HABIT_NO_VALUE,       /* a word taken for a keyword, which is an UNDEFINED attribute */
    HABIT_TRUTH,          /* a word taken for true or false */
    HABIT_KNOB_SUFFIX,    /* a word added to a knob's name to say what its value is */
    HABIT_RESOURCE,       /* a custom resource that is a letter away from a standard one */
    HABIT_LATER_FUNCTION, /* one that the newest HTCondor has, and plimsoll has not */
} Habit;

/* What is meant by `written`; NULL if the table does not have it. */
const char *habit_meaning(Habit habit, Str written);
