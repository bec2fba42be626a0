/* The table of condor_q -hold-codes: for each code and subcode, a count and the first such job. */
#pragma once

#include "base/map.h"
#include "listing/listing.h"

typedef struct {
    Map jobs; /* set its arena, and zero the rest */
} HoldCodes;

void hold_codes_add(HoldCodes *codes, const Ad *job);

/* Gives `listing` its layout and its rows. */
void hold_codes_list(const HoldCodes *codes, Listing *listing);
