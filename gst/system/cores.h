/* How many cores this process may use. */
#pragma once

/* By its affinity, and by the CPU quota that it had at the first call. */
int spf_usable_cores(void);

/* The least quota of the process's control groups and their ancestors, under cgroup v1 or v2, in
 * cores and rounded up. G_MAXINT if there is none. /proc and /sys are looked for below `root`. */
int spf_cpu_quota(const char *root);
