/* The calls of pydsr that take no copy. Where DSR gives nothing or false, so do they. */
#include "native.h"

/* A node by its name, or else by its id. */
typedef struct {
    const char *name;
    uint64_t id;
} Which;

static int to_which(PyObject *object, void *out) {
    Which *which = out;
    *which = (Which){0};
    return PyUnicode_Check(object) ? PyArg_Parse(object, "s", &which->name) : to_u64(object, &which->id);
}

FUNCTION(dsr_register_type) {
    uint32_t word;
    const char *name;
    return PyArg_ParseTuple(args, "Is", &word, &name) ? none_or_fail(shmgraph_dsr_register_type(word, name)) : NULL;
}

FUNCTION(dsr_check_type) {
    uint32_t word;
    const char *name;
    return PyArg_ParseTuple(args, "Is", &word, &name) ? none_or_fail(shmgraph_dsr_check_type(word, name)) : NULL;
}

FUNCTION(dsr_attr_code) {
    const char *name;
    uint32_t offered, code = 0;
    if (!PyArg_ParseTuple(args, "sI", &name, &offered)) return NULL;
    shmgraph_status status = shmgraph_dsr_attr_code(name, offered, &code, NULL);
    return handle_or_fail(status, code);
}

FUNCTION(dsr_open) {
    shmgraph_dsr_settings settings;
    shmgraph_graph graph = 0;
    if (!PyArg_ParseTuple(args, "syO&iI", &settings.agent_name, &settings.file, to_u32, &settings.agent_id,
                          &settings.domain_id, &settings.strategy))
        return NULL;
    shmgraph_status status = BLOCKING(shmgraph_dsr_open(&settings, &graph));
    return handle_or_fail(status, graph);
}

/* It waits in slices, between which Ctrl-C is seen. */
FUNCTION(dsr_await) {
    Scope *graph;
    shmgraph_status status;
    if (!PyArg_ParseTuple(args, "O&", to_scope, &graph)) return NULL;
    while ((status = BLOCKING(shmgraph_dsr_await(graph->handle, 50 * 1000 * 1000))) == SHMGRAPH_TIMEOUT)
        if (PyErr_CheckSignals() < 0) return NULL;
    return none_or_fail(status);
}

FUNCTION(dsr_write_json) {
    Scope *graph;
    const char *path, **types;
    PyObject *skipped;
    if (!PyArg_ParseTuple(args, "O&yO!", to_scope, &graph, &path, &PyTuple_Type, &skipped) ||
        !(types = texts_of(skipped)))
        return NULL;
    size_t count = (size_t)PyTuple_GET_SIZE(skipped);
    PyObject *result = none_or_fail(BLOCKING(shmgraph_dsr_write_json(graph->handle, path, types, count)));
    PyMem_Free(types);
    return result;
}

FUNCTION(dsr_record) {
    Scope *graph;
    const char *path;
    shmgraph_dsr_recording recording = 0;
    if (!PyArg_ParseTuple(args, "O&y", to_scope, &graph, &path)) return NULL;
    shmgraph_status status = BLOCKING(shmgraph_dsr_record(graph->handle, path, &recording));
    return handle_or_fail(status, recording);
}

FUNCTION(dsr_stop_recording) {
    unsigned long long recording;
    return PyArg_ParseTuple(args, "K", &recording) ? none_or_fail(BLOCKING(shmgraph_dsr_stop_recording(recording)))
                                                   : NULL;
}

FUNCTION(dsr_read_history) {
    const char *path;
    if (!PyArg_ParseTuple(args, "y", &path)) return NULL;
    shmgraph_buffer buffer = take_buffer();
    return all_records(BLOCKING(shmgraph_dsr_read_history(path, &buffer)), &buffer, false);
}

static PyObject *read_node(PyObject *args,
                           shmgraph_status (*read)(shmgraph_graph, const char *, uint64_t, shmgraph_buffer *)) {
    Scope *graph;
    Which node;
    if (!PyArg_ParseTuple(args, "O&O&", to_scope, &graph, to_which, &node)) return NULL;
    shmgraph_buffer buffer = take_buffer();
    return one_record(QUICK(graph, read(graph->handle, node.name, node.id, &buffer)), &buffer, true);
}

FUNCTION(dsr_get_node) { return read_node(args, shmgraph_dsr_get_node); }

FUNCTION(dsr_identify_node) { return read_node(args, shmgraph_dsr_identify_node); }

FUNCTION(dsr_get_nodes) {
    Scope *graph;
    const char *type = NULL;
    if (!PyArg_ParseTuple(args, "O&|s", to_scope, &graph, &type)) return NULL;
    shmgraph_buffer buffer = take_buffer();
    return all_records(QUICK(graph, shmgraph_dsr_get_nodes(graph->handle, type ? &type : NULL, type != NULL, &buffer)),
                       &buffer, true);
}

