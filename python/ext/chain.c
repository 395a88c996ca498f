/* The life of a chain object, its lock, its settings and the table of its methods. */
#include "chain.h"

bool chain_enter(chain_object *self)
{
    if (!self->chain) return refuse(TDC_ERR_ARGUMENT, "the chain has not been made");
    unsigned long thread = PyThread_get_thread_ident();
    if (!PyThread_acquire_lock(self->lock, NOWAIT_LOCK)) {
        if (self->user_forks != forks)
            return refuse(TDC_ERR_ARGUMENT, "another thread was using the chain at the fork");
        if (self->user == thread)
            return refuse(TDC_ERR_ARGUMENT, "the chain was called from within its own call");
        PyThreadState *state = PyEval_SaveThread();
        PyThread_acquire_lock(self->lock, WAIT_LOCK);
        PyEval_RestoreThread(state);
    }
    self->user = thread;
    self->user_forks = forks;
    return true;
}

void chain_leave(chain_object *self)
{
    self->user = 0;
    PyThread_release_lock(self->lock);
}

/* ---- Life ---- */

static bool create(chain_object *self, PyObject *args)
{
    if (self->lock) return refuse(TDC_ERR_ARGUMENT, "the chain has been made already");
    const char *path, *text;
    int cuda_index, mode;
    unsigned long long stream;
    PyObject *batch_size;
    if (!PyArg_ParseTuple(args, "yziKiiO", &path, &text, &cuda_index, &stream,
                          &self->options.threads, &mode, &batch_size))
        return false;
    self->has_batch_size = batch_size != Py_None;
    if (self->has_batch_size && !shape_from_python(batch_size, &self->batch_size)) return false;
    self->options.mode = (tdc_mode)mode;
    self->options.stream = (void *)(uintptr_t)stream; /* NOLINT(performance-no-int-to-ptr) */
    if (cuda_index >= 0) self->options.device = (tdc_device){TDC_CUDA, cuda_index};

    /* To DLPack the default stream is 1. */
    self->stream = PyLong_FromUnsignedLongLong(stream ? stream : 1);
    self->lock = PyThread_allocate_lock();
    if (!self->stream || !self->lock) return refuse(TDC_ERR_NOMEM, "out of memory");
    tdc_error err;
    tdc_status status = text ? tdc_chain_parse_as(path, text, &self->options, &self->chain, &err)
                             : tdc_chain_load(path, &self->options, &self->chain, &err);
    return succeeded(status, &err);
}

static int init(PyObject *object, PyObject *args, PyObject *keywords)
{
    (void)keywords;
    return create((chain_object *)object, args) ? 0 : -1;
}

static void dealloc(PyObject *object)
{
    chain_object *self = (chain_object *)object;
    for (int i = 0; i < NUM_RESULTS; i++) result_destroy(&self->results[i]);
    if (self->env)
        tdc_env_destroy(self->env);
    else
        tdc_chain_destroy(self->chain);
    tdc_dict_destroy(self->commands);
    for (int i = 0; i < NUM_INPUTS; i++) input_destroy(&self->inputs[i]);
    for (int i = 0; i < 2; i++) input_destroy(&self->destinations[i]);
    Py_XDECREF(self->stream);
    Py_XDECREF(self->array_type);
    if (self->lock) PyThread_free_lock(self->lock);
    PyTypeObject *type = Py_TYPE(object);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

/* ---- Settings ---- */

static PyObject *chain_settings(chain_object *self, PyObject *args)
{
    (void)args;
    PyObject *batch_size =
        self->has_batch_size ? shape_to_python(&self->batch_size) : Py_NewRef(Py_None);
    tdc_mode mode = tdc_chain_mode(self->chain);
    return Py_BuildValue("NNiii", PyBool_FromLong(self->bound), batch_size,
                         tdc_chain_autoreset(self->chain), mode,
                         self->bound ? self->bound_mode : mode);
}

static PyObject *chain_set_mode(chain_object *self, PyObject *args)
{
    int mode;
    tdc_error err;
    bool ok = PyArg_ParseTuple(args, "i", &mode) && outputs_bring_home(self) &&
              succeeded(tdc_chain_set_mode(self->chain, (tdc_mode)mode, &err), &err);
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *chain_set_autoreset(chain_object *self, PyObject *args)
{
    int autoreset;
    tdc_error err;
    bool ok = PyArg_ParseTuple(args, "i", &autoreset) &&
              succeeded(tdc_chain_set_autoreset(self->chain, (tdc_autoreset)autoreset, &err), &err);
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *chain_seed(chain_object *self, PyObject *args)
{
    unsigned long long seed;
    if (!PyArg_ParseTuple(args, "K", &seed)) return NULL;
    tdc_error err;
    tdc_status status =
        self->env ? tdc_env_seed(self->env, seed, &err) : tdc_chain_seed(self->chain, seed, &err);
    return succeeded(status, &err) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *chain_explain(chain_object *self, PyObject *args)
{
    (void)args;
    char *text;
    tdc_error err;
    if (!succeeded(tdc_chain_explain(self->chain, &text, &err), &err)) return NULL;
    PyObject *explanation = PyUnicode_FromString(text);
    free(text);
    return explanation;
}

/* ---- The table ---- */

static PyObject *locked(method *body, PyObject *object, PyObject *args)
{
    chain_object *self = (chain_object *)object;
    if (!chain_enter(self)) return NULL;
    PyObject *value = body(self, args);
    chain_leave(self);
    return value;
}

/* clang-format off */
#define LOCKED_METHODS(X) \
    X(apply) X(bind) X(bind_spec) X(delta) X(env_file) X(env_open) X(seed) X(explain) \
    X(get_state) X(mask) X(merge) X(result) X(role) X(set_autoreset) X(set_mode) X(set_role) \
    X(set_state) X(settings) X(spec) X(state_file)
#define DEFINE(name) \
    static PyObject *locked_##name(PyObject *self, PyObject *args) \
    { return locked(chain_##name, self, args); }
#define LIST(name) {"_" #name, locked_##name, METH_VARARGS},
#define FAST(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS

LOCKED_METHODS(DEFINE)

static PyMethodDef methods[] = {
    {"step", FAST(chain_step),
     "step($self, data, /, envs=None, *, final=None, out=None, copy=True)\n--\n\n"
     "Transform one step of the simulator, and give the outputs."},
    {"reset", FAST(chain_reset),
     "reset($self, data, /, envs=None, *, out=None, copy=True)\n--\n\n"
     "Start new episodes from the observations in data, and give the outputs."},
    {"inverse", FAST(chain_inverse),
     "inverse($self, actions, /, envs=None, *, out=None, copy=True)\n--\n\n"
     "Send the policy's actions backwards through the chain, and give the simulator's."},
    {"_env_step", FAST(chain_env_step)},
    {"_env_reset", FAST(chain_env_reset)},
    LOCKED_METHODS(LIST)
    {0},
};
/* clang-format on */

static PyType_Slot slots[] = {
    {Py_tp_init, init},
    {Py_tp_dealloc, dealloc},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec chain_type = {"tdchain._core.Chain", sizeof(chain_object), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
