#include "guard/events.h"

void events_reset(Events *events)
{
    arena_reset(&events->arena);
    events->waiting.count = events->noticed_rules.count = 0;
}

void events_free(Events *events)
{
    arena_free(&events->arena);
    VEC_FREE(&events->waiting);
    VEC_FREE(&events->noticed_rules);
}

void events_add(Events *events, GuardEvent event)
{
    VEC_PUSH(&events->waiting, event);
}

bool events_take(Events *events, GuardEvent *event)
{
    if (!events->waiting.count)
        return false;
    *event = events->waiting.items[0];
    VEC_REMOVE(&events->waiting, 0);
    return true;
}

static void keep_text(Events *events, const char **text)
{
    if (*text)
        *text = arena_cstr(&events->arena, str_from(*text));
}

static bool was_noticed(const Events *events, const char *rule)
{
    VEC_EACH(noticed, &events->noticed_rules) {
        if (str_is(*noticed, rule))
            return true;
    }
    return false;
}

void events_add_notices(Events *events, const Verdict *verdict)
{
    VEC_EACH(notice, &verdict->notices) {
        if (was_noticed(events, notice->rule))
            continue;
        Notice *kept = arena_copy(&events->arena, notice, sizeof *notice);
        keep_text(events, &kept->rule);
        keep_text(events, &kept->origin.file);
        keep_text(events, &kept->cause);
        keep_text(events, &kept->text);
        VEC_PUSH(&events->noticed_rules, str_from(kept->rule));
        events_add(events, (GuardEvent){.kind = GUARD_NOTICE, .notice = kept});
    }
}

void events_add_remark(Events *events, const char *text)
{
    Notice *remark = ARENA_NEW(&events->arena, Notice);
    *remark = (Notice){.kind = NOTICE_REMARK, .rule = "", .text = text};
    keep_text(events, &remark->text);
    events_add(events, (GuardEvent){.kind = GUARD_NOTICE, .notice = remark});
}

const Verdict *events_keep_verdict(Events *events, const Verdict *verdict)
{
    Verdict *kept = arena_copy(&events->arena, verdict, sizeof *verdict);
    memset(&kept->notices, 0, sizeof kept->notices);
    keep_text(events, &kept->rule);
    keep_text(events, &kept->origin.file);
    keep_text(events, &kept->reason);
    keep_text(events, &kept->clause);
    keep_text(events, &kept->advice);
    return kept;
}
