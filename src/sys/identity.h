/* Who and where this process is. Both strings last as long as the process. */
#pragma once

const char *user_name(void);
const char *host_name(void);
