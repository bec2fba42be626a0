/* URLs, as they stand among the names of a job's files. Results live in the arena. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

/* What comes before "://". It is empty if `text` is no URL. */
Str url_scheme(Str text);

/* Whether it is a URL of any scheme but `file`. */
bool url_is_remote(Str text);

/* The path that a `file` URL names. Any other text is given back as it is. */
const char *url_local_path(Arena *arena, const char *text);

/* The last name in its path, which may be empty. */
const char *url_file_name(Arena *arena, const char *url);

/* The URL of the file `name` in the folder `url`, whose query it keeps. */
const char *url_join(Arena *arena, const char *url, const char *name);

/* Appends `text` without the user, password and query of `url`, or of any other URL in it. */
void url_hide_secrets(Buf *out, Str text, const char *url);

/* The same for the URL alone. */
const char *url_shown(Arena *arena, const char *url);
