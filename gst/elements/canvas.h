/* A rectangle of pixels, the colour scale, and a font for numbers. */
#pragma once

#include <glib.h>

#define SPF_COLOURS 256
/* In pixels, at a zoom of 1. The width has the space to the next character. */
#define SPF_GLYPH_WIDTH 6
#define SPF_GLYPH_HEIGHT 7

typedef struct {
    int x, y, width, height;
} SpfBox;

/* A pixel is the bytes B, G, R and 255; or if `red_first`, R, G, B and 255. */
typedef struct {
    guint32 *pixels;
    int width, height;
    gboolean red_first;
} SpfCanvas;

/* The pixel values of the colour scale, from dark to light. */
void spf_canvas_get_palette(const SpfCanvas *canvas, guint32 palette[SPF_COLOURS]);

/* These leave out what lies beyond the edges. */
void spf_canvas_fill(const SpfCanvas *canvas, SpfBox box, guint32 pixel);
/* From the top left corner. The font has digits and ".-ekszEHP", and a delta for "D". */
void spf_canvas_write(const SpfCanvas *canvas, int x, int y, int zoom, const char *text,
                      guint32 pixel);
