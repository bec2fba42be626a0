/*
 * The encoding of messages and journal records: a run of integers and strings, in an order that
 * both ends know. Integers are zigzag varints; a string is its length, its bytes and a NUL.
 */
#pragma once

#include "base/buf.h"

void wire_put_int(Buf *out, int64_t value);
void wire_put_str(Buf *out, Str text);

/* Reading past the end, or nonsense, gives zeros and empty strings and sets `broken`. */
typedef struct {
    Str rest;
    bool broken;
} WireReader;

int64_t wire_get_int(WireReader *reader);

/* Also sets `broken`, and gives `least`, unless the value is within the two bounds. */
int64_t wire_get_bounded(WireReader *reader, int64_t least, int64_t most);

/* Points into the message, and ends in NUL. */
Str wire_get_str(WireReader *reader);
