#include "listing/slot_tables.h"

#include "listing/selection.h"

#define NAME_COLUMN                                                                                \
    {                                                                                              \
        "Name", "Name", -34, FIT_GROW, render_string                                               \
    }
#define PLATFORM_COLUMNS                                                                           \
    {"OpSys", "OpSys", -10, FIT_GROW, render_string},                                              \
    {                                                                                              \
        "Arch", "Arch", -8, FIT_GROW, render_string                                                \
    }
#define LOAD_COLUMN                                                                                \
    {                                                                                              \
        "LoadAv", "LoadAvg", 6, FIT_GROW, .format = "%.3f"                                         \
    }
#define ACTIVITY_COLUMNS                                                                           \
    NAME_COLUMN, PLATFORM_COLUMNS, {"State", "State", -9, FIT_GROW, render_string},                \
        {"Activity", "Activity", -8, FIT_GROW, render_string}, LOAD_COLUMN,                        \
    {                                                                                              \
        "Mem", "Memory", 4, FIT_GROW, .format = "%d"                                               \
    }
#define PLATFORM "strcat(Arch, \"/\", OpSys)"

static const ColumnSpec ALL[] = {
    ACTIVITY_COLUMNS,
    {"  ActvtyTime", "EnteredCurrentActivity", 12, FIT_GROW, render_age, .joined = true},
    {0},
};

static const ColumnSpec WIDE[] = {
    ACTIVITY_COLUMNS,
    {"ActivityTime", "EnteredCurrentActivity", 12, FIT_GROW, render_age},
    {0},
};

static const ColumnSpec CLAIMED[] = {
    NAME_COLUMN,
    PLATFORM_COLUMNS,
    LOAD_COLUMN,
    {"RemoteUser", "RemoteUser", -20, FIT_GROW, render_string},
    {"ClientMachine", "ClientMachine", .render = render_string},
    {0},
};

static const ColumnSpec STATE[] = {
    NAME_COLUMN,
    {"Cpu", "Cpus", -3, FIT_GROW, .format = "%d"},
    {" Mem", "Memory", 5, FIT_GROW, .format = "%d"},
    LOAD_COLUMN,
    {"  KbdIdle", "KeyboardIdle", 12, FIT_GROW, render_duration, .missing = '?'},
    {"State", "State", -9, FIT_GROW, render_string},
    {"  StateTime", "EnteredCurrentState", 12, FIT_GROW, render_age, .missing = '?'},
    {"Activ", "Activity", -5, FIT_GROW, render_string},
    {"  ActvtyTime", "EnteredCurrentActivity", 12, FIT_GROW, render_age, .missing = '?'},
    {0},
};

static const ColumnSpec SERVER[] = {
    NAME_COLUMN,
    PLATFORM_COLUMNS,
    LOAD_COLUMN,
    {"Memory", "Memory", 8, FIT_GROW, .format = "%d", .missing = '?'},
    {"Disk", "Disk", 9, FIT_GROW, .format = "%d", .missing = '?'},
    {"Mips", "Mips", 7, FIT_GROW, .format = "%d", .missing = '?'},
    {"KFlops", "KFlops", 9, FIT_GROW, .format = "%d", .missing = '?'},
    {0},
};

static const ColumnSpec COMPACT[] = {
    {"Machine", "Machine", -12, FIT_GROW, render_string},
    {"Platform", "strcat(Arch == \"X86_64\" ? \"x64\" : Arch, \"/\", OpSysAndVer ?: OpSys)", -8,
     FIT_GROW, render_string},
    {"Slots", "NumDynamicSlots", 5, FIT_GROW, .format = "%d"},
    {"Cpus", "TotalSlotCpus", 4, FIT_GROW, .format = "%d"},
    {"Gpus", "TotalGpus", 4, FIT_GROW, .format = "%d"},
    {" TotalGb", "TotalSlotMemory / 1024.0", 8, FIT_GROW, .format = "%.2f"},
    {"FreCpu", "Cpus - (SlurmAllocatedCpus ?: 0)", 6, FIT_GROW, .format = "%d"},
    {" FreeGb", "(Memory - (SlurmAllocatedMemory ?: 0)) / 1024.0", 8, FIT_GROW, .format = "%.2f"},
    {"CpuLoad", "TotalLoadAvg / TotalCpus", 7, FIT_GROW, .format = "%.2f"},
    {"ST", "strcat(substr(State, 0, 1), toLower(substr(Activity, 0, 1)))", -2, FIT_GROW,
     render_string},
    {"Jobs/Min", "RecentJobStarts / 20.0", 8, FIT_GROW, .format = "%.2f", .missing = '_'},
    {"MaxSlotGb", "max(ChildMemory) / 1024.0", 9, FIT_GROW, .format = "%.2f", .missing = '*'},
    {0},
};

/* In a table of sums, the first column groups the slots and each other one adds up its source. */
#define COUNT(heading, condition)                                                                  \
    {                                                                                              \
        heading, condition, 5, FIT_GROW, .format = "%d"                                            \
    }
#define IN_STATE(state) COUNT(state, "State == \"" state "\"")
#define RARE_STATES                                                                                \
    COUNT(" Drain", "State == \"Drained\""),                                                       \
        COUNT("Backfill", "State == \"Backfill\" && Activity != \"Idle\""),                        \
        COUNT("BkIdle", "State == \"Backfill\" && Activity == \"Idle\"")

static const ColumnSpec STATE_SUMS[] = {
    {"", PLATFORM, 14, FIT_GROW}, COUNT("Total", "1"),   IN_STATE("Owner"),
    IN_STATE("Claimed"),          IN_STATE("Unclaimed"), IN_STATE("Matched"),
    IN_STATE("Preempting"),       RARE_STATES,           {0},
};

