/* The user's own pool, for the commands that ask its service for something. */
#pragma once

#include "client/client.h"
#include "listing/selection.h"

Client *pool_connect(StartWhen start, Error *err);

/*
 * For adding jobs. Inside a Slurm allocation they must run in it, so a local pool's service that
 * began elsewhere is replaced; or, if it is running jobs, this fails.
 */
Client *pool_connect_to_submit(Error *err);

/* Prints the warnings or findings of the last reply on standard error. */
void pool_print_notes(const Client *client);

/* Says so if the service uses another config than the one that the environment names. */
void pool_compare_config(const Client *client);

static inline void client_close_at_exit(Client **client)
{
    if (*client)
        client_close(*client);
}

#define AUTO_CLIENT __attribute__((cleanup(client_close_at_exit)))

/* Makes the change reach the selection's jobs. What it gains lives in the selection's arena. */
void change_select(Change *change, const Selection *selection);
