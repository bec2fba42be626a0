/* Reads a file of ads, and requires that what is written of them can be read again. */
#include "adio/reader.h"
#include "adio/writer.h"
#include "classad/lines.h"
#include "fuzz.h"
#include "sys/fd.h"

static void require_readable(const Ad *ad, AdFormat format)
{
    AUTO_BUF Buf text = {0};
    AdWriter writer = {.format = format};
    ad_writer_begin(&writer, &text);
    ad_writer_body(&writer, &text, ad);
    ad_writer_finish(&writer, &text);

    AUTO_AD_READER AdReader *reader = ad_reader_from_text(buf_str(&text), "written");
    Ad *again;
    Error err;
    if (ad_reader_next(reader, &again, &err))
        REQUIRE(again ? again->attrs.count <= ad->attrs.count : !ad->attrs.count);
}

/* How many attributes there are in all, or -1 for a broken file. */
static int64_t read_all(Arena *arena, const char *path, AdDirection direction)
{
    Error err;
    AUTO_AD_READER AdReader *reader = ad_reader_open(path, direction, &err);
    if (!reader)
        return -1;
    int64_t count = 0;
    for (Ad *ad; ad_reader_next(reader, &ad, &err);) {
        if (!ad)
            return count;
        if (direction == AD_READ_BACKWARDS || !ad_reader_is_cut(reader))
            count += (int64_t)ad->attrs.count;
        if (direction == AD_READ_BACKWARDS)
            continue;
        AUTO_BUF Buf stored = {0};
        ad_store(&stored, ad);
        REQUIRE(ad_load(arena, buf_str(&stored), NULL)->attrs.count == ad->attrs.count);
        for (AdFormat format = AD_FORMAT_LONG; format <= AD_FORMAT_NEW; format++)
            require_readable(ad, format);
    }
    REQUIRE(err.file[0] && err.line > 0);
    return -1;
}

void fuzz(Arena *arena, Str input)
{
    AUTO_CLOSE int fd = fuzz_descriptor(input);
    const char *path = arena_printf(arena, "/proc/self/fd/%d", fd);
    REQUIRE(read_all(arena, path, AD_READ_FORWARDS) == read_all(arena, path, AD_READ_BACKWARDS));
}
