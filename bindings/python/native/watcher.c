/* Watchers, by their handles. */
#include "native.h"

/* Free the result with PyMem_Free. */
static shmgraph_object *handles_of(PyObject *nodes, const Scope *graph) {
    shmgraph_object *handles = PyMem_Calloc((size_t)PyTuple_GET_SIZE(nodes) + 1, sizeof *handles);
    if (!handles) return (shmgraph_object *)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(nodes); i++) {
        Object *node;
        if (!to_object(PyTuple_GET_ITEM(nodes, i), &node) || !belongs(node, graph)) {
            PyMem_Free(handles);
            return NULL;
        }
        handles[i] = node->handle;
    }
    return handles;
}

FUNCTION(watch) {
    Scope *graph;
    PyObject *nodes, *types, *attrs, *result = NULL;
    int not_mine, existing, agents;
    if (!PyArg_ParseTuple(args, "O&O!O!O!ppp", to_scope, &graph, &PyTuple_Type, &nodes, &PyTuple_Type, &types,
                          &PyTuple_Type, &attrs, &not_mine, &existing, &agents))
        return NULL;
    shmgraph_filter filter = {.node_count = (size_t)PyTuple_GET_SIZE(nodes),
                              .type_count = (size_t)PyTuple_GET_SIZE(types),
                              .attr_count = (size_t)PyTuple_GET_SIZE(attrs),
                              .not_mine = not_mine,
                              .existing = existing,
                              .agents = agents};
    if ((filter.nodes = handles_of(nodes, graph)) && (filter.types = texts_of(types)) &&
        (filter.attrs = texts_of(attrs))) {
        shmgraph_watcher watcher = 0;
        shmgraph_status status = BLOCKING(shmgraph_watch(graph->handle, &filter, &watcher));
        result = handle_or_fail(status, watcher);
    }
    PyMem_Free((void *)filter.nodes);
    PyMem_Free((void *)filter.types);
    PyMem_Free((void *)filter.attrs);
    return result;
}

static PyObject *start(PyObject *args, shmgraph_status (*open)(shmgraph_graph, shmgraph_watcher *)) {
    Scope *graph;
    shmgraph_watcher watcher = 0;
    if (!PyArg_ParseTuple(args, "O&", to_scope, &graph)) return NULL;
    shmgraph_status status = BLOCKING(open(graph->handle, &watcher));
    return handle_or_fail(status, watcher);
}

FUNCTION(watch_conflicts) { return start(args, shmgraph_watch_conflicts); }

FUNCTION(dsr_watch) { return start(args, shmgraph_dsr_watch); }

/* The list is empty if nothing came in time. */
FUNCTION(watcher_next) {
    unsigned long long watcher;
    long long timeout;
    Py_ssize_t most;
    if (!PyArg_ParseTuple(args, "KLn", &watcher, &timeout, &most)) return NULL;
    shmgraph_buffer buffer = take_buffer();
    shmgraph_status status =
        RUN(timeout || open_transactions, shmgraph_watcher_next(watcher, timeout, (size_t)most, &buffer));
    if (status != SHMGRAPH_TIMEOUT && status != SHMGRAPH_INTERRUPTED) return all_records(status, &buffer, false);
    return_buffer(&buffer);
    return PyList_New(0);
}

FUNCTION(watcher_fd) {
    unsigned long long watcher;
    int fd = 0;
    if (!PyArg_ParseTuple(args, "K", &watcher)) return NULL;
    shmgraph_status status = BLOCKING(shmgraph_watcher_fd(watcher, &fd));
    return handle_or_fail(status, (uint64_t)fd);
}

/* Closing what is closed, or belongs to the parent of a fork, does nothing. */
FUNCTION(watcher_close) {
    unsigned long long watcher;
    if (!PyArg_ParseTuple(args, "K", &watcher)) return NULL;
    (void)BLOCKING(shmgraph_watcher_close(watcher));
    Py_RETURN_NONE;
}

FUNCTION(dsr_keep_deleted) {
    unsigned long long watcher;
    if (!PyArg_ParseTuple(args, "K", &watcher)) return NULL;
    return none_or_fail(BLOCKING(shmgraph_dsr_keep_deleted(watcher)));
}

PyMethodDef watcher_functions[] = {
    EXPORT(watch),      EXPORT(watch_conflicts), EXPORT(dsr_watch),        EXPORT(watcher_next),
    EXPORT(watcher_fd), EXPORT(watcher_close),   EXPORT(dsr_keep_deleted), {0}};
