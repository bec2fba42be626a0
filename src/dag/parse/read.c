/* From a DAG's files to its statements. */
#include "base/plain_text.h"
#include "base/suggest.h"
#include "base/utf8.h"
#include "dag/parse/graph.h"
#include "dag/parse/parser.h"
#include "sys/file.h"
#include "sys/path.h"

enum { MOST_FINDINGS = 50, CYCLE_NODES_SHOWN = 12 };

bool statement_next(Statement *statement, Str *word)
{
    Str rest = str_trim_left(statement->rest);
    if (!rest.len)
        return false;
    size_t len = 0;
    char quote = rest.ptr[0];
    bool quoted = (quote == '"' || quote == '\'') &&
                  str_cut(str_skip(rest, 1), quote, word, &statement->rest);
    if (!quoted) {
        while (len < rest.len && !ascii_is_space(rest.ptr[len]))
            len++;
        *word = str_slice(rest, 0, len);
        statement->rest = str_skip(rest, len);
    }
    statement->word = *word;
    return true;
}

static bool is_dash(char c)
{
    return c == '-' || c == '_';
}

static bool is_keyword(Str word, const char *keyword)
{
    size_t i = 0;
    for (; i < word.len && keyword[i]; i++) {
        bool dashes = is_dash(keyword[i]) && is_dash(word.ptr[i]);
        if (ascii_upper(word.ptr[i]) != keyword[i] && !dashes)
            return false;
    }
    return i == word.len && !keyword[i];
}

bool statement_take(Statement *statement, const char *keyword)
{
    Statement ahead = *statement;
    Str word;
    if (!statement_next(&ahead, &word) || !is_keyword(word, keyword))
        return false;
    *statement = ahead;
    return true;
}

/* A statement that was joined from several lines is a copy, and all of it is at its start. */
MacroPlace statement_word_place(const Statement *statement, Str word)
{
    MacroPlace place = statement->place;
    Str source = place.source->text;
    if (statement->text.ptr == source.ptr + place.offset &&
        (uintptr_t)word.ptr - (uintptr_t)statement->text.ptr <= statement->text.len)
        place.offset = (uint32_t)(word.ptr - source.ptr);
    return place;
}

bool parser_report(DagParser *parser, const Statement *statement, Severity severity,
                   const char *kind, const char *format, ...)
{
    Dag *dag = parser->dag;
    if (severity != SEVERITY_ERROR && dag->findings.count >= MOST_FINDINGS / 2)
        return true;
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(dag->arena, format, arguments);
    va_end(arguments);
    size_t offset;
    const Lookalike *lookalike = utf8_find_lookalike(statement->text, &offset);
    if (lookalike && severity == SEVERITY_ERROR)
        message = arena_printf(dag->arena, "%s; the line has a %s where `%s` may be meant", message,
                               lookalike->name, lookalike->plain);
    Finding finding = {.severity = severity,
                       .kind = kind,
                       .message = message,
                       .place = statement_word_place(statement, statement->word),
                       .length = statement->word.len,
                       .statement = statement->place};
    if (severity == SEVERITY_ERROR && !parser->err->message[0])
        error_set(parser->err, macro_place_origin(finding.place), 0, "%s", message);
    VEC_PUSH_IN(dag->arena, &dag->findings, finding);
    parser->gave_up |= dag->findings.count >= MOST_FINDINGS;
    return severity != SEVERITY_ERROR;
}

bool parser_misused(DagParser *parser, const Statement *statement)
{
    return parser_fail(parser, statement, "the form is %s %s", statement->command->name,
                       statement->command->usage);
}

bool parser_give_up(DagParser *parser, const Statement *statement, const char *limit, long most)
{
    parser->gave_up = parser->dag->is_too_large = true;
    return parser_fail(parser, statement, "a DAG can have at most %ld %s", most, limit);
}

bool parser_count_bytes(DagParser *parser, const Statement *statement, size_t bytes)
{
    parser->byte_count += bytes;
    return parser->byte_count <= DAG_MAX_BYTES ||
           parser_give_up(parser, statement, "bytes of text", DAG_MAX_BYTES);
}

