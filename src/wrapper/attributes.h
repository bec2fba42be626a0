/* What the config lines and the watcher put into each slot's ad. */
#pragma once

/* This is all that the wrapper learns of the config. */
#define ATTR_STALE_USAGE "PlimsollStaleUsage"   /* the job shows the usage of its last run */
#define ATTR_SITE_WRAPPER "PlimsollSiteWrapper" /* the USER_JOB_WRAPPER that the site has */
#define ATTR_LIMIT_POLICY "PlimsollLimitPolicy" /* CGROUP_MEMORY_LIMIT_POLICY */
#define ATTR_CUSTOM_LIMIT "PlimsollCustomLimit" /* CGROUP_HARD_MEMORY_LIMIT_EXPR */
#define ATTR_WARN_ONLY "PlimsollWarnOnly"       /* PLIMSOLL_WARN_ONLY */

/* See beacon.h. */
#define ATTR_STOPPED "PlimsollStopped"
#define ATTR_STOPPED_SLOTS "PlimsollStoppedSlots"

/* See tidings.h. */
#define ATTR_VERSION "PlimsollVersion"
#define ATTR_WATCHER "PlimsollWatcher"
#define ATTR_STOP_COUNT "PlimsollStopCount"
#define ATTR_WARNING_COUNT "PlimsollWarningCount"
#define ATTR_POLICY_ERROR "PlimsollPolicyError"
