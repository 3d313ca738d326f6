/* Object: a node or edge as a mapping of its attributes. */
#include "native.h"

#include <structmember.h>

int to_object(PyObject *object, void *out) {
    if (!PyObject_TypeCheck(object, &ObjectType)) {
        PyErr_Format(PyExc_TypeError, "expected a node or edge, not %s", Py_TYPE(object)->tp_name);
        return 0;
    }
    *(Object **)out = (Object *)object;
    return 1;
}

bool belongs(const Object *object, const Scope *scope) {
    if (object->scope->graph == scope->graph) return true;
    refuse(SHMGRAPH_INVALID, "%R comes from another Graph object", object);
    return false;
}

static PyObject *read_record(Scope *scope, shmgraph_object handle, uint32_t detail, bool optional) {
    shmgraph_buffer buffer = take_buffer();
    return one_record(QUICK(scope, shmgraph_read(scope->acting, handle, detail, &buffer)), &buffer, optional);
}

/* Object(scope, record) or Object(scope, handle). */
static PyObject *object_new(PyTypeObject *class, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    Scope *scope;
    PyObject *which;
    shmgraph_object handle;
    if (!PyArg_ParseTuple(args, "O&O", to_scope, &scope, &which)) return NULL;
    bool is_record = Py_IS_TYPE(which, &RecordType);
    if (is_record)
        handle = ((Record *)which)->record->object;
    else if (!to_u64(which, &handle))
        return NULL;
    PyObject *identity = is_record ? Py_NewRef(which) : read_record(scope, handle, 0, true);
    Object *self = identity ? (Object *)class->tp_alloc(class, 0) : NULL;
    if (!self) {
        Py_XDECREF(identity);
        return NULL;
    }
    self->scope = (Scope *)Py_NewRef(scope);
    self->handle = handle;
    self->identity = identity;
    return (PyObject *)self;
}

static int object_traverse(Object *self, visitproc visit, void *arg) {
    Py_VISIT(self->scope);
    return 0;
}

static void object_dealloc(Object *self) {
    PyObject_GC_UnTrack(self);
    Py_DECREF(self->scope);
    Py_DECREF(self->identity);
    Py_TYPE(self)->tp_free(self);
}

static bool has_other_type(const Key *key, uint32_t type) {
    if (key->type == SHMGRAPH_ABSENT || key->type == type) return false;
    refuse(SHMGRAPH_WRONG_TYPE, "attribute %R is %s, not %s", key->name, type_name(type), type_name(key->type));
    return true;
}

/* With no `fallback`, what is not there is an exception. */
static PyObject *read_value(Object *self, PyObject *name, PyObject *fallback) {
    const Key *key = key_of(name);
    if (!key) return NULL;
    shmgraph_value value;
    shmgraph_buffer buffer = take_buffer();
    shmgraph_status status =
        QUICK(self->scope, shmgraph_get(self->scope->acting, self->handle, key->key, &buffer, &value, NULL));
    PyObject *result;
    if (status)
        result = fallback && status == SHMGRAPH_NOT_FOUND ? Py_NewRef(fallback) : fail(status);
    else if (has_other_type(key, value.type))
        result = NULL;
    else if (value.size > LARGE_COPY && value.type != SHMGRAPH_STRING)
        return array_over(adopted_memory(&buffer, value.as.data, value.size), value.type);
    else
        result = copied_value(value);
    return_buffer(&buffer);
    return result;
}

static PyObject *get_item(Object *self, PyObject *name) { return read_value(self, name, NULL); }

static PyObject *get(Object *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"", "default", NULL};
    PyObject *name, *fallback = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|O:get", names, &name, &fallback)) return NULL;
    return read_value(self, name, fallback);
}

static int set_item(Object *self, PyObject *name, PyObject *object) {
    Scope *scope = self->scope;
    const Key *key = key_of(name);
    if (!key) return -1;
    shmgraph_status status;
    if (object) {
        shmgraph_value value;
        PyObject *owner;
        if (encode_for(scope, self->handle, key, object, &value, &owner) < 0) return -1;
        status = RUN(value.size > LARGE_COPY || rivals_open(scope),
                     shmgraph_set(scope->acting, self->handle, key->key, value));
        if (status) fail(status);
        Py_XDECREF(owner);
    } else {
        scope->has_removed = true;
        if ((status = QUICK(scope, shmgraph_remove(scope->acting, self->handle, key->key)))) fail(status);
    }
    return status ? -1 : 0;
}

static int contains(Object *self, PyObject *name) {
    shmgraph_value value;
    const Key *key = key_of(name);
    if (!key) return -1;
    shmgraph_status status =
        QUICK(self->scope, shmgraph_get(self->scope->acting, self->handle, key->key, NULL, &value, NULL));
    if (!status || status == SHMGRAPH_NOT_FOUND) return !status;
    fail(status);
    return -1;
}