Str parser_full_name(const DagParser *parser, Arena *arena, Str name)
{
    Str prefix = str_from(parser->scope->prefix);
    char *text = arena_alloc(arena, prefix.len + name.len + 1);
    *(char *)mempcpy(mempcpy(text, prefix.ptr, prefix.len), name.ptr, name.len) = '\0';
    return (Str){text, prefix.len + name.len};
}

static bool next_line(DagLines *lines, Str *line)
{
    lines->line++;
    if (!str_next_line(&lines->rest, line))
        return false;
    *line = str_trim(*line);
    return true;
}

static bool next_content(DagLines *lines, Str *line)
{
    while (next_line(lines, line)) {
        if (line->len && line->ptr[0] != '#' && !dag_is_slashed_comment(*line))
            return true;
    }
    return false;
}

static MacroPlace line_place(const DagLines *lines, Str line)
{
    return (MacroPlace){lines->source, (uint32_t)(line.ptr - lines->source->text.ptr), lines->line};
}

static bool next_statement(DagParser *parser, Statement *statement)
{
    Str line;
    if (!next_content(parser->lines, &line))
        return false;
    MacroPlace place = line_place(parser->lines, line);
    if (line.ptr[line.len - 1] == '\\') {
        buf_clear(&parser->joined);
        for (bool continued = true; continued;) {
            continued = line.ptr[line.len - 1] == '\\';
            buf_add(&parser->joined, str_slice(line, 0, line.len - continued));
            buf_add_repeated(&parser->joined, ' ', continued); /* as DAGMan 25 does */
            continued = continued && next_content(parser->lines, &line);
        }
        line = str_trim_right(str_from(buf_cstr(&parser->joined)));
    }
    *statement = (Statement){.text = line, .rest = line, .word = line, .place = place};
    return true;
}

const Description *parser_take_block(DagParser *parser, Statement *statement, Str closing)
{
    Description *description = ARENA_NEW(parser->dag->arena, Description);
    *description = (Description){parser->lines->rest, statement->place};
    description->place.line = parser->lines->line;
    for (Str line; next_line(parser->lines, &line);) {
        Str rest = line, word;
        if (str_next_token(&rest, " \t", &word) && str_equal(word, closing)) {
            description->text.len = (size_t)(line.ptr - description->text.ptr);
            statement->rest = rest;
            return description;
        }
    }
    (void)parser_fail(parser, statement,
                      "no line whose first word is `" STR_FMT "` ends this description",
                      STR_ARG(closing));
    return NULL;
}

static bool find_command(DagParser *parser, Statement *statement)
{
    Str word = STR("");
    statement_next(statement, &word);
    for (statement->command = dag_commands; statement->command->name; statement->command++) {
        if (is_keyword(word, statement->command->name))
            return true;
    }
    Suggestion nearest = {.typed = word};
    for (const DagCommand *command = dag_commands; command->name; command++)
        suggestion_offer(&nearest, command->name);
    return parser_fail(parser, statement, "`" STR_FMT "` is not a DAG command%s%s",
                       STR_ARG(str_slice(word, 0, 60)), nearest.best ? "; did you mean " : "",
                       nearest.best ? arena_printf(parser->dag->arena, "%s?", nearest.best) : "");
}

static void run_statement(DagParser *parser, Statement *statement)
{
    Str extra;
    if (statement->text.ptr == parser->joined.ptr) {
        size_t taken = statement->text.len - statement->rest.len;
        statement->word = statement->text = arena_str(parser->dag->arena, statement->text);
        statement->rest = str_skip(statement->text, taken);
    }
    if (statement->command->run(parser, statement) && statement_next(statement, &extra))
        (void)(extra.len && extra.ptr[0] == '#'
                   ? parser_fail(parser, statement, "a comment needs a line of its own")
                   : parser_misused(parser, statement));
}

static const MacroSource *open_source(DagParser *parser, const char *path, const Statement *asked)
{
    Arena *arena = parser->dag->arena;
    MacroSource *source = ARENA_NEW(arena, MacroSource);
    *source = (MacroSource){.kind = SOURCE_FILE, .name = path};
    Error err;
    bool is_read = file_read(arena, path, DAG_MAX_BYTES - parser->byte_count, &source->text, &err);
    if (is_read && plain_text_check(source->text, path, &err))
        return source;
    if (asked && !is_read && !err.code)
        parser_count_bytes(parser, asked, DAG_MAX_BYTES + 1);
    else if (asked)
        parser_report(parser, asked, SEVERITY_ERROR, "missing-file", "%s", err.message);
    else
        *parser->err = err;
    return NULL;
}

