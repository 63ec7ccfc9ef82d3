#include "gst/store/waventry.h"

#include "gst/formats/blob.h"

char *spf_shell_word(const char *text)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._-+,:";
    return text[strspn(text, plain)] ? g_shell_quote(text) : g_strdup(text);
}

char *spf_wav_entry_with_effects(const char *entry, const char *effects)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(64);
    const SpfBlob blob = spf_blob_parse(entry, strings);
    if (blob.kind == SPF_BLOB_COMMAND)
        return g_strdup_printf("%s sox -t wav - -t wav - %s |", entry, effects);

    /* Even in quotes, SoX takes a name for an option, a command, a URL or a pattern if it can. */
    const gboolean has_scheme = *entry != '/' && !blob.offset && strchr(entry, ':');
    const gboolean is_path = !has_scheme && !strchr("-|~", *entry);
    g_autofree char *path = g_strconcat(is_path ? "" : "./", entry, NULL);
    g_autofree char *word = spf_shell_word(path);
    if (blob.offset)
        return g_strdup_printf("wav-copy %s - | sox -t wav - -t wav - %s |", word, effects);
    return g_strdup_printf("sox %s%s -t wav - %s |", strpbrk(path, "*?[{\\") ? "--no-glob " : "",
                           word, effects);
}
