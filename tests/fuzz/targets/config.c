/* Loads a config, expands each of its knobs, compiles its policy, and sometimes checks it. */
#include "config/config.h"
#include "check/check.h"
#include "config/rules.h"
#include "fuzz.h"

void fuzz(Arena *arena, Str input)
{
    Error err;
    ConfigOptions options = {.keep_going = input.len % 2, .subsystem = "STARTD"};
    const Config *config = config_load_text(arena, "fuzz.conf", fuzz_main_file(), options, &err);
    if (!config)
        return;
    StrVec names = config_names(config, "");
    VEC_EACH(name, &names) {
        Setting setting;
        if (config_get(config, name->ptr, &setting, &err) && setting.text.len)
            REQUIRE(macro_text_origin(&setting.map, setting.text.len - 1).line >= 0);
    }
    config_rules(config, arena, &err);
    if (options.keep_going)
        check_config(arena, config);
}
