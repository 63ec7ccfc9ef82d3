/* Every operation. Each becomes an element of the same name. */
#pragma once

#include "gst/engine/operation.h"

/* It ends with NULL. */
extern const SpfOperation *const spf_operations[];

/* NULL if there is none of that name. */
const SpfOperation *spf_operation_find(const char *name);
