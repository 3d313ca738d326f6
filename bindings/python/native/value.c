/* Keys, and values in both directions. */
#include "native.h"

#include <math.h>
#include <structmember.h>

static PyObject *keys_by_name;
static PyObject *frombuffer, *empty, *numpy_integer, *numpy_floating, *numpy_bool; /* from numpy */
static PyObject *item_types, *type_names, *natural_type, *as_list;                 /* from shmgraph._values */

static bool import(const char *module_name, const char *name, PyObject **object) {
    PyObject *module = PyImport_ImportModule(module_name);
    *object = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return *object != NULL;
}

int prepare_values(void) {
    const char *values = "shmgraph._values";
    bool ready = (keys_by_name = PyDict_New()) && import("numpy", "frombuffer", &frombuffer) &&
                 import("numpy", "empty", &empty) && import("numpy", "integer", &numpy_integer) &&
                 import("numpy", "floating", &numpy_floating) && import("numpy", "bool_", &numpy_bool) &&
                 import(values, "ITEM_TYPES", &item_types) && import(values, "TYPE_NAMES", &type_names) &&
                 import(values, "natural_type", &natural_type) && import(values, "as_list", &as_list);
    return ready ? 0 : -1;
}

const char *type_name(uint32_t type) {
    return type < PyTuple_GET_SIZE(type_names) ? PyUnicode_AsUTF8(PyTuple_GET_ITEM(type_names, type)) : "unknown";
}

/* ---- Keys ---- */

static PyObject *key_new(PyTypeObject *class, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    const char *name;
    uint32_t type;
    shmgraph_key key;
    if (!PyArg_ParseTuple(args, "sO&", &name, to_u32, &type)) return NULL;
    if (type > SHMGRAPH_VEC6 && type != SHMGRAPH_ABSENT) return refuse(SHMGRAPH_INVALID, "%u is not a type", type);
    shmgraph_status status = shmgraph_key_of(name, &key);
    if (status) return fail(status);
    Key *self = (Key *)class->tp_alloc(class, 0);
    if (!self) return NULL;
    self->name = Py_NewRef(PyTuple_GET_ITEM(args, 0));
    self->key = key;
    self->type = type;
    return (PyObject *)self;
}

static void key_dealloc(Key *self) {
    Py_DECREF(self->name);
    Py_TYPE(self)->tp_free(self);
}

PyTypeObject KeyType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "shmgraph._native.Key",
    .tp_basicsize = sizeof(Key),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = key_new,
    .tp_dealloc = (destructor)key_dealloc,
    .tp_members = (PyMemberDef[]){{"name", T_OBJECT_EX, offsetof(Key, name), READONLY, NULL},
                                  {"_type", T_UINT, offsetof(Key, type), READONLY, NULL},
                                  {0}},
};

Key *key_of(PyObject *name) {
    if (!PyUnicode_Check(name)) {
        if (PyObject_TypeCheck(name, &KeyType)) return (Key *)name;
        return (Key *)PyErr_Format(PyExc_TypeError, "an attribute is named by a str or a Key, not %s",
                                   Py_TYPE(name)->tp_name);
    }
    PyObject *key = PyDict_GetItemWithError(keys_by_name, name);
    if (key || PyErr_Occurred()) return (Key *)key;
    PyObject *made = PyObject_CallFunction((PyObject *)&KeyType, "Oi", name, SHMGRAPH_ABSENT);
    if (!made) return NULL;
    key = PyDict_SetDefault(keys_by_name, name, made);
    Py_DECREF(made);
    return (Key *)key;
}

/* ---- To Python ---- */

