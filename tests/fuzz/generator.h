/*
 * Writes well-formed config and submit files from the program's own tables of knobs, commands,
 * attributes and functions. Each byte of the fuzzer's input is one choice; past its end, every
 * choice is the plainest.
 */
#pragma once

#include "base/buf.h"

void generate_config(Str *choices, Buf *out);
void generate_submit_file(Str *choices, Buf *out);
