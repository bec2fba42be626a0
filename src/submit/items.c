#include "submit/items.h"

#include "base/plain_text.h"
#include "base/utf8.h"
#include "base/words.h"
#include "submit/table.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/spawn.h"

#include <errno.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ITEMS_MAX_BYTES = 512 << 20, DOUBTED_BYTES = 64 << 10, HEADER_BYTES = 64 << 10 };

/* These follow the statement's own variables in the scope. */
static const char *const counter_names[QUEUE_COUNTERS] = {"Process", "ProcId", "Step", "Row",
                                                          "ItemIndex"};

static bool next_row(Str *rows, Str *row)
{
    while (str_next_line(rows, row)) {
        *row = str_trim(*row);
        if (row->len)
            return true;
    }
    return false;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* As in a shell, a folder that is missing or closed to us has no matches. A failing disk is worse.
 */
static int is_fatal_to_glob(const char *path, int code)
{
    (void)path;
    return code != ENOENT && code != ENOTDIR && code != EACCES && code != ELOOP &&
           code != ENAMETOOLONG;
}

static bool add_match(Buf *rows, Str path, Error *err)
{
    if (str_find_char(path, '\n') >= 0)
        return fail(err, "the name `" STR_FMT "` has a line break, which no item can",
                    STR_ARG(path));
    buf_add(rows, path);
    buf_add_char(rows, '\n');
    return true;
}

/* Each pattern's matches in byte order, and no name twice. A folder's name ends in a slash. */
static bool match_patterns(Arena *arena, const Queue *queue, Str *matches, Error *err)
{
    AUTO_BUF Buf rows = {0};
    AUTO_ARENA Arena scratch = {0};
    Map seen = {.arena = &scratch};
    for (Str patterns = queue->source, pattern; next_row(&patterns, &pattern);) {
        __attribute__((cleanup(globfree))) glob_t found = {0};
        const char *text = arena_cstr(&scratch, pattern);
        int result = glob(text, GLOB_MARK | GLOB_NOSORT, is_fatal_to_glob, &found);
        if (result == GLOB_NOMATCH)
            continue;
        if (result != 0)
            return fail_errno(err, "cannot look for %s", text);
        qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), compare_paths);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            Str path = arena_str(&scratch, str_from(found.gl_pathv[i]));
            QueueForm barred =
                str_ends_with(path, STR("/")) ? QUEUE_MATCHING_FILES : QUEUE_MATCHING_FOLDERS;
            if (queue->form == barred || map_get(&seen, path))
                continue;
            map_put(&seen, path, &seen);
            if (!add_match(&rows, path, err))
                return false;
        }
    }
    *matches = arena_str(arena, buf_str(&rows));
    return true;
}

static bool run_command(Arena *arena, Str command, size_t limit_bytes, Str *rows, Error *err)
{
    StrVec words = {0};
    if (!words_split_quoted(arena, command, &words, err))
        return false;
    const char **argv = ARENA_ARRAY(arena, const char *, words.count + 1);
    for (size_t i = 0; i < words.count; i++)
        argv[i] = words.items[i].ptr;
    Buf output = {0};
    if (spawn_capture(argv, limit_bytes, &output, err)) {
        *rows = arena_take(arena, output.ptr, output.len);
        return true;
    }
    buf_free(&output);
    return err->code == EFBIG ? fail(err, "%s writes more than the limit of %s", argv[0],
                                     size_text((int64_t)limit_bytes).text)
                              : false;
}

static bool load_rows(SubmitFile *file, const Queue *queue, Str *rows, Error *err)
{
    Arena *arena = file->macros.arena;
    size_t limit_bytes = ITEMS_MAX_BYTES - MIN(file->item_bytes, ITEMS_MAX_BYTES);
    switch (queue->form) {
    case QUEUE_COUNT_ONLY:
        *rows = STR("-");
        return true;
    case QUEUE_LISTED:
        *rows = queue->source;
        return true;
    case QUEUE_FROM_FILE:
        return file_read(arena, queue->source.ptr, limit_bytes, rows, err);
    case QUEUE_FROM_COMMAND:
        return file->source.allow_commands
                   ? run_command(arena, queue->source, limit_bytes, rows, err)
                   : fail(err, "commands are not allowed here");
    default:
        return match_patterns(arena, queue, rows, err);
    }
}

