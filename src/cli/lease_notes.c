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

void request_sum_add_limits(Buf *out, const RequestSum *sum)
{
    if (sum->limit_mib > sum->requested_mib)
        buf_printf(out, " (rounded up to %s)", mib_text(sum->limit_mib).text);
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
        int64_t request_mib = mib_of(slot, "PlimsollRequestMemory");
        notes->requests.requested_mib += request_mib;
        notes->requests.limit_mib += request_mib ? mib_of(slot, "Memory") : 0;
        notes->leased_mib += lease_mib;
        notes->used_mib += mib_of(slot, "MemoryInUse");
    } else {
        notes->reserved_mib += lease_mib;
    }
    if (ad_get_bool(slot, "PlimsollWaitsForMemory", false)) {
        add_text(&notes->waiters, "Job ", slot, "JobId");
        buf_printf(&notes->waiters,
                   " waits for room to grow past %s, and shows as Suspended meanwhile.\n",
                   mib_text(lease_mib).text);
    }
}

static void add_sums(const LeaseNotes *notes, Buf *out)
{
    buf_printf(out, "Leases: %s of %s, to jobs that ", mib_text(notes->leased_mib).text,
               mib_text(notes->total_mib).text);
    if (notes->requests.requested_mib) {
        buf_printf(out, "request %s", mib_text(notes->requests.requested_mib).text);
        request_sum_add_limits(out, &notes->requests);
        buf_add(out, STR(" and "));
    }
    buf_printf(out, "use %s.", mib_text(notes->used_mib).text);
    if (notes->reserved_mib)
        buf_printf(out, " Other jobs reserve %s.", mib_text(notes->reserved_mib).text);
    buf_add_char(out, '\n');
}

void lease_notes_finish(LeaseNotes *notes, Buf *out)
{
    if (out && notes->leased_mib)
        add_sums(notes, out);
    if (out) {
        buf_add(out, buf_str(&notes->waiters));
        buf_add(out, buf_str(&notes->next));
    }
    buf_free(&notes->waiters);
    buf_free(&notes->next);
}
