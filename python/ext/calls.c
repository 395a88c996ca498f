/* Step, reset and inverse: the calls of a loop, which no Python code stands in front of. */
#include "chain.h"

typedef enum verb { STEP, RESET, INVERSE, ENV_STEP, ENV_RESET } verb;

static const struct {
    const char *name;
    input_id reads;
    result_id gives;
} verbs[] = {
    [STEP] = {"step", STEP_IN, OUTPUT},
    [RESET] = {"reset", RESET_IN, RESET_OUTPUT},
    [INVERSE] = {"inverse", ACTIONS_IN, COMMANDS},
    [ENV_STEP] = {"step", ACTIONS_IN, OUTPUT},
    [ENV_RESET] = {"reset", RESET_IN, RESET_OUTPUT},
};

/* Whatever was not given is NULL. */
typedef struct arguments {
    PyObject *data, *envs, *final, *out;
    bool copy;
} arguments;

/* The same, borrowed for the library. */
typedef struct call {
    verb verb;
    input *data, *final, *out;
    const tdc_tensor *envs;
    PyObject *envs_holder;
} call;

/* ---- Arguments ---- */

static PyObject *unless_none(PyObject *value)
{
    return value == Py_None ? NULL : value;
}

static bool is_named(PyObject *name, const char *text)
{
    return PyUnicode_CompareWithASCIIString(name, text) == 0;
}

static bool parse(verb v, PyObject *const *args, Py_ssize_t count, PyObject *names, arguments *a)
{
    Py_ssize_t required = v != ENV_RESET;
    if (count < required || count > required + 1)
        return PyErr_Format(PyExc_TypeError, "%s() takes %zd or %zd positional arguments, not %zd",
                            verbs[v].name, required, required + 1, count);
    if (required) a->data = args[0];
    if (count > required) a->envs = unless_none(args[required]);
    for (Py_ssize_t i = 0; names && i < PyTuple_Size(names); i++) {
        PyObject *name = PyTuple_GetItem(names, i), *value = args[count + i];
        if (is_named(name, "copy")) {
            int truth = PyObject_IsTrue(value);
            if (truth < 0) return false;
            a->copy = truth;
        } else if (is_named(name, "out")) {
            a->out = unless_none(value);
        } else if (count == required && is_named(name, "envs")) {
            a->envs = unless_none(value);
        } else if (v == STEP && is_named(name, "final")) {
            a->final = unless_none(value);
        } else {
            return PyErr_Format(PyExc_TypeError, "%s() got an unexpected keyword argument %R",
                                verbs[v].name, name);
        }
    }
    return true;
}

static bool borrow_envs(chain_object *self, PyObject *envs, call *c, tdc_tensor *tensor)
{
    loan lent = {0};
    array_kind kind = {.stream = self->stream};
    bool ok = array_borrow(envs, &lent, &kind, &(bool){false});
    Py_XDECREF(kind.type);
    c->envs_holder = lent.holder;
    c->envs = tensor;
    /* An empty list has no dtype of its own. */
    if (!tdc_shape_numel(&lent.memory.shape)) lent.memory.dtype = TDC_I64;
    tdc_error err;
    return ok && succeeded(tdc_tensor_wrap(tensor, &lent.memory, &err), &err);
}

static bool borrow_out(chain_object *self, PyObject *out, call *c)
{
    c->out = c->verb == INVERSE ? &self->inputs[COMMANDS_IN]
                                : &self->destinations[self->destination == self->destinations];
    return chain_read(self, c->out, out) && input_check_writable(c->out) &&
           (c->verb == INVERSE || outputs_check(self, c->out)) &&
           outputs_check_apart(c->out, c->data, c->final);
}

