/* Finding, listing, inserting and deleting nodes and edges. */
#include "native.h"

FUNCTION(find_node) {
    Scope *scope;
    PyObject *which;
    const char *name = NULL;
    uint64_t id = 0;
    shmgraph_object node = 0;
    if (!PyArg_ParseTuple(args, "O&O", to_scope, &scope, &which)) return NULL;
    if (PyUnicode_Check(which) ? !PyArg_Parse(which, "s", &name) : !to_u64(which, &id)) return NULL;
    shmgraph_status status = QUICK(scope, name ? shmgraph_node_by_name(scope->handle, name, &node)
                                               : shmgraph_node_by_id(scope->handle, id, &node));
    return handle_or_fail(status, node);
}

FUNCTION(find_edge) {
    Scope *scope;
    Object *from, *to;
    const char *type;
    shmgraph_object edge = 0;
    if (!PyArg_ParseTuple(args, "O&O&O&s", to_scope, &scope, to_object, &from, to_object, &to, &type)) return NULL;
    if (!belongs(from, scope) || !belongs(to, scope)) return NULL;
    shmgraph_status status = QUICK(scope, shmgraph_edge_by_key(scope->handle, from->handle, to->handle, type, &edge));
    return handle_or_fail(status, edge);
}

FUNCTION(list_all) {
    Scope *scope;
    int edges;
    const char *type;
    if (!PyArg_ParseTuple(args, "O&pz", to_scope, &scope, &edges, &type)) return NULL;
    shmgraph_buffer buffer = take_buffer();
    return all_records(
        QUICK(scope, shmgraph_list(scope->handle, edges ? SHMGRAPH_EDGES : SHMGRAPH_NODES, 0, type, 0, &buffer)),
        &buffer, false);
}

FUNCTION(insert_node) {
    Scope *scope;
    const char *name, *type;
    PyObject *values, *wanted_id, *result = NULL;
    uint64_t id = 0;
    if (!PyArg_ParseTuple(args, "O&ssO!O", to_scope, &scope, &name, &type, &PyDict_Type, &values, &wanted_id))
        return NULL;
    if (wanted_id != Py_None && !to_u64(wanted_id, &id)) return NULL;
    Attrs attrs = {0};
    if (attrs_for(&attrs, scope, 0, values) == 0) {
        shmgraph_object node = 0;
        shmgraph_status status =
            WRITING(scope, attrs,
                    wanted_id == Py_None
                        ? shmgraph_insert_node(scope->handle, name, type, attrs.items, attrs.count, &node)
                        : shmgraph_insert_node_with_id(scope->handle, id, name, type, attrs.items, attrs.count, &node));
        result = handle_or_fail(status, node);
    }
    free_attrs(&attrs);
    return result;
}

FUNCTION(set_edge) {
    Scope *scope;
    Object *from, *to;
    const char *type;
    PyObject *values, *result = NULL;
    if (!PyArg_ParseTuple(args, "O&O&O&sO!", to_scope, &scope, to_object, &from, to_object, &to, &type, &PyDict_Type,
                          &values))
        return NULL;
    if (!belongs(from, scope) || !belongs(to, scope)) return NULL;
    /* If the edge is there, its attributes' types decide how the values are converted. */
    shmgraph_object edge = 0;
    if (PyDict_GET_SIZE(values) &&
        QUICK(scope, shmgraph_edge_by_key(scope->handle, from->handle, to->handle, type, &edge)))
        edge = 0;
    Attrs attrs = {0};
    if (attrs_for(&attrs, scope, edge, values) == 0) {
        shmgraph_status status =
            WRITING(scope, attrs,
                    shmgraph_set_edge(scope->handle, from->handle, to->handle, type, attrs.items, attrs.count, &edge));
        result = handle_or_fail(status, edge);
    }
    free_attrs(&attrs);
    return result;
}

FUNCTION(delete) {
    Scope *scope;
    Object *object;
    if (!PyArg_ParseTuple(args, "O&O&", to_scope, &scope, to_object, &object) || !belongs(object, scope)) return NULL;
    return none_or_fail(QUICK(scope, shmgraph_delete(scope->handle, object->handle)));
}

FUNCTION(rebind) {
    Scope *scope;
    Object *object;
    if (!PyArg_ParseTuple(args, "O&O&", to_scope, &scope, to_object, &object) || !belongs(object, scope)) return NULL;
    if (scope->acting != scope->handle) return refuse(SHMGRAPH_INVALID, "the transaction has ended");
    PyObject *class = (PyObject *)Py_TYPE(object);
    return object->identity == Py_None ? PyObject_CallFunction(class, "Ok", scope, object->handle)
                                       : PyObject_CallFunctionObjArgs(class, scope, object->identity, NULL);
}

PyMethodDef structure_functions[] = {EXPORT(find_node), EXPORT(find_edge), EXPORT(list_all), EXPORT(insert_node),
                                     EXPORT(set_edge),  EXPORT(delete),    EXPORT(rebind),   {0}};
