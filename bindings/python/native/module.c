/* The module, its errors, and the conversions of arguments that all files share. */
#include "native.h"

#include <errno.h>

PyObject *conflict_error;
static PyObject *make_error; /* shmgraph._errors.from_status */
static shmgraph_buffer kept_buffer;

static PyObject *raise_error(shmgraph_status status, PyObject *message, int number) {
    PyObject *error = message ? PyObject_CallFunction(make_error, "iNi", (int)status, message, number) : NULL;
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

PyObject *fail(shmgraph_status status) {
    int number = errno;
    const char *message = shmgraph_last_error();
    return raise_error(status, PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "backslashreplace"), number);
}

PyObject *refuse(shmgraph_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    PyObject *message = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    return raise_error(status, message, 0);
}

PyObject *none_or_fail(shmgraph_status status) { return status ? fail(status) : Py_NewRef(Py_None); }

PyObject *handle_or_fail(shmgraph_status status, uint64_t handle) {
    return status ? fail(status) : PyLong_FromUnsignedLongLong(handle);
}

PyObject *found_or_fail(shmgraph_status status) {
    return status && status != SHMGRAPH_NOT_FOUND ? fail(status) : PyBool_FromLong(!status);
}

PyObject *missing_or_fail(shmgraph_status status) {
    return status == SHMGRAPH_NOT_FOUND ? Py_NewRef(Py_None) : fail(status);
}

shmgraph_buffer take_buffer(void) {
    shmgraph_buffer buffer = kept_buffer;
    kept_buffer = (shmgraph_buffer){0};
    return buffer;
}

void return_buffer(shmgraph_buffer *buffer) {
    if (kept_buffer.data || buffer->capacity > 1 << 20)
        shmgraph_buffer_free(buffer);
    else
        kept_buffer = *buffer;
}

static int to_unsigned(PyObject *object, uint64_t most, uint64_t *number) {
    PyObject *whole = PyNumber_Index(object);
    if (!whole) return 0;
    *number = PyLong_AsUnsignedLongLong(whole);
    Py_DECREF(whole);
    if (*number <= most && (*number != UINT64_MAX || !PyErr_Occurred())) return 1;
    PyErr_Format(PyExc_TypeError, "expected a whole number from 0 to %llu, not %S", (unsigned long long)most, object);
    return 0;
}

int to_u64(PyObject *object, void *number) { return to_unsigned(object, UINT64_MAX, number); }

int to_u32(PyObject *object, void *number) {
    uint64_t wide;
    if (!to_unsigned(object, UINT32_MAX, &wide)) return 0;
    *(uint32_t *)number = (uint32_t)wide;
    return 1;
}

const char **texts_of(PyObject *tuple) {
    const char **texts = PyMem_Calloc((size_t)PyTuple_GET_SIZE(tuple) + 1, sizeof *texts);
    if (!texts) return (const char **)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        if (!PyArg_Parse(PyTuple_GET_ITEM(tuple, i), "s", &texts[i])) {
            PyMem_Free(texts);
            return NULL;
        }
    }
    return texts;
}

PyObject *decode(const char *text, size_t size) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, "surrogateescape");
}

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "shmgraph._native", .m_size = -1};

static int fill(PyObject *module) {
    PyObject *errors = PyImport_ImportModule("shmgraph._errors");
    if (!errors) return -1;
    make_error = PyObject_GetAttrString(errors, "from_status");
    conflict_error = make_error ? PyObject_GetAttrString(errors, "ConflictError") : NULL;
    Py_DECREF(errors);
    if (!conflict_error || prepare_values() < 0) return -1;

    PyTypeObject *types[] = {&ScopeType, &RecordType, &ObjectType, &KeyType, &MemoryType, &LoanType, NULL};
    for (PyTypeObject **type = types; *type; type++)
        if (PyModule_AddType(module, *type) < 0) return -1;
    PyMethodDef *tables[] = {graph_functions,     transaction_functions, structure_functions,
                             watcher_functions,   transform_functions,   camera_functions,
                             dsr_graph_functions, dsr_draft_functions,   NULL};
    for (PyMethodDef **table = tables; *table; table++)
        if (PyModule_AddFunctions(module, *table) < 0) return -1;

    /* Not atexit, which would come before the __del__ methods in which agents tidy the graph. */
    (void)Py_AtExit(close_remaining_graphs);
    return 0;
}

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && fill(module) < 0) Py_CLEAR(module);
    return module;
}
