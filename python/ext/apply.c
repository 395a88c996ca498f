/* Running a chain on stored steps. */
#include "chain.h"

/* A leaf that has no owner is one of the batch's, which the caller may go on to overwrite. */
static PyObject *keepable(const tdc_tensor *tensor, PyObject *type)
{
    return tensor->owner ? array_share(tensor, type, false) : array_copy(tensor, type);
}

static PyObject *apply(chain_object *self, input *in, int time_dim, bool inverse)
{
    tdc_error err;
    if (time_dim >= 0 && !succeeded(tdc_dict_name_dim(in->dict, time_dim, "time", &err), &err))
        return NULL;
    tdc_dict *out;
    PyThreadState *thread = release_gil(in->bytes);
    tdc_status status =
        (inverse ? tdc_chain_apply_inverse : tdc_chain_apply)(self->chain, in->dict, &out, &err);
    retake_gil(thread);
    PyObject *made = succeeded(status, &err) ? dict_to_python(out, keepable, in->kind.type) : NULL;
    tdc_dict_destroy(out);
    return made;
}

PyObject *chain_apply(chain_object *self, PyObject *args)
{
    PyObject *batch;
    int batch_rank, time_dim, inverse, copy;
    if (!PyArg_ParseTuple(args, "Oiipp", &batch, &batch_rank, &time_dim, &inverse, &copy))
        return NULL;
    input in = {.lends = !copy};
    bool ok = input_read(&in, batch, NULL, batch_rank, self->stream);
    PyObject *made = ok ? apply(self, &in, time_dim, inverse) : NULL;
    input_destroy(&in);
    return made;
}
