#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "../measure/print.h"
#include "../play/playback.h"
#include "../state.h"

enum { KEY, ENV, STEP, FIRST_NONFINITE, JSON, LOAD_STATE, FREEZE };
enum { SHOWN_VALUES = 6 };

typedef struct trace {
    playback play;
    char key[TDC_MAX_KEY_BYTES + 1]; /* Without "next.". Empty while a search takes any key. */
    int64_t env;                     /* Negative while a search takes any env. */
    moment when;
    numbers values, before;

    bool searching, is_action;
    size_t culprit; /* The first tap with a value that is not finite. */
    int64_t offset; /* Of that value, within its env. */
    tdc_shape index;
    double found;
} trace;

static const tdc_tensor *tapped(const tdc_tap *tap, const char *key)
{
    char path[TDC_MAX_KEY_BYTES + sizeof TDC_TAP_SUFFIX];
    snprintf(path, sizeof path, "%s" TDC_TAP_SUFFIX, key);
    return tap->values ? tdc_dict_get(tap->values, path) : NULL;
}

/* ---- Finding the moment ---- */

static tdc_status await_moment(void *context, tdc_error *err)
{
    (void)err;
    trace *t = context;
    t->play.stopped = t->play.now.step == t->when.step && t->play.now.is_next == t->when.is_next;
    return TDC_OK;
}

/* The first `length` bytes of the leaf's key are the key proper. */
static tdc_status search_leaf(trace *t, const tdc_leaf *leaf, size_t length, int batch_rank,
                              tdc_error *err)
{
    bool wanted = !*t->key || (strlen(t->key) == length && !strncmp(t->key, leaf->key, length));
    if (t->play.stopped || !wanted || !tdc_dtype_is_float(leaf->tensor->dtype)) return TDC_OK;
    TDC_TRY(numbers_read(&t->values, leaf->tensor, err));
    int64_t width = t->values.count / t->play.envs;
    int64_t i = t->env < 0 ? 0 : t->env * width, end = t->env < 0 ? t->values.count : i + width;
    while (i < end && isfinite(numbers_at(&t->values, i))) i++;
    if (i == end) return TDC_OK;
    tdc_shape shape = shape_after(&leaf->tensor->shape, batch_rank);
    snprintf(t->key, sizeof t->key, "%.*s", (int)length, leaf->key);
    t->when = t->play.now;
    t->env = i / width;
    t->offset = i % width;
    t->index = shape_index(&shape, t->offset);
    t->found = numbers_at(&t->values, i);
    t->play.stopped = true;
    return TDC_OK;
}

static tdc_status search_actions(trace *t, tdc_error *err)
{
    const tdc_dict *root = playback_actions(&t->play);
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(root, &flat, err));
    for (const tdc_leaf *leaf = flat->sorted; leaf < flat->sorted + flat->count; leaf++)
        if (playback_is_action(&t->play, leaf->key))
            TDC_TRY(search_leaf(t, leaf, strlen(leaf->key), tdc_dict_batch_size(root)->rank, err));
    t->is_action = t->play.stopped;
    if (t->is_action) t->when.is_next = false;
    return TDC_OK;
}

static tdc_status search(void *context, tdc_error *err)
{
    trace *t = context;
    tdc_tap tap;
    t->culprit = 0;
    if (t->play.now.is_next) TDC_TRY(search_actions(t, err));
    if (t->is_action) return TDC_OK;
    for (; tdc_chain_tap(t->play.chain, t->culprit, &tap); t->culprit++) {
        const tdc_flat *flat = &(tdc_flat){0};
        if (tap.values) TDC_TRY(tdc_dict_flat(tap.values, &flat, err));
        for (size_t i = 0; i < flat->count; i++) {
            const tdc_leaf *leaf = &flat->sorted[i];
            TDC_TRY(search_leaf(t, leaf, strlen(leaf->key) - strlen(TDC_TAP_SUFFIX), 1, err));
        }
        if (t->play.stopped) return TDC_OK;
    }
    return TDC_OK;
}

static tdc_status find_moment(trace *t, tdc_error *err)
{
    playback_watch *watch = t->searching ? search : await_moment;
    tdc_status status = playback_run(&t->play, watch, t, err);
    /* A call in which a transform refuses its data has filled the taps all the same. */
    if (status == TDC_ERR_DATA) TDC_TRY(watch(t, err));
    if (status != TDC_ERR_DATA || !t->play.stopped) TDC_TRY(status);
    if (t->searching || t->play.has_begun || t->when.is_next) return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_ARGUMENT,
                    "the recording begins in mid-episode, after this \"%s\" was made; trace "
                    "next.%s, or a later step",
                    t->key, t->key);
}

/* ---- Options ---- */

