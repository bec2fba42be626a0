#include "client/ad_file.h"

#include "client/warning.h"

bool ad_file_next(AdReader *reader, size_t *count, Ad **ad, Error *err)
{
    if (!ad_reader_next(reader, ad, err))
        return false;
    if (*ad) {
        ++*count;
        return true;
    }
    Origin first;
    size_t skipped = ad_reader_junk(reader, &first);
    if (!skipped)
        return true;
    if (!*count)
        return fail_at(err, first, "this is not a file of ads: expected lines of Name = value");
    error_set(err, first, 0, "skipped %zu line%s not of the form Name = value", skipped,
              skipped == 1 ? "" : "s");
    warning_give(err);
    return true;
}
