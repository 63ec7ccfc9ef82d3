/* Makes keys unique where a list states none, and they are made from the names of files.
 *
 * If two different files give one key, every key gets its folder or its tar in front, as far as
 * those differ. A key that still comes again gets "-2", "-3" and so on. */
#pragma once

#include "gst/corpus/catalogue.h"

typedef struct SpfNaming SpfNaming;

SpfNaming *spf_naming_new(SpfCatalogue *catalogue);
void spf_naming_free(SpfNaming *naming);

/* A free key for the draft that is appended next. */
const char *spf_naming_claim(SpfNaming *naming, const SpfDraft *draft);
/* After the last entry. */
gboolean spf_naming_finish(SpfNaming *naming, GError **error);
