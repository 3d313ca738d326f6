/* Scope, and the calls that begin and end transactions. */
#include "native.h"

int open_transactions;
static Scope *open_graphs;

int to_scope(PyObject *object, void *scope) {
    if (!PyObject_TypeCheck(object, &ScopeType)) {
        PyErr_Format(PyExc_TypeError, "expected a graph or transaction, not %s", Py_TYPE(object)->tp_name);
        return 0;
    }
    *(Scope **)scope = (Scope *)object;
    return 1;
}

/* Scope._attach(handle, graph=None) takes over a graph's handle, or that of a transaction of `graph`. */
static PyObject *attach(Scope *self, PyObject *args) {
    shmgraph_scope handle;
    Scope *graph = NULL;
    if (!PyArg_ParseTuple(args, "O&|O&", to_u64, &handle, to_scope, &graph)) return NULL;
    if (self->handle) return refuse(SHMGRAPH_INVALID, "a graph or transaction is opened only once");
    self->handle = self->acting = handle;
    self->graph = graph ? graph->graph : handle;
    if (graph) {
        open_transactions++;
        Py_RETURN_NONE;
    }
    if ((self->next = open_graphs)) open_graphs->link = &self->next;
    *(self->link = &open_graphs) = self;
    Py_RETURN_NONE;
}

static shmgraph_status finish(Scope *self) {
    if (in_transaction(self)) {
        self->acting = self->graph;
        open_transactions--;
    }
    if (!self->link) return SHMGRAPH_OK;
    if ((*self->link = self->next)) self->next->link = self->link;
    self->link = NULL;
    return BLOCKING(shmgraph_close(self->graph));
}

/* Scope._end() closes a graph, or notes that a transaction has ended. A forked child has nothing to close. */
static PyObject *end(Scope *self, PyObject *Py_UNUSED(args)) {
    shmgraph_status status = finish(self);
    return none_or_fail(status == SHMGRAPH_FORKED ? SHMGRAPH_OK : status);
}

static void scope_dealloc(Scope *self) {
    (void)finish(self);
    Py_TYPE(self)->tp_free(self);
}

void close_remaining_graphs(void) {
    for (Scope *scope = open_graphs; scope; scope = scope->next) (void)shmgraph_close(scope->graph);
}

PyTypeObject ScopeType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "shmgraph._native.Scope",
    .tp_basicsize = sizeof(Scope),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_dealloc = (destructor)scope_dealloc,
    .tp_methods = (PyMethodDef[]){{"_attach", (PyCFunction)attach, METH_VARARGS, NULL},
                                  {"_end", (PyCFunction)end, METH_NOARGS, NULL},
                                  {0}},
};

FUNCTION(begin) {
    Scope *graph;
    int is_view;
    shmgraph_tx tx = 0;
    if (!PyArg_ParseTuple(args, "O&p", to_scope, &graph, &is_view)) return NULL;
    shmgraph_status status =
        BLOCKING(is_view ? shmgraph_begin_view(graph->handle, &tx) : shmgraph_begin(graph->handle, &tx));
    return handle_or_fail(status, tx);
}

FUNCTION(commit) {
    Scope *tx;
    if (!PyArg_ParseTuple(args, "O&", to_scope, &tx)) return NULL;
    shmgraph_status status = BLOCKING(shmgraph_commit(tx->handle));
    if (status != SHMGRAPH_RETRY) return none_or_fail(status);
    return refuse(
        SHMGRAPH_CONFLICT,
        "nothing was written, because what the transaction read has changed; Graph.update tries again by itself");
}

/* It does nothing to a transaction that has ended. */
FUNCTION(abort_transaction) {
    Scope *tx;
    if (!PyArg_ParseTuple(args, "O&", to_scope, &tx)) return NULL;
    (void)BLOCKING(shmgraph_abort(tx->handle));
    Py_RETURN_NONE;
}

/* A Python function that the library calls with the handle of each attempt. */
typedef struct {
    PyObject *function, *result;
    PyObject *error_type, *error, *traceback; /* of the latest attempt */
    shmgraph_status status;                   /* that stands for that error */
    PyThreadState *thread;
} Body;

static void forget_attempt(Body *body) {
    Py_CLEAR(body->result);
    Py_CLEAR(body->error_type);
    Py_CLEAR(body->error);
    Py_CLEAR(body->traceback);
}

static void attempt(Body *body, shmgraph_tx tx) {
    /* Another attempt must not swallow KeyboardInterrupt or SystemExit. */
    if (body->error_type && !PyErr_GivenExceptionMatches(body->error_type, PyExc_Exception)) return;
    forget_attempt(body);
    body->result = PyObject_CallFunction(body->function, "K", (unsigned long long)tx);
    body->status = body->result ? SHMGRAPH_OK : SHMGRAPH_ABORTED;
    if (body->result) return;
    if (PyErr_ExceptionMatches(conflict_error)) body->status = SHMGRAPH_CONFLICT;
    PyErr_Fetch(&body->error_type, &body->error, &body->traceback);
}

static shmgraph_status run_body(shmgraph_tx tx, void *context) {
    Body *body = context;
    PyEval_RestoreThread(body->thread);
    attempt(body, tx);
    body->thread = PyEval_SaveThread();
    return body->status;
}

static PyObject *conclude(Body *body, shmgraph_status status) {
    PyEval_RestoreThread(body->thread);
    if (body->error_type &&
        (status == body->status || !PyErr_GivenExceptionMatches(body->error_type, PyExc_Exception))) {
        PyErr_Restore(body->error_type, body->error, body->traceback);
        return NULL;
    }
    PyObject *result = status ? fail(status) : Py_NewRef(body->result ? body->result : Py_None);
    forget_attempt(body);
    return result;
}

FUNCTION(update) {
    Scope *graph;
    Body body = {0};
    if (!PyArg_ParseTuple(args, "O&O", to_scope, &graph, &body.function)) return NULL;
    body.thread = PyEval_SaveThread();
    return conclude(&body, shmgraph_update(graph->handle, run_body, &body));
}

FUNCTION(resolve) {
    Scope *graph;
    uint64_t conflict;
    int take_lost;
    Body body = {0};
    if (!PyArg_ParseTuple(args, "O&O&pO", to_scope, &graph, to_u64, &conflict, &take_lost, &body.function)) return NULL;
    shmgraph_body run = body.function == Py_None ? NULL : run_body;
    body.thread = PyEval_SaveThread();
    return conclude(&body, shmgraph_resolve(graph->handle, conflict,
                                            take_lost ? SHMGRAPH_TAKE_LOST : SHMGRAPH_KEEP_SHOWN, run, &body));
}

PyMethodDef transaction_functions[] = {EXPORT(begin),  EXPORT(commit),  EXPORT(abort_transaction),
                                       EXPORT(update), EXPORT(resolve), {0}};
