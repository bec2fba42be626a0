/* How the parts of a config become formulas. Private to this layer. */
#pragma once

#include "check/inputs/knob_roles.h"

/* config_file.c: finds the formulas of one host, and the attributes that it publishes. */
void config_load_formulas(Checker *checker);

/* Judges them, once those of every host are loaded. */
void config_analyse(Checker *checker);

/* families.c: rules and jobs that count only if a list names them. */
typedef struct {
    Map listed; /* the full name of each one's knob */
} Families;

Families families_read(Checker *checker);

/* Reports an assignment that its list leaves out. False if it is sure that nothing reads it. */
bool check_is_listed(Checker *checker, const Families *families, const MacroAssignment *assignment,
                     Str name);

/* transforms.c: whether the knob is a transform or a route, in either syntax. */
bool is_transform_knob(Str name);
void transform_load_formulas(Checker *checker, MacroAssignment *assignment, Str name);

/* The items of a knob; none if it cannot be expanded. */
StrVec list_of(const Checker *checker, const char *knob);

/* refusal.c: the error that kept a file from being read or submitted. */
Finding finding_of_refusal(Arena *arena, const char *path, const Error *err);

enum { MAX_FILE_BYTES = 64 << 20 };
