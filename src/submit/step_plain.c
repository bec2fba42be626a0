/* The commands that only label a job, and all that are a copy into one attribute. */
#include "base/words.h"
#include "classad/ownership.h"
#include "submit/steps.h"
#include "sys/identity.h"
#include "sys/path.h"

#include <signal.h>

void step_forced(Draft *draft, size_t id)
{
    const Name *name = draft_attribute(draft, id);
    const Expr *expr = draft_expr(draft, id);
    if (!name_is_plain(name->text))
        draft_fail(draft, id,
                   "an attribute's name has only letters, digits and _, and no digit first");
    AttrSetter setter = attr_setter(name->text);
    if (setter == SET_BY_POOL || setter == SET_BY_MANAGER)
        draft_refuse(draft, id, "let a submit file set this attribute, which the pool keeps");
    if (setter == SET_AT_INTAKE)
        return;
    ad_put_expr(draft->ad, name, expr ? expr : expr_from_value(draft->arena, UNDEFINED_VALUE));
}

static Str join_with_commas(Draft *draft, const StrVec *words)
{
    buf_clear(&draft->scratch);
    VEC_EACH(word, words)
        buf_printf(&draft->scratch, "%s%s", draft->scratch.len ? "," : "", word->ptr);
    return arena_str(draft->arena, buf_str(&draft->scratch));
}

static Str signal_name(Draft *draft, size_t id, Str text)
{
    int64_t number = 0;
    bool numeric = str_to_int(text, &number);
    for (int signal = 1; signal < NSIG; signal++) {
        const char *name = sigabbrev_np(signal);
        if (name &&
            (numeric ? number == signal
                     : str_starts_with_nocase(text, STR("SIG")) && str_is(str_skip(text, 3), name)))
            return str_from(arena_printf(draft->arena, "SIG%s", name));
    }
    draft_fail(draft, id, "it must be a signal's number, or a name such as SIGTERM");
    return text;
}

static Str plain_string(Draft *draft, size_t id, SubmitKind kind, Str text)
{
    StrVec words = {0};
    switch (kind) {
    case SUBMIT_LIST:
    case SUBMIT_FILES:
        words_split_plain(draft->arena, text, ", \t", &words);
        return join_with_commas(draft, &words);
    case SUBMIT_PATH:
        return str_from(path_join(draft->arena, draft->facts.iwd, arena_cstr(draft->arena, text)));
    case SUBMIT_SIGNAL:
        return signal_name(draft, id, text);
    default:
        return text;
    }
}

const Expr *plain_value(Draft *draft, size_t id, SubmitKind kind, Str text)
{
    int64_t number = 0;
    if (!text.len)
        return NULL;
    switch (kind) {
    case SUBMIT_EXPR:
        return draft_parse(draft, id, text);
    case SUBMIT_BOOL:
        return expr_from_value(draft->arena, value_bool(draft_bool(draft, id, false)));
    case SUBMIT_INT:
        draft_int(draft, id, &number);
        return expr_from_value(draft->arena, value_int(number));
    default:
        return expr_from_value(draft->arena, value_string(plain_string(draft, id, kind, text)));
    }
}

void step_plain(Draft *draft, size_t id)
{
    const Expr *expr = plain_value(draft, id, submit_commands[id].kind, draft_text(draft, id));
    if (!expr)
        return;
    if (expr->kind != EXPR_LITERAL || expr->value.type != VALUE_BOOL || expr->value.boolean)
        draft_check_support(draft, id);
    if (submit_commands[id].attribute)
        draft_put_expr(draft, draft_attribute(draft, id), expr);
}

void step_batch_name(Draft *draft, size_t id)
{
    Str name = text_unquoted(draft_text(draft, id));
    if (name.len)
        draft_put_string(draft, draft_attribute(draft, id), name);
}

void step_notification(Draft *draft, size_t id)
{
    static const char *const occasions[] = {"Never", "Always", "Complete", "Error", "Start", NULL};
    Str word = draft_text_or(draft, id, SITE_JOB_DEFAULT_NOTIFICATION);
    int occasion = draft_keyword(draft, id, word, occasions, 0);
    if (word.len)
        draft_put(draft, draft_attribute(draft, id), value_int(occasion));
    if (occasion)
        draft_check_support(draft, id);
}

static Str account_name(Draft *draft, size_t id)
{
    Str name = draft_text(draft, id);
    if (strpbrk(name.ptr, " \t"))
        draft_fail(draft, id, "the name cannot have a blank in it");
    return name;
}

void step_accounting(Draft *draft, size_t id)
{
    Str group = account_name(draft, id), user = account_name(draft, CMD_ACCOUNTING_GROUP_USER);
    if (draft_bool(draft, CMD_NICE_USER, false)) {
        group = group.len ? group : STR("nice-user");
        if (!draft_gives_named(draft, "max_job_retirement_time"))
            draft_put(draft, NAME("MaxJobRetirementTime"), value_int(0));
    }
    if (!group.len && !user.len)
        return;
    user = user.len ? user : str_from(user_name());
    draft_put_string(draft, NAME("AcctGroupUser"), user);
    if (group.len) {
        draft_put_string(draft, NAME("AcctGroup"), group);
        user = str_from(arena_printf(draft->arena, "%s.%s", group.ptr, user.ptr));
    }
    draft_put_string(draft, NAME("AccountingGroup"), user);
}

static int compare_words(const void *a, const void *b)
{
    return str_compare(*(const Str *)a, *(const Str *)b);
}

void step_concurrency(Draft *draft, size_t id)
{
    Str text = draft_text(draft, id);
    const Expr *expr = draft_expr(draft, CMD_CONCURRENCY_LIMITS_EXPR);
    if (text.len && expr)
        draft_fail(draft, id, "it cannot be used with concurrency_limits_expr");
    draft_put_expr(draft, draft_attribute(draft, id), expr);
    if (!text.len)
        return;
    char *lowered = arena_cstr(draft->arena, text);
    for (char *c = lowered; *c; c++)
        *c = ascii_lower(*c);
    StrVec limits = {0};
    words_split_plain(draft->arena, str_from(lowered), ", \t", &limits);
    VEC_SORT(&limits, compare_words);
    draft_put_string(draft, draft_attribute(draft, id), join_with_commas(draft, &limits));
}
