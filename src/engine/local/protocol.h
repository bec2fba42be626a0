/*
 * Between the service and the guard of a local slot. Each guard has a folder in GUARDS_FOLDER.
 *
 * A guard serves one connection at a time, and reads it to its end before it takes the next. So an
 * order that a service sent as it died is carried out before the next service is greeted, and the
 * greeting, which is a journal of all that is not committed, leaves nothing out. Each later frame
 * from the guard holds journal entries.
 *
 * A frame from the service is a Request, the serial of the last report committed, and the operands.
 */
#pragma once

#define GUARDS_FOLDER "guards"

#define GUARD_SOCKET "socket"
#define GUARD_JOURNAL "journal"
#define GUARD_LOG "log" /* its standard error */

/* The service makes the socket and connects, then starts the guard with it as this descriptor. */
enum { GUARD_LISTEN_FD = 3 };

typedef enum {
    REQUEST_CONFIGURE, /* settings; the first on every connection */
    REQUEST_START,     /* an order */
    REQUEST_UPDATE,    /* an order */
    REQUEST_STOP,      /* a run and a StopManner */
    REQUEST_FORGET,    /* only the serial */
    REQUEST_LEASE,     /* a run and a LeaseOrder */
} Request;
