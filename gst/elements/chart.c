#include "gst/elements/chart.h"

#include <math.h>

#define PAPER 0xff101010
#define INK 0xffdcdcdc

/* In pixels, at a zoom of 1. */
#define TICK 3
#define GAP 2
#define BAR_WIDTH 8
#define LEAST_MAP_WIDTH 48
#define LEAST_MAP_HEIGHT 24
#define LEAST_BAR_HEIGHT (3 * SPF_GLYPH_HEIGHT + 4 * GAP)
#define TIME_SPACING 64
#define COLUMN_SPACING 20

/* The margins have a fixed width, so that the map does not move when a number changes. */
#define KEY_CHARACTERS 6
#define FREQUENCY_CHARACTERS 5

typedef struct {
    const SpfHeatMap *map;
    const SpfCanvas *canvas;
    int zoom;
    SpfBox box; /* of the map */
} Chart;

typedef char Label[G_ASCII_DTOSTR_BUF_SIZE];

static int text_width(const Chart *self, const char *text)
{
    return ((int)strlen(text) * SPF_GLYPH_WIDTH - 1) * self->zoom;
}

static void write_text(const Chart *self, int x, int y, const char *text)
{
    spf_canvas_write(self->canvas, x, y, self->zoom, text, INK);
}

/* With up to this many digits, in any locale, and as 1e6 rather than 1e+06. */
static void format_number(Label label, double value, int digits)
{
    char format[16];
    g_snprintf(format, sizeof(format), "%%.%dg", digits);
    char *exponent = strchr(g_ascii_formatd(label, sizeof(Label), format, value), 'e');
    if (exponent)
        g_snprintf(exponent + 1, 8, "%d", (int)g_ascii_strtoll(exponent + 1, NULL, 10));
}

/* The least of 1, 2, 5, 10, 20 and so on, or of their tenths, that is not less than `least`. */
static double round_step(double least)
{
    const double power = pow(10, floor(log10(least)));
    for (const double *factor = (const double[]){1, 2, 5, 0}; *factor; factor++)
        if (*factor * power >= least)
            return *factor * power;
    return 10 * power;
}

static void mark_time(const Chart *self, int x, const char *label)
{
    const int zoom = self->zoom, top = self->box.y + self->box.height;
    const int left = x - text_width(self, label) / 2;
    spf_canvas_fill(self->canvas, (SpfBox){x, top, zoom, TICK * zoom}, INK);
    if (left >= 0 && left + text_width(self, label) <= self->canvas->width)
        write_text(self, left, top + (TICK + GAP) * zoom, label);
}

/* Each row has its own time, so the marks stay true across a seek or a hole. */
static void draw_time_axis(const Chart *self)
{
    const SpfHeatMap *map = self->map;
    const double row_pixels = (double)self->box.width / (double)map->count;
    const double spacing = MIN(TIME_SPACING * self->zoom, self->box.width / 6.0);
    const double step = round_step(MAX(spacing / row_pixels, 1) * map->row_seconds);
    int free_from = 0;
    for (gint64 i = MAX(-map->first, 0); i < map->count; i++) {
        const double time = map->times[(map->first + i) % map->capacity];
        /* Times are rounded to nanoseconds. */
        const double mark = ceil((time - 1e-6) / step) * step;
        const double rows = (mark - time) / map->row_seconds;
        const int x = self->box.x + (int)(((double)i + rows) * row_pixels + 1e-3);
        if (mark >= time + map->row_seconds - 1e-6 || x < free_from)
            continue;
        Label label;
        format_number(label, fabs(mark), 9);
        g_strlcat(label, "s", sizeof(label));
        mark_time(self, x, label);
        free_from = x + text_width(self, label) + 2 * SPF_GLYPH_WIDTH * self->zoom;
    }
}

/* Marks a place among the columns, where column c has its middle at c, unless the label would
 * touch an earlier one. `taken` has a flag for each line of pixels. */
