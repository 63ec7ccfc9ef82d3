#include "gst/formats/jsonlines.h"

#include "gst/formats/limits.h"
#include "gst/formats/linestream.h"
#include "gst/system/cores.h"
#include "gst/system/fork.h"
#include "gst/system/pool.h"

#include <yajl/yajl_parse.h>

/* More workers would only wait for the thread that takes their rows. */
#define MAX_THREADS 4

/* The trees of one or more objects. */
struct SpfDocument {
    SpfNode *nodes;
    guint count, capacity;
    /* No string is longer than its JSON, so one allocation of the JSON's size holds them all. */
    char *strings, *free_strings;
};

typedef struct {
    SpfDocument *document;
    yajl_handle handle;
    const char *text;
    const char *name; /* of the member that comes next */
    guint root, depth;
    guint open[SPF_MAX_JSON_DEPTH]; /* the objects and arrays around the next value */
    const char *fault;
} Parser;

static SpfDocument *new_document(gsize json_size)
{
    SpfDocument *self = g_new0(SpfDocument, 1);
    self->strings = self->free_strings = g_malloc(json_size + 1);
    return self;
}

void spf_document_free(SpfDocument *self)
{
    g_free(self->nodes);
    g_free(self->strings);
    g_free(self);
}

const SpfNode *spf_document_root(const SpfDocument *self)
{
    return self->nodes;
}

static int refuse(Parser *parser, const char *fault)
{
    parser->fault = fault;
    return FALSE;
}

static int add_node(Parser *parser, SpfNodeType type, const char *text, gsize length)
{
    SpfDocument *document = parser->document;
    if (!parser->depth && type != SPF_NODE_OBJECT)
        return refuse(parser, "expected one JSON object, in { }");
    if (document->count - parser->root == SPF_MAX_JSON_VALUES)
        return refuse(parser,
                      "the record has more than " G_STRINGIFY(SPF_MAX_JSON_VALUES) " values");
    if (document->count == document->capacity) {
        document->capacity = 2 * document->capacity + 64;
        document->nodes = g_renew(SpfNode, document->nodes, document->capacity);
    }
    document->nodes[document->count++] = (SpfNode){
        .name = parser->name, .text = text, .length = (guint)length, .span = 1, .type = type};
    parser->name = "";
    return TRUE;
}

/* NULL if it holds a NUL. */
static const char *copy_string(Parser *parser, const void *text, gsize length)
{
    if (memchr(text, '\0', length)) {
        refuse(parser, "a string holds the character \\u0000");
        return NULL;
    }
    char *copy = memcpy(parser->document->free_strings, text, length);
    copy[length] = '\0';
    parser->document->free_strings += length + 1;
    return copy;
}

static int on_null(void *parser)
{
    return add_node(parser, SPF_NODE_NULL, "", 0);
}

static int on_boolean(void *parser, int value)
{
    const char *text = value ? "true" : "false";
    return add_node(parser, SPF_NODE_TEXT, text, strlen(text));
}

static int on_number(void *parser, const char *text, size_t length)
{
    const char *copy = copy_string(parser, text, length);
    return copy && add_node(parser, SPF_NODE_TEXT, copy, length);
}

static int on_string(void *parser, const unsigned char *text, size_t length)
{
    return on_number(parser, (const char *)text, length);
}

static int on_name(void *data, const unsigned char *text, size_t length)
{
    Parser *parser = data;
    parser->name = copy_string(parser, text, length);
    return parser->name != NULL;
}

static const char *position_of(const Parser *parser)
{
    return parser->text + yajl_get_bytes_consumed(parser->handle);
}

static int open_node(Parser *parser, SpfNodeType type)
{
    if (parser->depth == SPF_MAX_JSON_DEPTH)
        return refuse(parser,
                      "the JSON is nested more than " G_STRINGIFY(SPF_MAX_JSON_DEPTH) " deep");
    if (!add_node(parser, type, position_of(parser) - 1, 0))
        return FALSE;
    parser->open[parser->depth++] = parser->document->count - 1;
    return TRUE;
}

static int on_object(void *parser)
{
    return open_node(parser, SPF_NODE_OBJECT);
}

static int on_array(void *parser)
{
    return open_node(parser, SPF_NODE_ARRAY);
}

static int on_close(void *data)
{
    Parser *parser = data;
    const guint index = parser->open[--parser->depth];
    SpfNode *node = &parser->document->nodes[index];
    node->span = parser->document->count - index;
    node->length = (guint)(position_of(parser) - node->text);
    return TRUE;
}

