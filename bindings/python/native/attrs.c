/* Lists of attributes to write. */
#include "native.h"

static int reserve(Attrs *attrs, Py_ssize_t count) {
    if (count == 0) return 0;
    attrs->items = PyMem_Calloc((size_t)count, sizeof *attrs->items + sizeof *attrs->owners);
    if (!attrs->items) {
        PyErr_NoMemory();
        return -1;
    }
    attrs->owners = (PyObject **)(attrs->items + count);
    return 0;
}

static void keep_next(Attrs *attrs, const Key *key) {
    shmgraph_attr *attr = &attrs->items[attrs->count++];
    attr->key = key->key;
    attrs->bytes += attr->value.size;
}

void free_attrs(Attrs *attrs) {
    for (size_t i = 0; i < attrs->count; i++) Py_XDECREF(attrs->owners[i]);
    PyMem_Free(attrs->items);
}

int attrs_for(Attrs *attrs, Scope *scope, shmgraph_object target, PyObject *values) {
    /* Converting a value can run Python code, which could change the dict. */
    PyObject *pairs = PyDict_Items(values);
    int result = pairs ? reserve(attrs, PyList_GET_SIZE(pairs)) : -1;
    for (Py_ssize_t i = 0; result == 0 && i < PyList_GET_SIZE(pairs); i++) {
        PyObject *pair = PyList_GET_ITEM(pairs, i), *object = PyTuple_GET_ITEM(pair, 1);
        const Key *key = key_of(PyTuple_GET_ITEM(pair, 0));
        shmgraph_value *value = &attrs->items[i].value;
        if (!key)
            result = -1;
        else if (object != Py_None)
            result = encode_for(scope, target, key, object, value, &attrs->owners[i]);
        else {
            value->type = SHMGRAPH_ABSENT;
            scope->has_removed = true;
        }
        if (result == 0) keep_next(attrs, key);
    }
    Py_XDECREF(pairs);
    return result;
}

int attrs_as_typed(Attrs *attrs, PyObject *rows) {
    if (!PyList_Check(rows)) {
        PyErr_SetString(PyExc_TypeError, "expected a list of attributes");
        return -1;
    }
    Py_ssize_t count = PyList_GET_SIZE(rows);
    if (reserve(attrs, count) < 0) return -1;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *row = PyList_GetItem(rows, i), *name, *data;
        uint32_t type;
        unsigned long long time;
        if (!row || !PyArg_ParseTuple(row, "UIOK", &name, &type, &data, &time)) return -1;
        const Key *key = key_of(name);
        if (!key || encode(key, data, type, &attrs->items[i].value, &attrs->owners[i]) < 0) return -1;
        attrs->items[i].time = (int64_t)time;
        keep_next(attrs, key);
    }
    return 0;
}