static tdc_status choose_key(trace *t, const char *spelled, tdc_error *err)
{
    const playback *p = &t->play;
    const char *key = playback_key(spelled, &t->when.is_next);
    snprintf(t->key, sizeof t->key, "%s", key);
    bool is_observed = tdc_dict_get(playback_input(p, false), key) &&
                       (!p->rerun.replay || tdc_chain_role(p->chain, key) == TDC_OBSERVATION);
    t->when.is_next |= !is_observed && !tdc_dict_get(tdc_chain_reset_output(p->chain), key);
    tdc_tap tap;
    for (size_t i = 0; tdc_chain_tap(p->chain, i, &tap); i++)
        if (tapped(&tap, t->key)) return TDC_OK;
    if (playback_is_action(p, key))
        return t->searching
                   ? TDC_OK
                   : TDC_FAIL(err, TDC_ERR_ARGUMENT,
                              "\"%s\" is an action, which replay passes on unchanged", key);
    const tdc_tensor *found;
    return tdc_dict_require(tdc_chain_output(p->chain), key, &found, err);
}

static tdc_status set_up(trace *t, const cli_call *call, tdc_error *err)
{
    const cli_value *values = call->values;
    t->searching = values[FIRST_NONFINITE].text;
    if (!t->searching && !values[KEY].text)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "trace needs --key or --first-nonfinite");
    if (t->searching && values[STEP].text)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT,
                        "--first-nonfinite finds the step; leave out --step");
    playback *p = &t->play;
    cli_call with_taps = *call;
    with_taps.tapped = true;
    TDC_TRY(playback_open(p, &with_taps, err));
    TDC_TRY(cli_load_state(p->chain, TDC_STATISTICS, &values[LOAD_STATE], &values[FREEZE], err));
    if (values[KEY].text) TDC_TRY(about("--key", choose_key(t, values[KEY].text, err), err));
    if (values[ENV].text || !t->searching)
        TDC_TRY(playback_index("env", &values[ENV], p->envs, &t->env, err));
    if (t->searching) return TDC_OK;
    return playback_index("step", &values[STEP], p->steps, &t->when.step, err);
}

/* ---- The result ---- */

static tdc_label name_of(const tdc_tap *tap)
{
    tdc_label label = {"input"};
    if (tap->transform)
        snprintf(label.text, sizeof label.text, "%s%s%s (line %d)", tap->transform,
                 tap->id ? " " : "", tap->id ? tap->id : "", tap->at.line);
    return label;
}

/* Read the traced value at `tap`. Its dtype is TDC_NO_DTYPE where the key does not exist. */
static tdc_status read_tap(trace *t, const tdc_tap *tap, tdc_tensor *value, tdc_error *err)
{
    numbers spare = t->before;
    t->before = t->values;
    t->values = spare;
    *value = (tdc_tensor){0};
    const tdc_tensor *envs = tapped(tap, t->key);
    if (envs) TDC_TRY(view_env(envs, 1, t->env, value, err));
    return numbers_read(&t->values, value, err);
}

static void print_values(const trace *t)
{
    const numbers *n = &t->values;
    int64_t first = t->offset < n->count ? t->offset / SHOWN_VALUES * SHOWN_VALUES : 0;
    if (first) printf(" ...");
    for (int64_t i = first; i < n->count && i < first + SHOWN_VALUES; i++)
        if (tdc_dtype_is_float(n->dtype) && !isnan(numbers_at(n, i)))
            printf(" %.6g", numbers_at(n, i));
        else
            printf(" %s", label_exact(numbers_exact(n, i), n->dtype).text);
    if (n->count <= SHOWN_VALUES) return;
    summary s = {0};
    summary_add(&s, n);
    if (first + SHOWN_VALUES < n->count) printf(" ...");
    if (s.finite)
        printf("  (min %s, mean %s, max %s)", label_brief(s.low).text, label_brief(s.mean).text,
               label_brief(s.high).text);
    if (s.finite < n->count) printf("  %" PRId64 " not finite", n->count - s.finite);
}

static bool is_unchanged(const trace *t, const tdc_tensor *value, const tdc_tensor *before)
{
    return value->dtype == before->dtype && tdc_shape_equal(&value->shape, &before->shape) &&
           (!value->numel ||
            !memcmp(t->values.data, t->before.data, (size_t)value->numel * sizeof(double)));
}

