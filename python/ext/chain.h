/* tdchain._core.Chain, which python/tdchain/_core.pyi describes. */
#ifndef TDC_PYTHON_CHAIN_H
#define TDC_PYTHON_CHAIN_H

#include "input.h"
#include "result.h"

/* What a bound chain can give. */
typedef enum result_id { OUTPUT, RESET_OUTPUT, FINAL, COMMANDS, NUM_RESULTS } result_id;

/* Each argument has an input of its own, since each has its own layout. */
typedef enum input_id { STEP_IN, RESET_IN, FINAL_IN, ACTIONS_IN, COMMANDS_IN, NUM_INPUTS } input_id;

typedef struct chain_object {
    PyObject ob_base;
    tdc_chain *chain;
    tdc_env *env; /* If there is one, it owns the chain. */
    tdc_chain_options options;
    PyObject *stream;     /* As DLPack numbers it. */
    PyObject *array_type; /* Of the last call's arrays; NULL for NumPy. */

    bool bound, has_batch_size;
    tdc_shape batch_size;
    tdc_mode bound_mode;
    size_t output_bytes;
    tdc_dict *commands; /* The simulator's actions, for the inverse to write. */
    input inputs[NUM_INPUTS];
    result results[NUM_RESULTS];

    /* The arrays of an `out=` stay the outputs until the next call, which may need their rows. */
    input destinations[2];
    input *destination; /* One of the two, or NULL. */

    PyThread_type_lock lock;
    unsigned long user, user_forks; /* The thread that has the lock, and `forks` when it took it. */
} chain_object;

extern PyType_Spec chain_type;

/* Wait until no other thread is using the chain. Every method runs between these two. */
bool chain_enter(chain_object *self);
void chain_leave(chain_object *self);

/* binding.c */
bool chain_read(chain_object *self, input *in, PyObject *mapping);
bool chain_require_bound(const chain_object *self);
bool chain_bind_like(chain_object *self, const tdc_dict *example);
bool chain_bind_to(chain_object *self, const tdc_dict *raw);
bool chain_note_binding(chain_object *self, const tdc_dict *raw);
PyObject *chain_bind(chain_object *self, PyObject *args);

/* outputs.c */
bool outputs_check(const chain_object *self, const input *out);
bool outputs_check_apart(const input *out, const input *data, const input *final);
bool outputs_move(chain_object *self, input *to, bool carry);
bool outputs_bring_home(chain_object *self);
PyObject *chain_give(chain_object *self, result_id id, bool copy);
PyObject *chain_result(chain_object *self, PyObject *args);
PyObject *chain_mask(chain_object *self, PyObject *args);

/* calls.c: these take the lock themselves. */
typedef PyObject *fast_method(PyObject *self, PyObject *const *args, Py_ssize_t count,
                              PyObject *names);
fast_method chain_step, chain_reset, chain_inverse, chain_env_step, chain_env_reset;

typedef PyObject *method(chain_object *self, PyObject *args);
method chain_get_state, chain_set_state, chain_state_file, chain_delta, chain_merge; /* state.c */
method chain_bind_spec, chain_spec, chain_role, chain_set_role;                      /* spec.c */
method chain_env_open, chain_env_file;                                               /* env.c */
method chain_apply;                                                                  /* apply.c */

#endif