FUNCTION(dsr_get_edge) {
    Scope *graph;
    Which from, to;
    const char *type;
    if (!PyArg_ParseTuple(args, "O&O&O&s", to_scope, &graph, to_which, &from, to_which, &to, &type)) return NULL;
    shmgraph_buffer buffer = take_buffer();
    return one_record(
        QUICK(graph, shmgraph_dsr_get_edge(graph->handle, from.name, from.id, to.name, to.id, type, &buffer)), &buffer,
        true);
}

FUNCTION(dsr_get_edges) {
    Scope *graph;
    uint32_t listing;
    uint64_t id;
    const char *type = NULL;
    if (!PyArg_ParseTuple(args, "O&IO&|s", to_scope, &graph, &listing, to_u64, &id, &type)) return NULL;
    shmgraph_buffer buffer = take_buffer();
    return all_records(QUICK(graph, shmgraph_dsr_get_edges(graph->handle, listing, id, type, &buffer)), &buffer, true);
}

FUNCTION(dsr_delete_node) {
    Scope *graph;
    Which node;
    if (!PyArg_ParseTuple(args, "O&O&", to_scope, &graph, to_which, &node)) return NULL;
    return found_or_fail(QUICK(graph, shmgraph_dsr_delete_node(graph->handle, node.name, node.id)));
}

FUNCTION(dsr_delete_edge) {
    Scope *graph;
    Which from, to;
    const char *type;
    if (!PyArg_ParseTuple(args, "O&O&O&s", to_scope, &graph, to_which, &from, to_which, &to, &type)) return NULL;
    return found_or_fail(
        QUICK(graph, shmgraph_dsr_delete_edge(graph->handle, from.name, from.id, to.name, to.id, type)));
}

FUNCTION(dsr_set_pose) {
    Scope *graph;
    uint64_t parent, child;
    Pose pose;
    if (!PyArg_ParseTuple(args, "O&O&O&O&", to_scope, &graph, to_u64, &parent, to_u64, &child, to_pose, &pose))
        return NULL;
    return none_or_fail(QUICK(graph, shmgraph_dsr_set_pose(graph->handle, parent, child, &pose.pose)));
}

FUNCTION(dsr_transform) {
    Scope *graph;
    const char *dest, *orig;
    shmgraph_query query;
    shmgraph_matrix matrix;
    if (!PyArg_ParseTuple(args, "O&ssO&", to_scope, &graph, &dest, &orig, to_query, &query)) return NULL;
    shmgraph_status status = QUICK(graph, shmgraph_dsr_transform(graph->handle, dest, orig, &query, &matrix, NULL));
    return status ? missing_or_fail(status) : matrix_array(&matrix);
}

FUNCTION(dsr_pose_from_parent) {
    Scope *graph;
    uint64_t id;
    shmgraph_matrix matrix;
    if (!PyArg_ParseTuple(args, "O&O&", to_scope, &graph, to_u64, &id)) return NULL;
    shmgraph_status status = QUICK(graph, shmgraph_dsr_pose_from_parent(graph->handle, id, "RT", &matrix));
    return status ? missing_or_fail(status) : matrix_array(&matrix);
}

FUNCTION(dsr_set_covariance) {
    Scope *graph;
    uint64_t parent, child;
    uint32_t kind;
    PyObject *numbers;
    long long time;
    float covariance[36];
    if (!PyArg_ParseTuple(args, "O&O&O&IOL", to_scope, &graph, to_u64, &parent, to_u64, &child, &kind, &numbers,
                          &time) ||
        !read_floats(numbers, covariance, 36, "a covariance"))
        return NULL;
    return found_or_fail(
        QUICK(graph, shmgraph_dsr_set_covariance(graph->handle, parent, child, kind, covariance, time)));
}

PyMethodDef dsr_graph_functions[] = {EXPORT(dsr_register_type),
                                     EXPORT(dsr_check_type),
                                     EXPORT(dsr_attr_code),
                                     EXPORT(dsr_open),
                                     EXPORT(dsr_await),
                                     EXPORT(dsr_write_json),
                                     EXPORT(dsr_get_node),
                                     EXPORT(dsr_identify_node),
                                     EXPORT(dsr_get_nodes),
                                     EXPORT(dsr_get_edge),
                                     EXPORT(dsr_get_edges),
                                     EXPORT(dsr_delete_node),
                                     EXPORT(dsr_delete_edge),
                                     EXPORT(dsr_set_pose),
                                     EXPORT(dsr_transform),
                                     EXPORT(dsr_pose_from_parent),
                                     EXPORT(dsr_set_covariance),
                                     EXPORT(dsr_record),
                                     EXPORT(dsr_stop_recording),
                                     EXPORT(dsr_read_history),
                                     {0}};
