/* The episodes of a run, from its rewards and flags. */
#ifndef TDC_CLI_LEDGER_H
#define TDC_CLI_LEDGER_H

#include "../cli.h"
#include "numbers.h"

#define CLI_REWARD                                                                                 \
    {                                                                                              \
        "reward", .value = "KEY", .help = "The key that returns sum (default: next.reward)."       \
    }

/* DONE is an end for which the input gives no cause. */
typedef enum ending { TERMINATED, TRUNCATED, DONE, UNFINISHED, NUM_ENDINGS } ending;

const char *ending_name(ending how);

typedef struct episode {
    int64_t env, start, length;
    double total;
    ending how;
} episode;

/* What a step tells a ledger. The flags are numbered as the endings that they stand for. */
enum { REWARD_SIGNAL = DONE + 1, STEPPED_SIGNAL, NUM_SIGNALS };

typedef struct ledger {
    /* Optional. Called for each episode as it ends, and last for those that the input cuts off. */
    tdc_status (*visit)(void *context, const struct ledger *book, const episode *e, tdc_error *err);
    void *context;

    bool has_reward;
    int64_t endings[NUM_ENDINGS];
    summary lengths, returns; /* Of the finished episodes. */

    const char *keys[NUM_SIGNALS]; /* In the input; NULL for one that it lacks. */
    numbers signals[NUM_SIGNALS];  /* Doubles of some steps, time first; empty if unknown. */
    int64_t envs, steps;           /* The latter are those entered so far. */
    episode *running;
    char reward[TDC_MAX_KEY_BYTES + 1];
} ledger;

/* `reward` is the value of CLI_REWARD. Call ledger_close after a failure too. */
tdc_status ledger_open(ledger *book, const source *in, const char *reward, tdc_error *err);
void ledger_close(ledger *book);

/* Enter the `count` steps that the owner has read into `signals`. */
tdc_status ledger_enter(ledger *book, int64_t count, tdc_error *err);

/* Enter all the steps of `in`, which forgets its other keys, and then the episodes that it cuts
 * off.
 */
tdc_status ledger_read(ledger *book, source *in, tdc_error *err);

#endif
