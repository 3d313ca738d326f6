/* Opening, describing and saving a graph. */
#include "native.h"

static int to_settings(PyObject *tuple, void *out) {
    shmgraph_settings *settings = out;
    long long max_size;
    int must_exist, transient;
    if (!PyArg_Parse(tuple, "(zyzzzLO&Ipp)", &settings->name, &settings->dir, &settings->agent_name, &settings->group,
                     &settings->host, &max_size, to_u32, &settings->agent_id, &settings->strategy, &must_exist,
                     &transient))
        return 0;
    settings->max_size = max_size;
    settings->must_exist = must_exist;
    settings->transient = transient;
    return 1;
}

FUNCTION(open_graph) {
    shmgraph_settings settings = {0};
    const char *snapshot = NULL;
    shmgraph_graph graph = 0;
    if (!PyArg_ParseTuple(args, "O&|y", to_settings, &settings, &snapshot)) return NULL;
    shmgraph_status status =
        BLOCKING(snapshot ? shmgraph_restore(&settings, snapshot, &graph) : shmgraph_open(&settings, &graph));
    return handle_or_fail(status, graph);
}

FUNCTION(destroy) {
    shmgraph_settings settings = {0};
    int force;
    if (!PyArg_ParseTuple(args, "O&p", to_settings, &settings, &force)) return NULL;
    return none_or_fail(BLOCKING(shmgraph_destroy(&settings, force)));
}

FUNCTION(identify) {
    Scope *graph;
    shmgraph_identity identity;
    if (!PyArg_ParseTuple(args, "O&", to_scope, &graph)) return NULL;
    shmgraph_buffer buffer = take_buffer();
    shmgraph_status status = shmgraph_identify(graph->handle, &buffer, &identity);
    PyObject *result = status ? fail(status)
                              : Py_BuildValue("sNII", identity.name, PyUnicode_DecodeFSDefault(identity.path),
                                              identity.agent_id, identity.strategy);
    return_buffer(&buffer);
    return result;
}

FUNCTION(stats) {
    Scope *graph;
    shmgraph_stats s;
    if (!PyArg_ParseTuple(args, "O&", to_scope, &graph)) return NULL;
    shmgraph_status status = BLOCKING(shmgraph_stat(graph->handle, &s));
    if (status) return fail(status);
    return Py_BuildValue("kkkkkkN", s.nodes, s.edges, s.agents, s.file_bytes, s.used_bytes, s.max_bytes,
                         PyBool_FromLong(s.transient));
}

FUNCTION(check) {
    Scope *graph;
    if (!PyArg_ParseTuple(args, "O&", to_scope, &graph)) return NULL;
    return none_or_fail(BLOCKING(shmgraph_check(graph->handle)));
}

static PyObject *records_from(PyObject *args, shmgraph_status (*list)(shmgraph_graph, shmgraph_buffer *)) {
    Scope *graph;
    if (!PyArg_ParseTuple(args, "O&", to_scope, &graph)) return NULL;
    shmgraph_buffer buffer = take_buffer();
    return all_records(BLOCKING(list(graph->handle, &buffer)), &buffer, false);
}

FUNCTION(agents) { return records_from(args, shmgraph_agents); }

FUNCTION(conflicts) { return records_from(args, shmgraph_conflicts); }

FUNCTION(load_warnings) { return records_from(args, shmgraph_load_warnings); }

FUNCTION(save) {
    Scope *graph;
    const char *path;
    int as_json;
    if (!PyArg_ParseTuple(args, "O&yp", to_scope, &graph, &path, &as_json)) return NULL;
    return none_or_fail(BLOCKING(shmgraph_save(graph->handle, path, as_json ? SHMGRAPH_DSR_JSON : SHMGRAPH_SNAPSHOT)));
}

FUNCTION(load_json) {
    Scope *graph;
    const char *path;
    if (!PyArg_ParseTuple(args, "O&y", to_scope, &graph, &path)) return NULL;
    return none_or_fail(BLOCKING(shmgraph_load_json(graph->handle, path)));
}

PyMethodDef graph_functions[] = {EXPORT(open_graph),
                                 EXPORT(destroy),
                                 EXPORT(identify),
                                 EXPORT(stats),
                                 EXPORT(check),
                                 EXPORT(agents),
                                 EXPORT(conflicts),
                                 EXPORT(save),
                                 EXPORT(load_json),
                                 EXPORT(load_warnings),
                                 {0}};
