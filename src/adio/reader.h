/*
 * Reads ads one at a time, in memory that does not grow with the file. The format is found from
 * the first bytes.
 *
 *     AdReader *reader = ad_reader_open(path, AD_READ_FORWARDS, err);
 *     Ad *ad;
 *     while (ad_reader_next(reader, &ad, err) && ad) ...
 */
#pragma once

#include "adio/format.h"
#include "classad/ad.h"

typedef struct AdReader AdReader;

typedef enum {
    AD_READ_FORWARDS,
    AD_READ_BACKWARDS, /* last ad first, as condor_history does; only a long-form regular file can
                          be read so, and anything else is read forwards */
} AdDirection;

enum { AD_MAX_BYTES = 16 << 20 }; /* of one ad's text */

/* A `path` of "-" is standard input. */
AdReader *ad_reader_open(const char *path, AdDirection direction, Error *err);

/* Takes over `fd`, even on failure. `head` is what has been read from it already, and is copied. */
AdReader *ad_reader_adopt(int fd, Str head, const char *file_name, Error *err);

/* Reads text that is in memory. Both arguments must outlive the reader. */
AdReader *ad_reader_from_text(Str text, const char *file_name);

/*
 * Sets `*ad` to the next ad, or to NULL at the end. The ad may be changed, and its arena used for
 * scratch; both are gone at the next call (see ad_copy). Fails, naming the file and line, if the
 * file cannot be read or its JSON, XML or brackets are broken.
 */
bool ad_reader_next(AdReader *reader, Ad **ad, Error *err);

/* Where the last ad began. Reading backwards, the line is not known. */
Origin ad_reader_origin(const AdReader *reader);

/*
 * Whether the last ad, read forwards, reached the end of the file with no banner although earlier
 * ones had them: it is from a history that was cut short, or is still being written. Reading
 * backwards leaves such an ad out, as condor_history does.
 */
bool ad_reader_is_cut(const AdReader *reader);

AdFormat ad_reader_format(const AdReader *reader);
AdDirection ad_reader_direction(const AdReader *reader);

/* How many lines so far were not "Name = value" and were skipped, and where the first was. */
size_t ad_reader_junk(const AdReader *reader, Origin *first);

/* Takes NULL. */
void ad_reader_close(AdReader *reader);

static inline void ad_reader_close_at_exit(AdReader **reader)
{
    ad_reader_close(*reader);
}

#define AUTO_AD_READER __attribute__((cleanup(ad_reader_close_at_exit)))

/* The first ad of a file, such as .job.ad, copied into `arena`. Fails if there is none. */
Ad *ad_read_file(Arena *arena, const char *path, Error *err);
