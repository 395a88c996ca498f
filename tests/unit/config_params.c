/* Arguments of each kind, as YAML spells them. */
#include <locale.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/probe.h"
#include "support/scratch.h"

#define WITH(name, spelling) probe_parse("transforms:\n- Probe:\n    " name ": %s", spelling)

static void check_defaults(void)
{
    const probe_params *p = probe_at(0);
    assert_int_equal(p->keys.in_keys.count, 1);
    assert_string_equal(p->keys.in_keys.items[0], "pixels");
    assert_false(p->keys.in_keys.given || p->keys.out_keys.given || p->keys.out_keys.count);
    assert_true(p->flag && p->maybe == -1 && p->mode == 1 && p->count == 4 && p->scale == 0.25);
    assert_true(!p->loc.values && !p->label && p->dtype == TDC_F32);
    assert_string_equal(p->key, "next.done");
}

TEST(absent_and_null_mean_the_default)
{
    ok(probe_with(""));
    check_defaults();
    ok(probe_with("in_keys: null, flag: ~, maybe: Null, mode: NULL, count: , scale, loc: !!null x, "
                  "label: null, key: null, dtype: null, id: null"));
    check_defaults();
    misconfigured(probe_parse("transforms: [Needy]"),
                  "1:14: Needy: the argument \"count\" is required");
    misconfigured(probe_parse("transforms: [Needy: {count: null}]"), "is required");
    misconfigured(probe_with("scale: None"), "YAML spells it null");
}

TEST(numbers_have_many_spellings)
{
    static const struct {
        const char *spelling;
        double value;
    } cases[] = {
        {"1e-4", 1e-4},
        {"2.5E+0", 2.5},
        {"1_000", 1000},
        {"1_0.2_5", 10.25},
        {"+3", 3},
        {".5", 0.5},
        {"5.", 5},
        {"-.5e1", -5},
        {"0x10", 16},
        {"-0o17", -15},
        {"0b101", 5},
        {"07", 7},
        {"010.5", 10.5},
        {".inf", INFINITY},
        {"-.INF", -INFINITY},
        {"+.Inf", INFINITY},
        {"-inf", -INFINITY},
        {"'0.1'", 0.1},
        {"\"1e3\"", 1000},
        {"!!float 2", 2},
        {"1e-999", 0},
        {"5e-324", 5e-324},
        {"1.00000000000000011102230246251565404236316680908203126", 0x1.0000000000001p0},
    };
    for (size_t i = 0; i < TDC_COUNTOF(cases); i++) {
        ok(WITH("scale", cases[i].spelling));
        assert_true(probe_at(0)->scale == cases[i].value);
    }
}

TEST(what_is_no_number_is_refused)
{
    const char *spellings[] = {"abc", "''",   "1e",  "1.2.3", "0x",    "0o8", "_1", "1 000", "1:30",
                               "5%",  ".nan", "nan", "true",  "1e999", "[1]", "{}", "."};
    for (size_t i = 0; i < TDC_COUNTOF(spellings); i++)
        misconfigured(WITH("scale", spellings[i]), "<string>:3:5: Probe: scale: expected a number");
    misconfigured(WITH("scale", "010"), "octal or decimal");
    misconfigured(WITH("scale", "0,5"), "decimal point and no comma, found \"0,5\"");
    misconfigured(probe_with("scale: 0,5"), "decimal point and no comma");
    misconfigured(probe_parse("transforms: [Probe: {scale: 0.%0500d}]", 1), "expected a number");
}

TEST(whole_numbers_are_exact)
{
    ok(WITH("count", "1e3"));
    assert_int_equal(probe_at(0)->count, 1000);
    ok(WITH("count", "-2.0"));
    assert_int_equal(probe_at(0)->count, -2);
    ok(WITH("count", "9223372036854775807"));
    assert_int_equal(probe_at(0)->count, INT64_MAX);
    misconfigured(WITH("count", "2.5"), "count: expected a whole number, found \"2.5\"");
    misconfigured(WITH("count", "many"), "expected a whole number");
    misconfigured(WITH("count", "9223372036854775808"), "fits 64 bits");
    misconfigured(WITH("count", "-.inf"), "fits 64 bits");
}

/* Compile a locale that has nothing but a decimal comma, and switch the process to it. */
static bool use_decimal_comma(void)
{
    static const char source[] =
        "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n";
    char *command[] = {"localedef", "--quiet", "-c", "-i", "./source", "./comma", NULL};
    pid_t child;
    scratch_write("source", source, strlen(source));
    if (posix_spawnp(&child, *command, NULL, NULL, command, environ)) return false;
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_int_equal(setenv("LOCPATH", ".", 1), 0);
    bool found = setlocale(LC_NUMERIC, "comma");
    assert_int_equal(unsetenv("LOCPATH"), 0);
    return found;
}

TEST(numbers_ignore_the_locale)
{
    if (!use_decimal_comma()) skip();
    assert_true(strtod("0,5", NULL) == 0.5);
    ok(probe_with("scale: 0.5, count: 1.5e1"));
    assert_true(probe_at(0)->scale == 0.5 && probe_at(0)->count == 15);
    misconfigured(WITH("scale", "0,5"), "no comma");
    misconfigured(probe_parse("spec: {a: {type: bounded, low: 1.5, high: 0}}"), "low (1.5)");
    assert_non_null(setlocale(LC_NUMERIC, "C"));
}