static PyObject *describe(Object *self, PyObject *name) {
    shmgraph_value value;
    shmgraph_stamp stamp;
    const Key *key = key_of(name);
    if (!key) return NULL;
    shmgraph_status status =
        QUICK(self->scope, shmgraph_get(self->scope->acting, self->handle, key->key, NULL, &value, &stamp));
    return status ? fail(status) : Py_BuildValue("ILI", value.type, (long long)stamp.time, stamp.author);
}

static PyObject *pin(Object *self, PyObject *name) {
    shmgraph_value value;
    shmgraph_pin held;
    const Key *key = key_of(name);
    if (!key) return NULL;
    shmgraph_status status =
        QUICK(self->scope, shmgraph_pin_value(self->scope->acting, self->handle, key->key, &value, NULL, &held));
    if (status) return fail(status);
    PyObject *memory = pinned_memory(value.as.data, value.size, held);
    if (memory && has_other_type(key, value.type)) Py_CLEAR(memory);
    return array_over(memory, value.type);
}

static PyObject *read_whole(Object *self, PyObject *with_large) {
    return read_record(self->scope, self->handle, with_large == Py_True ? SHMGRAPH_WITH_LARGE : SHMGRAPH_WITH_FIELDS,
                       false);
}

static PyObject *set_many(Object *self, PyObject *values) {
    Attrs attrs = {0};
    Scope *scope = self->scope;
    PyObject *result =
        attrs_for(&attrs, scope, self->handle, values) < 0
            ? NULL
            : none_or_fail(
                  WRITING(scope, attrs, shmgraph_set_attrs(scope->acting, self->handle, attrs.items, attrs.count)));
    free_attrs(&attrs);
    return result;
}

static PyObject *own(Object *self, PyObject *owned) {
    return none_or_fail(QUICK(self->scope, shmgraph_own(self->scope->acting, self->handle, owned == Py_True)));
}

static PyObject *ends(Object *self, PyObject *Py_UNUSED(args)) {
    shmgraph_object from, to;
    shmgraph_status status = QUICK(self->scope, shmgraph_edge_ends(self->scope->acting, self->handle, &from, &to));
    return status ? fail(status) : Py_BuildValue("kk", from, to);
}

static PyObject *list_edges(Object *self, PyObject *args) {
    int outgoing;
    const char *type;
    if (!PyArg_ParseTuple(args, "pz", &outgoing, &type)) return NULL;
    uint32_t listing = outgoing ? SHMGRAPH_EDGES_OUT : SHMGRAPH_EDGES_IN;
    shmgraph_buffer buffer = take_buffer();
    return all_records(QUICK(self->scope, shmgraph_list(self->scope->acting, listing, self->handle, type, 0, &buffer)),
                       &buffer, false);
}

static PyObject *compare(Object *self, PyObject *other, int operation) {
    if ((operation != Py_EQ && operation != Py_NE) || !PyObject_TypeCheck(other, &ObjectType)) Py_RETURN_NOTIMPLEMENTED;
    bool same = self->handle == ((Object *)other)->handle && self->scope->graph == ((Object *)other)->scope->graph;
    return PyBool_FromLong(same == (operation == Py_EQ));
}

static Py_hash_t hash(Object *self) { return (Py_hash_t)((self->handle * 0x9e3779b97f4a7c15u) >> 3); }

PyTypeObject ObjectType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "shmgraph._native.Object",
    .tp_basicsize = sizeof(Object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = object_new,
    .tp_traverse = (traverseproc)object_traverse,
    .tp_dealloc = (destructor)object_dealloc,
    .tp_richcompare = (richcmpfunc)compare,
    .tp_hash = (hashfunc)hash,
    .tp_as_mapping =
        &(PyMappingMethods){.mp_subscript = (binaryfunc)get_item, .mp_ass_subscript = (objobjargproc)set_item},
    .tp_as_sequence = &(PySequenceMethods){.sq_contains = (objobjproc)contains},
    .tp_members = (PyMemberDef[]){{"_scope", T_OBJECT_EX, offsetof(Object, scope), READONLY, NULL},
                                  {"_handle", T_ULONGLONG, offsetof(Object, handle), READONLY, NULL},
                                  {"_identity", T_OBJECT_EX, offsetof(Object, identity), READONLY, NULL},
                                  {0}},
    .tp_methods = (PyMethodDef[]){{"get", (PyCFunction)(void (*)(void))get, METH_VARARGS | METH_KEYWORDS,
                                   "An attribute's value, or the default if it, or its node or edge, is not there."},
                                  {"_describe", (PyCFunction)describe, METH_O, NULL},
                                  {"_pin", (PyCFunction)pin, METH_O, NULL},
                                  {"_read", (PyCFunction)read_whole, METH_O, NULL},
                                  {"_set_many", (PyCFunction)set_many, METH_O, NULL},
                                  {"_own", (PyCFunction)own, METH_O, NULL},
                                  {"_ends", (PyCFunction)ends, METH_NOARGS, NULL},
                                  {"_edges", (PyCFunction)list_edges, METH_VARARGS, NULL},
                                  {0}},
};
