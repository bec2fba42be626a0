#include "explain/site_policy.h"

#include "classad/catalogue.h"

static bool add_startd_attrs(Ad *machine, const Config *config, Error *err)
{
    StrVec names;
    if (!config_slot_attributes(config, &names, err))
        return false;
    VEC_EACH(name, &names) {
        Setting setting;
        if (!config_get(config, name->ptr, &setting, err))
            return false;
        if (setting.text.len && name_is_plain(*name))
            ad_put_text(machine, name_intern(*name), arena_str(machine->arena, setting.text),
                        SYNTAX_OLD);
    }
    return true;
}

bool site_policy_load(SitePolicy *policy, Arena *arena, const Config *config,
                      const Ad *pool_machine, Error *err)
{
    Ad *machine = ad_new(arena, pool_machine);
    *policy = (SitePolicy){config, config_rules(config, arena, err), machine,
                           transforms_load(arena, config_macros(config))};
    const Config *startd = config_for_subsystem(config, "STARTD");
    return policy->rules && add_startd_attrs(machine, startd, err);
}

SitePolicy site_policy_as_written(Arena *arena, SitePolicy policy)
{
    Rules *rules = arena_copy(arena, policy.rules, sizeof *rules);
    if (rules->limit_policy == LIMIT_UNSET)
        rules->limit_policy = LIMIT_NONE;
    policy.rules = rules;
    return policy;
}

const char *site_policy_hint(const SitePolicy *policy, const Name *missing, Arena *arena)
{
    if (!missing)
        return NULL;
    const char *name = missing->text.ptr;
    if (config_is_set(policy->config, name))
        return arena_printf(arena, "%s is a config macro, not an attribute: write $(%s)", name,
                            name);
    const char *meant = catalogue_suggest(missing->text, IN_BOTH);
    return meant ? arena_printf(arena, "did you mean %s?", meant) : NULL;
}
