/*
 * A command is one file with one Command in it. The same entry drives argument parsing, --help,
 * the manual page and shell completion.
 */
#pragma once

#include <stdbool.h>

/*
 * A flag takes one dash or two, in any letter case. Its name says how far it may be shortened and
 * how it is shown: "-c|onstraint" is shown as -constraint and accepts -c, -co and so on, while
 * "--json" must be given whole. A name that ends in ':' takes modifiers, as in -af:jh.
 */
typedef struct {
    int id; /* above 0; rows with the same id are spellings of one flag */
    const char *name;
    const char *value; /* "EXPR" if it takes one; more words are only shown, see args_take */
    const char *help;  /* NULL hides the row */
} Flag;

typedef struct Args Args;

enum { FLAG_TABLES = 4 };

typedef struct {
    const char *name;
    const char *condor_name;        /* the HTCondor program that it stands in for, or NULL */
    const char *summary;            /* one line; NULL hides the command */
    const char *usage;              /* what follows the name; one form a line */
    const char *description;        /* plain paragraphs, parted by blank lines and not wrapped */
    const char *examples;           /* commands, one a line */
    const Flag *flags[FLAG_TABLES]; /* each table ends in a zeroed row */
    int (*run)(Args *args);         /* returns the exit status */
} Command;

/* Ends in NULL. */
extern const Command *const all_commands[];
