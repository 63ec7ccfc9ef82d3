#include "gst/elements/canvas.h"

#include <math.h>

#define SHEET_GLYPHS 10
#define SHEET_WIDTH (SHEET_GLYPHS * SPF_GLYPH_WIDTH - 1)

static const char characters[] = "0123456789.-ekszDEHP";
static const char *const sheets[] = {
    ".###. ..#.. .###. ####. #..#. ##### .###. ##### .###. .###."
    "#...# .##.. #...# ....# #..#. #.... #.... ....# #...# #...#"
    "#...# ..#.. ....# ....# #..#. ####. #.... ...#. #...# #...#"
    "#...# ..#.. ..##. .###. ##### ....# ####. ...#. .###. .####"
    "#...# ..#.. .#... ....# ...#. ....# #...# ..#.. #...# ....#"
    "#...# ..#.. #.... ....# ...#. #...# #...# ..#.. #...# ....#"
    ".###. .###. ##### ####. ...#. .###. .###. ..#.. .###. .###.",

    "..... ..... ..... #.... ..... ..... ..#.. ##### #...# ####."
    "..... ..... ..... #.... ..... ..... ..#.. #.... #...# #...#"
    "..... ..... .###. #..#. .#### ##### .#.#. #.... #...# #...#"
    "..... .#### #...# #.#.. #.... ...#. .#.#. ####. ##### ####."
    "..... ..... ##### ###.. .###. ..#.. #...# #.... #...# #...."
    ".##.. ..... #.... #..#. ....# .#... #...# #.... #...# #...."
    ".##.. ..... .#### #...# ####. ##### ##### ##### #...# #....",
};

static guint32 srgb_byte(double linear)
{
    linear = CLAMP(linear, 0, 1);
    return (guint32)lround(
        255 * (linear <= 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055));
}

/* A path through the Oklab colour space, from dark violet over red to pale yellow. Its lightness
 * rises evenly, so equal steps in value look equal, in grey too. */
static gpointer make_palette(gpointer unused)
{
    static guint32 palette[SPF_COLOURS];
    for (int i = 0; i < SPF_COLOURS; i++) {
        const double t = i / (SPF_COLOURS - 1.0), lightness = 0.14 + 0.82 * t;
        const double chroma = 0.04 + 0.05 * t + 0.105 * sin(G_PI * t),
                     hue = (275 + 190 * t) * G_PI / 180;
        const double a = chroma * cos(hue), b = chroma * sin(hue);
        const double l = pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
        const double m = pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
        const double s = pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
        palette[i] = 0xff000000 |
                     srgb_byte(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s) << 16 |
                     srgb_byte(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s) << 8 |
                     srgb_byte(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s);
    }
    return palette;
}

void spf_canvas_get_palette(const SpfCanvas *self, guint32 palette[SPF_COLOURS])
{
    static GOnce once = G_ONCE_INIT;
    memcpy(palette, g_once(&once, make_palette, NULL), SPF_COLOURS * sizeof(guint32));
    for (int i = 0; self->red_first && i < SPF_COLOURS; i++)
        palette[i] = GUINT32_SWAP_LE_BE(palette[i]) >> 8 | 0xff000000;
}

void spf_canvas_fill(const SpfCanvas *self, SpfBox box, guint32 pixel)
{
    for (gint64 y = MAX(box.y, 0); y < MIN(box.y + box.height, self->height); y++)
        for (int x = MAX(box.x, 0); x < MIN(box.x + box.width, self->width); x++)
            self->pixels[y * self->width + x] = pixel;
}

void spf_canvas_write(const SpfCanvas *self, int x, int y, int zoom, const char *text,
                      guint32 pixel)
{
    for (; *text; text++, x += SPF_GLYPH_WIDTH * zoom) {
        const char *known = strchr(characters, *text);
        if (!known)
            continue;
        const gsize index = known - characters;
        const char *glyph = sheets[index / SHEET_GLYPHS] + index % SHEET_GLYPHS * SPF_GLYPH_WIDTH;
        for (int row = 0; row < SPF_GLYPH_HEIGHT; row++)
            for (int column = 0; column < SPF_GLYPH_WIDTH - 1; column++)
                if (glyph[row * SHEET_WIDTH + column] == '#')
                    spf_canvas_fill(self, (SpfBox){x + column * zoom, y + row * zoom, zoom, zoom},
                                    pixel);
    }
}
