/* The standard tables of condor_status, each with the sums that go below it. */
#pragma once

#include "base/map.h"
#include "listing/listing.h"

typedef enum {
    SLOT_TABLE_ALL,
    SLOT_TABLE_WIDE,
    SLOT_TABLE_CLAIMED,
    SLOT_TABLE_STATE,
    SLOT_TABLE_SERVER,
    SLOT_TABLE_COMPACT,
} SlotTable;

void slot_table(Layout *layout, SlotTable table);

typedef struct SlotSums SlotSums;

SlotSums *slot_sums_new(Arena *arena, SlotTable table);
void slot_sums_add(SlotSums *sums, const Ad *slot);

/* Appends nothing if there were no slots. */
void slot_sums_write(SlotSums *sums, Buf *out);

/* Says how many slots lacked a figure, if any did. */
void slot_sums_write_omissions(const SlotSums *sums, Buf *out);
