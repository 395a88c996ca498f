#include "input.h"

/* The dotted key of an item, cut short if it is past the limit that the library enforces. */
typedef struct dotted {
    char text[TDC_MAX_KEY_BYTES + 2];
} dotted;

static void spell(const input *in, size_t index, dotted *key)
{
    const item *own = &in->items[index];
    key->text[0] = '\0';
    if (own->depth) {
        while (in->items[index].depth >= own->depth) index--;
        spell(in, index, key);
    }
    size_t used = strlen(key->text);
    snprintf(key->text + used, sizeof key->text - used, "%s%s", own->depth ? "." : "",
             PyUnicode_AsUTF8AndSize(own->name, NULL));
}

/* Put the key of an item in front of the message of the exception that is set. */
static bool blame(const input *in, size_t index)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    dotted key;
    spell(in, index, &key);
    PyErr_Format(type, "\"%s\": %S", key.text, value ? value : Py_None);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return false;
}

/* ---- Reading ---- */

static bool grow(input *in)
{
    size_t capacity = 2 * in->capacity + 8;
    item *items = PyMem_Realloc(in->items, capacity * sizeof *items);
    if (!items) return PyErr_NoMemory();
    memset(items + in->capacity, 0, (capacity - in->capacity) * sizeof *items);
    in->items = items;
    in->capacity = capacity;
    return true;
}

static bool take_name(input *in, item *it, PyObject *name)
{
    if (!PyUnicode_CheckExact(name) && !PyUnicode_Check(name))
        return PyErr_Format(PyExc_TypeError, "a key is a str, not %R", name);
    if (it->name && PyUnicode_Compare(it->name, name) == 0) return true;
    if (!PyArg_Parse(name, "s", &(const char *){0})) return false;
    in->changed = true;
    replace(&it->name, Py_NewRef(name));
    return true;
}

static bool read_mapping(input *in, PyObject *mapping, int depth);

static bool read_item(input *in, PyObject *name, PyObject *value, int depth)
{
    if (in->count == in->capacity && !grow(in)) return false;
    size_t index = in->count++;
    item *it = &in->items[index];
    if (it->name != name && !take_name(in, it, name)) return false;
    bool is_group = !PyArray_CheckExact(value) &&
                    (PyDict_CheckExact(value) || PyObject_HasAttrString(value, "keys"));
    in->changed |= it->depth != depth || it->is_group != is_group;
    it->depth = depth;
    it->is_group = is_group;
    if (is_group) return read_mapping(in, value, depth + 1);
    return array_borrow(value, &it->loan, &in->kind, &in->changed) || blame(in, index);
}

/* The last step has pushed these objects out of the cache. Taking several before looking into any
 * lets their loads overlap, and keeps them alive should reading one run code that edits the dict.
 */
static bool read_dict(input *in, PyObject *dict, int depth)
{
    enum { AT_ONCE = 8 };
    PyObject *names[AT_ONCE], *values[AT_ONCE];
    Py_ssize_t at = 0;
    bool ok = true;
    for (int count = AT_ONCE; ok && count == AT_ONCE;) {
        for (count = 0; count < AT_ONCE && PyDict_Next(dict, &at, names + count, values + count);)
            __builtin_prefetch(values[count++]);
        for (int i = 0; i < count; i++) {
            Py_INCREF(names[i]);
            Py_INCREF(values[i]);
            if (PyArray_CheckExact(values[i]))
                __builtin_prefetch(PyArray_DIMS((PyArrayObject *)values[i]));
        }
        for (int i = 0; i < count; i++) {
            ok = ok && read_item(in, names[i], values[i], depth);
            Py_DECREF(names[i]);
            Py_DECREF(values[i]);
        }
    }
    return ok;
}

