#include "page.h"

#include <inttypes.h>
#include <string.h>

#include "../measure/print.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang='en'><meta charset='utf-8'>"
    "<meta name='viewport' content='width=device-width, initial-scale=1'><style>\n"
    ":root{color-scheme:light dark;--page:#f4f5f8;--card:#fff;--ink:#1b2130;--soft:#626b7f;"
    "--rule:#e3e6ed;--before:#8793ab;--after:#2f6fed;--bad:#c62f3e}\n"
    "@media(prefers-color-scheme:dark){:root{--page:#12151b;--card:#1c2029;--ink:#e4e8f0;"
    "--soft:#98a1b5;--rule:#2e3442;--before:#76829b;--after:#6b9dff;--bad:#ff7b86}}\n"
    "body{max-width:1120px;margin:0 auto;padding:24px;background:var(--page);color:var(--ink);"
    "font:14px/1.45 Inter,system-ui,sans-serif;font-variant-numeric:tabular-nums}\n"
    "h1{margin:0;font-size:24px}h2{margin:0;font-size:15px}\n"
    "h1,p,td{overflow-wrap:anywhere}p{margin:2px 0 10px}p,small,th{color:var(--soft)}\n"
    "small{display:block;font-size:12px}\n"
    "section{margin-top:14px;padding:14px 18px;background:var(--card);"
    "border:1px solid var(--rule);border-radius:10px}\n"
    ".row{display:flex;flex-wrap:wrap;column-gap:14px}.row>*{flex:1 1 360px}\n"
    ".tiles>*{flex-basis:110px}.tiles b{font-size:22px}\n"
    ".alarm{border-color:var(--bad)}.alarm h2,.bad{color:var(--bad)}\n"
    "table{width:100%;border-collapse:collapse}.keys{table-layout:fixed}\n"
    "th{font-size:12px;font-weight:500;text-align:left}.keys th:first-child{width:22%}\n"
    "th,td{padding:6px 24px 6px 0}td{border-top:1px solid var(--rule)}\n"
    "svg{display:block;width:100%;fill:var(--after)}.before svg{fill:var(--before)}\n"
    "text{fill:var(--soft);font-size:11px}.grid{stroke:var(--rule)}.band{opacity:.14}\n"
    ".line{fill:none;stroke:var(--after);stroke-width:2;stroke-linejoin:round}\n"
    ".bar{height:9px;border-radius:3px;background:var(--after)}\n"
    ".number{text-align:right;white-space:nowrap}img{max-width:100%;border-radius:8px}\n"
    "</style>";

/* Everything that comes from a file or the command line goes through here, and never into an
 * attribute. */
static void put_escaped(FILE *out, const char *text)
{
    for (; *text; text++)
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
}

static void put_base64(FILE *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++) group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            fputc(at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=', out);
    }
}

/* ---- The run ---- */

static void put_tile(FILE *out, const char *name, bool is_known, double value)
{
    fprintf(out, "<section><small>%s</small><b>%s</b></section>", name,
            is_known ? label_brief(value).text : "&ndash;");
}

static void put_heading(FILE *out, const findings *f)
{
    fputs("<title>", out);
    put_escaped(out, f->input);
    fputs("</title>\n<h1>", out);
    put_escaped(out, f->input);
    fputs("</h1><div>replayed through ", out);
    put_escaped(out, f->chain);
    fputs("</div>\n<div class='row tiles'>", out);
    const ledger *book = &f->book;
    put_tile(out, "Steps", true, (double)f->steps);
    put_tile(out, "Envs", true, (double)f->envs);
    put_tile(out, "Episodes", true, (double)book->lengths.finite);
    put_tile(out, "Mean return", book->returns.finite, book->returns.mean);
    put_tile(out, "Mean length", book->lengths.finite, book->lengths.mean);
    fputs("</div>\n", out);
}

static int64_t count_not_finite(const distribution *d)
{
    return d->values.range.nan + d->values.range.infinite;
}

static void put_alarm(FILE *out, const findings *f)
{
    int64_t counts[NUM_SIDES] = {0};
    for (const key_findings *k = f->keys; k < f->keys + f->num_keys; k++)
        for (int side = 0; side < NUM_SIDES; side++)
            counts[side] += count_not_finite(&k->sides[side]);
    if (counts[BEFORE] + counts[AFTER])
        fprintf(out,
                "<section class='alarm'><h2>Values that are not finite: %" PRId64
                " before the chain, %" PRId64 " after it</h2><code>tdchain trace --first-nonfinite"
                "</code> finds the step and the transform.</section>\n",
                counts[BEFORE], counts[AFTER]);
}

