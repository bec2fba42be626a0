/*
 * Lists of words as a job's ad holds them. `Arguments` and `Environment` part words at blanks;
 * single quotes keep blanks, and '' within them is one quote. The older `Args` parts them at
 * blanks and `Env` at semicolons, and neither has any quoting.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* Both add to `words`, which lives in `arena`. Each word ends in NUL. */
bool words_split_quoted(Arena *arena, Str text, StrVec *words, Error *err);
void words_split_plain(Arena *arena, Str text, const char *separators, StrVec *words);

#define ARGS_SEPARATORS " \t\r\n"
#define ENV_SEPARATORS ";"

/* Appends one word in the quoted form, after a space unless `out` is empty. */
void words_add_quoted(Buf *out, Str word);

/* Likewise, but quotes go round all of the word, and not round each blank as HTCondor puts them. */
void words_add_quoted_whole(Buf *out, Str word);
