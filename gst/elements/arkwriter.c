/* arkwriter stores features as a Kaldi archive.
 *
 *   gst-launch-1.0 corpussrc location=data ! fbank ! arkwriter location=feats.ark scp=feats.scp
 *   gst-launch-1.0 corpussrc location=data/train ! mfcc ! arkwriter data-dir=data/train
 *
 * When the output is complete it posts a progress message with the code "summary". */
#include "gst/base/writer.h"

G_DECLARE_FINAL_TYPE(GstArkWriter, spf_ark_writer, SPF, ARK_WRITER, SpfWriter)
struct _GstArkWriter {
    SpfWriter parent;
};
G_DEFINE_FINAL_TYPE(GstArkWriter, spf_ark_writer, SPF_TYPE_WRITER)

typedef struct {
    SpfWriterSettings writer;
    SpfArkOptions ark;
    SpfTarget target;
    char *default_location;
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_STRING("location", writer.location),
     "Archive to write, or a Kaldi write specifier such as ark,scp:A,B; - for standard output, "
     "with gst-launch-1.0 -q",
     .free_on_resume = TRUE, .file = SPF_WRITES_TABLE},
    {SPF_STRING("data-dir", writer.ledger.data_dir),
     "Kaldi data directory to write, which may be the input's; location defaults to its "
     "data/feats.ark",
     .free_on_resume = TRUE, .added_later = TRUE},
    {SPF_BOOL("keep-keys", writer.ledger.keep_keys, FALSE),
     "Keep the keys in data-dir even if they do not sort as their speakers do, which Kaldi needs. "
     "Otherwise such keys become SPEAKER-KEY, or get a warning",
     .free_on_resume = TRUE, .added_later = TRUE},
    {SPF_BOOL("text", ark.text, FALSE), "Write a text archive, with seven significant digits"},
    {SPF_BOOL("compress", ark.compress, FALSE), "Write compressed matrices, which is lossy"},
    {SPF_INT("compression-method", ark.compression_method, 1, 1, 7),
     "How to compress, as in Kaldi: 1 automatic, 2 by column, 3 and 4 two bytes a value, 5 to 7 "
     "one byte"},
    {SPF_BOOL("vectors", ark.vectors, FALSE),
     "Write features of one column as Kaldi's vectors, as for voice activity", .added_later = TRUE},
    {SPF_INT("threads", ark.threads, 0, 0, 1024),
     "Threads that compress matrices or write them as text; 0 for every available core",
     .free_on_resume = TRUE},
    {0},
};

/* A write specifier stands for the properties text and scp. */
static gboolean apply_specifier(Settings *settings, GError **error)
{
    const SpfTarget *target = &settings->target;
    const char **scp = &settings->writer.ledger.sides[SPF_SIDE_SCP];
    if (!spf_target_parse(&settings->target, settings->writer.location, error))
        return FALSE;
    if (target->scp && *scp)
        return spf_throw(error, SPF_ERROR_SETTINGS, "location names an scp file, so leave out scp");
    if (target->scp)
        *scp = target->scp;
    settings->writer.location = target->path;
    settings->ark.text |= target->form == SPF_TEXT_TABLE;
    return TRUE;
}

static void clear_settings(gpointer data)
{
    Settings *settings = data;
    spf_target_clear(&settings->target);
    g_free(settings->default_location);
}

static gboolean check_settings(gpointer data, GError **error)
{
    Settings *settings = data;
    const SpfLedgerOptions *ledger = &settings->writer.ledger;
    if (settings->writer.location && *settings->writer.location &&
        !apply_specifier(settings, error))
        return FALSE;
    if (ledger->data_dir && !*ledger->data_dir)
        return spf_throw(error, SPF_ERROR_SETTINGS, "data-dir is empty");
    if (ledger->data_dir && !settings->writer.location)
        settings->writer.location = settings->default_location =
            spf_data_dir_archive(ledger->data_dir);
    if (settings->ark.vectors && (ledger->data_dir || ledger->sides[SPF_SIDE_CUTS]))
        return spf_throw(error, SPF_ERROR_SETTINGS, "data-dir and cuts need matrices, not vectors");
    if (settings->ark.text && settings->ark.compress)
        return spf_throw(error, SPF_ERROR_SETTINGS, "text and compress exclude each other");
    if (settings->ark.vectors && settings->ark.compress)
        return spf_throw(error, SPF_ERROR_SETTINGS, "vectors and compress exclude each other");
    if (!settings->ark.compress && spf_settings_given(settings, "compression-method"))
        return spf_throw(error, SPF_ERROR_SETTINGS, "compression-method needs compress=true");
    if (!g_strcmp0(settings->writer.location, "-") && settings->writer.ledger.sides[SPF_SIDE_SCP])
        return spf_throw(error, SPF_ERROR_SETTINGS, "scp cannot point into standard output");
    return TRUE;
}

static SpfStorage *make_storage(gconstpointer data, GError **error)
{
    const Settings *settings = data;
    return spf_ark_storage_new(settings->writer.location, &settings->ark);
}

static void spf_ark_writer_init(GstArkWriter *self)
{
}

static void spf_ark_writer_class_init(GstArkWriterClass *class)
{
    static const SpfOptionSet set = {.name = "arkwriter",
                                     .size = sizeof(Settings),
                                     .tables = {options, spf_writer_options},
                                     .finish = check_settings,
                                     .clear = clear_settings};
    SPF_WRITER_CLASS(class)->make_storage = make_storage;
    spf_writer_class_describe(class, &set, "Kaldi archive writer",
                              "Stores features as a Kaldi archive");
}
