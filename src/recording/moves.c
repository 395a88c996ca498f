/* A chunk as a rollout of the simulator itself: a row for each of its steps. */
#include <string.h>

#include "recording/reader.h"
#include "recording/rows.h"
#include "tensordict/dict.h"

#define STEPPED_KEY "_step"

/* Where an env stands, if not in an episode whose latest move has a row. */
enum { NO_ROW = -1, ENDED = -2 };

typedef struct sheet {
    tdc_cursor cursor;
    tdc_dict *root, *next;
    uint8_t *done;     /* For each env: the last move ended it. */
    int64_t *last_row; /* For each env, or one of the two above. */
    tdc_autoreset autoreset;
    bool acting; /* The present call is a step. */
} sheet;

/* The chunk that has the move `first`, or the number of chunks. */
static int32_t chunk_of(const tdc_recording *r, int64_t first)
{
    int32_t low = 0, high = r->ends.count;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (r->ends.items[middle] > first)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

int64_t tdc_recording_extent(const tdc_recording *r, int64_t first)
{
    return first < 0 || first >= r->info.moves ? 0 : r->ends.items[chunk_of(r, first)] - first;
}

static tdc_status add_key(tdc_dict *group, const char *key, const tdc_tensor *row, tdc_error *err)
{
    tdc_shape shape;
    TDC_TRY(tdc_shape_rebatch(&row->shape, 0, &TDC_SHAPE(tdc_dict_batch_size(group)->dims[0]),
                              &shape, err));
    return tdc_dict_zeros(group, key, row->dtype, shape, row->device, err);
}

static tdc_status add_keys(tdc_dict *group, const tdc_table *table, const tdc_dict *buffers,
                           tdc_error *err)
{
    TDC_EACH (column, table->columns)
        TDC_TRY(add_key(group, column->key, tdc_dict_get(buffers, column->key), err));
    return TDC_OK;
}

/* Shaped like the simulator's own flags, if it has any. */
static tdc_status add_truncated(const sheet *s, tdc_error *err)
{
    if (tdc_dict_has(s->next, "truncated")) return TDC_OK;
    const tdc_tensor *model = tdc_dict_get(s->next, "done");
    if (!model) model = tdc_dict_get(s->next, "terminated");
    tdc_shape shape = model ? model->shape : *tdc_dict_batch_size(s->next);
    if (!model && shape.rank < TDC_MAX_RANK) shape.dims[shape.rank++] = 1;
    return tdc_dict_zeros(s->next, "truncated", TDC_BOOL, shape, (tdc_device){0}, err);
}

static tdc_status lay_out(sheet *s, int64_t count, tdc_error *err)
{
    tdc_cursor *c = &s->cursor;
    tdc_shape batch_size;
    s->done = TDC_NEW(&c->arena, uint8_t, c->recording->envs + 1);
    s->last_row = TDC_NEW(&c->arena, int64_t, c->recording->envs + 1);
    if (!s->done || !s->last_row) return TDC_NO_MEMORY(err);
    for (int64_t env = 0; env < c->recording->envs; env++) s->last_row[env] = NO_ROW;
    TDC_TRY(
        tdc_shape_rebatch(&c->recording->info.batch_size, 0, &TDC_SHAPE(count), &batch_size, err));
    TDC_TRY(tdc_dict_create(batch_size, &s->root, err));
    TDC_TRY(tdc_dict_name_dim(s->root, 0, "time", err));
    TDC_TRY(tdc_dict_add_group(s->root, "next", batch_size, &s->next, err));
    TDC_TRY(add_keys(s->root, &c->tables[TDC_ACTIONS], c->actions, err));
    TDC_TRY(add_keys(s->root, &c->tables[TDC_RESETS], c->raw, err));
    TDC_TRY(add_keys(s->next, &c->tables[TDC_STEPS], c->raw, err));
    TDC_TRY(add_truncated(s, err));
    if (!c->recording->partial && s->autoreset != TDC_AUTORESET_NEXT_STEP) return TDC_OK;
    return tdc_dict_zeros(s->root, STEPPED_KEY, TDC_BOOL, batch_size, (tdc_device){0}, err);
}

static tdc_status write_keys(const sheet *s, const tdc_dict *group, int64_t row, int table,
                             const tdc_dict *from, const uint8_t *mask, tdc_error *err)
{
    TDC_EACH (column, s->cursor.tables[table].columns)
        TDC_TRY(tdc_row_write(tdc_dict_get(group, column->key), row,
                              tdc_dict_get(from, column->key), mask, s->cursor.recording->envs,
                              err));
    return TDC_OK;
}

/* Find the envs that the last move ended: those where a flag outside any group is set. */
static void find_done(const sheet *s)
{
    const tdc_cursor *c = &s->cursor;
    int64_t envs = c->recording->envs;
    memset(s->done, 0, (size_t)envs);
    TDC_EACH (column, c->tables[TDC_STEPS].columns) {
        const tdc_tensor *flag = tdc_dict_get(c->raw, column->key);
        if (tdc_role_of_name(column->key) != TDC_FLAG || strchr(column->key, '.') ||
            flag->numel != envs)
            continue;
        const uint8_t *bytes = tdc_dtype_size(flag->dtype) == 1 ? flag->data : NULL;
        for (int64_t env = 0; env < envs; env++)
            if (!c->mask || c->mask[env])
                s->done[env] |=
                    bytes ? bytes[env] != 0 : tdc_element_read(flag->dtype, flag->data, env) != 0;
    }
}

/* Follow the envs through the move that the cursor has just taken. Under `next_step`, the one after
 * an end is no transition. */
static void follow_move(const sheet *s, int64_t row)
{
    const tdc_cursor *c = &s->cursor;
    int64_t envs = c->recording->envs;
    bool has_row = row >= 0;
    bool *stepped = has_row ? tdc_tensor_bool(tdc_dict_get(s->root, STEPPED_KEY)) : NULL;
    find_done(s);
    for (int64_t env = 0; env < envs; env++) {
        if (c->mask && !c->mask[env]) continue;
        bool filler = s->autoreset == TDC_AUTORESET_NEXT_STEP && s->last_row[env] == ENDED;
        if (stepped) stepped[row * envs + env] = !filler;
        s->last_row[env] = filler ? NO_ROW : s->done[env] ? ENDED : has_row ? row : NO_ROW;
    }
}

/* An env that is reset although no flag ended it, as at a chain's step limit, was truncated. */
static void follow_reset(const sheet *s)
{
    const tdc_tensor *flags[] = {tdc_dict_get(s->next, "truncated"), tdc_dict_get(s->next, "done")};
    int64_t envs = s->cursor.recording->envs, cells = tdc_shape_numel(tdc_dict_batch_size(s->next));
    TDC_EACH_CHOSEN (env, s->cursor.mask, envs) {
        for (size_t i = 0; i < TDC_COUNTOF(flags) && s->last_row[env] >= 0; i++)
            if (flags[i] && flags[i]->numel == cells)
                tdc_element_write(flags[i]->dtype, flags[i]->data, s->last_row[env] * envs + env,
                                  1);
        s->last_row[env] = NO_ROW;
    }
}

/* Where the simulator has reset an env, its last observation is the final one or the one before. */
static tdc_status write_finals(const sheet *s, int64_t row, tdc_error *err)
{
    const tdc_cursor *c = &s->cursor;
    TDC_EACH (column, c->tables[TDC_RESETS].columns) {
        const tdc_tensor *rows = tdc_dict_get(s->next, column->key),
                         *final = tdc_dict_get(c->final, column->key);
        tdc_tensor before;
        TDC_TRY(tdc_tensor_select(tdc_dict_get(s->root, column->key), 0, row, &before, err));
        tdc_status status = TDC_OK;
        if (rows)
            status =
                tdc_row_write(rows, row, final && final->numel == before.numel ? final : &before,
                              s->done, c->recording->envs, err);
        tdc_tensor_release(&before);
        TDC_TRY(status);
    }
    return TDC_OK;
}

/* An env that the move leaves out keeps its observations, and has no reward or flag. */
static tdc_status write_move(sheet *s, int64_t row, tdc_error *err)
{
    tdc_cursor *c = &s->cursor;
    int64_t envs = c->recording->envs;
    TDC_TRY(write_keys(s, s->root, row, TDC_RESETS, c->raw, NULL, err));
    TDC_TRY(tdc_cursor_take(c, err));
    if (s->acting) TDC_TRY(write_keys(s, s->root, row, TDC_ACTIONS, c->actions, NULL, err));
    TDC_TRY(write_keys(s, s->next, row, TDC_STEPS, c->raw, c->mask, err));
    TDC_EACH (column, c->tables[TDC_RESETS].columns) {
        const tdc_tensor *rows = tdc_dict_get(s->next, column->key);
        if (c->mask && rows)
            TDC_TRY(tdc_row_write(rows, row, tdc_dict_get(c->raw, column->key), NULL, envs, err));
    }
    follow_move(s, row);
    return s->autoreset == TDC_AUTORESET_SAME_STEP ? write_finals(s, row, err) : TDC_OK;
}

/* Take an event that has no row of its own. */
static tdc_status pass(sheet *s, int64_t row, tdc_error *err)
{
    int64_t kind = s->cursor.next->kind;
    TDC_TRY(tdc_cursor_take(&s->cursor, err));
    if (kind <= TDC_EVENT_STEP) s->acting = kind == TDC_EVENT_STEP;
    if (kind == TDC_EVENT_SIMULATOR_STEP) follow_move(s, row);
    if (kind == TDC_EVENT_SIMULATOR_RESET || kind == TDC_EVENT_RESTART) follow_reset(s);
    return TDC_OK;
}

/* `row` starts below zero where the cursor starts before the first row. */
static tdc_status fill(sheet *s, int64_t row, tdc_error *err)
{
    tdc_cursor *c = &s->cursor;
    while (row < tdc_dict_batch_size(s->root)->dims[0]) {
        TDC_TRY(tdc_cursor_peek(c, err));
        if (!c->next) return TDC_DAMAGED(err, "%s", "it has changed since it was opened");
        bool moving = c->next->kind == TDC_EVENT_SIMULATOR_STEP;
        TDC_TRY(moving && row >= 0 ? write_move(s, row, err) : pass(s, row, err));
        row += moving;
    }
    return TDC_OK;
}

/* The resets that follow the last row may be in the next chunk that has a move. */
static tdc_status look_ahead(sheet *s, int64_t stop, tdc_error *err)
{
    tdc_cursor *c = &s->cursor;
    for (int32_t last = chunk_of(c->recording, stop);;) {
        TDC_TRY(tdc_cursor_peek(c, err));
        if (!c->next || c->chunk > last) return TDC_OK;
        if (c->next->kind == TDC_EVENT_SIMULATOR_STEP && !c->next->masked) return TDC_OK;
        TDC_TRY(pass(s, NO_ROW, err));
    }
}

tdc_status tdc_recording_read(const tdc_recording *r, int64_t first, tdc_dict **out, tdc_error *err)
{
    sheet s = {.autoreset = tdc_header_autoreset(r->header)};
    /* Whether a move is a transition may depend on the one before. */
    int32_t chunk = chunk_of(r, first - (first > 0 && s.autoreset == TDC_AUTORESET_NEXT_STEP));
    int64_t count = tdc_recording_extent(r, first);
    tdc_status status = tdc_cursor_open(&s.cursor, r, chunk, err);
    if (status == TDC_OK) status = lay_out(&s, count, err);
    if (status == TDC_OK && count)
        status = fill(&s, (chunk ? r->ends.items[chunk - 1] : 0) - first, err);
    if (status == TDC_OK && count) status = look_ahead(&s, first + count, err);
    tdc_cursor_close(&s.cursor);
    *out = s.root;
    return tdc_dict_settle(status, out);
}
