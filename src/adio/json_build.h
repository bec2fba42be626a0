/* Building JSON with Jansson, from text that may be any bytes. */
#pragma once

#include "base/buf.h"

#include <jansson.h>

/* A string, in which bytes that are not UTF-8 become U+FFFD. NULL gives null. */
json_t *json_of_text(const char *text);

/* Appends the value on one line, in ASCII, and frees it. */
void json_append(Buf *out, json_t *value);