static void read_statements(DagParser *parser)
{
    Stretches *later = &parser->scope->later;
    Stretch stretch = {*parser->lines};
    for (Statement statement; !parser->gave_up && next_statement(parser, &statement);) {
        bool is_known = find_command(parser, &statement);
        if (is_known && !statement.command->is_definition) {
            stretch.count++;
            if (statement.command->count)
                statement.command->count(parser, &statement);
            continue;
        }
        if (stretch.count)
            VEC_PUSH(later, stretch);
        if (is_known)
            run_statement(parser, &statement);
        stretch = (Stretch){*parser->lines};
    }
    if (stretch.count)
        VEC_PUSH(later, stretch);
}

bool parser_include(DagParser *parser, const char *path, const Statement *asked)
{
    if (asked && parser->depth >= DAG_MAX_NESTING)
        return parser_give_up(parser, asked, "files within each other; does one name itself?",
                              DAG_MAX_NESTING);
    if (asked && ++parser->file_count > DAG_MAX_FILES)
        return parser_give_up(parser, asked, "included and spliced files", DAG_MAX_FILES);
    const MacroSource *source = open_source(parser, path, asked);
    if (!source)
        return false;
    parser->byte_count += source->text.len;

    DagLines lines = {source, str_skip_bom(source->text), 0}, *outer = parser->lines;
    parser->lines = &lines;
    parser->depth++;
    read_statements(parser);
    parser->depth--;
    parser->lines = outer;
    return true;
}

static bool next_of_stretch(DagParser *parser, Stretch *stretch, Statement *statement)
{
    if (!stretch->count)
        return false;
    stretch->count--;
    DagLines *outer = parser->lines;
    parser->lines = &stretch->start;
    bool found = next_statement(parser, statement) && find_command(parser, statement);
    parser->lines = outer;
    return found;
}

/* As in DAGMan, a splice's description gives way to one of the same name around it. */
static void give_descriptions(Dag *dag, size_t first_node, const Map *descriptions, bool overrides)
{
    for (size_t i = first_node; descriptions->count && i < dag->nodes.count; i++) {
        Node *node = dag->nodes.items[i];
        if (node->kind != NODE_JOIN && node->kind != NODE_SUBDAG &&
            (overrides || !node->description))
            node->description = map_get(descriptions, str_from(node->file)) ?: node->description;
    }
}

bool parser_read_scope(DagParser *parser, DagScope *scope, const char *path, const Statement *asked)
{
    DagScope *outer = parser->scope;
    size_t first_node = parser->dag->nodes.count;
    parser->scope = scope;
    scope->splices.arena = scope->descriptions.arena = parser->dag->arena;
    scope->common_vars = ARENA_ARRAY(parser->dag->arena, const VarsLine *, 1);
    bool read = parser_include(parser, path, asked);
    VEC_EACH(stretch, &scope->later) {
        VEC_PUSH(&parser->stretches, *stretch);
        for (Statement statement; !parser->gave_up && next_of_stretch(parser, stretch, &statement);)
            run_statement(parser, &statement);
    }
    give_descriptions(parser->dag, first_node, &scope->descriptions, true);
    VEC_FREE(&scope->later);
    VEC_FREE(&scope->nodes);
    parser->scope = outer;
    return read;
}

static bool names_both(Statement words, const Node *parent, const Node *child)
{
    const Node *sought = parent;
    bool found_parent = false;
    for (Str word; statement_next(&words, &word);) {
        bool names = str_equal(word, sought->name) ||
                     (str_ends_with(sought->name, word) && word.len < sought->name.len &&
                      strchr("+.", sought->name.ptr[sought->name.len - word.len - 1]));
        if (names && sought == child && found_parent)
            return true;
        found_parent |= names;
        sought = is_keyword(word, "CHILD") ? child : sought;
    }
    return false;
}

