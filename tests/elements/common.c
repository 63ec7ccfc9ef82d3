#include "tests/elements/common.h"

#define RECORDING "librivox/sense_and_sensibility_01_austen_64kb-0870.wav"
#define SKIPPED_BYTES (44 + 8000)

char *speech_path(const char *name)
{
    const char *folder = g_getenv("SPEECHFEAT_TEST_SPEECH");
    return g_build_filename(folder ? folder : "/usr/share/pocketsphinx/test/data", name, NULL);
}

GBytes *speech(gsize units)
{
    g_autofree char *path = speech_path(RECORDING);
    g_autofree char *contents = NULL;
    gsize size;
    fail_unless(g_file_get_contents(path, &contents, &size, NULL), "install pocketsphinx-testdata");
    fail_unless(SKIPPED_BYTES + 2 * units <= size);
    return g_bytes_new(contents + SKIPPED_BYTES, 2 * units);
}

GBytes *speech_features(gsize units)
{
    g_autoptr(GBytes) audio = speech(240 + 160 * units);
    return process("fbank num-mel-bins=11", AUDIO_CAPS, audio);
}

void use_test_backend(GstElement *element)
{
    const char *backend = g_getenv("SPEECHFEAT_TEST_BACKEND");
    if (GST_IS_BIN(element))
        for (GList *child = GST_BIN_CHILDREN(element); child; child = child->next)
            use_test_backend(child->data);
    else if (g_object_class_find_property(G_OBJECT_GET_CLASS(element), "backend"))
        gst_util_set_object_arg(G_OBJECT(element), "backend", backend ? backend : "cpu");
}

GstHarness *harness_for(const char *line, const char *caps)
{
    g_autoptr(GstElement) element = gst_object_ref_sink(gst_parse_launch(line, NULL));
    g_autoptr(GstBus) bus = gst_bus_new();
    use_test_backend(element);
    gst_element_set_bus(element, bus);
    GstHarness *harness = gst_harness_new_with_element(element, "sink", "src");
    gst_harness_set_live(harness, FALSE);
    gst_harness_set_src_caps_str(harness, caps);
    return harness;
}

void end_harness(GstHarness *harness)
{
    gst_bus_set_flushing(GST_ELEMENT_BUS(harness->element), TRUE);
    gst_harness_teardown(harness);
}

GstBuffer *slice(GBytes *bytes, gsize offset, gsize size)
{
    g_autoptr(GBytes) part = g_bytes_new_from_bytes(bytes, offset, size);
    return gst_buffer_new_wrapped_bytes(part);
}

void push_in_pieces(GstHarness *harness, GBytes *bytes, gsize largest, guint seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (gsize done = 0, size; done < g_bytes_get_size(bytes); done += size) {
        size = g_rand_int_range(random, 1, (gint32)largest + 1);
        size = MIN(size, g_bytes_get_size(bytes) - done);
        fail_unless_equals_int(gst_harness_push(harness, slice(bytes, done, size)), GST_FLOW_OK);
    }
}

GBytes *pull_all(GstHarness *harness)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(harness->sinkpad);
    GByteArray *all = g_byte_array_new();
    GstClockTime origin = 0;
    SpfFormat format;
    fail_unless(caps && spf_format_from_structure(&format, gst_caps_get_structure(caps, 0)));
    const gsize unit = spf_format_unit_size(&format);

    for (GstBuffer *buffer; (buffer = gst_harness_try_pull(harness)); gst_buffer_unref(buffer)) {
        const gsize held = all->len, size = gst_buffer_get_size(buffer);
        origin = held ? origin : GST_BUFFER_PTS(buffer);
        fail_unless(size > 0 && size % unit == 0);
        fail_unless_equals_uint64(GST_BUFFER_PTS(buffer) - origin,
                                  held / unit * GST_SECOND * format.rate_d / format.rate_n);
        fail_unless_equals_uint64(GST_BUFFER_PTS(buffer) + GST_BUFFER_DURATION(buffer) - origin,
                                  (held + size) / unit * GST_SECOND * format.rate_d /
                                      format.rate_n);
        g_byte_array_set_size(all, held + size);
        gst_buffer_extract(buffer, 0, all->data + held, size);
    }
    return g_byte_array_free_to_bytes(all);
}

GBytes *process(const char *line, const char *caps, GBytes *input)
{
    GstHarness *harness = harness_for(line, caps);
    fail_unless_equals_int(gst_harness_push(harness, gst_buffer_new_wrapped_bytes(input)),
                           GST_FLOW_OK);
    gst_harness_push_event(harness, gst_event_new_eos());
    GBytes *output = pull_all(harness);
    end_harness(harness);
    return output;
}

char *pop_message(GstElement *element, GstMessageType type)
{
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(GST_ELEMENT_BUS(element), type);
    g_autoptr(GError) error = NULL;
    if (!message)
        return NULL;
    (type == GST_MESSAGE_ERROR ? gst_message_parse_error : gst_message_parse_warning)(message,
                                                                                      &error, NULL);
    return g_strdup(error->message);
}

#ifdef __SANITIZE_ADDRESS__
/* GLib abandons its first table of quarks on purpose. A suppression could not tell that from our
 * own leaks without slow stack traces, so this keeps it reachable. */
void __sanitizer_malloc_hook(const volatile void *block, size_t size);
void __sanitizer_malloc_hook(const volatile void *block, size_t size)
{
    static const volatile void *volatile quarks;
    if (!quarks && size == 2048 * sizeof(char *))
        quarks = block;
}
#endif

int run_case(TCase *tests)
{
    /* One process: a GPU's context does not survive a fork. */
    g_setenv("CK_FORK", "no", TRUE);
    gst_check_init(NULL, NULL);
    if (!speechfeat_init(NULL))
        return 1;
    Suite *suite = suite_create("speechfeat");
    suite_add_tcase(suite, tests);
    return gst_check_run_suite(suite, "speechfeat", __FILE__);
}
