/* Moving files from and to URLs, in a worker. No error gives a URL's secrets away. */
#pragma once

#include "engine/run/run.h"

typedef struct {
    const char *url, *path;
} UrlFile;

typedef VEC(UrlFile) UrlFiles;

typedef struct {
    const Run *run;
    bool is_upload;
    const char *folder; /* for a plugin's own files; it is made if it is needed */
    const char *draft;  /* as for a Tool */
} UrlMove;

/* Downloads stop at the first that fails; uploads go on. The error is that of the first. */
bool url_move_all(const UrlMove *move, const UrlFiles *files, Error *err);

/* The rest is for the ways of moving. */

/* Puts "cannot download URL" or its like before the error, and yields false. */
bool url_move_fail(const UrlMove *move, const char *url, Error *err);

/* Of "SERVICE+https://...", gives "https", and in `service` what names the token, or nothing. */
Str url_method(const char *url, Str *service);

/* url_curl.c */
bool curl_serves(Str scheme);
bool curl_move(const UrlMove *move, UrlFile file, Error *err);

/* url_plugin.c: HTCondor's file transfer plugins. */
typedef struct {
    const char *path;
    bool takes_lists; /* else it is called with a source and a destination */
} Plugin;

/* `plugin->path` is NULL if none serves the scheme. */
bool plugin_find(const UrlMove *move, Str scheme, Plugin *plugin, Error *err);
bool plugin_move(const UrlMove *move, Plugin plugin, const UrlFiles *files, Error *err);
