#include "gst/system/cores.h"

#include <glib.h>
#include <sched.h>
#include <string.h>

#define NO_QUOTA G_MAXINT

/* A file that cannot be read is empty. */
static char *read_text(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static gboolean lists_cpu(const char *controllers)
{
    g_auto(GStrv) names = g_strsplit(controllers, ",", -1);
    return g_strv_contains((const char *const *)names, "cpu");
}

/* Version 2 has "QUOTA PERIOD" in one file, and version 1 a file for each. No quota is "max" or
 * -1. */
static int quota_of_group(const char *folder, gboolean is_v2)
{
    g_autofree char *first = read_text(folder, is_v2 ? "cpu.max" : "cpu.cfs_quota_us");
    char *rest;
    const gint64 quota = g_ascii_strtoll(first, &rest, 10);
    g_autofree char *second = is_v2 ? g_strdup(rest) : read_text(folder, "cpu.cfs_period_us");
    const gint64 period = g_ascii_strtoll(second, NULL, 10);
    if (quota <= 0 || period <= 0)
        return NO_QUOTA;
    return (int)MIN((quota - 1) / period + 1, NO_QUOTA);
}

/* Lines are NUMBER:CONTROLLERS:GROUP, and that of version 2 names no controllers. */
static char *own_group(const char *root, gboolean is_v2)
{
    g_autofree char *text = read_text(root, "proc/self/cgroup");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 && (is_v2 ? !*fields[1] : lists_cpu(fields[1])))
            return g_strdup(fields[2]);
    }
    return g_strdup("/");
}

/* The folder `mount` shows the group `top`, which in a container need not be the root. */
static int quota_of_hierarchy(const char *mount, const char *top, const char *group, gboolean is_v2)
{
    const gsize length = g_str_equal(top, "/") ? 0 : strlen(top);
    const gboolean is_below = strncmp(group, top, length) == 0 && group[length] == '/';
    g_autofree char *path = g_strdup(is_below ? group + length : "");
    int least = quota_of_group(mount, is_v2);
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        g_autofree char *folder = g_build_filename(mount, path, NULL);
        const int quota = quota_of_group(folder, is_v2);
        least = MIN(least, quota);
    }
    return least;
}

/* A line of mountinfo is "ID PARENT DEVICE TOP FOLDER ... - TYPE SOURCE OPTIONS". */
static int quota_of_mount(const char *root, const char *line)
{
    const char *dash = strstr(line, " - cgroup");
    if (!dash)
        return NO_QUOTA;
    g_auto(GStrv) place = g_strsplit(line, " ", 6);
    g_auto(GStrv) kind = g_strsplit(dash + strlen(" - "), " ", 3);
    if (g_strv_length(place) < 6 || g_strv_length(kind) < 3)
        return NO_QUOTA;
    const gboolean is_v2 = g_str_equal(kind[0], "cgroup2");
    if (!is_v2 && !lists_cpu(kind[2]))
        return NO_QUOTA;

    /* Spaces and backslashes are written in octal. */
    g_autofree char *top = g_strcompress(place[3]);
    g_autofree char *folder = g_strcompress(place[4]);
    g_autofree char *mount = g_build_filename(root, folder, NULL);
    g_autofree char *group = own_group(root, is_v2);
    return quota_of_hierarchy(mount, top, group, is_v2);
}

int spf_cpu_quota(const char *root)
{
    g_autofree char *text = read_text(root, "proc/self/mountinfo");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    int least = NO_QUOTA;
    for (char **line = lines; *line; line++) {
        const int quota = quota_of_mount(root, *line);
        least = MIN(least, quota);
    }
    return least;
}

int spf_usable_cores(void)
{
    /* Reading the table of mounts may cost more than a short call computes. */
    static int known_quota;
    int quota = g_atomic_int_get(&known_quota);
    if (!quota) {
        quota = spf_cpu_quota("/");
        g_atomic_int_set(&known_quota, quota);
    }
    cpu_set_t set;
    const int cores = sched_getaffinity(0, sizeof(set), &set) == 0 ? CPU_COUNT(&set)
                                                                   : (int)g_get_num_processors();
    return CLAMP(cores, 1, quota);
}