static void put_episodes(FILE *out, const findings *f)
{
    const ledger *book = &f->book;
    if (!book->lengths.finite) return;
    fputs("<div class='row'>", out);
    if (book->returns.finite) {
        fputs("<section><h2>Returns over time</h2><p>Mean and range, by the step at which the "
              "episode ended</p>",
              out);
        chart_periods(out, f->returns, &book->returns, f->rows);
        fputs("</section>\n", out);
    }
    fputs("<section><h2>Episode lengths</h2><p>", out);
    const char *separator = "";
    for (ending how = 0; how < UNFINISHED; how++) {
        if (!book->endings[how]) continue;
        fprintf(out, "%s%" PRId64 " %s", separator, book->endings[how], ending_name(how));
        separator = ", ";
    }
    fputs("</p>", out);
    chart_histogram(out, &f->lengths, true);
    fputs("</section></div>\n", out);
}

/* ---- The chain ---- */

static void put_distribution(FILE *out, const distribution *d)
{
    const summary *s = &d->values.range;
    fprintf(out, "<small>%s %s", tdc_dtype_name(d->dtype), tdc_shape_label(&d->shape).text);
    if (s->finite)
        fprintf(out, " &middot; mean %s &middot; std %s", label_brief(s->mean).text,
                label_brief(summary_deviation(s)).text);
    if (count_not_finite(d))
        fprintf(out, " &middot; <b class='bad'>%" PRId64 " not finite</b>", count_not_finite(d));
    fputs("</small>", out);
    if (s->finite) chart_histogram(out, &d->values, false);
}

static void put_keys(FILE *out, const findings *f)
{
    fputs("<section><h2>Keys</h2><table class='keys'><tr><th><th>Before the chain<th>After it",
          out);
    for (const key_findings *k = f->keys; k < f->keys + f->num_keys; k++) {
        fputs("\n<tr><td>", out);
        put_escaped(out, k->key);
        for (int side = 0; side < NUM_SIDES; side++) {
            fputs(side == BEFORE ? "<td class='before'>" : "<td>", out);
            if (k->sides[side].dtype)
                put_distribution(out, &k->sides[side]);
            else
                fprintf(out, "<small>%s</small>",
                        side == BEFORE ? "made by the chain"
                        : k->is_action ? "an action, as it was recorded"
                                       : "dropped by the chain");
        }
    }
    fputs("</table></section>\n", out);
}

static void put_frames(FILE *out, const findings *f)
{
    if (!f->frames.size) return;
    fputs("<section><h2>Frames</h2><p>The first env's ", out);
    put_escaped(out, f->film.before.key);
    fputs(" before the chain and ", out);
    put_escaped(out, f->film.after.key);
    fputs(" after it, by step</p><img alt='Sample frames' src='data:image/png;base64,", out);
    put_base64(out, (const uint8_t *)f->frames.bytes, f->frames.size);
    fputs("'></section>\n", out);
}

static void put_profile(FILE *out, const findings *f)
{
    const tdc_stage_time *end = f->stages + f->num_stages;
    double total_ns = 0;
    for (const tdc_stage_time *s = f->stages; s < end; s++) total_ns += (double)s->total_ns;
    if (total_ns == 0) return;
    fputs("<section><h2>Where the time goes</h2><p>Each stage of the fused plan, for one step of "
          "all envs</p><table><tr><th>Phase<th>Stage<th>Transforms<th class='number'>Time"
          "<th style='width:28%'>Share",
          out);
    for (const tdc_stage_time *s = f->stages; s < end; s++) {
        fprintf(out, "\n<tr><td>%s<td>%s<td>", s->phase, s->primitive);
        put_escaped(out, *s->transforms ? s->transforms : "the chain's own copies");
        fprintf(out,
                "<td class='number'>%.2f &micro;s<td><div class='bar' style='width:%.1f%%'></div>",
                (double)s->total_ns / 1e3 / (double)f->steps, 100 * (double)s->total_ns / total_ns);
    }
    fputs("</table></section>\n", out);
}

void page_write(FILE *out, const findings *f)
{
    fputs(head, out);
    put_heading(out, f);
    put_alarm(out, f);
    put_episodes(out, f);
    put_keys(out, f);
    put_frames(out, f);
    put_profile(out, f);
    fputs("</html>\n", out);
}
