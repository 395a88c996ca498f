/* YAML itself: encodings, documents, anchors, merge keys and limits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/probe.h"
#include "support/scratch.h"

#define PLAIN "transforms:\n  - Probe:\n      count: 7\n"

static tdc_status load_bytes(const void *bytes, size_t size)
{
    scratch_write("chain.yaml", bytes, size);
    return probe_load("chain.yaml");
}

static tdc_status load_text(const char *text)
{
    return load_bytes(text, strlen(text));
}

/* Load `start`, then `count` times `piece`, then `end`. */
static tdc_status load_repeated(const char *start, const char *piece, size_t count, const char *end)
{
    char *text = malloc(strlen(start) + count * strlen(piece) + strlen(end) + 1);
    assert_non_null(text);
    char *at = stpcpy(text, start);
    while (count--) at = stpcpy(at, piece);
    at = stpcpy(at, end);
    tdc_status status = load_bytes(text, (size_t)(at - text));
    free(text);
    return status;
}

TEST(files_as_people_save_them_read_alike)
{
    const char *texts[] = {
        PLAIN,
        "\xef\xbb\xbf" PLAIN,
        "transforms:\r\n  - Probe:\r\n      count: 7\r\n",
        "transforms:\r- Probe:\r    count: 7",
        "%YAML 1.2\n---\n" PLAIN "...\n",
        "# caf\xc3\xa9\n---\n---\n" PLAIN "---\n",
        "transforms:\t\n  - Probe: \n\n      count:\t7\t# seven\n",
        "{\n\t\"transforms\": [{\"Probe\": {\"count\": 7}}]\n}",
    };
    for (size_t i = 0; i < TDC_COUNTOF(texts); i++) {
        ok(load_text(texts[i]));
        assert_int_equal(probe_at(0)->count, 7);
    }
}

TEST(utf16_needs_its_byte_order_mark)
{
    uint16_t wide[sizeof PLAIN];
    for (int swapped = 0; swapped < 2; swapped++) {
        for (size_t i = 0; i < sizeof PLAIN; i++) {
            uint16_t unit = i ? (uint8_t)PLAIN[i - 1] : 0xfeff;
            wide[i] = swapped ? __builtin_bswap16(unit) : unit;
        }
        ok(load_bytes(wide, sizeof wide));
        assert_int_equal(probe_at(0)->count, 7);
        misconfigured(load_bytes(wide + 1, sizeof wide - sizeof *wide), "save the file as UTF-8");
    }
}

TEST(mistakes_are_named_with_their_place)
{
    misconfigured(load_text(""), "chain.yaml:1:1: the text is empty");
    misconfigured(load_text("# Later.\n"), "chain.yaml:1:1: the text is empty");
    misconfigured(load_text("transforms:\n\t- Probe\n"), "chain.yaml:2:1: YAML allows no tab");
    misconfigured(load_text(PLAIN "\tscale: 1\n"), "chain.yaml:4:1: YAML allows no tab");
    misconfigured(load_text(PLAIN "# \xc3\xa9 90\xb0\n"), "chain.yaml:4:7: invalid leading UTF-8");
    misconfigured(load_text(PLAIN "      scale:\xc2\xa0+1\n"),
                  "4:13: invalid YAML near a no-break");
    misconfigured(load_text("```yaml\n" PLAIN "```\n"), "1:1: YAML allows no backtick");
    misconfigured(load_text(PLAIN "---\n" PLAIN), "chain.yaml:4:1: a second document");
    misconfigured(load_text("transforms: [Probe\nspec: {}"), "chain.yaml:2:5: invalid YAML");
    misconfigured(load_text(PLAIN "      count: 8"),
                  "chain.yaml:4:7: duplicate key \"count\", first given on line 3");
    misconfigured(load_text(PLAIN "'transforms': []"), "duplicate key \"transforms\"");
    misconfigured(load_text("transforms: !include more.yaml"), "1:13: the tag \"!include\"");
    misconfigured(load_text("transforms:\n- Probe\n    count: 1"), "3:10: YAML allows no colon");
    misconfigured(probe_with("count=1"), "\"count=1\" needs a colon and a space");
    misconfigured(load_text("[a, b]: 1"), "1:1: expected a name before the colon");
    misconfigured(probe_with("key: \"a\\0b\""), "NUL");
    refused(probe_load("absent.yaml"), TDC_ERR_IO, "absent.yaml: cannot read: No such file");
    refused(probe_load("."), TDC_ERR_IO, "Is a directory");
    assert_null(probed);
}

TEST(a_section_left_empty_means_its_default)
{
    ok(probe_parse(PLAIN "spec:\nseed:\nfrozen: null\nautoreset: ~\n"));
    assert_int_equal(tdc_chain_mode(probed), TDC_TRAIN);
    assert_int_equal(tdc_chain_autoreset(probed), TDC_AUTORESET_DISABLED);
}

TEST(an_alias_means_the_latest_anchor)
{
    ok(probe_parse("_a: &n 1\n"
                   "transforms:\n"
                   "- &first {Probe: {count: *n}}\n"
                   "- Probe: {scale: &n 2, count: *n}\n"
                   "- *first\n"));
    assert_true(probe_at(0)->count == 1 && probe_at(1)->count == 2 && probe_at(2)->count == 1);
    misconfigured(probe_parse("transforms: *later\n_a: &later []"), "1:13: no anchor &later");
    misconfigured(probe_parse("transforms: &a [*a]"),
                  "1:17: the alias *a is inside its own anchor");
    misconfigured(probe_parse("_a: &a 1\n_b: &a {<<: *a}"), "inside its own anchor");
}