PyObject *plain_value(shmgraph_value value) {
    switch (value.type) {
    case SHMGRAPH_INT32: return PyLong_FromLong(value.as.i32);
    case SHMGRAPH_UINT32: return PyLong_FromUnsignedLong(value.as.u32);
    case SHMGRAPH_UINT64: return PyLong_FromUnsignedLongLong(value.as.u64);
    case SHMGRAPH_FLOAT32: return PyFloat_FromDouble(value.as.f32);
    case SHMGRAPH_FLOAT64: return PyFloat_FromDouble(value.as.f64);
    case SHMGRAPH_BOOL: return PyBool_FromLong(value.as.boolean);
    default: return decode(value.as.data, value.size);
    }
}

/* Borrowed from a table that never changes. */
static PyObject *item_type_of(uint32_t type) {
    PyObject *code = PyLong_FromUnsignedLong(type);
    PyObject *item_type = code ? PyObject_GetItem(item_types, code) : NULL;
    Py_XDECREF(code);
    Py_XDECREF(item_type);
    return item_type;
}

PyObject *array_over(PyObject *bytes, uint32_t type) {
    PyObject *item_type = bytes ? item_type_of(type) : NULL;
    PyObject *array = item_type ? PyObject_Vectorcall(frombuffer, (PyObject *[]){bytes, item_type}, 2, NULL) : NULL;
    Py_XDECREF(bytes);
    return array;
}

PyObject *copied_value(shmgraph_value value) {
    if (value.type == SHMGRAPH_STRING || shmgraph_is_scalar(value.type)) return plain_value(value);
    return array_over(PyByteArray_FromStringAndSize(value.as.data, value.size), value.type);
}

PyObject *array_of_doubles(const double *numbers, int rows, int columns) {
    PyObject *array = PyObject_CallFunction(empty, columns ? "((ii))" : "i", rows, columns);
    Py_buffer view;
    if (!array || PyObject_GetBuffer(array, &view, PyBUF_WRITABLE) < 0) {
        Py_XDECREF(array);
        return NULL;
    }
    memcpy(view.buf, numbers, (size_t)view.len);
    PyBuffer_Release(&view);
    return array;
}

/* ---- From Python ---- */

static bool is_a(PyObject *object, PyObject *class) { return PyObject_TypeCheck(object, (PyTypeObject *)class); }

static bool is_whole(PyObject *object) {
    return (PyLong_Check(object) && !PyBool_Check(object)) || is_a(object, numpy_integer);
}

static int mismatch(const Key *key, PyObject *object, uint32_t type) {
    refuse(SHMGRAPH_WRONG_TYPE, "attribute %R is %s, and cannot take a value of type %s", key->name, type_name(type),
           Py_TYPE(object)->tp_name);
    return -1;
}

static int out_of_range(const Key *key, uint32_t type) {
    PyErr_Clear();
    refuse(SHMGRAPH_INVALID, "attribute %R is %s, and the number is outside that range", key->name, type_name(type));
    return -1;
}

static int encode_whole(const Key *key, PyObject *object, uint32_t type, shmgraph_value *value) {
    if (!is_whole(object)) return mismatch(key, object, type);
    if (type == SHMGRAPH_UINT64) {
        uint64_t number;
        if (!to_u64(object, &number)) return out_of_range(key, type);
        *value = shmgraph_uint64(number);
        return 0;
    }
    long long number = PyLong_AsLongLong(object);
    bool fits = type == SHMGRAPH_INT32 ? number == (int32_t)number : number == (uint32_t)number;
    if (!fits || (number == -1 && PyErr_Occurred())) return out_of_range(key, type);
    *value = type == SHMGRAPH_INT32 ? shmgraph_int32((int32_t)number) : shmgraph_uint32((uint32_t)number);
    return 0;
}

static int encode_real(const Key *key, PyObject *object, uint32_t type, shmgraph_value *value) {
    if (!PyFloat_Check(object) && !is_whole(object) && !is_a(object, numpy_floating))
        return mismatch(key, object, type);
    double number = PyFloat_AsDouble(object);
    if (number == -1 && PyErr_Occurred()) return out_of_range(key, type);
    if (type == SHMGRAPH_FLOAT32 && isinf((float)number) && !isinf(number)) return out_of_range(key, type);
    *value = type == SHMGRAPH_FLOAT32 ? shmgraph_float32((float)number) : shmgraph_float64(number);
    return 0;
}

