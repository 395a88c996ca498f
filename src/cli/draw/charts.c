#include "charts.h"

#include <math.h>

#include "../measure/print.h"

/* A plot's place in its picture, and the values at its edges. */
typedef struct plot {
    double left, right, top, bottom;
    double x_low, x_high, y_low, y_high;
} plot;

enum { WIDTH = 520, HEIGHT = 200, STRIP_WIDTH = 360, STRIP_HEIGHT = 58, TICKS = 5 };

static const plot large = {48, WIDTH - 16, 8, HEIGHT - 22};
static const plot strip = {0, STRIP_WIDTH, 2, STRIP_HEIGHT - 16};

/* The halves keep the widest range of doubles from overflowing. */
static double share(double value, double low, double high)
{
    return high / 2 > low / 2 ? (value / 2 - low / 2) / (high / 2 - low / 2) : 0.5;
}

static double x_at(const plot *p, double x)
{
    return p->left + share(x, p->x_low, p->x_high) * (p->right - p->left);
}

static double y_at(const plot *p, double y)
{
    return p->bottom - share(y, p->y_low, p->y_high) * (p->bottom - p->top);
}

static void put_text(FILE *out, double x, double y, const char *anchor, double value)
{
    fprintf(out, "<text x='%.1f' y='%.1f' text-anchor='%s'>%s</text>", x, y, anchor,
            label_brief(value).text);
}

/* Round values within a range: multiples of 1, 2 or 5 times a power of ten. */
static int find_ticks(double low, double high, double ticks[TICKS + 1])
{
    double least = high / TICKS - low / TICKS;
    ticks[0] = low;
    if (!isnormal(least)) return 1;
    double unit = pow(10, floor(log10(least))), ratio = least / unit;
    double step = unit * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
    int count = 0;
    for (; count <= TICKS; count++) {
        ticks[count] = (ceil(low / step) + count) * step;
        if (ticks[count] > high) break;
    }
    return count;
}

static void open_plot(FILE *out, const plot *p)
{
    double ticks[TICKS + 1];
    fprintf(out, "<svg viewBox='0 0 %d %d'>", WIDTH, HEIGHT);
    for (int i = 0, count = find_ticks(p->y_low, p->y_high, ticks); i < count; i++) {
        double y = y_at(p, ticks[i]);
        fprintf(out, "<path class='grid' d='M%.1f %.1fH%.1f'/>", p->left, y, p->right);
        put_text(out, p->left - 8, y + 4, "end", ticks[i]);
    }
    for (int i = 0, count = find_ticks(p->x_low, p->x_high, ticks); i < count; i++)
        put_text(out, x_at(p, ticks[i]), p->bottom + 17, "middle", ticks[i]);
}

/* ---- Histograms ---- */

static double bin_width(const histogram *h)
{
    double width = h->range.high / BINS - h->range.low / BINS;
    return h->is_whole ? floor(width) + 1 : width;
}

static int bin_of(const histogram *h, double width, double value)
{
    if (width == 0) return 0;
    double bin = (value / 2 - h->range.low / 2) / width * 2;
    return bin >= BINS ? BINS - 1 : bin > 0 ? (int)bin : 0;
}

void histogram_add(histogram *h, const numbers *n)
{
    double width = bin_width(h);
    for (int64_t i = 0; i < n->count; i++)
        if (isfinite(numbers_at(n, i))) h->counts[bin_of(h, width, numbers_at(n, i))]++;
}

void chart_histogram(FILE *out, const histogram *h, bool with_axes)
{
    double width = bin_width(h);
    int bins = bin_of(h, width, h->range.high) + 1;
    plot p = with_axes ? large : strip;
    p.x_low = h->range.low - (h->is_whole ? 0.5 : 0);
    p.x_high = h->is_whole ? p.x_low + bins * width : h->range.high;
    for (int i = 0; i < bins; i++) p.y_high = fmax(p.y_high, (double)h->counts[i]);
    if (with_axes) {
        open_plot(out, &p);
    } else {
        fprintf(out, "<svg viewBox='0 0 %d %d'><path class='grid' d='M0 %.1fH%d'/>", STRIP_WIDTH,
                STRIP_HEIGHT, p.bottom, STRIP_WIDTH);
        put_text(out, bins > 1 ? p.left : p.right / 2, p.bottom + 13, bins > 1 ? "start" : "middle",
                 h->range.low);
        if (bins > 1) put_text(out, p.right, p.bottom + 13, "end", h->range.high);
    }
    double pitch = (p.right - p.left) / bins, bar = fmin(pitch - 1.5, 28);
    for (int i = 0; i < bins; i++) {
        /* A lone outlier is what one looks for, so it stays in sight. */
        double height = fmax(p.bottom - y_at(&p, (double)h->counts[i]), 1.5);
        if (h->counts[i])
            fprintf(out, "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' rx='1'/>",
                    p.left + (i + 0.5) * pitch - bar / 2, p.bottom - height, bar, height);
    }
    fputs("</svg>", out);
}

/* ---- Series ---- */

static void put_point(FILE *out, const plot *p, int period, double value)
{
    fprintf(out, " %.1f,%.1f", x_at(p, (period + 0.5) / PERIODS * p->x_high), y_at(p, value));
}

void chart_periods(FILE *out, const summary *periods, const summary *whole, int64_t steps)
{
    plot p = large;
    p.x_high = (double)steps;
    p.y_low = whole->low;
    p.y_high = whole->high;
    open_plot(out, &p);
    fputs("<polygon class='band' points='", out);
    for (int i = 0; i < PERIODS; i++)
        if (periods[i].finite) put_point(out, &p, i, periods[i].high);
    for (int i = PERIODS - 1; i >= 0; i--)
        if (periods[i].finite) put_point(out, &p, i, periods[i].low);
    fputs("'/><polyline class='line' points='", out);
    for (int i = 0; i < PERIODS; i++)
        if (periods[i].finite) put_point(out, &p, i, periods[i].mean);
    fputs("'/>", out);
    for (int i = 0; i < PERIODS; i++)
        if (periods[i].finite)
            fprintf(out, "<circle cx='%.1f' cy='%.1f' r='2'/>",
                    x_at(&p, (i + 0.5) / PERIODS * p.x_high), y_at(&p, periods[i].mean));
    fputs("</svg>", out);
}