/* Makes the bounds count from the start, and returns how many rows they select. */
static int64_t resolve_slice(Slice *slice, Str rows)
{
    int64_t count = 0;
    bool needs_all = slice->start < 0 || slice->stop < 0;
    for (Str row; next_row(&rows, &row);) {
        /* There is no need to count on, once it is clear that there are too many. */
        if (++count > QUEUE_MAX_JOBS && !needs_all &&
            (count - slice->start) / slice->step > QUEUE_MAX_JOBS)
            break;
    }
    slice->start = slice->start < 0 ? MAX(0, slice->start + count) : slice->start;
    slice->stop = slice->stop < 0 ? slice->stop + count : MIN(slice->stop, count);
    return slice->stop > slice->start ? divide_up(slice->stop - slice->start, slice->step) : 0;
}

static void start(QueueCursor *cursor, SubmitFile *file, const Queue *queue, Table items)
{
    Arena *arena = file->macros.arena;
    StrVec names = items.names;
    *cursor = (QueueCursor){
        .scope = {.set = &file->macros, .bounded = true, .bound = queue->bound},
        .queue = queue,
        .rows = items.rows,
        .doubt = items.doubt,
        .slice = queue->slice,
        .row = -1,
        .step = queue->count - 1,
    };
    cursor->job_count = queue->count * resolve_slice(&cursor->slice, cursor->rows);

    MacroLive *live = ARENA_ARRAY(arena, MacroLive, names.count + COUNT_OF(counter_names));
    for (size_t i = 0; i < names.count; i++)
        live[i].name = names.items[i];
    cursor->variable_count = cursor->scope.live_count = names.count;
    /* A file may take a counter's name for a variable of its own, and then it is out of scope. */
    size_t end = names.count + COUNT_OF(counter_names);
    for (size_t i = 0; i < COUNT_OF(counter_names); i++) {
        Str name = str_from(counter_names[i]);
        size_t place = macro_find(&cursor->scope, name) ? --end : cursor->scope.live_count++;
        cursor->counters[i] = &live[place];
        live[place].name = name;
    }
    cursor->scope.live = live;
}

static bool lay_out(Table *items, SubmitFile *file, const Queue *queue, Str rows, Error *err)
{
    *items = (Table){.names = queue->variables, .rows = str_skip_bom(rows)};
    return !queue->is_table || table_read(items, file->macros.arena, queue, items->rows, err);
}

static bool read_rows(SubmitFile *file, const Queue *queue, Str *rows, Error *err)
{
    if (load_rows(file, queue, rows, err))
        return true;
    return file->item_bytes >= MIB &&
           fail_context(err, NO_ORIGIN, "after earlier items took %s of the %s allowed",
                        size_text((int64_t)file->item_bytes).text, size_text(ITEMS_MAX_BYTES).text);
}

bool queue_open(QueueCursor *cursor, SubmitFile *file, const Queue *queue, Error *err)
{
    Str rows;
    Table items;
    if (!read_rows(file, queue, &rows, err) ||
        (queue->form == QUEUE_FROM_FILE && !plain_text_check(rows, queue->source.ptr, err)) ||
        (queue->form == QUEUE_FROM_COMMAND && !plain_text_check(rows, NULL, err)) ||
        !lay_out(&items, file, queue, rows, err))
        return fail_context(err, macro_place_origin(queue->place), "queue");
    file->item_bytes += rows.len;
    start(cursor, file, queue, items);
    return true;
}

const char *queue_doubt(const QueueCursor *cursor, Arena *arena)
{
    Str rows = cursor->rows, row;
    size_t offset;
    if (cursor->doubt || !next_row(&rows, &row))
        return cursor->doubt;
    if (cursor->variable_count > 1 && str_find_char(row, ';') >= 0 && str_find_char(row, ',') < 0 &&
        !cursor->queue->is_table)
        return "queue: commas or blanks part the fields of an item, and semicolons do not";
    const Lookalike *lookalike =
        utf8_find_lookalike(str_slice(cursor->rows, 0, DOUBTED_BYTES), &offset);
    return lookalike ? arena_printf(arena, "queue: an item has a %s where `%s` may be meant",
                                    lookalike->name, lookalike->plain)
                     : NULL;
}

