/* Reads a -print-format file, and lists some ads with it. What follows a form feed is one of them.
 */
#include "listing/print_format.h"
#include "classad/lines.h"
#include "fuzz.h"

static const char *const samples[] = {
    "",
    "ClusterId = 12\nProcId = 3\nOwner = \"ada\"\nJobStatus = 2\nJobUniverse = 5\nQDate = "
    "1700000000\n"
    "Cmd = \"/bin/echo\"\nArgs = \"h\\303\\251 \\033[2J\"\nImageSize = 2500\nMemoryUsage = 130\n"
    "RemoteWallClockTime = 61.5\nShadowBday = 1700000100\nDAGNodeName = \"A\"\nDAGManJobId = 11\n",
    "ClusterId = 9223372036854775807\nProcId = -1\nOwner = 7\nJobStatus = 99\nJobUniverse = -5\n"
    "QDate = 9223372036854775807\nImageSize = 1e308\nMemoryUsage = real(\"NaN\")\n"
    "RemoteWallClockTime = -1e300\nShadowBday = -9223372036854775807\nServerTime = 9e18\nCmd = "
    "{1}\n",
};

static void discard(Buf *text)
{
    buf_clear(text);
}

void fuzz(Arena *arena, Str input)
{
    Error err;
    Selection selection = {.arena = arena};
    Surroundings surroundings = {0};
    Listing listing = {
        .layout = {.arena = arena, .printable = input.len % 2, .max_width = input.len % 3 * 20},
        .measured_rows = input.len % 5,
        .write = discard};
    if (print_format_read(FUZZ_MAIN_PATH, &listing, &selection, &surroundings, &err)) {
        Str own = str_skip(input, fuzz_main_file().len + 1);
        for (size_t i = 0; i <= COUNT_OF(samples); i++) {
            const Ad *ad = ad_load(arena, i < COUNT_OF(samples) ? str_from(samples[i]) : own, NULL);
            if (selection_matches(&selection, ad))
                listing_add(&listing, ad);
        }
        listing_finish(&listing);
    } else {
        REQUIRE(err.file[0]);
    }
    listing_close(&listing);
}
