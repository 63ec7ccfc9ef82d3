/* Takes the commands out of a catalogue whose work we can do, which saves processes for each
 * utterance. A command that the shell would do more with than split into words is left alone. */
#pragma once

#include "gst/corpus/catalogue.h"
#include "gst/corpus/listoptions.h"

void spf_bypass_commands(SpfCatalogue *catalogue, SpfBypass bypass);

/* If a command only decodes one FLAC file to its output, the path of that file; otherwise NULL. */
char *spf_bypassed_flac_file(const char *command);
