/* Records another project's object, of which only its properties are known. */
#pragma once

#include "gst/store/provenance.h"

/* Adds those that differ from their defaults, and those of its children as "child::name". */
void spf_record_properties(SpfRecordedElement *record, GObject *object);
