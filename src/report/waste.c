/* The tables of waste by owner and by program. */
#include "advise/wording.h"
#include "report/html.h"
#include "report/sections.h"

enum { TABLE_BYTES = 450000 };

typedef struct {
    Str name;
    Costs costs;
} Row;

typedef VEC(Row *) Rows;

static int compare_rows(const void *first, const void *second)
{
    const Row *a = *(Row *const *)first, *b = *(Row *const *)second;
    int order = costs_compare(&a->costs, &b->costs);
    return order ? order : str_compare(a->name, b->name);
}

static Rows sum_groups(Arena *arena, const Survey *survey, bool by_owner)
{
    Rows rows = {0};
    Map by_name = {.arena = arena};
    VEC_EACH(group, &survey->groups) {
        Str name = by_owner ? group->owner : group->program;
        Row *row = map_get(&by_name, name);
        if (!row) {
            row = ARENA_NEW(arena, Row);
            row->name = name;
            map_put(&by_name, name, row);
            VEC_PUSH_IN(arena, &rows, row);
        }
        costs_add(&row->costs, &group->costs);
    }
    VEC_SORT(&rows, compare_rows);
    return rows;
}

static void add_bar(Buf *out, const Costs *costs, double longest)
{
    double avoidable = costs->saving, percent = 100 / MAX(longest, 1);
    buf_printf(
        out,
        "<td class=\"share\" data-value=\"%.9g\"><div><i class=\"used\" style=\"width:%.2f%%\">"
        "</i><i class=\"unavoidable\" style=\"width:%.2f%%\"></i>"
        "<i class=\"avoidable\" style=\"width:%.2f%%\"></i></div></td>",
        costs->reserved, (costs->reserved - costs->waste_now) * percent,
        (costs->waste_now - avoidable) * percent, avoidable * percent);
}

static void add_row(Buf *out, const Row *row, bool by_owner, double longest)
{
    const Costs *costs = &row->costs;
    html_open_row(out, by_owner ? (Title){.owner = row->name} : (Title){.program = row->name});
    html_count_cell(out, costs->jobs + costs->unmeasured);
    add_bar(out, costs, longest);
    html_cell(out, costs_share_used(costs),
              if_requested(costs, percent_text(costs_share_used(costs))));
    html_cell(out, costs->waste_now, if_requested(costs, gb_hours_text(costs->waste_now)));
    html_cell(out, costs->saving, if_requested(costs, gb_hours_text(costs->saving)));
    html_count_cell(out, costs->stopped);
    html_count_cell(out, costs->unmeasured);
}

static void add_section(Buf *out, const Survey *survey, bool by_owner)
{
    AUTO_ARENA Arena arena = {0};
    Rows rows = sum_groups(&arena, survey, by_owner);
    if (!rows.count || (rows.count == 1 && !rows.items[0]->name.len))
        return;
    double longest = 0;
    VEC_EACH(row, &rows)
        longest = MAX(longest, (*row)->costs.reserved);

    html_open_section(out, by_owner ? "owners" : "programs",
                      by_owner ? "Waste by owner" : "Waste by program",
                      "<span class=\"key used\">used</span> "
                      "<span class=\"key unavoidable\">headroom and retries</span> "
                      "<span class=\"key avoidable\">saved by following the advice</span>");
    html_open_table(out,
                    (const char *[]){by_owner ? "Owner" : "Program", "Jobs", "Memory reserved",
                                     "Used", "Wasted, GB-h", "Could save, GB-h", "Stopped",
                                     "Not measured", NULL},
                    4);
    size_t shown = 0;
    for (size_t end = out->len + TABLE_BYTES; shown < rows.count && out->len < end; shown++)
        add_row(out, rows.items[shown], by_owner, longest);
    html_close_table(out, shown, rows.count);
    html_close_section(out);
}

void section_owners(Buf *out, const Survey *survey)
{
    add_section(out, survey, true);
}

void section_programs(Buf *out, const Survey *survey)
{
    add_section(out, survey, false);
}