static bool read_mapping(input *in, PyObject *mapping, int depth)
{
    if (depth >= TDC_MAX_KEY_DEPTH)
        return refuse(TDC_ERR_ARGUMENT, "a key has at most %d parts", TDC_MAX_KEY_DEPTH);
    if (PyDict_CheckExact(mapping)) return read_dict(in, mapping, depth);
    if (!PyObject_HasAttrString(mapping, "keys"))
        return PyErr_Format(PyExc_TypeError, "expected a dict of arrays, not %R", Py_TYPE(mapping));
    PyObject *dict = PyDict_New();
    bool ok = dict && PyDict_Update(dict, mapping) == 0 && read_dict(in, dict, depth);
    Py_XDECREF(dict);
    return ok;
}

/* ---- The dictionary ---- */

static tdc_shape leading_dims(const input *in, int rank)
{
    for (size_t i = 0; i < in->count; i++) {
        if (in->items[i].is_group) continue;
        tdc_shape shape = in->items[i].loan.memory.shape;
        if (shape.rank > rank) shape.rank = rank;
        return shape;
    }
    return (tdc_shape){0};
}

/* The last reference to a tensor may go on any thread, and after the interpreter has. */
static void drop_holder(void *holder)
{
    if (!Py_IsInitialized()) return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)holder);
    PyGILState_Release(state);
}

static tdc_status wrap(const input *in, const char *key, const loan *lent, tdc_error *err)
{
    if (!in->lends || lent->read_only) return tdc_dict_wrap(in->dict, key, &lent->memory, err);
    tdc_memory memory = lent->memory;
    memory.deleter = drop_holder;
    memory.context = lent->holder;
    TDC_TRY(tdc_dict_wrap(in->dict, key, &memory, err));
    Py_INCREF(lent->holder);
    return TDC_OK;
}

static tdc_status rebuild(input *in, tdc_shape batch_size, tdc_error *err)
{
    tdc_dict_destroy(in->dict);
    in->bytes = 0;
    TDC_TRY(tdc_dict_create(batch_size, &in->dict, err));
    for (size_t i = 0; i < in->count; i++) {
        item *it = &in->items[i];
        if (it->is_group) continue;
        dotted key;
        spell(in, i, &key);
        if (tdc_dict_get(in->dict, key.text))
            return TDC_FAIL(err, TDC_ERR_LAYOUT, "\"%.900s\" is given twice", key.text);
        TDC_TRY(wrap(in, key.text, &it->loan, err));
        it->pointer = tdc_dict_pointer(in->dict, key.text);
        in->bytes += tdc_tensor_size_bytes(tdc_dict_get(in->dict, key.text));
    }
    in->changed = false;
    return TDC_OK;
}

bool input_read(input *in, PyObject *mapping, const tdc_shape *batch_size, int batch_rank,
                PyObject *stream)
{
    size_t count = in->count;
    in->count = 0;
    in->kind.stream = stream;
    if (!read_mapping(in, mapping, 0)) {
        in->changed = true;
        return false;
    }
    tdc_shape batch = batch_size ? *batch_size : leading_dims(in, batch_rank);
    in->changed |=
        in->count != count || !in->dict || !tdc_shape_equal(&batch, tdc_dict_batch_size(in->dict));
    tdc_error err;
    if (in->changed) return succeeded(rebuild(in, batch, &err), &err);
    for (item *it = in->items; it < in->items + count; it++)
        if (!it->is_group) *it->pointer = it->loan.memory.data;
    return true;
}

bool input_check_writable(const input *in)
{
    for (size_t i = 0; i < in->count; i++)
        if (!in->items[i].is_group && in->items[i].loan.read_only)
            return refuse(TDC_ERR_ARGUMENT, "cannot be written in place") || blame(in, i);
    return true;
}

void input_release(input *in)
{
    for (size_t i = 0; i < in->count; i++) Py_CLEAR(in->items[i].loan.holder);
    Py_CLEAR(in->kind.type);
}

void input_destroy(input *in)
{
    input_release(in);
    for (size_t i = 0; i < in->capacity; i++) Py_XDECREF(in->items[i].name);
    PyMem_Free(in->items);
    tdc_dict_destroy(in->dict);
    *in = (input){0};
}
