#include "policy/concurrency.h"

bool concurrency_next(Str *rest, Str *name, double *count)
{
    Str item, number;
    if (!str_next_token(rest, ", \t", &item))
        return false;
    if (!str_cut(item, ':', name, &number) || !str_to_double(number, count) || !(*count > 0))
        *count = 1;
    return true;
}

Str concurrency_limits(Eval *eval)
{
    Value list = eval_attr(eval, NAME("ConcurrencyLimits"));
    return list.type == VALUE_STRING ? list.string : STR("");
}

Value resource_request(Eval *eval, Str resource, const Name *request)
{
    Value requested = eval_attr(eval, request);
    if (requested.type != VALUE_UNDEFINED || !str_starts_with(resource, STR(LIMIT_PREFIX)))
        return requested;
    Str limit = str_skip(resource, strlen(LIMIT_PREFIX)), name;
    double total = 0, count;
    for (Str rest = concurrency_limits(eval); concurrency_next(&rest, &name, &count);)
        total += str_equal_nocase(name, limit) ? count : 0;
    return total > 0 ? value_real(total) : requested;
}
