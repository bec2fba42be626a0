#include "check/fix.h"

#include "base/escape.h"
#include "base/map.h"
#include "sys/file.h"

#include <sys/stat.h>
#include <unistd.h>

static int compare_edits(const void *left, const void *right)
{
    const Edit *a = left, *b = right;
    if (a->place.offset != b->place.offset)
        return a->place.offset < b->place.offset ? -1 : 1;
    return (a->length < b->length) - (a->length > b->length);
}

bool edits_apply(Buf *out, const Findings *findings, const MacroSource *source, Str part,
                 bool certain_only)
{
    size_t done = (size_t)(part.ptr - source->text.ptr), end = done + part.len;
    AUTO_VEC VEC(Edit) edits = {0};
    VEC_EACH(finding, findings) {
        const Edit *edit = &finding->edit;
        if (edit->place.source == source && edit->place.offset >= done &&
            edit->place.offset + edit->length <= end && (edit->certain || !certain_only))
            VEC_PUSH(&edits, *edit);
    }
    VEC_SORT(&edits, compare_edits);

    /* Of two that overlap, the second waits for the next check. */
    VEC_EACH(edit, &edits) {
        if (edit->place.offset < done)
            continue;
        buf_add(out, str_slice(source->text, done, edit->place.offset));
        buf_add_cstr(out, edit->text);
        done = edit->place.offset + edit->length;
    }
    buf_add(out, str_slice(source->text, done, end));
    return edits.count > 0;
}

static size_t add_diff_lines(Buf *diff, const char *mark, Str text)
{
    size_t count = 0;
    for (Str line; str_next_line(&text, &line); count++) {
        buf_add_cstr(diff, mark);
        escape_printable(diff, line);
        buf_add_char(diff, '\n');
    }
    return count;
}

static size_t add_diff(Buf *diff, const Findings *findings, const MacroSource *source)
{
    size_t changed = 0, gained = 0, number = 1;
    add_diff_lines(diff, "--- ", str_from(source->name));
    add_diff_lines(diff, "+++ ", str_from(source->name));
    for (Str rest = source->text, line; str_next_line(&rest, &line); number++) {
        AUTO_BUF Buf fixed = {0};
        AUTO_BUF Buf added = {0};
        if (!edits_apply(&fixed, findings, source, line, true))
            continue;
        size_t count = add_diff_lines(&added, "+", buf_str(&fixed));
        buf_printf(diff, "@@ -%zu +%zu,%zu @@\n", number, number + gained, count);
        add_diff_lines(diff, "-", line);
        buf_add(diff, buf_str(&added));
        gained += count - 1;
        changed++;
    }
    return changed;
}

/* A link stays a link, and the file keeps its permissions. */
static bool rewrite(const char *path, Str text, Error *err)
{
    AUTO_FREE char *real = realpath(path, NULL);
    struct stat status;
    if (!real || stat(real, &status) < 0 || access(real, W_OK) < 0)
        return fail_errno(err, "cannot change %s", path);
    if (!file_replace(real, text, status.st_mode & ACCESSPERMS, FILE_DURABLE, err))
        return false;
    bool owner_kept = geteuid() != 0 || chown(real, status.st_uid, status.st_gid) == 0;
    return (owner_kept && chmod(real, status.st_mode & ALLPERMS) == 0) ||
           fail_errno(err, "cannot restore the permissions of %s", path);
}

bool findings_fix(const Findings *findings, Buf *diff, size_t *changed_lines, Error *err)
{
    AUTO_MAP Map done = {0};
    *changed_lines = 0;
    VEC_EACH(finding, findings) {
        const MacroSource *source = finding->edit.place.source;
        if (!finding->edit.certain || source->kind != SOURCE_FILE ||
            strcmp(source->name, "-") == 0 || map_get(&done, str_from(source->name)))
            continue;
        map_put(&done, str_from(source->name), &done);
        AUTO_BUF Buf fixed = {0};
        edits_apply(&fixed, findings, source, source->text, true);
        if (!rewrite(source->name, buf_str(&fixed), err))
            return false;
        *changed_lines += add_diff(diff, findings, source);
    }
    return true;
}