/* A memoryview keeps the object from being resized while the library reads it without the GIL. */
static int encode_bytes(PyObject *object, uint32_t type, shmgraph_value *value, PyObject **owner) {
    if (PyBytes_Check(object)) {
        *value = shmgraph_array(type, PyBytes_AS_STRING(object), (size_t)PyBytes_GET_SIZE(object));
        *owner = Py_NewRef(object);
        return 0;
    }
    if (!(*owner = PyMemoryView_GetContiguous(object, PyBUF_READ, 'C'))) return -1;
    const Py_buffer *view = PyMemoryView_GET_BUFFER(*owner);
    *value = shmgraph_array(type, view->buf, (size_t)view->len);
    return 0;
}

/* Steals `bytes`, which may be NULL. */
static int encode_made(PyObject *bytes, uint32_t type, shmgraph_value *value, PyObject **owner) {
    int result = bytes ? encode_bytes(bytes, type, value, owner) : -1;
    Py_XDECREF(bytes);
    return result;
}

int encode(const Key *key, PyObject *object, uint32_t type, shmgraph_value *value, PyObject **owner) {
    *owner = NULL;
    switch (type) {
    case SHMGRAPH_INT32:
    case SHMGRAPH_UINT32:
    case SHMGRAPH_UINT64: return encode_whole(key, object, type, value);
    case SHMGRAPH_FLOAT32:
    case SHMGRAPH_FLOAT64: return encode_real(key, object, type, value);
    case SHMGRAPH_BOOL:
        if (!PyBool_Check(object) && !is_a(object, numpy_bool)) return mismatch(key, object, type);
        *value = shmgraph_boolean(PyObject_IsTrue(object));
        return 0;
    case SHMGRAPH_STRING:
        if (!PyUnicode_Check(object)) return mismatch(key, object, type);
        return encode_made(PyUnicode_AsEncodedString(object, "utf-8", "surrogateescape"), type, value, owner);
    case SHMGRAPH_ABSENT: *value = shmgraph_array(type, NULL, 0); return 0;
    default: return encode_bytes(object, type, value, owner);
    }
}

/* The type that an attribute has, or SHMGRAPH_ABSENT. Failures are left for the write to report. */
static uint32_t stored_type(Scope *scope, shmgraph_object target, shmgraph_key key) {
    shmgraph_value value;
    if (!target) return SHMGRAPH_ABSENT;
    /* Asking the graph first keeps a plain write out of what a transaction has read. */
    if (!(scope->has_removed && in_transaction(scope)) && !shmgraph_get(scope->graph, target, key, NULL, &value, NULL))
        return value.type;
    if (in_transaction(scope) && !QUICK(scope, shmgraph_get(scope->acting, target, key, NULL, &value, NULL)))
        return value.type;
    return SHMGRAPH_ABSENT;
}

int encode_for(Scope *scope, shmgraph_object target, const Key *key, PyObject *object, shmgraph_value *value,
               PyObject **owner) {
    *owner = NULL;
    uint32_t type = key->type == SHMGRAPH_ABSENT ? stored_type(scope, target, key->key) : key->type;
    if (type == SHMGRAPH_ABSENT) {
        if (PyFloat_CheckExact(object)) return encode(key, object, SHMGRAPH_FLOAT64, value, owner);
        PyObject *natural = PyObject_CallFunctionObjArgs(natural_type, key->name, object, NULL);
        int known = natural && to_u32(natural, &type);
        Py_XDECREF(natural);
        if (!known) return -1;
    }
    if (type == SHMGRAPH_STRING || shmgraph_is_scalar(type)) return encode(key, object, type, value, owner);
    return encode_made(PyObject_CallFunction(as_list, "OOI", key->name, object, type), type, value, owner);
}
