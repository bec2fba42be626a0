#include "cli/lease_notes.h"

#include "base/escape.h"
#include "base/units.h"
#include "place/terms.h"

/* The ads may come from a file. */
static int64_t mib_of(const Ad *slot, const char *name)
{
    int64_t mib = ad_get_int(slot, name, 0);
    return MIN(MAX(mib, 0), GIB);
}

static void add_text(Buf *out, const char *before, const Ad *slot, const char *name)
{
    buf_add_cstr(out, before);
    escape_printable(out, str_from(ad_get_string(slot, name, "")));
}

static ShortText mib_text(int64_t mib)
{
    return size_text(MIN(mib, TIB) * MIB);
}

void lease_notes_add(LeaseNotes *notes, const Ad *slot)
{
    if (ad_has(slot, "PlimsollNextJobWaits")) {
        add_text(&notes->next, "Job ", slot, "PlimsollNextJob");
        add_text(&notes->next, " is next to start, and waits: ", slot, "PlimsollNextJobWaits");
        buf_add(&notes->next, STR(".\n"));
    }
    if (!ad_has(slot, "PlimsollLease"))
        return;
    int64_t lease_mib = mib_of(slot, "PlimsollLease");
    notes->total_mib = mib_of(slot, "TotalMemory");
    if (terms_of_name(ad_get_string(slot, "PlimsollTerms", "")) != TERMS_RESERVED) {
        notes->requested_mib += mib_of(slot, "Memory");
        notes->leased_mib += lease_mib;
        notes->used_mib += mib_of(slot, "MemoryInUse");
    }
    if (ad_get_bool(slot, "PlimsollWaitsForMemory", false)) {
        add_text(&notes->waiters, "Job ", slot, "JobId");
        buf_printf(&notes->waiters, " waits for room to grow past %s.\n", mib_text(lease_mib).text);
    }
}

void lease_notes_finish(LeaseNotes *notes, Buf *out)
{
    if (out && notes->leased_mib)
        buf_printf(out, "Leases: %s of %s, to jobs that request %s and use %s.\n",
                   mib_text(notes->leased_mib).text, mib_text(notes->total_mib).text,
                   mib_text(notes->requested_mib).text, mib_text(notes->used_mib).text);
    if (out) {
        buf_add(out, buf_str(&notes->waiters));
        buf_add(out, buf_str(&notes->next));
    }
    buf_free(&notes->waiters);
    buf_free(&notes->next);
}
