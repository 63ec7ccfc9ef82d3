/* The order of a shuffled epoch. */
#pragma once

#include "gst/corpus/catalogue.h"

/* A rank from 0 to 1 for each entry, to sort by. It is drawn from the entry's key alone, unless
 * the entries lie in more than a few files with many in each, such as tars. Those files are
 * shuffled instead, and a few at a time are read front to back. */
double *spf_shuffle_ranks(const SpfCatalogue *catalogue, guint64 seed, guint64 epoch);
