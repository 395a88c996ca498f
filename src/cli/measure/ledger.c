#include "ledger.h"

#include <stdlib.h>
#include <string.h>

const char *ending_name(ending how)
{
    static const char *const names[] = {"terminated", "truncated", "done", "unfinished"};
    return names[how];
}

/* next.reward, or else the only reward in a group under "next". */
static tdc_status find_reward(const source *in, const char **key, tdc_error *err)
{
    if (tdc_dict_get(in->keys, "next.reward")) {
        *key = "next.reward";
        return TDC_OK;
    }
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(in->keys, &flat, err));
    for (const tdc_leaf *leaf = flat->sorted; leaf < flat->sorted + flat->count; leaf++) {
        if (strstr(leaf->key, "next.") != leaf->key || tdc_role_of_name(leaf->key) != TDC_REWARD)
            continue;
        if (*key)
            return BAD_FILE(err, "both \"%s\" and \"%s\" are rewards; choose with --reward", *key,
                            leaf->key);
        *key = leaf->key;
    }
    return TDC_OK;
}

static tdc_status find_keys(ledger *book, const source *in, const char *reward, tdc_error *err)
{
    static const char *const flags[] = {"next.terminated", "next.truncated", "next.done"};
    for (int i = 0; i <= DONE; i++)
        book->keys[i] = tdc_dict_get(in->keys, flags[i]) ? flags[i] : NULL;
    book->keys[REWARD_SIGNAL] = reward;
    const tdc_tensor *found;
    if (reward) return tdc_dict_require(in->keys, reward, &found, err);
    return find_reward(in, &book->keys[REWARD_SIGNAL], err);
}

/* An env may have several rewards or flags, such as one for each agent. */
static double sum_of(const ledger *book, int signal, int64_t env)
{
    const numbers *n = &book->signals[signal];
    int64_t width = n->count / book->envs;
    double sum = 0;
    for (int64_t i = env * width; i < (env + 1) * width; i++) sum += numbers_at(n, i);
    return sum;
}

static ending ending_of(const ledger *book, int64_t env)
{
    bool terminated = sum_of(book, TERMINATED, env) != 0,
         truncated = sum_of(book, TRUNCATED, env) != 0;
    if (book->signals[DONE].count ? sum_of(book, DONE, env) == 0 : !terminated && !truncated)
        return UNFINISHED;
    if (terminated) return TERMINATED;
    if (truncated) return TRUNCATED;
    return book->signals[TRUNCATED].count && !book->signals[TERMINATED].count ? TERMINATED : DONE;
}

static tdc_status enter(ledger *book, episode *e, tdc_error *err)
{
    book->endings[e->how]++;
    if (e->how != UNFINISHED) {
        summary_add_one(&book->lengths, (double)e->length);
        if (book->has_reward) summary_add_one(&book->returns, e->total);
    }
    if (book->visit) TDC_TRY(book->visit(book->context, book, e, err));
    *e = (episode){.start = e->start + e->length};
    return TDC_OK;
}

tdc_status ledger_step(ledger *book, tdc_error *err)
{
    for (int64_t env = 0; env < book->envs; env++) {
        episode *e = &book->running[env];
        *e = (episode){env, e->start, e->length + 1, e->total + sum_of(book, REWARD_SIGNAL, env),
                       ending_of(book, env)};
        if (e->how != UNFINISHED) TDC_TRY(enter(book, e, err));
    }
    return TDC_OK;
}

tdc_status ledger_finish(ledger *book, tdc_error *err)
{
    for (episode *e = book->running; e < book->running + book->envs; e++)
        if (e->length) TDC_TRY(enter(book, e, err));
    return TDC_OK;
}

tdc_status ledger_open(ledger *book, const source *in, const char *reward, tdc_error *err)
{
    TDC_TRY(source_require_time(in, err));
    TDC_TRY(about(in->path, find_keys(book, in, reward, err), err));
    book->has_reward = book->keys[REWARD_SIGNAL] != NULL;
    book->envs = in->steps ? in->envs : 0;
    book->running = calloc((size_t)book->envs + 1, sizeof *book->running);
    if (!book->running) return NO_MEMORY(err);
    return TDC_OK;
}

void ledger_close(ledger *book)
{
    for (int i = 0; i < NUM_SIGNALS; i++) numbers_free(&book->signals[i]);
    free(book->running);
}
