/* The one adapter from an operation to pads. It has no hooks: all that differs between the
 * computing elements is in their operations. */
#pragma once

#include "gst/engine/operation.h"

/* The type of the element for an operation, which is made on first use. */
GType spf_filter_type_for(const SpfOperation *operation);

/* The operation of an element, or NULL if it is not one of these. */
const SpfOperation *spf_filter_get_operation(gpointer element);
