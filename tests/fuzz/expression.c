/* Any text as an expression over a simulator's keys. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tdc_chain *chain;
    REQUIRE(succeeds(tdc_chain_create(NULL, &chain, &err)));
    char *text = strndup((const char *)data, size);
    bool parsed = succeeds(tdc_chain_add(
        chain, "Assign", TDC_ARGS(TDC_TEXT_ARG("key", "y"), TDC_TEXT_ARG("value", text)), &err));
    free(text);
    tdc_dict *raw = parsed ? simulator_keys() : NULL;
    if (raw && succeeds(tdc_chain_bind(chain, raw, &err))) {
        start(chain, raw);
        play(chain, raw);
        describe(chain);
    }
    tdc_chain_destroy(chain);
    tdc_dict_destroy(raw);
    return 0;
}