static bool borrow(chain_object *self, const arguments *a, call *c, tdc_tensor *envs)
{
    if ((c->verb >= ENV_STEP) != (self->env != NULL))
        return refuse(TDC_ERR_ARGUMENT, "a chain that is in an Env is stepped through it alone");
    if (a->data) {
        c->data = &self->inputs[verbs[c->verb].reads];
        if (!chain_read(self, c->data, a->data)) return false;
    }
    if (!self->bound && !(c->verb == RESET && c->data ? chain_bind_like(self, c->data->dict)
                                                      : chain_require_bound(self)))
        return false;
    if (a->final) {
        c->final = &self->inputs[FINAL_IN];
        if (!chain_read(self, c->final, a->final)) return false;
    }
    return (!a->envs || borrow_envs(self, a->envs, c, envs)) &&
           (!a->out || borrow_out(self, a->out, c));
}

static void give_back(const chain_object *self, call *c)
{
    if (c->data) input_release(c->data);
    if (c->final) input_release(c->final);
    if (c->out && c->out != self->destination) input_release(c->out);
    Py_XDECREF(c->envs_holder);
}

/* ---- The call ---- */

static tdc_status dispatch(chain_object *self, const call *c, tdc_error *err)
{
    const tdc_dict *data = c->data ? c->data->dict : NULL;
    switch (c->verb) {
    case STEP:
        return tdc_chain_step_final(self->chain, data, c->final ? c->final->dict : NULL, c->envs,
                                    err);
    case RESET: return tdc_chain_reset(self->chain, data, c->envs, err);
    case INVERSE:
        return tdc_chain_inverse(self->chain, data, c->out ? c->out->dict : self->commands, c->envs,
                                 err);
    case ENV_STEP: return tdc_env_step(self->env, data, c->envs, err);
    default: return tdc_env_reset(self->env, c->envs, err);
    }
}

static bool run(chain_object *self, const call *c)
{
    bool cuda = self->options.device.kind == TDC_CUDA;
    size_t bytes = (c->data ? c->data->bytes : 0) + (c->verb == INVERSE ? 0 : self->output_bytes);
    tdc_error err;
    /* There is no telling how long a simulator or a device takes. */
    PyThreadState *thread = release_gil(cuda || self->env ? SIZE_MAX : bytes);
    tdc_status status = dispatch(self, c, &err);
    /* The arrays go back to a library that may reuse them, or read the results, on any stream. */
    if (cuda) {
        tdc_status waited =
            tdc_device_wait(self->options.device, self->options.stream, status ? NULL : &err);
        if (status == TDC_OK) status = waited;
    }
    retake_gil(thread);
    return succeeded(status, &err);
}

static bool run_into_outputs(chain_object *self, const call *c)
{
    input *before = self->destination;
    bool writes_all = verbs[c->verb].gives == OUTPUT && !c->envs;
    if (!outputs_move(self, c->out, !writes_all)) return false;
    bool ok = run(self, c);
    if (!ok)
        outputs_move(self, before, false);
    else if (before)
        input_release(before);
    return ok;
}

static PyObject *perform(verb v, PyObject *object, PyObject *const *args, Py_ssize_t count,
                         PyObject *names)
{
    chain_object *self = (chain_object *)object;
    arguments a = {.copy = true};
    if (!parse(v, args, count, names, &a) || !chain_enter(self)) return NULL;
    call c = {v};
    tdc_tensor envs;
    PyObject *value = NULL;
    if (borrow(self, &a, &c, &envs) && (v == INVERSE ? run : run_into_outputs)(self, &c)) {
        if (c.data) replace(&self->array_type, Py_XNewRef(c.data->kind.type));
        value = a.out ? Py_NewRef(a.out) : chain_give(self, verbs[v].gives, a.copy);
    }
    give_back(self, &c);
    chain_leave(self);
    return value;
}

#define METHOD(name, v)                                                                            \
    PyObject *name(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *names)       \
    {                                                                                              \
        return perform(v, self, args, count, names);                                               \
    }

METHOD(chain_step, STEP)
METHOD(chain_reset, RESET)
METHOD(chain_inverse, INVERSE)
METHOD(chain_env_step, ENV_STEP)
METHOD(chain_env_reset, ENV_RESET)