static const ColumnSpec ACTIVITY_SUMS[] = {
    {"", "Activity", 14, FIT_GROW},
    COUNT("Total", "1"),
    IN_STATE("Owner"),
    IN_STATE("Unclaimed"),
    IN_STATE("Claimed"),
    IN_STATE("Preempting"),
    IN_STATE("Matched"),
    RARE_STATES,
    {0},
};

/* A column with a fraction shows the mean. */
static const ColumnSpec CLAIMED_SUMS[] = {
    {"", PLATFORM, 14, FIT_GROW},
    COUNT("Machines", "1"),
    COUNT("        MIPS", "Mips"),
    COUNT("      KFLOPS", "KFlops"),
    {"  AvgLoadAvg", "LoadAvg", 12, FIT_GROW, .format = "%.3f"},
    {0},
};

static const ColumnSpec SERVER_SUMS[] = {
    {"", PLATFORM, 14, FIT_GROW},
    COUNT("Machines", "1"),
    COUNT("Avail", "State == \"Claimed\" || State == \"Unclaimed\""),
    COUNT("     Memory", "Memory"),
    COUNT("       Disk", "Disk"),
    COUNT("       MIPS", "Mips"),
    COUNT("     KFLOPS", "KFlops"),
    {0},
};

static const struct {
    const ColumnSpec *slots;
    const ColumnSpec *sums;
} TABLES[] = {
    [SLOT_TABLE_ALL] = {ALL, STATE_SUMS},           [SLOT_TABLE_WIDE] = {WIDE, STATE_SUMS},
    [SLOT_TABLE_CLAIMED] = {CLAIMED, CLAIMED_SUMS}, [SLOT_TABLE_STATE] = {STATE, ACTIVITY_SUMS},
    [SLOT_TABLE_SERVER] = {SERVER, SERVER_SUMS},    [SLOT_TABLE_COMPACT] = {COMPACT, STATE_SUMS},
};

void slot_table(Layout *layout, SlotTable table)
{
    layout_add_table(layout, TABLES[table].slots);
    layout->gap_after_headings = true;
}

typedef struct {
    Str name;
    double slots;
    double *sums; /* one for each column */
} Group;

struct SlotSums {
    Layout layout;
    Map by_name;
    VEC(Group *) groups;
    Group *total;
    size_t incomplete; /* slots that lack a figure */
};

static Group *group_new(const SlotSums *sums, Str name)
{
    Arena *arena = sums->layout.arena;
    Group *group = ARENA_NEW(arena, Group);
    group->name = arena_str(arena, name);
    group->sums = ARENA_ARRAY(arena, double, sums->layout.columns.count);
    return group;
}

SlotSums *slot_sums_new(Arena *arena, SlotTable table)
{
    SlotSums *sums = ARENA_NEW(arena, SlotSums);
    sums->layout.arena = sums->by_name.arena = arena;
    layout_add_table(&sums->layout, TABLES[table].sums);
    sums->layout.gap_after_headings = true;
    sums->total = group_new(sums, STR("Total"));
    return sums;
}

void slot_sums_add(SlotSums *sums, const Ad *slot)
{
    const Column *columns = sums->layout.columns.items;
    Eval eval = {.arena = slot->arena, .my = slot};
    Value name = expr_eval(&eval, columns[0].expr);
    if (name.type != VALUE_STRING)
        name = value_string(STR("?"));
    Group *group = map_get(&sums->by_name, name.string);
    if (!group) {
        group = group_new(sums, name.string);
        map_put(&sums->by_name, group->name, group);
        VEC_PUSH_IN(sums->layout.arena, &sums->groups, group);
    }
    group->slots++;
    sums->total->slots++;
    bool complete = true;
    for (size_t i = 1; i < sums->layout.columns.count; i++) {
        double amount = 0;
        complete &= value_to_real(expr_eval(&eval, columns[i].expr), &amount);
        group->sums[i] += amount;
        sums->total->sums[i] += amount;
    }
    sums->incomplete += !complete;
}

void slot_sums_write_omissions(const SlotSums *sums, Buf *out)
{
    if (sums->incomplete)
        buf_printf(out, "\n(Omitted %zu malformed ads in computed attribute totals)\n\n",
                   sums->incomplete);
}

/* Points the columns at the figures of one group, and measures those. */
static Str measure_group(Layout *layout, const Group *group)
{
    Arena *arena = layout->arena;
    layout->columns.items[0].expr = expr_from_value(arena, value_string(group->name));
    for (size_t i = 1; i < layout->columns.count; i++) {
        Column *column = &layout->columns.items[i];
        double divisor = column->format.conversion == 'f' ? group->slots : 1;
        column->expr = expr_from_value(arena, value_real(group->sums[i] / divisor));
    }
    AUTO_BUF Buf cells = {0};
    layout_measure(layout, &cells, &(Eval){.arena = arena});
    return arena_str(arena, buf_str(&cells));
}

static int compare_groups(const void *a, const void *b)
{
    return str_compare((*(Group *const *)a)->name, (*(Group *const *)b)->name);
}

void slot_sums_write(SlotSums *sums, Buf *out)
{
    if (!sums->groups.count)
        return;
    Layout *layout = &sums->layout;
    VEC_SORT(&sums->groups, compare_groups);
    StrVec rows = {0};
    VEC_EACH(group, &sums->groups)
        VEC_PUSH_IN(layout->arena, &rows, measure_group(layout, *group));
    Str total = measure_group(layout, sums->total);

    buf_add_char(out, '\n');
    layout_write_headings(layout, out);
    VEC_EACH(row, &rows)
        layout_write(layout, out, *row);
    buf_add_char(out, '\n');
    layout_write(layout, out, total);
}
