/* Rows and numbers as spreadsheets save them. */
#pragma once

#include "base/vec.h"

typedef struct {
    Str rest;
    char separator;
    int line; /* on which the last row ended */
} CsvReader;

/*
 * Replaces `cells` with the next row's, trimmed and without their quotes. They point into the text
 * or the arena. False at the end.
 */
bool csv_next_row(CsvReader *reader, Arena *arena, StrVec *cells);

/*
 * The decimal mark, ',' or '.', that a number shows beyond doubt: "4,5", "1.234,5", "1,234,567".
 * It is 0 for "12", and also for "1,234", which could be either.
 */
char csv_decimal_mark(Str number);

/* Reads a number, whose thousands may be parted. With a `mark` of 0, a comma is refused. */
bool csv_number(Str text, char mark, double *number);
