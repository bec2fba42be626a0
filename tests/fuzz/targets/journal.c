/* Reads a guard's journal, and the orders and reports that pass between service and guard. */
#include "engine/journal.h"
#include "engine/codec.h"
#include "fuzz.h"

static void read_journal(Str bytes, Buf *copy)
{
    Error err;
    journal_put_header(copy);
    if (!journal_take_header(&bytes, &err))
        return;
    for (JournalEntry entry; journal_take(&bytes, &entry);)
        journal_put(copy, &entry);
}

void fuzz(Arena *arena, Str input)
{
    (void)arena;
    AUTO_BUF Buf journal = {0}, copy = {0}, order = {0};
    read_journal(input, &journal);

    /* Mutation seldom gets past a checksum, so the input is also read as a record's body. */
    WireReader reader = {.rest = input};
    JournalEntry entry = {.report = report_get(&reader)};
    if (!reader.broken)
        journal_put(&journal, &entry);
    read_journal(buf_str(&journal), &copy);
    REQUIRE(str_equal(buf_str(&journal), buf_str(&copy)));

    reader = (WireReader){.rest = input};
    RunOrder decoded = order_get(&reader);
    if (!reader.broken)
        order_put(&order, &decoded);
}
