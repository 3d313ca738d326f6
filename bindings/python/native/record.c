/* Record: a private copy of a node, edge, event, agent or conflict, whose parts become Python objects on demand. */
#include "native.h"

static PyObject **words_by_key;
static size_t word_count;

/* The name of an attribute or type, which is decoded once. */
static PyObject *word(shmgraph_key key, const char *text, size_t size) {
    if (key == 0) return decode(text ? text : "", size);
    if (key >= word_count) {
        size_t count = 2 * (size_t)key;
        PyObject **grown = PyMem_Realloc(words_by_key, count * sizeof *grown);
        if (!grown) return PyErr_NoMemory();
        memset(grown + word_count, 0, (count - word_count) * sizeof *grown);
        words_by_key = grown;
        word_count = count;
    }
    if (!words_by_key[key]) {
        PyObject *decoded = decode(text, size);
        words_by_key[key] = decoded;
    }
    return Py_XNewRef(words_by_key[key]);
}

static PyObject *field_name(const shmgraph_field *field) { return word(field->key, field->name, field->name_size); }

static void release(const shmgraph_record *record) {
    if (record->flags & SHMGRAPH_HOLDS) (void)shmgraph_dsr_release(record);
}

static PyObject *adopt(const shmgraph_record *record) {
    Record *self = PyObject_NewVar(Record, &RecordType, (record->size + 7) / 8);
    if (!self) {
        release(record);
        return NULL;
    }
    self->record = memcpy(self->words, record, record->size);
    self->outer = NULL;
    return (PyObject *)self;
}

PyObject *one_record(shmgraph_status status, shmgraph_buffer *buffer, bool optional) {
    PyObject *result = !status ? adopt(shmgraph_first(buffer)) : optional ? missing_or_fail(status) : fail(status);
    return_buffer(buffer);
    return result;
}

PyObject *all_records(shmgraph_status status, shmgraph_buffer *buffer, bool optional) {
    PyObject *list = !status    ? PyList_New((Py_ssize_t)buffer->count)
                     : optional ? missing_or_fail(status)
                                : fail(status);
    const shmgraph_record *record = shmgraph_first(buffer);
    for (size_t i = 0; !status && i < buffer->count; i++, record = shmgraph_next(record)) {
        PyObject *item = list ? adopt(record) : (release(record), NULL);
        if (item)
            PyList_SET_ITEM(list, (Py_ssize_t)i, item);
        else
            Py_CLEAR(list);
    }
    return_buffer(buffer);
    return list;
}

static void record_dealloc(Record *self) {
    if (self->outer)
        Py_DECREF(self->outer);
    else
        release(self->record);
    PyObject_Free(self);
}

static PyObject *nested(Record *self, PyObject *Py_UNUSED(args)) {
    PyObject *list = PyList_New(self->record->nested_count);
    const shmgraph_record *record = shmgraph_nested(self->record);
    for (uint32_t i = 0; list && i < self->record->nested_count; i++, record = shmgraph_next(record)) {
        Record *inner = PyObject_NewVar(Record, &RecordType, 0);
        if (!inner) {
            Py_CLEAR(list);
            break;
        }
        inner->record = record;
        inner->outer = Py_NewRef(self);
        PyList_SET_ITEM(list, i, (PyObject *)inner);
    }
    return list;
}

static PyObject *names(Record *self, PyObject *Py_UNUSED(args)) {
    PyObject *list = PyList_New(self->record->field_count);
    for (uint32_t i = 0; list && i < self->record->field_count; i++) {
        PyObject *name = field_name(shmgraph_fields(self->record) + i);
        if (name)
            PyList_SET_ITEM(list, i, name);
        else
            Py_CLEAR(list);
    }
    return list;
}

static bool is_here(const shmgraph_field *field) {
    return field->place == SHMGRAPH_HERE && field->type != SHMGRAPH_ABSENT;
}

static PyObject *values(Record *self, PyObject *Py_UNUSED(args)) {
    PyObject *dict = PyDict_New();
    for (uint32_t i = 0; dict && i < self->record->field_count; i++) {
        const shmgraph_field *field = shmgraph_fields(self->record) + i;
        PyObject *name = field_name(field);
        PyObject *value = !name            ? NULL
                          : is_here(field) ? copied_value(shmgraph_field_value(field))
                                           : Py_NewRef(Py_None);
        if (!value || PyDict_SetItem(dict, name, value) < 0) Py_CLEAR(dict);
        Py_XDECREF(name);
        Py_XDECREF(value);
    }
    return dict;
}

