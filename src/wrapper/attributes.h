/* What the config lines put into each slot's ad. It is all that the wrapper learns of the config.
 */
#pragma once

#define ATTR_STOPPED "PlimsollStopped"          /* from the watcher; see beacon.h */
#define ATTR_STALE_USAGE "PlimsollStaleUsage"   /* the job shows the usage of its last run */
#define ATTR_SITE_WRAPPER "PlimsollSiteWrapper" /* the USER_JOB_WRAPPER that the site has */
#define ATTR_LIMIT_POLICY "PlimsollLimitPolicy" /* CGROUP_MEMORY_LIMIT_POLICY */
#define ATTR_CUSTOM_LIMIT "PlimsollCustomLimit" /* CGROUP_HARD_MEMORY_LIMIT_EXPR */
