/* Keeps the wheel's GStreamer apart from the system's. bundle.py makes libgstreamer call these two
 * functions in the place of g_getenv() and g_dgettext(). So the environment stays as it is, for
 * another GStreamer in this process and for the commands that it starts. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char stock_plugins[PATH_MAX], our_plugin[PATH_MAX], no_cache[PATH_MAX];

static __attribute__((constructor)) void find_plugins(void)
{
    Dl_info self;
    char folder[PATH_MAX];
    if (!dladdr(stock_plugins, &self) || !realpath(self.dli_fname, folder))
        return;
    const int length = (int)(strrchr(folder, '/') - folder);
    snprintf(stock_plugins, PATH_MAX, "%.*s/plugins", length, folder);
    /* Nothing can be made below a file. It is two levels down, because GStreamer changes the mode
     * of whatever it finds in the place of the cache's folder. */
    snprintf(no_cache, PATH_MAX, "%.*s/symbols.txt/none/registry", length, folder);
    /* speechfeat-merge holds the elements itself, and their types can be registered only once. */
    if (strcmp(program_invocation_short_name, "speechfeat-merge") != 0)
        snprintf(our_plugin, PATH_MAX, "%.*s/gstreamer-1.0", length, folder);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

const char *speechfeat_wheel_getenv(const char *name)
{
    if (starts_with(name, "GST_PLUGIN_SYSTEM_PATH"))
        return stock_plugins;
    if (starts_with(name, "GST_PLUGIN_PATH"))
        return our_plugin;
    /* The few plugins load at once, so they need no scanner and no cache. */
    if (strcmp(name, "GST_REGISTRY_FORK") == 0)
        return "no";
    if (strcmp(name, "GST_REGISTRY_1_0") == 0)
        return no_cache;
    if (starts_with(name, "GST_REGISTRY") || starts_with(name, "GST_PLUGIN") ||
        starts_with(name, "GST_TRACER"))
        return NULL;
    return getenv(name);
}

/* Every launch line goes through GStreamer's parser, so its message is the one place for a remedy.
 */
const char *speechfeat_wheel_dgettext(const char *domain, const char *message)
{
    if (strcmp(message, "no element \"%s\"") == 0)
        return "no element \"%s\" in speechfeat's wheel (speechfeat-inspect lists what it has; for "
               "the system's GStreamer and its elements, install speechfeat from source, as "
               "docs/install.md says)";
    return message;
}
