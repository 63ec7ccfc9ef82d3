/* npywriter stores each utterance as KEY.npy, a 2-D float32 array, in a folder.
 *
 *   gst-launch-1.0 filesrc location=a.flac ! decodebin ! fbank ! npywriter location=out
 *
 * The files gather in a folder of their own until all are complete. When they are, it posts a
 * progress message with the code "summary". */
#include "gst/base/writer.h"

G_DECLARE_FINAL_TYPE(GstNpyWriter, spf_npy_writer, SPF, NPY_WRITER, SpfWriter)
struct _GstNpyWriter {
    SpfWriter parent;
};
G_DEFINE_FINAL_TYPE(GstNpyWriter, spf_npy_writer, SPF_TYPE_WRITER)

#define SPF_SETTINGS SpfWriterSettings
static const SpfOption options[] = {
    {SPF_STRING("location", location), "Folder to write to, which is created if it is missing",
     .free_on_resume = TRUE, .file = SPF_WRITES_FILE},
    {0},
};

static SpfStorage *make_storage(gconstpointer data, GError **error)
{
    const SpfWriterSettings *settings = data;
    return spf_npy_storage_new(settings->location, error);
}

static void spf_npy_writer_init(GstNpyWriter *self)
{
}

static void spf_npy_writer_class_init(GstNpyWriterClass *class)
{
    static const SpfOptionSet set = {.name = "npywriter",
                                     .size = sizeof(SpfWriterSettings),
                                     .tables = {options, spf_writer_options}};
    SPF_WRITER_CLASS(class)->make_storage = make_storage;
    spf_writer_class_describe(class, &set, "NumPy writer",
                              "Stores each utterance's features as a NumPy file, KEY.npy");
}
