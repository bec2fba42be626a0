#include "adio/reader.h"

#include "adio/frames.h"
#include "adio/json.h"
#include "adio/long_form.h"
#include "adio/xml.h"
#include "sys/fd.h"
#include "sys/file.h"

#include <sys/stat.h>

struct AdReader {
    char *file_name;
    Window window;
    AdFormat format;
    AdDirection direction;
    Arena arena; /* of the current ad */
    int ad_line;
    LongForm long_form;
    bool in_list;
};

static char first_mark(Str text)
{
    text = str_trim_left(text);
    return (char)(text.len ? text.ptr[0] : '\0');
}

static AdFormat detect_format(Str text)
{
    char second = first_mark(str_skip(str_trim_left(text), 1));
    switch (first_mark(text)) {
    case '<':
        return AD_FORMAT_XML;
    case '[':
        return second == '{' || second == ']' ? AD_FORMAT_JSON : AD_FORMAT_NEW;
    case '{':
        return second == '"' ? AD_FORMAT_JSON_LINES : AD_FORMAT_NEW;
    case '/':
        return AD_FORMAT_NEW;
    default:
        return AD_FORMAT_LONG;
    }
}

static AdReader *reader_new(const char *file_name, int fd)
{
    AdReader *reader = xcalloc(1, sizeof *reader);
    reader->file_name = xstrdup(file_name);
    reader->window = (Window){.file_name = reader->file_name, .fd = fd, .line = 1};
    return reader;
}

static void begin(AdReader *reader)
{
    reader->window.unread = str_skip_bom(reader->window.unread);
    reader->format = detect_format(reader->window.unread);
}

AdReader *ad_reader_from_text(Str text, const char *file_name)
{
    AdReader *reader = reader_new(file_name, -1);
    reader->window.unread = text;
    reader->window.is_last = true;
    begin(reader);
    return reader;
}

static void turn_backwards(AdReader *reader)
{
    Window *window = &reader->window;
    struct stat status;
    if (reader->format != AD_FORMAT_LONG || fstat(window->fd, &status) < 0 ||
        !S_ISREG(status.st_mode) || !status.st_size)
        return;
    reader->direction = AD_READ_BACKWARDS;
    *window = (Window){window->file_name, window->fd, window->bytes, .offset = status.st_size};
}

AdReader *ad_reader_adopt(int fd, Str head, const char *file_name, Error *err)
{
    AdReader *reader = reader_new(file_name, fd);
    buf_add(&reader->window.bytes, head);
    reader->window.unread = buf_str(&reader->window.bytes);
    if (window_extend(&reader->window, err)) {
        begin(reader);
        if (reader->format != AD_FORMAT_LONG || long_form_check_typing(&reader->window, err))
            return reader;
    }
    ad_reader_close(reader);
    return NULL;
}

AdReader *ad_reader_open(const char *path, AdDirection direction, Error *err)
{
    int fd = file_open_input(path);
    const char *file_name = strcmp(path, "-") == 0 ? "standard input" : path;
    if (fd < 0) {
        fail_errno(err, "cannot read %s", file_name);
        return NULL;
    }
    AdReader *reader = ad_reader_adopt(fd, STR(""), file_name, err);
    if (reader && direction == AD_READ_BACKWARDS)
        turn_backwards(reader);
    return reader;
}

/* On failure, `err->line` counts from the start of `text`. */
static Ad *read_record(Arena *arena, Str text, Error *err)
{
    const Expr *expr = expr_parse_as(arena, text, SYNTAX_NEW, err);
    if (expr && expr->kind == EXPR_RECORD)
        return arena_copy(arena, expr->record, sizeof(Ad));
    if (expr)
        fail(err, "this is not an ad");
    Window before = {.unread = text, .line = 1};
    window_pass(&before, expr_error_offset(err));
    err->line = before.line;
    return NULL;
}

static bool next_framed(AdReader *reader, Ad **ad, Error *err)
{
    Window *window = &reader->window;
    Str frame;
    arena_reset(&reader->arena);
    if (!frame_next(window, reader->format, &reader->in_list, &frame, err))
        return false;
    if (!frame.len)
        return true;

    reader->ad_line = window->line;
    if (reader->format == AD_FORMAT_XML)
        *ad = xml_read_ad(&reader->arena, frame, err);
    else if (reader->format == AD_FORMAT_NEW)
        *ad = read_record(&reader->arena, frame, err);
    else
        *ad = json_read_ad(&reader->arena, frame, err);
    if (!*ad) {
        window_count_lines(window, (size_t)MAX(err->line - 1, 0));
        error_locate(err, window_origin(window));
        return false;
    }
    window_pass(window, frame.len);
    return true;
}

bool ad_reader_next(AdReader *reader, Ad **ad, Error *err)
{
    *ad = NULL;
    if (reader->format != AD_FORMAT_LONG)
        return next_framed(reader, ad, err);
    if (reader->direction == AD_READ_BACKWARDS)
        return long_form_previous(&reader->long_form, &reader->window, &reader->arena, ad, err);
    return long_form_next(&reader->long_form, &reader->window, &reader->arena, ad, &reader->ad_line,
                          err);
}

Origin ad_reader_origin(const AdReader *reader)
{
    return (Origin){.file = reader->file_name, .line = reader->ad_line};
}

bool ad_reader_is_cut(const AdReader *reader)
{
    return long_form_is_cut(&reader->long_form);
}

AdFormat ad_reader_format(const AdReader *reader)
{
    return reader->format;
}

AdDirection ad_reader_direction(const AdReader *reader)
{
    return reader->direction;
}

size_t ad_reader_junk(const AdReader *reader, Origin *first)
{
    *first = (Origin){.file = reader->file_name, .line = reader->long_form.first_junk_line};
    return reader->long_form.junk;
}

void ad_reader_close(AdReader *reader)
{
    if (!reader)
        return;
    fd_close(&reader->window.fd);
    buf_free(&reader->window.bytes);
    arena_free(&reader->arena);
    free(reader->file_name);
    free(reader);
}

Ad *ad_read_file(Arena *arena, const char *path, Error *err)
{
    AUTO_AD_READER AdReader *reader = ad_reader_open(path, AD_READ_FORWARDS, err);
    Ad *ad;
    if (!reader || !ad_reader_next(reader, &ad, err))
        return NULL;
    if (!ad) {
        fail(err, "%s holds no ad", reader->file_name);
        return NULL;
    }
    return ad_copy(arena, ad);
}
