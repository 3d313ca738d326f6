/* Memory lends bytes to numpy for as long as any array needs them, and Loan is shared memory to fill in place.
 * Each gives back what it has with its last reference, so no array can outlive its bytes. */
#include "native.h"

typedef struct {
    PyObject_HEAD
    shmgraph_loan handle;
    void *data;
    size_t size;
    Py_ssize_t lent; /* how many Memory objects point into it */
    bool is_published;
} Loan;

/* It has one of a pin, a buffer and a loan. */
typedef struct {
    PyObject_HEAD
    const void *data;
    size_t size;
    shmgraph_pin pin;
    shmgraph_buffer buffer;
    Loan *loan;
} Memory;

static void let_go(Memory *memory) {
    if (memory->pin) (void)shmgraph_unpin(memory->pin);
    if (memory->buffer.data) shmgraph_buffer_free(&memory->buffer);
    if (!memory->loan) return;
    memory->loan->lent--;
    Py_DECREF(memory->loan);
}

static PyObject *new_memory(Memory parts) {
    Memory *self = PyObject_New(Memory, &MemoryType);
    if (!self) {
        let_go(&parts);
        return NULL;
    }
    parts.ob_base = self->ob_base;
    *self = parts;
    return (PyObject *)self;
}

PyObject *pinned_memory(const void *data, size_t size, shmgraph_pin pin) {
    return new_memory((Memory){.data = data, .size = size, .pin = pin});
}

PyObject *adopted_memory(shmgraph_buffer *buffer, const void *data, size_t size) {
    return new_memory((Memory){.data = data, .size = size, .buffer = *buffer});
}

static void memory_dealloc(Memory *self) {
    let_go(self);
    PyObject_Free(self);
}

static int get_buffer(Memory *self, Py_buffer *view, int flags) {
    static char nothing;
    void *data = self->size ? (void *)self->data : &nothing;
    return PyBuffer_FillInfo(view, (PyObject *)self, data, (Py_ssize_t)self->size, !self->loan && !self->buffer.data,
                             flags);
}

PyTypeObject MemoryType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "shmgraph._native.Memory",
    .tp_basicsize = sizeof(Memory),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = (destructor)memory_dealloc,
    .tp_as_buffer = &(PyBufferProcs){.bf_getbuffer = (getbufferproc)get_buffer},
};

/* Loan(graph, key, type, size) */
static PyObject *loan_new(PyTypeObject *class, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    Scope *graph;
    PyObject *name;
    uint32_t type;
    uint64_t size;
    if (!PyArg_ParseTuple(args, "O&OIO&", to_scope, &graph, &name, &type, to_u64, &size)) return NULL;
    const Key *key = key_of(name);
    Loan *self = key ? (Loan *)class->tp_alloc(class, 0) : NULL;
    if (!self) return NULL;
    self->size = size;
    shmgraph_status status =
        QUICK(graph, shmgraph_borrow(graph->handle, key->key, type, size, &self->data, &self->handle));
    if (!status) return (PyObject *)self;
    self->handle = 0;
    fail(status);
    Py_DECREF(self);
    return NULL;
}

static void loan_dealloc(Loan *self) {
    if (self->handle) (void)shmgraph_release_loan(self->handle);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *lend(Loan *self, PyObject *Py_UNUSED(args)) {
    if (self->is_published) return refuse(SHMGRAPH_INVALID, "the loan has been published");
    /* A forked child would be writing to its parent's loan. */
    shmgraph_status status = shmgraph_ping();
    if (status) return fail(status);
    self->lent++;
    return new_memory((Memory){.data = self->data, .size = self->size, .loan = (Loan *)Py_NewRef(self)});
}

static PyObject *hand_over(Loan *self, Object *target, const Attrs *attrs) {
    if (self->lent)
        return PyErr_Format(PyExc_BufferError, "an array over the loan is still referenced, and could change the "
                                               "published value: del it, and any slice of it, before publish");
    /* Set beforehand, so that no other thread takes an array meanwhile. A transaction that is retried publishes again.
     */
    bool was_published = self->is_published;
    self->is_published = true;
    Scope *scope = target->scope;
    shmgraph_status status = WRITING(
        scope, *attrs, shmgraph_publish(self->handle, scope->acting, target->handle, attrs->items, attrs->count));
    if (status) self->is_published = was_published;
    return none_or_fail(status);
}

static PyObject *publish(Loan *self, PyObject *args) {
    Object *target;
    PyObject *values;
    if (!PyArg_ParseTuple(args, "O&O!", to_object, &target, &PyDict_Type, &values)) return NULL;
    Attrs attrs = {0};
    PyObject *result =
        attrs_for(&attrs, target->scope, target->handle, values) < 0 ? NULL : hand_over(self, target, &attrs);
    free_attrs(&attrs);
    return result;
}

PyTypeObject LoanType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "shmgraph._native.Loan",
    .tp_basicsize = sizeof(Loan),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = loan_new,
    .tp_dealloc = (destructor)loan_dealloc,
    .tp_methods = (PyMethodDef[]){{"memory", (PyCFunction)lend, METH_NOARGS, NULL},
                                  {"publish", (PyCFunction)publish, METH_VARARGS, NULL},
                                  {0}},
};
