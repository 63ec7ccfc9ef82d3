#include "gst/store/excerpt.h"

#include "gst/formats/lines.h"

SpfExcerpt *spf_excerpt_copy(const SpfExcerpt *excerpt)
{
    SpfExcerpt *self = g_memdup2(excerpt, sizeof(*excerpt));
    self->cut_from = g_strdup(self->cut_from);
    self->recording = g_strdup(self->recording);
    return self;
}

void spf_excerpt_free(SpfExcerpt *self)
{
    g_free(self->cut_from);
    g_free(self->recording);
    g_free(self);
}

/* Seven decimals name a sample at any rate. */
static void append_seconds(GString *text, double seconds)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(text, " %s", g_ascii_formatd(number, sizeof(number), "%.7f", seconds));
    while (g_str_has_suffix(text->str, "0") && text->str[text->len - 2] != '.')
        g_string_truncate(text, text->len - 1);
}

char *spf_excerpt_print(const SpfExcerpt *self)
{
    GString *text = g_string_new(self->recording);
    append_seconds(text, self->start);
    append_seconds(text, self->end);
    if (self->channel >= 0)
        g_string_append_printf(text, " %d", self->channel);
    return g_string_free(text, FALSE);
}

SpfExcerpt *spf_excerpt_parse(const char *cut_from, const char *text)
{
    g_autofree char *line = g_strdup(text);
    char *rest = line;
    SpfExcerpt excerpt = {.cut_from = (char *)cut_from, .recording = spf_next_field(&rest)};
    const char *start = spf_next_field(&rest), *end = spf_next_field(&rest);
    const char *channel = spf_next_field(&rest);
    if (!end || !spf_parse_number(start, &excerpt.start) || !spf_parse_number(end, &excerpt.end))
        return NULL;
    excerpt.channel = channel ? (int)g_ascii_strtoll(channel, NULL, 10) : -1;
    return spf_excerpt_copy(&excerpt);
}