static void mark_column(const Chart *self, double column, const char *label, guint8 *taken)
{
    const SpfBox *box = &self->box;
    const int zoom = self->zoom, height = SPF_GLYPH_HEIGHT * zoom;
    const int y = box->y + (int)(box->height * (1 - (column + 0.5) / self->map->dim));
    const int top = MAX(y - height / 2, 0);
    if (memchr(taken + top, TRUE, height + 2 * GAP * zoom))
        return;
    memset(taken + top, TRUE, height + 2 * GAP * zoom);
    spf_canvas_fill(self->canvas, (SpfBox){box->x - TICK * zoom, y - zoom / 2, TICK * zoom, zoom},
                    INK);
    write_text(self, box->x - (TICK + GAP) * zoom - text_width(self, label), top, label);
}

static void draw_column_axis(const Chart *self, guint8 *taken)
{
    const int dim = self->map->dim;
    const double least = (double)COLUMN_SPACING * self->zoom * dim / self->box.height;
    for (int column = 0; column < dim; column += (int)round_step(MAX(least, 1))) {
        Label label;
        format_number(label, column, 9);
        mark_column(self, column, label, taken);
    }
}

static double hertz_of(const SpfHeatMap *map, int column)
{
    return g_array_index(map->columns, SpfColumn, column).hertz;
}

static gboolean has_frequencies(const SpfHeatMap *map)
{
    for (int column = 1; column < map->dim; column++)
        if (hertz_of(map, column - 1) > 0 && hertz_of(map, column) > 0)
            return TRUE;
    return FALSE;
}

/* Deltas and spliced frames each get marks of their own. */
static void draw_frequency_axis(const Chart *self, guint8 *taken)
{
    /* Those that come first get the room. */
    static const int marks[] = {1000, 4000, 16000, 200,   2000,  500,   8000,  32000, 6000,
                                3000, 100,  12000, 20000, 10000, 48000, 64000, 7000,  5000};
    for (guint i = 0; i < G_N_ELEMENTS(marks); i++) {
        Label label;
        const int mark = marks[i];
        g_snprintf(label, sizeof(label), mark < 1000 ? "%dHz" : "%dk",
                   mark < 1000 ? mark : mark / 1000);
        for (int column = 1; column < self->map->dim; column++) {
            const double below = hertz_of(self->map, column - 1),
                         above = hertz_of(self->map, column);
            if (below > 0 && below < mark && mark <= above)
                mark_column(self, column - (above - mark) / (above - below), label, taken);
        }
    }
}

/* "", "D", "DD", "D3", and then "E" or "P2". */
static void name_scale(Label label, const SpfColumn *what)
{
    if (what->order > 2)
        g_snprintf(label, sizeof(Label), "D%d", what->order);
    else
        g_strlcpy(label, "DD", what->order + 1);
    char *end = label + strlen(label);
    if (what->kind == SPF_COLUMN_ENERGY)
        g_snprintf(end, 8, "E");
    else if (what->kind == SPF_COLUMN_PITCH)
        g_snprintf(end, 8, "P%d", what->number);
}

static void write_value(const Chart *self, int x, int y, double value)
{
    Label label;
    format_number(label, value, fabs(value) >= 1000 && fabs(value) < 99999 ? 5 : 3);
    for (int digits = 2; digits && strlen(label) > KEY_CHARACTERS; digits--)
        format_number(label, value, digits);
    write_text(self, x, y, label);
}

static void draw_bar(const Chart *self, const SpfScale *scale, SpfBox bar)
{
    guint32 palette[SPF_COLOURS];
    spf_canvas_get_palette(self->canvas, palette);
    for (int line = 0; line < bar.height; line++)
        spf_canvas_fill(self->canvas, (SpfBox){bar.x, bar.y + bar.height - 1 - line, bar.width, 1},
                        palette[line * (SPF_COLOURS - 1) / (bar.height - 1)]);

    const int x = bar.x + bar.width + TICK * self->zoom;
    const int bottom = bar.y + bar.height - SPF_GLYPH_HEIGHT * self->zoom;
    Label name;
    name_scale(name, &scale->what);
    write_text(self, x, (bar.y + bottom) / 2, name);
    if (scale->low < scale->high) {
        write_value(self, x, bar.y, scale->high);
        write_value(self, x, bottom, scale->low);
    }
}