/* One separator ends each field but the last, which takes the rest of the row. */
static void split_row(QueueCursor *cursor, Str row)
{
    const TableLayout *layout = &cursor->queue->layout;
    bool is_exact = (cursor->queue->is_table && !layout->parts_at_blanks) ||
                    str_find(row, STR(FIELD_SEPARATOR)) >= 0;
    ShortText loose = table_loose_separators(layout);
    const char *separators = is_exact ? FIELD_SEPARATOR : loose.text;
    for (size_t i = 0; i < cursor->variable_count; i++) {
        size_t len = i + 1 == cursor->variable_count ? row.len : 0;
        while (len < row.len && !strchr(separators, row.ptr[len]))
            len++;
        Str field = str_slice(row, 0, len), rest = str_skip(row, len + 1);
        cursor->scope.live[i].value = layout->keeps_blanks ? field : str_trim(field);
        row = layout->keeps_blanks ? rest : str_trim_left(rest);
    }
}

static bool next_selected_row(QueueCursor *cursor, Str *row)
{
    const Slice *slice = &cursor->slice;
    while (++cursor->row < slice->stop && next_row(&cursor->rows, row)) {
        if (cursor->row >= slice->start && (cursor->row - slice->start) % slice->step == 0)
            return true;
    }
    return false;
}

static Str number_text(char (*room)[QUEUE_NUMBER_BYTES], int64_t number)
{
    char *end = *room + sizeof *room, *at = end;
    do {
        *--at = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    return (Str){at, (size_t)(end - at)};
}

bool queue_next(QueueCursor *cursor, int32_t proc)
{
    if (cursor->queue->count == 0)
        return false;
    if (++cursor->step >= cursor->queue->count) {
        if (!next_selected_row(cursor, &cursor->current))
            return false;
        cursor->step = 0;
    }
    MacroLive **counters = cursor->counters;
    counters[0]->value = counters[1]->value = number_text(&cursor->numbers[0], proc);
    counters[2]->value = number_text(&cursor->numbers[1], cursor->step);
    counters[3]->value = counters[4]->value = number_text(&cursor->numbers[2], cursor->row);
    split_row(cursor, cursor->current);
    return true;
}

/* A pipe is left unread, since its rows could not be read again. */
static bool read_column_names(Arena *arena, const Queue *queue, StrVec *names)
{
    struct stat facts;
    const char *path = queue->source.ptr;
    if (queue->form != QUEUE_FROM_FILE || strcmp(path, "-") == 0 || stat(path, &facts) != 0 ||
        !S_ISREG(facts.st_mode))
        return false;
    AUTO_CLOSE int fd = file_open_input(path);
    char *head = arena_alloc(arena, HEADER_BYTES);
    ssize_t length = pread(fd, head, HEADER_BYTES, 0);
    Error reported_later;
    return length > 0 &&
           table_read_names(names, arena, queue, str_skip_bom((Str){head, (size_t)length}),
                            &reported_later);
}

MacroScope queue_sample(SubmitFile *file, const Queue *queue)
{
    QueueCursor cursor;
    Table items = {.names = queue->variables};
    Error reported_later;
    if (queue->form == QUEUE_LISTED)
        lay_out(&items, file, queue, queue->source, &reported_later);
    bool lacks_names = queue->form != QUEUE_LISTED && queue->is_table &&
                       !queue->layout.has_no_header &&
                       !read_column_names(file->macros.arena, queue, &items.names);
    start(&cursor, file, queue, items);
    cursor.scope.stand_in = lacks_names ? STR("1") : STR("");
    bool known = queue_next(&cursor, 0);
    for (size_t i = 0; i < cursor.scope.live_count; i++) {
        MacroLive *live = &cursor.scope.live[i];
        live->value = known                       ? arena_str(file->macros.arena, live->value)
                      : i < cursor.variable_count ? STR("1")
                                                  : STR("0");
    }
    return cursor.scope;
}
