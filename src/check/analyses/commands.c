/* Submit commands that hold a list or a path, with the separators or quotes of another. */
#include "check/analyses/analyses.h"

/* environment = "A=1, B=2". A value that is a list may end in a comma. */
static void check_environment(Checker *checker, Formula *setting)
{
    Str text = str_trim_right(setting->text.text);
    bool quoted = false, new_syntax = str_starts_with(str_trim(text), STR("\""));
    for (size_t at = 0, commas = 0; at + 1 < text.len; at++) {
        quoted ^= text.ptr[at] == '\'';
        commas = text.ptr[at] == '=' ? 0 : commas + (text.ptr[at] == ',');
        bool separator =
            (text.ptr[at] == ',' && commas == 1) || (new_syntax && text.ptr[at] == ';');
        if (quoted || !separator || text.ptr[at + 1] != ' ')
            continue;
        Str next = str_trim_left(str_skip(text, at + 1));
        size_t length = 0;
        while (length < next.len && ascii_is_word(next.ptr[length]))
            length++;
        if (length == 0 || length == next.len || next.ptr[length] != '=')
            continue;
        Spot spot = spot_in(setting, at, at + 1);
        Finding *finding =
            report(checker, KIND_ENVIRONMENT_COMMA, SEVERITY_WARNING, spot,
                   "%s part variables here, so this '%c' becomes part of the value before it",
                   new_syntax ? "blanks" : "semicolons", text.ptr[at]);
        propose(checker, finding, spot, EDIT_LIKELY, "%s", new_syntax ? "" : ";");
    }
}

static bool looks_like_path(Str word)
{
    return str_find_char(word, '.') >= 0 || str_find_char(word, '/') >= 0;
}

/* transfer_input_files = a.txt b.txt */
static void check_file_list(Checker *checker, Formula *setting)
{
    Str text = setting->text.text;
    for (Str rest = text, item, first, second; str_next_token(&rest, ",", &item);) {
        if (str_find(item, STR("$$(")) >= 0 || !str_next_token(&item, " \t", &first) ||
            !str_next_token(&item, " \t", &second))
            continue;
        /* A name with a blank in it seldom has an extension before the blank. */
        const char *slash = memrchr(first.ptr, '/', first.len);
        Str last_part = slash ? str_skip(first, (size_t)(slash + 1 - first.ptr)) : first;
        if ((last_part.len && str_find_char(last_part, '.') < 0) || !looks_like_path(second))
            continue;
        size_t gap = (size_t)(first.ptr + first.len - text.ptr);
        Spot spot = spot_in(setting, gap, gap + 1);
        propose(
            checker,
            report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot,
                   "only commas part the files of %s, so these two are one name with a blank in it",
                   setting->name),
            spot, EDIT_LIKELY, ", ");
    }
}

/* transfer_output_remaps = "a = x, b = y" */
static void check_remaps(Checker *checker, Formula *setting)
{
    for (Str rest = setting->text.text, pair, from, to; str_next_token(&rest, ";", &pair);) {
        ptrdiff_t comma = str_cut(pair, '=', &from, &to) ? str_find_char(to, ',') : -1;
        if (comma < 0 || str_find_char(str_skip(to, (size_t)comma), '=') < 0 ||
            str_find_char(to, '?') >= 0 || str_find(to, STR("$$(")) >= 0)
            continue;
        size_t at = (size_t)(to.ptr + comma - setting->text.text.ptr);
        Spot spot = spot_in(setting, at, at + 1);
        propose(checker,
                report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot,
                       "semicolons part the pairs of %s, so all that follows is part of one path",
                       setting->name),
                spot, EDIT_LIKELY, ";");
    }
}

void check_command_value(Checker *checker, Formula *setting, const SubmitCommand *command)
{
    Str text = str_trim(setting->text.text);
    Str before, after;
    if (str_cut(text, '=', &before, &after) && submit_command_find(str_trim(before)) == command &&
        command != &submit_commands[CMD_ARGUMENTS] && command != &submit_commands[CMD_ENVIRONMENT])
        report(checker, KIND_SYNTAX_ERROR, SEVERITY_WARNING, spot_of_value(setting->assignment),
               "the name of %s is written twice, and the second is part of its value",
               setting->name);
    if (command == &submit_commands[CMD_ENVIRONMENT])
        check_environment(checker, setting);
    else if (setting->faulty)
        return;
    else if (command == &submit_commands[CMD_TRANSFER_OUTPUT_REMAPS])
        check_remaps(checker, setting);
    else if (command->kind == SUBMIT_FILES)
        check_file_list(checker, setting);
    else if (command->kind == SUBMIT_PATH && text.len > 2 && text.ptr[0] == '"')
        report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot_of_value(setting->assignment),
               "%s is a path, of which these quotes become a part", setting->name);
}
