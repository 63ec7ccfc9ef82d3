#include "gst/engine/writersettings.h"

static const SpfChoices finishes = SPF_CHOICES(
    "SpfFinish",
    {SPF_FINISH_AUTO, "At the end of the stream (EOS), unless the input is known to be incomplete",
     "auto"},
    {SPF_FINISH_EOS, "At EOS, even an early one, unless something upstream has failed", "eos"},
    {SPF_FINISH_SIGNAL, "Only when the application emits the signal finish", "signal"});

#define SPF_SETTINGS SpfWriterSettings
const SpfOption spf_writer_options[] = {
    {SPF_STRING("scp", ledger.sides[SPF_SIDE_SCP]),
     "Kaldi scp file to write, which says where each key's matrix is stored",
     .free_on_resume = TRUE, .file = SPF_WRITES_TABLE},
    {SPF_STRING("utt2num-frames", ledger.sides[SPF_SIDE_UTT2NUM_FRAMES]),
     "File to write with each key's number of frames", .free_on_resume = TRUE,
     .file = SPF_WRITES_TABLE},
    {SPF_STRING("utt2dur", ledger.sides[SPF_SIDE_UTT2DUR]),
     "File to write with each key's seconds of audio", .free_on_resume = TRUE,
     .file = SPF_WRITES_TABLE},
    {SPF_STRING("utt2spk", ledger.sides[SPF_SIDE_UTT2SPK]), "File to write with each key's speaker",
     .free_on_resume = TRUE, .file = SPF_WRITES_TABLE},
    {SPF_STRING("segments", ledger.sides[SPF_SIDE_SEGMENTS]),
     "File to write with each key's recording, start and end, as endpointer found them",
     .free_on_resume = TRUE, .added_later = TRUE, .unrecorded_default = TRUE,
     .file = SPF_WRITES_TABLE},
    {SPF_STRING("manifest", ledger.sides[SPF_SIDE_MANIFEST]),
     "JSON file to write with the run's settings, counts and skipped keys", .free_on_resume = TRUE,
     .file = SPF_WRITES_FILE},
    {SPF_STRING("cuts", ledger.sides[SPF_SIDE_CUTS]),
     "lhotse cut manifest to write for the output: .jsonl or .jsonl.gz", .free_on_resume = TRUE,
     .added_later = TRUE, .file = SPF_WRITES_FILE},
    {SPF_STRING("keep-journal", ledger.sides[SPF_SIDE_JOURNAL]),
     "File to keep the finished run's journal in. Merging shards needs this record of what each "
     "wrote",
     .free_on_resume = TRUE, .unrecorded = TRUE, .added_later = TRUE, .file = SPF_WRITES_FILE},
    {SPF_STRING("key", key),
     "Key to store input under that has none; by default the file's name, or 'stream'",
     .free_on_resume = TRUE},
    {SPF_BOOL("resume", ledger.resume, FALSE), "Go on from where an unfinished corpus run stopped",
     .free_on_resume = TRUE, .unrecorded = TRUE},
    {SPF_DOUBLE("sync-interval", ledger.sync_interval, 30, 0, 1e6),
     "Seconds between syncs to disk in a corpus run, which is the most work that a power cut can "
     "cost",
     .free_on_resume = TRUE},
    {SPF_ENUM("finish", finish, SPF_FINISH_AUTO), "When the output counts as complete",
     .choices = &finishes, .free_on_resume = TRUE},
    {0},
};
