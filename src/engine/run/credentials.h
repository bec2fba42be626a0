/*
 * A job's tokens and X.509 proxy. The user keeps the files current; the job has private copies in
 * its scratch folder, which a worker renews. Ads and messages have only their paths.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "classad/ad.h"

#define SCRATCH_CREDENTIALS ".condor_creds"

/* The paths that are not absolute are from the scratch folder. */
typedef struct {
    const char *source, *copy;
    const char *variable, *value; /* by which a program finds the copy */
    uint64_t copied_hash;         /* of what the source held then */
} Credential;

typedef VEC(Credential) Credentials;

/* The folder of `user`'s OAuth tokens. `knob` is SEC_CREDENTIAL_DIRECTORY_OAUTH, or empty. */
const char *credentials_folder(Arena *arena, const char *knob, const char *home, const char *user);

bool credentials_are_wanted(const Ad *job);

/* They live in the job ad's arena. It touches no file. */
Credentials credentials_list(const Ad *job, const char *folder);

/* Fails unless the source can be read and has something in it. */
bool credential_check(const Credential *credential, Error *err);

bool credentials_copy(const Credentials *all, const char *scratch, Error *err);

/* Copies those that have changed. A copy outlasts a source that is missing or empty. */
void credentials_renew(const Credentials *all, const char *scratch);

void credentials_remove(const Credentials *all, const char *scratch);

/* Adds NAME=VALUE for each. With no `scratch`, they name the user's own files. */
void credentials_add_variables(const Credentials *all, const char *scratch, Arena *arena,
                               StrVec *variables);

/* Whether `path` leads to one of the copies or to their folder, by whatever links. */
bool credentials_include(const Credentials *all, const char *scratch, const char *path);

/* The token that SERVICE+https:// or SERVICE.HANDLE+https:// asks for. It lives in `arena`. */
const char *credentials_token(const Credentials *all, const char *scratch, Str service,
                              Arena *arena, Error *err);

/* Takes their tokens and keys, and long parts of them, out of what a helper program said. */
void credentials_hide(const Credentials *all, const char *scratch, Error *err);
