/* What the fuzz targets share. A target aborts on a broken promise; the sanitizers find the rest.
 */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "tdchain/tdchain.h"

/* What each target defines, for libFuzzer or for mutate.c. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

extern tdc_error err;

/* How often an input got past every check. A target that never does tests little. */
extern size_t accepted;

#define REQUIRE(condition) require(condition, #condition)
void require(bool condition, const char *what);

/* Whether a call that reports into `err` succeeded. One that failed must have said why. */
bool succeeds(tdc_status status);

/* The path of a file that holds the input until the next call. */
const char *as_file(const uint8_t *data, size_t size);

/* Three envs of a simulator with keys of many kinds. The caller destroys it. */
tdc_dict *simulator_keys(void);

/* A bound chain that has every kind of state. The caller destroys it. */
tdc_chain *stateful_chain(const tdc_dict *raw);

/* Reset, or take a few steps, as far as the chain allows. */
void start(tdc_chain *chain, tdc_dict *raw);
void play(tdc_chain *chain, tdc_dict *raw);

/* Ask for the plan's text and the specs. */
void describe(const tdc_chain *chain);

#endif
