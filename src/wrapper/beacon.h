/*
 * How a wrapper that has stopped its job gets the startd to hold it.
 *
 * The wrapper listens on an abstract socket, its beacon, whose name holds the usage and the limit.
 * The watcher, a cron job of the startd, finds beacons in /proc/net/unix, asks the kernel whose
 * each one is, and publishes the figures under that pid. A slot looks up its own job's JobPid.
 * A job that restarts from a checkpoint has a pid that the startd learns minutes later, so the
 * figures also go under the name of the slot, which the starter above that process has in its
 * arguments.
 *
 * A file would not do as well. A beacon is seen across users, though scratch folders are private;
 * it cannot speak for another process; and it ends with its wrapper, so none is left for the next
 * job of the slot. The watcher keeps no state, so it loses nothing if it is restarted.
 */
#pragma once

#include "base/error.h"
#include "policy/guard_report.h"

#include <sys/socket.h>
#include <sys/un.h>

/* Gives the length of the address. */
socklen_t abstract_address(struct sockaddr_un *address, Str name);

/* Whether `signal_fd`, a signalfd, brings the starter's order to stop within that time. */
bool await_order_to_stop(int signal_fd, int64_t patience_ms);

/*
 * Shows a beacon until `signal_fd`, a signalfd, brings the starter's order to stop. Fails if that
 * does not come in good time. `watcher` names its socket for tidings, or is NULL.
 */
bool beacon_show(Overrun overrun, const char *watcher, int signal_fd, Error *err);

/*
 * Appends the beacons now showing, as a line of an ad each. The third figure is the time.
 *
 *     PlimsollStopped = [p4711={129,128};]
 *     PlimsollStoppedSlots = [slot1_1={129,128,1798895004};]
 */
bool beacons_list(Buf *by_pid, Buf *by_slot, Error *err);
