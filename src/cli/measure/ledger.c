#include "ledger.h"

#include <stdio.h>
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
    book->keys[STEPPED_SIGNAL] = tdc_dict_get(in->keys, "_step") ? "_step" : NULL;
    book->keys[REWARD_SIGNAL] = reward;
    const tdc_tensor *found;
    if (reward) return tdc_dict_require(in->keys, reward, &found, err);
    return find_reward(in, &book->keys[REWARD_SIGNAL], err);
}

/* A number for each of the `cells`, or NULL. An env may have several, such as one for each agent,
 * and they are summed in place. */
static const double *one_each(numbers *signal, int64_t cells)
{
    double *values = signal->data;
    int64_t width = signal->count / cells;
    for (int64_t cell = 0; width > 1 && cell < cells; cell++) {
        double sum = 0;
        for (int64_t i = 0; i < width; i++) sum += values[cell * width + i];
        values[cell] = sum;
    }
    return width ? values : NULL;
}

static ending ending_of(const double *const *signals, int64_t cell)
{
    const double *terminated = signals[TERMINATED], *truncated = signals[TRUNCATED];
    if (terminated && terminated[cell] != 0) return TERMINATED;
    if (truncated && truncated[cell] != 0) return TRUNCATED;
    if (!signals[DONE]) return UNFINISHED;
    return truncated && !terminated ? TERMINATED : DONE;
}

static tdc_status close_episode(ledger *book, episode *e, ending how, tdc_error *err)
{
    e->env = e - book->running;
    e->how = how;
    book->endings[how]++;
    if (how != UNFINISHED) {
        summary_add_one(&book->lengths, (double)e->length);
        if (book->has_reward) summary_add_one(&book->returns, e->total);
    }
    if (book->visit) TDC_TRY(book->visit(book->context, book, e, err));
    *e = (episode){0};
    return TDC_OK;
}

tdc_status ledger_enter(ledger *book, int64_t count, tdc_error *err)
{
    const double *signals[NUM_SIGNALS];
    for (int i = 0; i < NUM_SIGNALS; i++)
        signals[i] = one_each(&book->signals[i], count * book->envs);
    const double *stepped = signals[STEPPED_SIGNAL], *rewards = signals[REWARD_SIGNAL],
                 *done = signals[DONE];
    episode *first = book->running, *end = first + book->envs;
    for (int64_t cell = 0; count-- > 0; book->steps++)
        for (episode *e = first; e < end; e++, cell++) {
            if (stepped && stepped[cell] == 0) continue;
            if (!e->length++) e->start = book->steps;
            if (rewards) e->total += rewards[cell];
            if (done && done[cell] == 0) continue;
            ending how = ending_of(signals, cell);
            if (how != UNFINISHED) TDC_TRY(close_episode(book, e, how, err));
        }
    return TDC_OK;
}

static tdc_status read_signal(numbers *signal, const tdc_tensor *whole, int time_dim, int64_t first,
                              int64_t count, tdc_error *err)
{
    tdc_tensor steps, rows;
    TDC_TRY(view_steps(whole, time_dim, first, count, &steps, err));
    TDC_TRY(view_moved(&steps, time_dim, 0, &rows, err));
    return numbers_read_doubles(signal, &rows, err);
}

static tdc_status enter_window(ledger *book, const tdc_dict *window, int time_dim, tdc_error *err)
{
    int64_t steps = tdc_dict_batch_size(window)->dims[time_dim];
    for (int64_t first = 0, count = 1 + PIECE_ELEMENTS / book->envs; first < steps;
         first += count) {
        if (count > steps - first) count = steps - first;
        for (int i = 0; i < NUM_SIGNALS; i++)
            if (book->keys[i])
                TDC_TRY(read_signal(&book->signals[i], tdc_dict_get(window, book->keys[i]),
                                    time_dim, first, count, err));
        TDC_TRY(ledger_enter(book, count, err));
    }
    return TDC_OK;
}

tdc_status ledger_read(ledger *book, source *in, tdc_error *err)
{
    const char *wanted[NUM_SIGNALS];
    size_t num_wanted = 0;
    for (int i = 0; i < NUM_SIGNALS; i++)
        if (book->keys[i]) wanted[num_wanted++] = book->keys[i];
    TDC_TRY(source_select(in, wanted, num_wanted, err));
    for (int64_t first = 0, count; first < in->steps && book->envs; first += count) {
        const tdc_dict *window;
        count = source_window(in, first);
        TDC_TRY(source_read(in, first, count, &window, err));
        TDC_TRY(enter_window(book, window, in->time_dim, err));
    }
    for (episode *e = book->running; e < book->running + book->envs; e++)
        if (e->length) TDC_TRY(close_episode(book, e, UNFINISHED, err));
    return TDC_OK;
}

tdc_status ledger_open(ledger *book, const source *in, const char *reward, tdc_error *err)
{
    TDC_TRY(source_require_time(in, err));
    TDC_TRY(about(in->path, find_keys(book, in, reward, err), err));
    book->has_reward = book->keys[REWARD_SIGNAL] != NULL;
    if (book->has_reward) { /* The input's own text of it goes when its keys change. */
        snprintf(book->reward, sizeof book->reward, "%s", book->keys[REWARD_SIGNAL]);
        book->keys[REWARD_SIGNAL] = book->reward;
    }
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