static char *describe_fault(const Parser *parser, const char *place)
{
    if (parser->fault)
        return g_strdup(parser->fault);
    unsigned char *cause = yajl_get_error(parser->handle, FALSE, NULL, 0);
    g_strchomp((char *)cause);
    const char *near = MAX(place - parser->text, 20) - 20 + parser->text;
    char *fault = g_strdup_printf("bad JSON near '%.*s': %s", (int)MIN(strcspn(near, "\r\n"), 40),
                                  near, cause);
    yajl_free_error(parser->handle, cause);
    return fault;
}

/* Appends an object's tree. Returns NULL, or else why it cannot. */
static char *parse_object(SpfDocument *document, const char *text)
{
    static const yajl_callbacks callbacks = {.yajl_null = on_null,
                                             .yajl_boolean = on_boolean,
                                             .yajl_number = on_number,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_object,
                                             .yajl_map_key = on_name,
                                             .yajl_end_map = on_close,
                                             .yajl_start_array = on_array,
                                             .yajl_end_array = on_close};
    Parser parser = {.document = document, .text = text, .name = "", .root = document->count};
    parser.handle = yajl_alloc(&callbacks, NULL, &parser);
    /* A path may be any bytes. Fields are checked where they are taken. */
    yajl_config(parser.handle, yajl_dont_validate_strings, 1);
    const gboolean ok =
        yajl_parse(parser.handle, (const guchar *)text, strlen(text)) == yajl_status_ok;
    const char *place = position_of(&parser);
    char *fault = NULL;
    if (!ok || yajl_complete_parse(parser.handle) != yajl_status_ok) {
        fault = describe_fault(&parser, place);
        document->count = parser.root;
    }
    yajl_free(parser.handle);
    return fault;
}

SpfDocument *spf_document_parse(const char *text, GError **error)
{
    g_autoptr(SpfDocument) self = new_document(strlen(text));
    g_autofree char *fault = parse_object(self, text);
    if (!fault)
        return g_steal_pointer(&self);
    g_set_error_literal(error, SPF_ERROR, SPF_ERROR_FORMAT, fault);
    return NULL;
}

typedef struct {
    guint number, root;
    char *fault;
} Line;

/* A block of lines. */
typedef struct {
    SpfJob job;
    SpfLines *block;
    SpfDocument *document;
    GArray *lines;
} Job;

static void parse_block(SpfJob *head)
{
    Job *job = (Job *)head;
    job->document = new_document(job->job.bytes);
    for (const char *text; (text = spf_lines_next(job->block));) {
        Line line = {.number = job->block->number, .root = job->document->count};
        line.fault = parse_object(job->document, text);
        g_array_append_val(job->lines, line);
    }
}

static void free_job(gpointer data)
{
    g_autofree Job *job = data;
    for (guint i = 0; i < job->lines->len; i++)
        g_free(g_array_index(job->lines, Line, i).fault);
    g_array_unref(job->lines);
    g_clear_pointer(&job->document, spf_document_free);
    spf_lines_free(job->block);
}

static gboolean push_block(SpfQueue *queue, SpfLineStream *stream, gboolean *has_ended,
                           GError **error)
{
    SpfLines *block;
    if (!spf_line_stream_next(stream, &block, error))
        return FALSE;
    *has_ended = !block;
    if (!block)
        return TRUE;
    Job *job = g_new(Job, 1);
    *job = (Job){.job = {.run = parse_block, .bytes = strlen(block->text)},
                 .block = block,
                 .lines = g_array_new(FALSE, FALSE, sizeof(Line))};
    spf_queue_push(queue, &job->job);
    return TRUE;
}

static gboolean pop_block(SpfQueue *queue, SpfRowFunc take, gpointer data, GError **error)
{
    Job *job = spf_queue_pop(queue, TRUE);
    gboolean ok = TRUE;
    for (guint i = 0; ok && i < job->lines->len; i++) {
        const Line *line = &g_array_index(job->lines, Line, i);
        const SpfRow row = {.path = job->block->path,
                            .line = line->number,
                            .root = line->fault ? NULL : job->document->nodes + line->root,
                            .fault = line->fault};
        ok = take(data, &row, error);
    }
    free_job(job);
    spf_fork_yield();
    return ok;
}

gboolean spf_read_json_lines(const char *path, int threads, SpfRowFunc take, gpointer data,
                             GError **error)
{
    g_autoptr(SpfLineStream) stream = spf_line_stream_open(path, error);
    if (!stream)
        return FALSE;
    SpfQueue *queue =
        spf_queue_new(MIN(threads ? threads : spf_usable_cores(), MAX_THREADS), free_job);
    gboolean ok = TRUE, has_ended = FALSE;
    while (ok && !(has_ended && spf_queue_is_empty(queue))) {
        if (has_ended || spf_queue_is_full(queue))
            ok = pop_block(queue, take, data, error);
        else
            ok = push_block(queue, stream, &has_ended, error);
    }
    spf_queue_free(queue);
    return ok;
}