/* The last PARENT line that names both; or else the last of all. */
static Statement find_edge(DagParser *parser, const Node *parent, const Node *child)
{
    Statement best = {0};
    bool best_names_both = false;
    VEC_EACH(stretch, &parser->stretches) {
        for (Statement each; next_of_stretch(parser, stretch, &each);) {
            if (each.command->run != run_parent && each.command->run != run_connect)
                continue;
            bool names = names_both(each, parent, child);
            if (names || !best_names_both)
                best = (Statement){.text = STR(""), .word = each.word, .place = each.place};
            best_names_both |= names;
        }
    }
    return best;
}

static void report_cycle(DagParser *parser)
{
    const Dag *dag = parser->dag;
    NodeIds cycle = graph_find_cycle(dag);
    VEC(const Node *) named = {0};
    VEC_EACH(id, &cycle) {
        if (dag->nodes.items[*id]->kind != NODE_JOIN)
            VEC_PUSH_IN(dag->arena, &named, dag->nodes.items[*id]);
    }
    if (!named.count)
        return;
    AUTO_BUF Buf path = {0};
    for (size_t i = 0; i < MIN(named.count, CYCLE_NODES_SHOWN); i++)
        buf_printf(&path, "%s -> ", named.items[i]->name.ptr);
    Statement closing = find_edge(parser, VEC_LAST(&named), named.items[0]);
    parser_report(parser, &closing, SEVERITY_ERROR, "dag-cycle",
                  "these nodes wait for each other in a cycle: %s%s%s", buf_cstr(&path),
                  named.count > CYCLE_NODES_SHOWN ? "... -> " : "", named.items[0]->name.ptr);
}

bool dag_read(Dag *dag, Arena *arena, const DagFiles *files, Error *err)
{
    *dag = (Dag){.arena = arena, .by_name = {.arena = arena}};
    DagParser parser = {
        .dag = dag, .categories = {.arena = arena}, .descriptions = {.arena = arena}, .err = err};
    err->message[0] = '\0';
    for (size_t i = 0; i < files->paths.count && !err->message[0]; i++) {
        const char *path = files->paths.items[i].ptr;
        DagScope scope = {.prefix = files->paths.count > 1 ? arena_printf(arena, "%zu.", i) : "",
                          .folder = files->use_dag_dir ? path_folder(arena, path)
                                    : files->folder    ? files->folder
                                                       : ""};
        parser_read_scope(&parser, &scope, path, NULL);
    }
    give_descriptions(dag, 0, &parser.descriptions, false);
    graph_finish(dag, &parser.edges);
    if (!parser.gave_up)
        report_cycle(&parser);
    VEC_FREE(&parser.stretches);
    buf_free(&parser.joined);
    arena_free(&parser.scratch);
    return !err->message[0];
}

/* A node that the DAG has since lost is passed over. */
static bool read_rescue_line(DagParser *parser, Statement *statement)
{
    bool done = statement_take(statement, "DONE");
    Str name, number;
    int64_t left = 0;
    if (!(done || statement_take(statement, "RETRY")) || !statement_next(statement, &name) ||
        !(done || (statement_next(statement, &number) && str_to_int(number, &left))))
        return parser_fail(parser, statement,
                           "a rescue file has only DONE NODE and RETRY NODE COUNT");
    Node *node = map_get(&parser->dag->by_name, name);
    if (!node)
        return parser_report(parser, statement, SEVERITY_WARNING, "unknown-node",
                             "the DAG has no such node");
    if (done)
        node->done = node->kind != NODE_FINAL;
    else
        node->retries_spent = node->retries - (int)MAX(0, MIN(left, node->retries));
    return true;
}

bool dag_apply_rescue(Dag *dag, const MacroSource *source, Error *err)
{
    DagParser parser = {.dag = dag, .err = err};
    err->message[0] = '\0';
    parser.lines = &(DagLines){source, str_skip_bom(source->text), 0};
    bool is_sound = true;
    for (Statement statement; is_sound && next_statement(&parser, &statement);)
        is_sound = read_rescue_line(&parser, &statement);
    buf_free(&parser.joined);
    return is_sound;
}

bool dag_read_rescue(Dag *dag, const char *path, Error *err)
{
    const MacroSource *source = open_source(&(DagParser){.dag = dag, .err = err}, path, NULL);
    return source && dag_apply_rescue(dag, source, err);
}
