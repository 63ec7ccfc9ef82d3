/* The plugin is a shim over libspeechfeat, so that it shares its types with an application that
 * links the library. */
#include "gst/app/plugin.h"

#define PACKAGE "speechfeat"

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, speechfeat, SPF_PLUGIN_DESCRIPTION,
                  speechfeat_private_plugin_init, SPF_VERSION, SPF_PLUGIN_LICENSE, PACKAGE,
                  SPF_PLUGIN_ORIGIN)
