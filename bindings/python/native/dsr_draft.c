/* The calls of pydsr that take a copy as the caller has it now: its base, and the attributes that it has touched. */
#include "native.h"

typedef struct {
    shmgraph_dsr_draft draft;
    Attrs attrs;
} Draft;

/* From (base or None, rows). Start with all zeroes; after a successful parse, free `attrs`. */
static int to_draft(PyObject *tuple, void *out) {
    Draft *self = out;
    PyObject *base, *rows;
    if (tuple && PyArg_ParseTuple(tuple, "OO", &base, &rows) && attrs_as_typed(&self->attrs, rows) == 0) {
        const shmgraph_record *record = Py_IS_TYPE(base, &RecordType) ? ((Record *)base)->record : NULL;
        self->draft = (shmgraph_dsr_draft){record, self->attrs.items, self->attrs.count, true};
        return Py_CLEANUP_SUPPORTED;
    }
    free_attrs(&self->attrs);
    return 0;
}

static PyObject *next_base(shmgraph_status status, shmgraph_buffer *buffer, Draft *draft) {
    PyObject *base = one_record(status, buffer, true);
    free_attrs(&draft->attrs);
    return base;
}

/* Each is (destination, type, rows). */
static bool read_edges(PyObject *tuple, shmgraph_dsr_new_edge *edges, Attrs *attrs) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        PyObject *rows;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(tuple, i), "O&sO", to_u64, &edges[i].to, &edges[i].type, &rows) ||
            attrs_as_typed(&attrs[i], rows) < 0)
            return false;
        edges[i].attrs = attrs[i].items;
        edges[i].count = attrs[i].count;
    }
    return true;
}

FUNCTION(dsr_insert_node) {
    Scope *graph;
    const char *name, *type;
    Draft node = {0};
    PyObject *tuple, *result = NULL;
    if (!PyArg_ParseTuple(args, "O&ssO&O!", to_scope, &graph, &name, &type, to_draft, &node, &PyTuple_Type, &tuple))
        return NULL;
    size_t count = (size_t)PyTuple_GET_SIZE(tuple);
    shmgraph_dsr_new_edge *edges = PyMem_Calloc(count, sizeof *edges);
    Attrs *attrs = PyMem_Calloc(count, sizeof *attrs);
    if (!edges || !attrs)
        PyErr_NoMemory();
    else if (read_edges(tuple, edges, attrs)) {
        shmgraph_buffer buffer = take_buffer();
        shmgraph_status status =
            WRITING(graph, node.attrs,
                    shmgraph_dsr_insert_node(graph->handle, NULL, name, type, &node.draft, edges, count, &buffer));
        result = one_record(status, &buffer, true);
    }
    for (size_t i = 0; attrs && i < count; i++) free_attrs(&attrs[i]);
    PyMem_Free(attrs);
    PyMem_Free(edges);
    free_attrs(&node.attrs);
    return result;
}

FUNCTION(dsr_update_node) {
    Scope *graph;
    unsigned long long id;
    const char *name;
    Draft node = {0};
    if (!PyArg_ParseTuple(args, "O&KsO&", to_scope, &graph, &id, &name, to_draft, &node)) return NULL;
    shmgraph_buffer buffer = take_buffer();
    return next_base(
        WRITING(graph, node.attrs, shmgraph_dsr_update_node(graph->handle, id, name, &node.draft, &buffer)), &buffer,
        &node);
}

FUNCTION(dsr_assign_edge) {
    Scope *graph;
    unsigned long long from, to;
    const char *type;
    Draft edge = {0};
    if (!PyArg_ParseTuple(args, "O&KKsO&", to_scope, &graph, &from, &to, &type, to_draft, &edge)) return NULL;
    shmgraph_buffer buffer = take_buffer();
    return next_base(
        WRITING(graph, edge.attrs, shmgraph_dsr_assign_edge(graph->handle, from, to, type, &edge.draft, &buffer)),
        &buffer, &edge);
}

FUNCTION(dsr_edge_pose) {
    Draft edge = {0};
    shmgraph_query query;
    shmgraph_matrix matrix;
    if (!PyArg_ParseTuple(args, "O&O&", to_draft, &edge, to_query, &query)) return NULL;
    shmgraph_status status = shmgraph_dsr_edge_pose(&edge.draft, &query, &matrix, NULL);
    PyObject *result = status ? missing_or_fail(status) : matrix_array(&matrix);
    free_attrs(&edge.attrs);
    return result;
}

FUNCTION(dsr_edge_covariance) {
    Draft edge = {0};
    shmgraph_query query;
    uint32_t kind;
    double covariance[36];
    if (!PyArg_ParseTuple(args, "O&O&I", to_draft, &edge, to_query, &query, &kind)) return NULL;
    shmgraph_status status = shmgraph_dsr_edge_covariance(&edge.draft, &query, kind, covariance);
    PyObject *result = status ? missing_or_fail(status) : array_of_doubles(covariance, 6, 6);
    free_attrs(&edge.attrs);
    return result;
}

PyMethodDef dsr_draft_functions[] = {EXPORT(dsr_insert_node), EXPORT(dsr_update_node),     EXPORT(dsr_assign_edge),
                                     EXPORT(dsr_edge_pose),   EXPORT(dsr_edge_covariance), {0}};
