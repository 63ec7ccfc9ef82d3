/* The plugin is a shim over libspeechfeat, so that it shares its types with an application that
 * links the library. */
#include "gst/app/speechfeat.h"

#define PACKAGE "speechfeat"

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, speechfeat,
                  "Speech features and augmentation with Kaldi's numbers", speechfeat_register,
                  SPF_VERSION, "MIT/X11", PACKAGE, "Unknown package origin")