static tdc_status print_taps(trace *t, tdc_error *err)
{
    const tdc_chain *chain = t->play.chain;
    tdc_tap tap;
    int width = 0;
    for (size_t i = 0; tdc_chain_tap(chain, i, &tap); i++) width = widen(width, name_of(&tap).text);
    printf("%s%s at step %" PRId64 ", env %" PRId64 "\n", t->when.is_next ? "next." : "",
           cli_printable(t->key).text, t->when.step, t->env);
    tdc_tensor value, before = {0};
    for (size_t i = 0; tdc_chain_tap(chain, i, &tap); i++, before = value) {
        TDC_TRY(read_tap(t, &tap, &value, err));
        printf("%c %-*s  ", t->searching && i == t->culprit ? '>' : ' ', width, name_of(&tap).text);
        if (!value.dtype) {
            printf("-");
        } else if (is_unchanged(t, &value, &before)) {
            printf("unchanged");
        } else {
            printf("%s %s ", tdc_dtype_name(value.dtype), tdc_shape_label(&value.shape).text);
            print_values(t);
        }
        printf("\n");
    }
    return TDC_OK;
}

static tdc_status print_trace(trace *t, tdc_error *err)
{
    if (!t->play.stopped) {
        printf("no NaN or infinity in %" PRId64 " steps\n", t->play.steps);
        return TDC_OK;
    }
    tdc_tap tap;
    if (t->searching && tdc_chain_tap(t->play.chain, t->culprit, &tap))
        printf("first %s: step %" PRId64 ", env %" PRId64 ", %s%s%s, %s %s\n%s",
               label_brief(t->found).text, t->when.step, t->env, t->when.is_next ? "next." : "",
               cli_printable(t->key).text, t->index.rank ? tdc_shape_label(&t->index).text : "",
               tap.transform ? "made by" : "already in the", name_of(&tap).text,
               t->is_action ? "" : "\n");
    return t->is_action ? TDC_OK : print_taps(t, err);
}

static json_t *json_of_values(const numbers *n)
{
    json_t *values = json_array();
    for (int64_t i = 0; i < n->count; i++)
        values = json_appended(values, json_of_number(numbers_exact(n, i), n->dtype));
    return values;
}

static json_t *json_of_tap(const trace *t, const tdc_tap *tap, const tdc_tensor *value)
{
    bool exists = value->dtype;
    return json_pack("{ss? ss? si ss? so so}", "transform", tap->transform, "id", tap->id, "line",
                     tap->at.line, "dtype", exists ? tdc_dtype_name(value->dtype) : NULL, "shape",
                     exists ? json_of_shape(&value->shape) : json_null(), "values",
                     exists ? json_of_values(&t->values) : json_null());
}

static tdc_status print_trace_json(trace *t, tdc_error *err)
{
    if (!t->play.stopped) return print_json(json_null(), "\n", err);
    json_t *stages = json_array();
    tdc_tap tap;
    for (size_t i = 0; !t->is_action && tdc_chain_tap(t->play.chain, i, &tap); i++) {
        tdc_tensor value;
        bool is_read = read_tap(t, &tap, &value, err) == TDC_OK;
        stages = json_appended(stages, is_read ? json_of_tap(t, &tap, &value) : NULL);
    }
    return print_json(json_pack("{ss+ sI sI so so so}", "key", t->when.is_next ? "next." : "",
                                t->key, "step", (json_int_t)t->when.step, "env", (json_int_t)t->env,
                                "index", t->searching ? json_of_shape(&t->index) : json_null(),
                                "stage",
                                t->searching ? json_integer((json_int_t)t->culprit) : json_null(),
                                "stages", stages),
                      "\n", err);
}

static tdc_status run(const cli_call *call, tdc_error *err)
{
    trace t = {.env = -1};
    tdc_status status = set_up(&t, call, err);
    if (status == TDC_OK) status = find_moment(&t, err);
    if (status == TDC_OK)
        status = call->values[JSON].text ? print_trace_json(&t, err) : print_trace(&t, err);
    numbers_free(&t.values);
    numbers_free(&t.before);
    playback_close(&t.play);
    return status;
}

const cli_command trace_command = {
    .name = "trace",
    .summary = "Show one value after each transform, or find where a NaN first appears.",
    .details =
        "The input is replayed up to the step. \"observation\" is what the policy saw there,\n"
        "and \"next.observation\" what the step gave. Envs and steps count from 0.",
    .operands = {"CHAIN.yaml", "INPUT"},
    .options =
        {
            [KEY] = {"key", .value = "KEY", .help = "The key to follow."},
            [ENV] = {"env", .value = "N", .help = "The env (default: 0, or any in a search)."},
            [STEP] = {"step", .value = "N", .help = "The step; -1 is the last (default: 0)."},
            [FIRST_NONFINITE] = {"first-nonfinite",
                                 .help = "Search for the first NaN or infinity."},
            [JSON] = CLI_JSON,
            [LOAD_STATE] = CLI_LOAD_STATE,
            [FREEZE] = CLI_FREEZE,
        },
    .loads_chain = true,
    .reads_input = true,
    .run = run,
};