TEST(bools_have_many_spellings)
{
    const char *spellings[] = {"false", "true", "False", "True", "NO",      "yes",
                               "off",   "On",   "0",     "1",    "'false'", "\"true\""};
    for (size_t i = 0; i < TDC_COUNTOF(spellings); i++) {
        ok(probe_parse("transforms: [Probe: {flag: %s, maybe: %s}]", spellings[i], spellings[i]));
        assert_int_equal(probe_at(0)->flag, i % 2);
        assert_int_equal(probe_at(0)->maybe, i % 2);
    }
    misconfigured(WITH("flag", "2"), "flag: expected true or false, found \"2\"");
}

TEST(arrays_keep_their_shape)
{
    ok(WITH("loc", "3"));
    assert_true(probe_at(0)->loc.shape.rank == 0 && *probe_at(0)->loc.values == 3);
    ok(WITH("loc", "[[1, 2, 3], [4, 5e0, '6']]"));
    assert_true(tdc_shape_equal(&probe_at(0)->loc.shape, &TDC_SHAPE(2, 3)));
    assert_memory_equal(probe_at(0)->loc.values, ((double[]){1, 2, 3, 4, 5, 6}),
                        6 * sizeof(double));
    ok(WITH("loc", "[[[[[[[[1]]]]]]]]"));
    misconfigured(WITH("loc", "[[[[[[[[[1]]]]]]]]]"), "limit of 8 dims");
    misconfigured(WITH("loc", "[[1, 2], [3]]"), "3:19: Probe: loc: the array is ragged");
    misconfigured(WITH("loc", "[[1], 2]"), "ragged");
    misconfigured(WITH("loc", "[1, [2]]"), "ragged");
    misconfigured(WITH("loc", "[]"), "no numbers");
    misconfigured(WITH("loc", "[1, null]"), "expected a number, found nothing");
}

TEST(keys_are_dotted_or_in_parts)
{
    const char *wanted[] = {"a.b", "agents.goal", "1.50", "no", "null", "0.on", "x.y"};
    ok(WITH("in_keys", "[a.b, [agents, goal], 1.50, no, 'null', [0, on], !!python/tuple [x, y]]"));
    assert_int_equal(probe_at(0)->keys.in_keys.count, TDC_COUNTOF(wanted));
    for (size_t i = 0; i < TDC_COUNTOF(wanted); i++)
        assert_string_equal(probe_at(0)->keys.in_keys.items[i], wanted[i]);
    ok(probe_with("in_keys: a.b, in_keys_inv: [], key: [agents, goal]"));
    const tdc_key_map *keys = &probe_at(0)->keys;
    assert_true(keys->in_keys.given && keys->in_keys.count == 1);
    assert_true(keys->in_keys_inv.given && keys->in_keys_inv.count == 0);
    assert_string_equal(probe_at(0)->key, "agents.goal");
}

TEST(bad_keys_are_refused)
{
    misconfigured(WITH("in_keys", "[a, b..c]"),
                  "3:18: Probe: in_keys: the key \"b..c\" has an empty part");
    misconfigured(WITH("key", "None"), "key: expected a key, found \"None\"; YAML spells it null");
    misconfigured(WITH("key", "[]"), "empty part");
    misconfigured(WITH("in_keys", "[a, null]"), "expected a key, found nothing");
    misconfigured(WITH("in_keys", "[[a, [b]]]"), "expected a key, found a list");
    misconfigured(WITH("in_keys", "{a: b}"), "expected a key, found a map");
    misconfigured(probe_parse("transforms: [Probe: {key: %01025d}]", 0), "longer than 1024");
}

TEST(out_keys_pair_up_with_in_keys)
{
    ok(probe_with("in_keys: [a, b], out_keys: [c, d], in_keys_inv: e, out_keys_inv: [f]"));
    misconfigured(probe_with("in_keys: [a, b], out_keys: c"),
                  "2:28: Probe: out_keys must have as many keys as in_keys: 2, not 1");
    misconfigured(probe_with("in_keys_inv: [], out_keys_inv: c"), "out_keys_inv must have");
}

TEST(names_are_looked_up_with_hints)
{
    ok(probe_with("mode: same, dtype: torch.bfloat16, label: 007"));
    assert_true(probe_at(0)->mode == 0 && probe_at(0)->dtype == TDC_BF16);
    assert_string_equal(probe_at(0)->label, "007");
    misconfigured(probe_with("scal: 1"),
                  "2:11: Probe: unknown argument \"scal\"; did you mean \"scale\"?");
    misconfigured(probe_with("mode: Same"),
                  "mode: unknown choice \"Same\"; did you mean \"same\"?");
    misconfigured(probe_with("dtype: torch.flaot32"), "did you mean \"float32\"?");
    misconfigured(probe_with("label: [a]"), "expected a text, found a list");
}

TEST(the_transform_checks_last)
{
    misconfigured(probe_with("count: 13"), "<string>:2:3: Probe: count is unlucky");
    assert_null(probed);
}

RUN_TESTS(CASE(absent_and_null_mean_the_default), CASE(numbers_have_many_spellings),
          CASE(what_is_no_number_is_refused), CASE(whole_numbers_are_exact),
          SCRATCH_CASE(numbers_ignore_the_locale), CASE(bools_have_many_spellings),
          CASE(arrays_keep_their_shape), CASE(keys_are_dotted_or_in_parts),
          CASE(bad_keys_are_refused), CASE(out_keys_pair_up_with_in_keys),
          CASE(names_are_looked_up_with_hints), CASE(the_transform_checks_last))
