/*
 * Reads a command's arguments against its tables of flags:
 *
 *     while (args_next(args)) {
 *         switch (args->id) {
 *         case ARG_OPERAND: file = args->value; break;
 *         case FLAG_LIMIT:  limit = args_int(args); break;
 *
 * A request for help, or a mistake, ends the program here.
 */
#pragma once

#include "base/alloc.h"
#include "base/str.h"
#include "cli/command.h"

enum { ARG_OPERAND = 0 };

struct Args {
    const Command *command;
    char **rest;           /* the words not yet read; ends in NULL */
    int id;                /* of the flag just read, or ARG_OPERAND */
    const char *word;      /* the flag as it was typed */
    const char *value;     /* the flag's value, or the operand */
    const char *modifiers; /* what followed a ':' in the flag; never NULL */
    bool flags_ended;      /* "--" has been read */
};

bool args_next(Args *args);

/* Takes one more word for the flag just read; it must be there. */
const char *args_take(Args *args);

/* Takes the next word if there is one and it is not a flag; else NULL. */
const char *args_take_operand(Args *args);

/* The value just read, as a whole number that is at least 0. */
int64_t args_int(const Args *args);

/* The value just read, as a size in MiB above 0: "512", "4GB". */
int64_t args_size_mib(const Args *args);

/* The value just read, as a time above 0: "90", "10m", "1h30m". */
int64_t args_duration_ms(const Args *args);

/* Says what is wrong and where help is, then exits: 1 as HTCondor's tools do, else 2. */
_Noreturn void args_refuse(const Args *args, const char *format, ...) PRINTF_LIKE(2);

/* If the word has a typographic dash, quote or space, says so and returns true. */
bool complain_of_lookalike(const char *word);

/* A flag's name as it is shown: "-constraint". */
typedef struct {
    char text[48];
} FlagName;

FlagName flag_name(const Flag *flag);

/* The row after `previous` (NULL for the first) across a command's tables; NULL after the last. */
const Flag *flag_next(const Command *command, const Flag *previous);

#define FLAG_EACH(flag, command)                                                                   \
    for (const Flag *flag = flag_next(command, NULL); /* NOLINT(bugprone-macro-parentheses) */     \
         flag; (flag) = flag_next(command, flag))
