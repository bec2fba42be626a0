/* Findings for programs: as a list, and as SARIF. */
#include "adio/json_build.h"
#include "check/output/output.h"

static json_t *finding_json(const Findings *findings, const Finding *finding)
{
    Origin origin = reported_origin(finding), exact = macro_place_origin(finding->place);
    AUTO_BUF Buf text = {0};
    json_t *via = json_array();
    for (const MacroLink *link = finding->via; link && json_array_size(via) < SHOWN_LINKS;
         link = link->outer) {
        add_link(&text, link);
        json_array_append_new(via, json_of_text(buf_cstr(&text)));
        buf_clear(&text);
    }
    json_t *fix =
        json_of_text(add_corrected_line(&text, findings, finding) ? buf_cstr(&text) : NULL);
    return json_pack("{so si si ss ss so so so si si so}", "file", json_of_text(origin.file ?: ""),
                     "line", origin.line, "column", origin.column, "severity",
                     severity_name(finding->severity), "kind", finding->kind, "message",
                     json_of_text(finding->message), "fix", fix, "help",
                     json_of_text(finding->advice), "exact_line", exact.line, "exact_column",
                     exact.column, "via", via);
}

void findings_render_json(Buf *out, const Findings *findings)
{
    size_t count = 0;
    buf_add_char(out, '[');
    VEC_EACH(finding, findings) {
        if (finding->repeats)
            continue;
        buf_add_cstr(out, count++ ? ",\n  " : "\n  ");
        json_append(out, finding_json(findings, finding));
    }
    buf_add_cstr(out, count ? "\n]\n" : "]\n");
}

static json_t *uri_of(const char *path)
{
    AUTO_BUF Buf uri = {0};
    buf_add_cstr(&uri, path[0] == '/' ? "file://" : "");
    for (path += strncmp(path, "./", 2) == 0 ? 2 : 0; *path; path++)
        buf_printf(&uri, ascii_is_word(*path) || strchr("/.-~", *path) ? "%c" : "%%%02X",
                   (unsigned char)*path);
    return json_string(buf_cstr(&uri));
}

static json_t *result_json(const Findings *findings, const Finding *finding)
{
    Origin origin = macro_place_origin(finding->place);
    AUTO_BUF Buf text = {0};
    AUTO_BUF Buf fixed = {0};
    buf_add_cstr(&text, finding->message);
    if (add_corrected_line(&fixed, findings, finding))
        buf_printf(&text, "\nfix: %s", buf_cstr(&fixed));
    else if (finding->advice)
        buf_printf(&text, "\nhelp: %s", finding->advice);
    json_t *region = origin.line ? json_pack("{si si}", "startLine", origin.line, "startColumn",
                                             MAX(origin.column, 1))
                                 : NULL;
    return json_pack("{ss ss s{so} s[{s{s{so} so*}}]}", "ruleId", finding->kind, "level",
                     severity_name(finding->severity), "message", "text",
                     json_of_text(buf_cstr(&text)), "locations", "physicalLocation",
                     "artifactLocation", "uri", uri_of(origin.file ?: ""), "region", region);
}

void findings_render_sarif(Buf *out, const Findings *findings)
{
    json_t *results = json_array(), *rules = json_array(), *seen = json_object();
    VEC_EACH(finding, findings) {
        if (!finding->repeats)
            json_array_append_new(results, result_json(findings, finding));
        if (!json_object_get(seen, finding->kind))
            json_array_append_new(rules, json_pack("{ss}", "id", finding->kind));
        json_object_set_new(seen, finding->kind, json_true());
    }
    json_decref(seen);
    json_append(out,
                json_pack("{ss ss s[{s{s{ss ss so}} ss so}]}", "$schema",
                          "https://json.schemastore.org/sarif-2.1.0.json", "version", "2.1.0",
                          "runs", "tool", "driver", "name", "plimsoll", "version", PLIMSOLL_VERSION,
                          "rules", rules, "columnKind", "unicodeCodePoints", "results", results));
    buf_add_char(out, '\n');
}
