/* Any text as a chain's YAML: the chain on stored steps, and then driving a simulator. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

/* The simulator's keys at the root and under "next", as three steps of one env. */
static void apply(tdc_chain *chain)
{
    tdc_dict *steps = simulator_keys(), *next = simulator_keys(), *out;
    const tdc_flat *flat;
    REQUIRE(succeeds(tdc_dict_flat(next, &flat, &err)));
    for (size_t i = 0; i < flat->count; i++) {
        char key[32] = "next.";
        strncat(key, flat->leaves[i].key, sizeof key - sizeof "next.");
        REQUIRE(succeeds(tdc_dict_set(steps, key, flat->leaves[i].tensor, &err)));
    }
    REQUIRE(succeeds(tdc_dict_set(steps, "next.done", tdc_dict_get(next, "terminated"), &err)));
    for (int call = 0; call < 3; call++) {
        accepted += succeeds(
            (call < 2 ? tdc_chain_apply : tdc_chain_apply_inverse)(chain, steps, &out, &err));
        tdc_dict_destroy(out);
    }
    tdc_dict_destroy(next);
    tdc_dict_destroy(steps);
}

/* Nested frame skips may rightly ask for billions of steps, so the simulator gives up. */
static tdc_status tire(void *calls_left, const tdc_env_set *envs, tdc_error *error)
{
    (void)envs;
    return --*(int *)calls_left > 0 ? TDC_OK : TDC_FAIL(error, TDC_ERR_CALLBACK, "tired");
}

/* A chain must take the state that it gave, unless memory is out. */
static void reload(tdc_chain *chain)
{
    tdc_dict *state;
    if (!succeeds(tdc_chain_get_state(chain, TDC_WHOLE_STATE, &state, &err))) return;
    tdc_status status = tdc_chain_set_state(chain, TDC_WHOLE_STATE, state, &err);
    REQUIRE(succeeds(status) || status == TDC_ERR_NOMEM || status == TDC_ERR_FORMAT);
    tdc_dict_destroy(state);
}

static void drive(tdc_chain *chain)
{
    int calls_left = 50;
    tdc_simulator simulator = {&calls_left, .raw = simulator_keys(), .reset = tire, .step = tire};
    tdc_env *env;
    if (succeeds(tdc_env_create(chain, &simulator, &env, &err))) {
        succeeds(tdc_env_reset(env, TDC_ALL_ENVS, &err));
        for (int step = 0; step < 2; step++) accepted += succeeds(tdc_env_advance(env, NULL, &err));
        reload(chain);
        if (succeeds(tdc_chain_set_mode(chain, TDC_EVAL, &err)))
            succeeds(tdc_env_advance(env, NULL, &err));
        describe(chain);
    }
    tdc_env_destroy(env);
    tdc_dict_destroy(simulator.raw);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tdc_chain *chain;
    char *text = strndup((const char *)data, size);
    if (succeeds(tdc_chain_parse(text, NULL, &chain, &err))) {
        apply(chain);
        tdc_chain_destroy(chain);
        REQUIRE(succeeds(tdc_chain_parse(text, NULL, &chain, &err)));
        drive(chain);
    }
    free(text);
    return 0;
}