TEST(own_entries_win_over_merged_ones_and_earlier_over_later)
{
    ok(probe_parse("_a: &a {count: 1, scale: 1}\n"
                   "x-b: &b {<<: {label: deep, count: 0}, count: 2, scale: 2}\n"
                   "transforms:\n"
                   "- Probe: {count: 3, <<: *a}\n"
                   "- Probe: {<<: *a, count: null}\n"
                   "- Probe: {<<: [*a, *b]}\n"
                   "- Probe: {<<: [*b, *a]}\n"));
    const int64_t counts[] = {3, 4, 1, 2};
    for (int i = 0; i < 4; i++) {
        assert_int_equal(probe_at(i)->count, counts[i]);
        assert_true(probe_at(i)->scale == (i < 3 ? 1 : 2));
    }
    assert_string_equal(probe_at(2)->label, "deep");
    misconfigured(probe_with("<<: 1"), "merges a map or a list of maps");
    misconfigured(probe_with("<<: [{}, []]"), "merges a map or a list of maps");
    misconfigured(probe_with("<<: {}, <<: {}"), "duplicate key \"<<\"");
    misconfigured(probe_with("'<<': {}"), "unknown argument \"<<\"");
}

/* Load `levels` anchors, each of which is `before`, `width` aliases of the last, and `after`. */
static tdc_status load_tower(int levels, const char *before, int width, const char *after)
{
    FILE *file = fopen("tower.yaml", "w");
    assert_non_null(file);
    fputs("transforms: []\n_0: &0 {a: b}\n", file);
    for (int level = 1; level <= levels; level++) {
        fprintf(file, "_%d: &%d %s", level, level, before);
        for (int i = 0; i < width; i++) fprintf(file, "*%d, ", level - 1);
        fprintf(file, "%s\n", after);
    }
    assert_int_equal(fclose(file), 0);
    return probe_load("tower.yaml");
}

TEST(aliases_count_as_expanded)
{
    ok(load_tower(5, "[", 10, "]"));
    misconfigured(load_tower(9, "[", 10, "]"), "limit of 1000000 values");
    misconfigured(load_tower(9, "{<<: [", 10, "]}"), "limit of 1000000 values");
    ok(load_tower(TDC_MAX_CONFIG_DEPTH - 2, "[", 1, "]"));
    misconfigured(load_tower(TDC_MAX_CONFIG_DEPTH - 1, "[", 1, "]"), "limit of 64 levels");
    misconfigured(
        load_repeated("_a: &a ", "long", 1 << 19, "\n_b: [*a, *a, *a, *a, *a, *a, *a, *a]"),
        "or 16777216 bytes");
}

TEST(texts_past_the_limits_are_refused)
{
    ok(load_repeated("transforms: []\n_a:\n", "- ", TDC_MAX_CONFIG_DEPTH - 1, "x"));
    misconfigured(load_repeated("transforms: []\n_a:\n", "- ", TDC_MAX_CONFIG_DEPTH, "x"),
                  "3:127: the nesting");
    misconfigured(load_repeated("", "[", 1 << 20, ""), "1:65: the nesting");
    misconfigured(load_repeated("[", "1,", TDC_MAX_CONFIG_VALUES, "]"), "limit of 1000000 values");
    assert_int_equal(truncate("chain.yaml", TDC_MAX_CONFIG_BYTES + 1), 0);
    misconfigured(probe_load("chain.yaml"),
                  "chain.yaml:1:1: the text is past the limit of 16777216");
    misconfigured(probe_load("/dev/zero"), "past the limit of 16777216 bytes");
}

static const char sample[] =
    "_shared: &shared {in_keys: [a, [b, c]], loc: [[1], [2e0]], label: text}\n"
    "transforms:\n"
    "  - Probe: {<<: *shared, id: one, mode: same}\n"
    "  - Group: {transforms: [Probe, {_target_: my.Needy, count: 0x2}]}\n"
    "spec:\n"
    "  action: {type: bounded, low: [0, 1], high: 2, shape: [2], dtype: int8, role: action}\n";

TEST(damaged_texts_load_or_are_refused_with_a_place)
{
    static const char marks[] = "[]{}:,-&*<!|'\"#? \n\t0.~";
    uint64_t seed = 3;
    for (int round = 0; round < 2000; round++) {
        char text[sizeof sample];
        memcpy(text, sample, sizeof text);
        for (int i = 0; i <= round % 2; i++)
            text[random_below(&seed, sizeof text - 1)] =
                marks[random_below(&seed, sizeof marks - 1)];
        tdc_status status = probe_parse("%s", text);
        if (status != TDC_OK) misconfigured(status, "<string>:");
    }
}

static tdc_status load_sample(void)
{
    return probe_load("chain.yaml");
}

TEST(loading_survives_failed_allocations)
{
    ok(load_text(sample));
    check_allocation_failures(load_sample);
    /* Enough to fill several of an arena's chunks, so that failures strike in many places. */
    ok(load_repeated("spec: {a: }\ntransforms:\n", "- &a {Probe: {<<: {loc: [1]}, in_keys: [a]}}\n",
                     100, "- *a"));
    check_allocation_failures(load_sample);
}

RUN_TESTS(SCRATCH_CASE(files_as_people_save_them_read_alike),
          SCRATCH_CASE(utf16_needs_its_byte_order_mark),
          SCRATCH_CASE(mistakes_are_named_with_their_place),
          CASE(a_section_left_empty_means_its_default), CASE(an_alias_means_the_latest_anchor),
          CASE(own_entries_win_over_merged_ones_and_earlier_over_later),
          SCRATCH_CASE(aliases_count_as_expanded), SCRATCH_CASE(texts_past_the_limits_are_refused),
          CASE(damaged_texts_load_or_are_refused_with_a_place),
          SCRATCH_CASE(loading_survives_failed_allocations))
