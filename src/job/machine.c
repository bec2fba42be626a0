#include "job/machine.h"

#include "base/units.h"
#include "classad/eval.h"
#include "classad/print.h"
#include "policy/concurrency.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>

/* Far above any machine, and low enough that sums of amounts cannot overflow. */
#define LARGEST_AMOUNT 1e15

static const Name *compound_name(Arena *arena, const char *first, const char *second)
{
    return name_intern(str_from(arena_printf(arena, "%s%s", first, second)));
}

void machine_set_total(Machine *machine, size_t index, int64_t total)
{
    Ad *ad = machine->ad;
    const Name *name = machine->resources[index].name;
    machine->total.of[index] = total;
    ad_put(ad, name, value_int(total));
    ad_put(ad, compound_name(ad->arena, "Total", name->text.ptr), value_int(total));
    ad_put(ad, compound_name(ad->arena, "TotalSlot", name->text.ptr), value_int(total));
}

Resource *machine_add_resource(Machine *machine, const char *name, int64_t total)
{
    if (machine->count == MAX_RESOURCES)
        return NULL;
    Arena *arena = machine->ad->arena;
    Resource *resource = &machine->resources[machine->count];
    *resource = (Resource){.name = name_intern(str_from(name)),
                           .request = compound_name(arena, "Request", name),
                           .provisioned = compound_name(arena, name, "Provisioned"),
                           .assigned = compound_name(arena, "Assigned", name)};
    machine_set_total(machine, machine->count++, total);
    return resource;
}

static bool to_amount(Value value, int64_t *amount)
{
    double number;
    if (!value_to_real(value, &number) || !(number >= 0))
        return false;
    *amount = (int64_t)ceil(fmin(number, LARGEST_AMOUNT));
    return true;
}

/* Rounding never takes a request that fits past what the machine has. */
static int64_t round_request(const Machine *machine, size_t index, Eval job_eval, int64_t request)
{
    const Expr *rounding = machine->resources[index].rounding;
    Eval eval = {
        .arena = job_eval.arena, .my = machine->ad, .target = job_eval.my, .now = job_eval.now};
    int64_t amount = request;
    if (rounding)
        to_amount(expr_eval(&eval, rounding), &amount);
    return MIN(amount, machine->total.of[index]);
}

static void add_amount(Buf *out, size_t index, int64_t amount)
{
    if (index == RESOURCE_MEMORY || index == RESOURCE_DISK)
        buf_add_cstr(out, size_text(MIN(amount, TIB) * (index == RESOURCE_DISK ? KIB : MIB)).text);
    else
        buf_add_int(out, amount);
}

static void explain_refusal(Buf *why, const Machine *machine, size_t index, Eval *eval)
{
    const Resource *resource = &machine->resources[index];
    Value value = resource_request(eval, resource->name->text, resource->request);
    int64_t request;
    buf_printf(why, "%s is ", resource->request->text.ptr);
    if (to_amount(value, &request)) {
        add_amount(why, index, request);
        buf_add(why, STR(", but the largest slot has "));
        add_amount(why, index, machine->total.of[index]);
    } else {
        buf_printf(why, "%s, which is not an amount", value_text(eval->arena, value));
    }
}

/* A job that names a limit which nothing counts would run with none. */
static bool counts_limits(const Machine *machine, Eval *eval, Buf *why)
{
    Str rest = machine->uncounted_limits.count ? concurrency_limits(eval) : STR(""), name;
    for (double count; concurrency_next(&rest, &name, &count);) {
        const char *limit = arena_cstr(eval->arena, name);
        if (ad_has(machine->ad, arena_printf(eval->arena, LIMIT_PREFIX "%s", limit)))
            continue;
        VEC_EACH(pattern, &machine->uncounted_limits) {
            if (fnmatch(pattern->ptr, limit, FNM_CASEFOLD) != 0)
                continue;
            if (why)
                buf_printf(why,
                           "the concurrency limit %s cannot be counted: only the local engine "
                           "counts, and only limits with a NAME_LIMIT of their own and no dot, up "
                           "to %d resources in all",
                           limit, MAX_RESOURCES);
            return false;
        }
    }
    return true;
}

bool machine_need(const Machine *machine, const Ad *job, int64_t now, Amounts *need, Buf *why)
{
    AUTO_ARENA Arena scratch = {0};
    Eval eval = {.arena = &scratch, .my = job, .target = machine->ad, .now = now};
    *need = (Amounts){0};
    for (size_t i = 0; i < machine->count; i++) {
        Value value = resource_request(&eval, machine->resources[i].name->text,
                                       machine->resources[i].request);
        int64_t request;
        if (value.type == VALUE_UNDEFINED && i != RESOURCE_MEMORY)
            continue;
        if (!to_amount(value, &request) || request > machine->total.of[i]) {
            if (why)
                explain_refusal(why, machine, i, &eval);
            return false;
        }
        /* Every job takes some CPU and memory, so that there is an end to how many start. */
        int64_t least = i == RESOURCE_CPUS || i == RESOURCE_MEMORY;
        int64_t amount = round_request(machine, i, eval, request);
        need->of[i] = MAX(amount, least);
    }
    return counts_limits(machine, &eval, why);
}

int64_t machine_slot_mib(const Machine *machine, const Ad *job, int64_t now)
{
    AUTO_ARENA Arena scratch = {0};
    Eval eval = {.arena = &scratch, .my = job, .target = machine->ad, .now = now};
    int64_t request = 0;
    to_amount(eval_attr(&eval, NAME("RequestMemory")), &request);
    return round_request(machine, RESOURCE_MEMORY, eval, request);
}

int64_t machine_quantum_mib(const Machine *machine)
{
    AUTO_ARENA Arena scratch = {0};
    Ad *least = ad_new(&scratch, NULL);
    ad_set_int(least, "RequestMemory", 1);
    return machine_slot_mib(machine, least, 0);
}

Amounts machine_provisioned(const Machine *machine, const Ad *job)
{
    AUTO_ARENA Arena scratch = {0};
    Eval eval = {.arena = &scratch, .my = job};
    Amounts given = {0};
    for (size_t i = 0; i < machine->count; i++)
        to_amount(eval_attr(&eval, machine->resources[i].provisioned), &given.of[i]);
    return given;
}
