/* Reads JSON objects, through YAJL: one alone, or one on each line of a file. */
#pragma once

#include "gst/formats/node.h"

typedef struct SpfDocument SpfDocument;

/* The text must outlive the document. */
SpfDocument *spf_document_parse(const char *text, GError **error);
const SpfNode *spf_document_root(const SpfDocument *document);
void spf_document_free(SpfDocument *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfDocument, spf_document_free)

/* Workers parse the lines, and `take` gets them in order on this thread, until it fails. */
gboolean spf_read_json_lines(const char *path, int threads, SpfRowFunc take, gpointer data,
                             GError **error);
