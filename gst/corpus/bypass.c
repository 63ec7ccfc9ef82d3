#include "gst/corpus/bypass.h"

#include "gst/formats/limits.h"

/* In a form, this word stands for the file. */
#define FILE_WORD "FILE"

/* Commands that give a file's samples unchanged. Only wav-copy takes an offset after the name. */
static const struct {
    const char *words[9];
    gboolean takes_offset;
    gboolean needs_lossless; /* another decoder would give other samples */
} copies[] = {
    {{"cat", FILE_WORD}},
    {{"wav-copy", FILE_WORD, "-"}, .takes_offset = TRUE},
    {{"sox", "-t", "wav", FILE_WORD, "-t", "wav", "-"}},
    {{"sox", FILE_WORD, "-t", "wav", "-"}, .needs_lossless = TRUE},
    {{"sox", "--no-glob", "-t", "wav", FILE_WORD, "-t", "wav", "-"}},
    {{"sox", "--no-glob", FILE_WORD, "-t", "wav", "-"}, .needs_lossless = TRUE},
};
static const char *const sox_filter[] = {"sox", "-t", "wav", "-", "-t", "wav", "-", NULL};

/* The first of these characters that is not between single quotes, or NULL. */
static const char *find_unquoted(const char *command, const char *characters)
{
    char quote = 0;
    for (const char *c = command; *c; c++) {
        if (quote != '\'' && strchr(characters, *c))
            return c;
        if (*c == quote)
            quote = 0;
        else if (!quote && (*c == '\'' || *c == '"'))
            quote = *c;
    }
    return NULL;
}

/* NULL unless it is one program with its arguments. */
static GStrv split_words(const char *command)
{
    GStrv words = NULL;
    if (find_unquoted(command, "|&;<>$`*?[{(~#\\\n") ||
        !g_shell_parse_argv(command, NULL, &words, NULL))
        return NULL;
    return words;
}

/* Whether the words are those of a form. `file` is set if the form has one. */
static gboolean has_form(GStrv words, const char *const *form, const char **file)
{
    if (!words || !words[0] || strchr(words[0], '='))
        return FALSE;
    const char *slash = strrchr(words[0], '/');
    if (!g_str_equal(slash ? slash + 1 : words[0], form[0]))
        return FALSE;
    for (words++, form++; *words && *form; words++, form++) {
        if (g_str_equal(*form, FILE_WORD) && **words != '-')
            *file = *words;
        else if (!g_str_equal(*form, *words))
            return FALSE;
    }
    return !*words && !*form;
}

static gboolean is_lossless(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    return g_str_has_suffix(lower, ".wav") || g_str_has_suffix(lower, ".flac");
}

/* Makes a blob the file that these words only copy, if that is so. It keeps its name. */
static gboolean take_copied_file(GStrv words, gboolean must_be_exact, SpfBlob *blob,
                                 GStringChunk *strings)
{
    for (guint i = 0; i < G_N_ELEMENTS(copies); i++) {
        const char *file = NULL;
        if (!has_form(words, copies[i].words, &file) || !file ||
            (must_be_exact && copies[i].needs_lossless && !is_lossless(file)))
            continue;
        const char *name = blob->name, *path = g_string_chunk_insert(strings, file);
        *blob = copies[i].takes_offset ? spf_blob_parse(path, strings) : spf_blob_of_file(path);
        blob->name = name;
        return TRUE;
    }
    return FALSE;
}

static void bypass_copy(SpfBlob *blob, GStringChunk *strings)
{
    g_auto(GStrv) words = split_words(blob->source);
    take_copied_file(words, TRUE, blob, strings);
}

/* Whether this is all that feeds the pipe after it, as far as can be told without a shell. */
static gboolean is_whole_pipeline(const char *command)
{
    return !find_unquoted(command, "&;`(){}#\\\n") && !strstr(command, "||") &&
           !g_str_has_suffix(command, "|") && g_shell_parse_argv(command, NULL, NULL, NULL);
}

/* Takes "speed F" off the end of the words, and returns F; or else 0. */
static double take_speed(GStrv words)
{
    const guint count = words ? g_strv_length(words) : 0;
    double speed;
    if (count < 3 || !g_str_equal(words[count - 2], "speed") ||
        !spf_parse_number(words[count - 1], &speed) || speed < SPF_MIN_SPEED ||
        speed > SPF_MAX_SPEED)
        return 0;
    g_clear_pointer(&words[count - 1], g_free);
    g_clear_pointer(&words[count - 2], g_free);
    return speed;
}

/* Makes a blob the input of its command's last "sox ... speed F", and returns F; or else 1. */
static double bypass_speed(SpfBlob *blob, GStringChunk *strings)
{
    const char *bar = find_unquoted(blob->source, "|") ? strrchr(blob->source, '|') : NULL;
    g_auto(GStrv) words = split_words(bar ? bar + 1 : blob->source);
    const double speed = take_speed(words);
    if (speed == 0)
        return 1;
    if (bar) {
        g_autofree char *feeder = g_strchomp(g_strndup(blob->source, bar - blob->source));
        if (!has_form(words, sox_filter, &(const char *){NULL}) || !is_whole_pipeline(feeder))
            return 1;
        blob->source = g_string_chunk_insert(strings, feeder);
        return speed;
    }
    return take_copied_file(words, FALSE, blob, strings) ? speed : 1;
}

void spf_bypass_commands(SpfCatalogue *catalogue, SpfBypass bypass)
{
    /* flac is bypassed where audio is opened, because that needs no list. */
    if (bypass == SPF_BYPASS_FLAC)
        return;
    SpfBlob command = {0}, replacement = {0};
    double speed = 1;
    for (guint i = 0; i < catalogue->entries->len; i++) {
        const SpfBlob *blob = &spf_catalogue_entry(catalogue, i)->blob;
        if (blob->kind != SPF_BLOB_COMMAND || blob->range || spf_catalogue_transforms(catalogue, i))
            continue;
        /* The segments of a recording mostly follow each other, and share its strings. */
        if (blob->source != command.source) {
            command = replacement = *blob;
            speed = bypass == SPF_BYPASS_SPEED ? bypass_speed(&replacement, catalogue->strings) : 1;
            if (replacement.kind == SPF_BLOB_COMMAND)
                bypass_copy(&replacement, catalogue->strings);
        }
        spf_catalogue_replace_blob(catalogue, i, replacement, speed);
    }
}

char *spf_bypassed_flac_file(const char *command)
{
    static const char *const long_options[] = {"--stdout", "--decode", "--silent",
                                               "--totally-silent", NULL};
    g_auto(GStrv) words = NULL;
    if (strpbrk(command, "|&;<>$`*?[{(~#") || !g_shell_parse_argv(command, NULL, &words, NULL) ||
        !(g_str_equal(words[0], "flac") || g_str_has_suffix(words[0], "/flac")))
        return NULL;

    g_autoptr(GString) flags = g_string_new(NULL);
    const char *file = NULL;
    for (char **word = words + 1; *word; word++) {
        if (g_strv_contains(long_options, *word))
            g_string_append_c(flags, g_str_equal(*word, "--stdout") ? 'c' : (*word)[2]);
        else if (**word == '-' && (*word)[1] && !(*word)[1 + strspn(*word + 1, "cds")])
            g_string_append(flags, *word);
        else if (**word == '-' || file)
            return NULL;
        else
            file = *word;
    }
    return strchr(flags->str, 'c') && strchr(flags->str, 'd') ? g_strdup(file) : NULL;
}
