/* arkreader reads stored features and sends them as utterances.
 *
 *   gst-launch-1.0 arkreader location=data/train ! deltas ! cmvn ! npywriter location=npy
 *
 * A vector becomes features of one column. Its messages are those of corpussrc. */
#include "gst/base/source.h"

G_DECLARE_FINAL_TYPE(GstArkReader, spf_ark_reader, SPF, ARK_READER, SpfSource)
struct _GstArkReader {
    SpfSource parent;
};
G_DEFINE_FINAL_TYPE(GstArkReader, spf_ark_reader, SPF_TYPE_SOURCE)

static void spf_ark_reader_init(GstArkReader *self)
{
}

static void spf_ark_reader_class_init(GstArkReaderClass *class)
{
    spf_properties_install(class, &spf_feature_corpus_options);
    spf_add_pad_template(class, GST_PAD_SRC, SPF_FEATURE_CAPS);
    gst_element_class_set_static_metadata(
        GST_ELEMENT_CLASS(class), "Kaldi archive reader", "Source/File",
        "Reads stored features from Kaldi archives, one utterance at a time", SPF_AUTHORS);
}
