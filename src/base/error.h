/*
 * A function that can fail returns bool (or NULL) and takes `Error *err` last. The fail functions
 * fill it and yield false, and each caller adds only the context that it alone knows. An Error
 * holds copies, so it outlives the arenas of whatever failed. `err` is never NULL.
 */
#pragma once

#include "base/buf.h"

/* A place in a file that somebody wrote. Lines and columns count from 1; 0 is "not known". */
typedef struct {
    const char *file;
    int line;
    int column;
} Origin;

typedef struct {
    char message[1024];
    char file[512]; /* empty if the error has no place */
    int line;
    int column;
    int code; /* errno, or 0 */
} Error;

void error_set(Error *err, Origin origin, int code, const char *format, ...) PRINTF_LIKE(4);
void error_set_errno(Error *err, const char *format, ...) PRINTF_LIKE(2);
void error_add_context(Error *err, Origin origin, const char *format, ...) PRINTF_LIKE(3);

/* Gives the error a place, unless it has one. */
void error_locate(Error *err, Origin origin);

#define NO_ORIGIN ((Origin){0})

/* These are macros so that compilers and analysers can see that they yield false. */
static inline bool failed(void)
{
    return false;
}

#define fail(err, ...) (error_set(err, NO_ORIGIN, 0, __VA_ARGS__), failed())
#define fail_at(err, origin, ...) (error_set(err, origin, 0, __VA_ARGS__), failed())

/* Appends ": " and the text of errno. */
#define fail_errno(err, ...) (error_set_errno(err, __VA_ARGS__), failed())

/* Puts "CONTEXT: " before the message. `origin` is used only if the error has no place yet. */
#define fail_context(err, origin, ...) (error_add_context(err, origin, __VA_ARGS__), failed())

/* Appends "FILE:LINE:COLUMN", as much of it as is known. */
void origin_format(Buf *out, Origin origin);

/* Appends "FILE:LINE:COLUMN: MESSAGE" as one line that is safe to print, without a newline. */
void error_format(Buf *out, const Error *err);
