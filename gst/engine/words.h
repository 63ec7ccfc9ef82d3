/* The type of a property that is a list of strings. Its values are a GStrv. */
#pragma once

#include <glib-object.h>

GType spf_words_get_type(void);
