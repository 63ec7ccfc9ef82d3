#include "gst/formats/json.h"

#include <math.h>

static void append_quoted(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_string_append_c(out, '"');
    for (const char *c = valid; *c; c++) {
        if (*c == '"' || *c == '\\')
            g_string_append_printf(out, "\\%c", *c);
        else if (*c == '\t' || *c == '\n')
            g_string_append(out, *c == '\t' ? "\\t" : "\\n");
        else if ((guchar)*c < ' ')
            g_string_append_printf(out, "\\u%04x", *c);
        else
            g_string_append_c(out, *c);
    }
    g_string_append_c(out, '"');
}

static GString *begin_value(SpfJson *self, const char *name)
{
    if (self->in_one_line && self->depth && self->has_values)
        g_string_append_c(self->text, ',');
    if (!self->in_one_line && self->depth)
        g_string_append_printf(self->text, "%s\n%*s", self->has_values ? "," : "", 2 * self->depth,
                               "");
    if (name) {
        append_quoted(self->text, name);
        g_string_append(self->text, self->in_one_line ? ":" : " : ");
    }
    self->has_values = TRUE;
    return self->text;
}

void spf_json_open(SpfJson *self, const char *name, char bracket)
{
    g_string_append_c(begin_value(self, name), bracket);
    self->depth++;
    self->has_values = FALSE;
}

void spf_json_close(SpfJson *self, char bracket)
{
    self->depth--;
    if (!self->in_one_line)
        g_string_append_printf(self->text, "\n%*s", 2 * self->depth, "");
    g_string_append_c(self->text, bracket);
    self->has_values = TRUE;
}

void spf_json_string(SpfJson *self, const char *name, const char *text)
{
    if (text)
        append_quoted(begin_value(self, name), text);
    else
        g_string_append(begin_value(self, name), "null");
}

void spf_json_integer(SpfJson *self, const char *name, gint64 value)
{
    g_string_append_printf(begin_value(self, name), "%" G_GINT64_FORMAT, value);
}

void spf_json_number(SpfJson *self, const char *name, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof(text), "%.15g", value);
    if (!self->in_one_line || g_ascii_strtod(text, NULL) != value)
        g_ascii_dtostr(text, sizeof(text), value);
    if (!isfinite(value))
        spf_json_string(self, name, text);
    else
        g_string_append_printf(begin_value(self, name), "%s%s", text,
                               strpbrk(text, ".e") ? "" : ".0");
}

void spf_json_boolean(SpfJson *self, const char *name, gboolean value)
{
    g_string_append(begin_value(self, name), value ? "true" : "false");
}