static int by_importance(gconstpointer a, gconstpointer b)
{
    const SpfScale *one = *(const SpfScale *const *)a, *other = *(const SpfScale *const *)b;
    if (one->columns->len != other->columns->len)
        return one->columns->len > other->columns->len ? -1 : 1;
    return one->what.order - other->what.order;
}

/* A bar for each scale, in the order of their columns. Those with most columns get the room. */
static void draw_key(const Chart *self)
{
    const GArray *scales = self->map->scales->all;
    const int zoom = self->zoom, space = 3 * GAP * zoom, room = self->box.height + space;
    const int count = CLAMP(room / (LEAST_BAR_HEIGHT * zoom + space), 1, (int)scales->len);
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    for (guint i = 0; i < scales->len; i++)
        g_ptr_array_add(shown, &g_array_index(scales, SpfScale, i));
    g_ptr_array_sort(shown, by_importance);
    g_ptr_array_set_size(shown, count);

    int place = count;
    for (guint i = 0; i < scales->len; i++) {
        const SpfScale *scale = &g_array_index(scales, SpfScale, i);
        if (g_ptr_array_find(shown, scale, NULL))
            draw_bar(self, scale,
                     (SpfBox){.x = self->box.x + self->box.width + space,
                              .y = self->box.y + --place * room / count,
                              .width = BAR_WIDTH * zoom,
                              .height = room / count - space});
    }
}

/* Takes margins from the map's box, unless too little would be left. */
static gboolean take_margins(Chart *self, int left, int right, int bottom)
{
    const int zoom = self->zoom, top = 2 * GAP * zoom;
    SpfBox box = self->box;
    box.x += left * zoom;
    box.width -= (left + right) * zoom;
    box.height = MIN(box.y + box.height, self->canvas->height - bottom * zoom) - top;
    box.y = top;
    if (box.width < LEAST_MAP_WIDTH * zoom || box.height < LEAST_MAP_HEIGHT * zoom)
        return FALSE;
    self->box = box;
    return TRUE;
}

static gboolean make_room_for_axes(Chart *self, SpfAxes axes)
{
    Label last;
    format_number(last, self->map->dim - 1, 9);
    const int characters = axes == SPF_AXES_FREQUENCY ? FREQUENCY_CHARACTERS : (int)strlen(last);
    return take_margins(self, characters * SPF_GLYPH_WIDTH + TICK + 2 * GAP, 0,
                        SPF_GLYPH_HEIGHT + TICK + 2 * GAP);
}

static gboolean make_room_for_key(Chart *self)
{
    return take_margins(self, 0, 4 * GAP + BAR_WIDTH + TICK + KEY_CHARACTERS * SPF_GLYPH_WIDTH,
                        2 * GAP);
}

void spf_chart_draw(const SpfHeatMap *map, SpfAxes axes, gboolean has_key, const SpfCanvas *canvas)
{
    const SpfBox all = {0, 0, canvas->width, canvas->height};
    Chart chart = {.map = map,
                   .canvas = canvas,
                   .zoom = MAX(MIN(canvas->width / 600, (canvas->height + 100) / 200), 1),
                   .box = all};
    if (axes == SPF_AXES_FREQUENCY && !has_frequencies(map))
        axes = SPF_AXES_COLUMN;
    const gboolean shows_axes = axes != SPF_AXES_NONE && make_room_for_axes(&chart, axes);
    const gboolean shows_key = has_key && make_room_for_key(&chart);
    if (shows_axes || shows_key)
        spf_canvas_fill(canvas, all, PAPER);
    spf_heat_map_draw(map, canvas, chart.box);
    if (shows_key)
        draw_key(&chart);
    if (!shows_axes)
        return;
    g_autofree guint8 *taken = g_malloc0(canvas->height);
    draw_time_axis(&chart);
    if (axes == SPF_AXES_FREQUENCY)
        draw_frequency_axis(&chart, taken);
    else
        draw_column_axis(&chart, taken);
}
