#include "listing/hold_codes.h"

#include "listing/selection.h"

void hold_codes_add(HoldCodes *codes, const Ad *job)
{
    int64_t key[] = {int_of(job, NAME("HoldReasonCode"), 0),
                     int_of(job, NAME("HoldReasonSubCode"), 0)};
    Ad *first = map_get(&codes->jobs, MAP_KEY(key));
    int64_t count = first ? int_of(first, NAME("Count"), 0) : 0;
    if (!first) {
        first = ad_flatten(codes->jobs.arena, job);
        map_put(&codes->jobs, arena_str(codes->jobs.arena, MAP_KEY(key)), first);
    }
    ad_put(first, NAME("Count"), value_int(count + 1));
}

void hold_codes_list(const HoldCodes *codes, Listing *listing)
{
    static const ColumnSpec columns[] = {
        {"OWNER", "Owner", -14, FIT_CUT, render_string, .missing = '?'},
        {"CODE/SUB", "HoldReasonCode", -8, FIT_GROW, render_hold_code},
        {"   COUNT ", "Count", 9, FIT_GROW},
        {"OLDEST_JOB_ID", "ClusterId", -13, FIT_GROW, render_job_id},
        {"HELD_SINCE", "EnteredCurrentStatus", 11, .render = render_date},
        {"HOLD_REASON", "HoldReason", .render = render_string},
        {0},
    };
    layout_add_table(&listing->layout, columns);
    listing_order_by(listing, "HoldReasonCode");
    listing_order_by(listing, "HoldReasonSubCode");
    MAP_EACH(entry, &codes->jobs)
        listing_add(listing, entry->value);
}
