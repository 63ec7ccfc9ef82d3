/* Writing Kaldi matrices and vectors: the binary header, and the text form. */
#pragma once

#include <glib.h>

#define SPF_ARK_HEADER_BYTES 15

/* What precedes the values of a binary float or double matrix. */
void spf_ark_header(guint8 header[SPF_ARK_HEADER_BYTES], gboolean doubles, gint32 rows,
                    gint32 columns);

/* A text matrix is SPF_ARK_TEXT_OPEN, its rows and SPF_ARK_TEXT_CLOSE. */
#define SPF_ARK_TEXT_OPEN " ["
#define SPF_ARK_TEXT_CLOSE "]\n"
void spf_ark_append_text(GString *text, const float *values, gint64 rows, int columns);

#define SPF_ARK_VECTOR_HEADER_BYTES 10

/* What precedes the values of a binary float vector. */
void spf_ark_vector_header(guint8 header[SPF_ARK_VECTOR_HEADER_BYTES], gint32 size);

/* A text vector is SPF_ARK_VECTOR_OPEN, its values and SPF_ARK_TEXT_CLOSE. */
#define SPF_ARK_VECTOR_OPEN " [ "
void spf_ark_append_vector_text(GString *text, const float *values, gint64 size);

/* Appends a whole float vector, as it follows its key and a space in an archive. */
void spf_ark_append_vector(GString *bytes, const float *values, gint32 size, gboolean as_text);

/* Writes what printf's %.7g gives in the C locale, and returns its end. It may use
 * SPF_NUMBER_BYTES, and does not end the string. */
#define SPF_NUMBER_BYTES 24
char *spf_format_float(char *out, float value);