/* NULL if there is none, with or without an exception. */
static const shmgraph_field *find(Record *self, PyObject *name) {
    if (!PyUnicode_Check(name)) {
        PyErr_Format(PyExc_TypeError, "the name of an attribute is a str, not %s", Py_TYPE(name)->tp_name);
        return NULL;
    }
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(name, &size);
    const shmgraph_field *field = text ? shmgraph_find_field(self->record, text) : NULL;
    return field && field->name_size == size ? field : NULL;
}

/* Record.field(name) gives (type, data, time, author) or None. A list is bytes, or None if it is not in the record. */
static PyObject *field(Record *self, PyObject *name) {
    const shmgraph_field *found = find(self, name);
    if (!found) return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    shmgraph_value value = shmgraph_field_value(found);
    PyObject *data = !is_here(found) ? Py_NewRef(Py_None)
                     : value.type == SHMGRAPH_STRING || shmgraph_is_scalar(value.type)
                         ? plain_value(value)
                         : PyBytes_FromStringAndSize(value.as.data, value.size);
    return Py_BuildValue("iNLi", found->type, data, (long long)found->time, found->author);
}

static PyObject *read_held(Record *self, PyObject *name) {
    const shmgraph_field *found = find(self, name);
    if (!found) return PyErr_Occurred() ? NULL : refuse(SHMGRAPH_NOT_FOUND, "the copy has no attribute %R", name);
    PyObject *bytes = PyByteArray_FromStringAndSize(NULL, found->size);
    if (!bytes) return NULL;
    char *into = PyByteArray_AS_STRING(bytes);
    shmgraph_status status = RUN(found->size > LARGE_COPY, shmgraph_dsr_read_held(found, into));
    if (!status) return bytes;
    Py_DECREF(bytes);
    return fail(status);
}

#define GETTER(name, expression)                                      \
    static PyObject *get_##name(Record *self, void *Py_UNUSED(tag)) { \
        const shmgraph_record *r = self->record;                      \
        return expression;                                            \
    }
GETTER(name, decode(shmgraph_record_name(r), r->name_size))
GETTER(type, word(r->type_key, r->type, r->type_size))
GETTER(handle, PyLong_FromUnsignedLongLong(r->object))
GETTER(id, PyLong_FromUnsignedLongLong(r->id))
GETTER(source, PyLong_FromUnsignedLongLong(r->from))
GETTER(target, PyLong_FromUnsignedLongLong(r->to))
GETTER(time, PyLong_FromLongLong(r->time))
GETTER(agent, PyLong_FromUnsignedLong(r->agent))
GETTER(kind, PyLong_FromLong(r->kind))
GETTER(is_edge, PyBool_FromLong(r->flags &SHMGRAPH_IS_EDGE))
GETTER(is_listed, PyBool_FromLong(r->flags &SHMGRAPH_IS_LISTED))
#define PROPERTY(name) \
    { #name, (getter)get_##name, NULL, NULL, NULL }

PyTypeObject RecordType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "shmgraph._native.Record",
    .tp_basicsize = sizeof(Record),
    .tp_itemsize = sizeof(uint64_t),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = (destructor)record_dealloc,
    .tp_methods = (PyMethodDef[]){{"nested", (PyCFunction)nested, METH_NOARGS, NULL},
                                  {"names", (PyCFunction)names, METH_NOARGS, NULL},
                                  {"values", (PyCFunction)values, METH_NOARGS, NULL},
                                  {"field", (PyCFunction)field, METH_O, NULL},
                                  {"read_held", (PyCFunction)read_held, METH_O, NULL},
                                  {0}},
    .tp_getset = (PyGetSetDef[]){PROPERTY(name),
                                 PROPERTY(type),
                                 PROPERTY(handle),
                                 PROPERTY(id),
                                 PROPERTY(source),
                                 PROPERTY(target),
                                 PROPERTY(time),
                                 PROPERTY(agent),
                                 PROPERTY(kind),
                                 PROPERTY(is_edge),
                                 PROPERTY(is_listed),
                                 {0}},
};
