/* Poses and transforms. */
#include "native.h"

static int read_doubles(PyObject *sequence, double *numbers, Py_ssize_t count, const char *what) {
    PyObject *items = PySequence_Tuple(sequence);
    if (!items) return 0;
    int ok = PyTuple_GET_SIZE(items) == count;
    if (!ok) refuse(SHMGRAPH_INVALID, "%s must have %zd numbers, not %zd", what, count, PyTuple_GET_SIZE(items));
    for (Py_ssize_t i = 0; ok && i < count; i++) {
        numbers[i] = PyFloat_AsDouble(PyTuple_GET_ITEM(items, i));
        ok = numbers[i] != -1 || !PyErr_Occurred();
    }
    Py_DECREF(items);
    return ok;
}

/* Reads at most 36. */
int read_floats(PyObject *sequence, float *numbers, Py_ssize_t count, const char *what) {
    double wide[36];
    if (!read_doubles(sequence, wide, count, what)) return 0;
    for (Py_ssize_t i = 0; i < count; i++) numbers[i] = (float)wide[i];
    return 1;
}

static int read_optional(PyObject *sequence, float *storage, Py_ssize_t count, const char *what,
                         const float **numbers) {
    if (sequence == Py_None) return 1;
    *numbers = storage;
    return read_floats(sequence, storage, count, what);
}

/* (translation, rotation, is_quaternion, is_static, history, time[, linear, angular, covariance, twist covariance]) */
int to_pose(PyObject *tuple, void *out) {
    Pose *full = out;
    shmgraph_pose *pose = &full->pose;
    PyObject *translation, *rotation, *linear = Py_None, *angular = Py_None, *covariance = Py_None,
                                      *twist_covariance = Py_None;
    int is_quaternion, is_static, history;
    long long time;
    if (!PyArg_ParseTuple(tuple, "OOppiL|OOOO", &translation, &rotation, &is_quaternion, &is_static, &history, &time,
                          &linear, &angular, &covariance, &twist_covariance))
        return 0;
    *pose = (shmgraph_pose){.is_quaternion = is_quaternion, .is_static = is_static, .history = history, .time = time};
    return read_doubles(translation, pose->translation, 3, "a translation") &&
           read_doubles(rotation, pose->rotation, is_quaternion ? 4 : 3,
                        is_quaternion ? "a quaternion" : "Euler angles") &&
           read_optional(linear, full->linear, 3, "a linear velocity", &pose->twist_linear) &&
           read_optional(angular, full->angular, 3, "an angular velocity", &pose->twist_angular) &&
           read_optional(covariance, full->covariance, 36, "a covariance", &pose->covariance) &&
           read_optional(twist_covariance, full->twist_covariance, 36, "a covariance", &pose->twist_covariance);
}

/* (time, sampling, edge type) */
int to_query(PyObject *tuple, void *out) {
    shmgraph_query *query = out;
    long long time;
    if (!PyArg_ParseTuple(tuple, "LO&z", &time, to_u32, &query->sampling, &query->edge_type)) return 0;
    query->time = time;
    return 1;
}

PyObject *matrix_array(const shmgraph_matrix *matrix) {
    double square[16] = {[15] = 1};
    memcpy(square, matrix->m, sizeof matrix->m);
    return array_of_doubles(square, 4, 4);
}

/* From the bytes of a 4x4 float64 array. */
static int to_matrix(PyObject *array, void *matrix) {
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, PyBUF_SIMPLE) < 0) return 0;
    bool fits = view.len == 16 * sizeof(double);
    if (fits) memcpy(matrix, view.buf, sizeof(shmgraph_matrix));
    PyBuffer_Release(&view);
    if (!fits) refuse(SHMGRAPH_INVALID, "a matrix must be 4 by 4");
    return fits;
}

bool is_on_graph(const Object *node) {
    if (!in_transaction(node->scope)) return true;
    refuse(SHMGRAPH_INVALID,
           "poses and camera frames cannot be part of a transaction or view: use a node from the graph itself");
    return false;
}

static bool are_on_one_graph(const Object *first, const Object *second) {
    return is_on_graph(first) && is_on_graph(second) && belongs(second, first->scope);
}

FUNCTION(set_pose) {
    Object *parent, *child;
    Pose pose;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_object, &parent, to_object, &child, to_pose, &pose) ||
        !are_on_one_graph(parent, child))
        return NULL;
    return none_or_fail(
        QUICK(parent->scope, shmgraph_set_pose(parent->scope->graph, parent->handle, child->handle, &pose.pose)));
}

FUNCTION(insert_frame) {
    Object *parent;
    const char *name, *type;
    Pose pose;
    PyObject *values, *result = NULL;
    if (!PyArg_ParseTuple(args, "O&ssO&O!", to_object, &parent, &name, &type, to_pose, &pose, &PyDict_Type, &values) ||
        !is_on_graph(parent))
        return NULL;
    Attrs attrs = {0};
    Scope *scope = parent->scope;
    if (attrs_for(&attrs, scope, 0, values) == 0) {
        shmgraph_object node = 0;
        shmgraph_status status = WRITING(scope, attrs,
                                         shmgraph_insert_frame(scope->graph, parent->handle, name, type, &pose.pose,
                                                               attrs.items, attrs.count, &node));
        result = handle_or_fail(status, node);
    }
    free_attrs(&attrs);
    return result;
}

/* The matrix; or with `with_fit`, that and the parts of its fit. */
static PyObject *find_transform(PyObject *args, bool with_fit) {
    Object *dest, *orig;
    shmgraph_query query;
    shmgraph_matrix matrix;
    shmgraph_fit fit;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_object, &dest, to_object, &orig, to_query, &query) ||
        !are_on_one_graph(dest, orig))
        return NULL;
    shmgraph_status status =
        QUICK(dest->scope, shmgraph_transform(dest->scope->graph, dest->handle, orig->handle, &query, &matrix, &fit));
    if (status) return fail(status);
    if (!with_fit) return matrix_array(&matrix);
    return Py_BuildValue("NIIlll", matrix_array(&matrix), fit.outcome, fit.stale_edges, fit.applied_ns, fit.gap_ns,
                         fit.span_ns);
}

FUNCTION(transform) { return find_transform(args, false); }

FUNCTION(lookup) { return find_transform(args, true); }

FUNCTION(transform_points) {
    shmgraph_matrix matrix;
    Py_buffer points;
    if (!PyArg_ParseTuple(args, "O&w*", to_matrix, &matrix, &points)) return NULL;
    size_t count = (size_t)points.len / (3 * sizeof(float));
    shmgraph_status status = RUN(points.len > LARGE_COPY, shmgraph_transform_points(&matrix, points.buf, count));
    PyBuffer_Release(&points);
    return none_or_fail(status);
}

FUNCTION(matrix_from_axes) {
    PyObject *sequence;
    double axes[6];
    shmgraph_matrix matrix;
    if (!PyArg_ParseTuple(args, "O", &sequence) || !read_doubles(sequence, axes, 6, "a position with its angles"))
        return NULL;
    shmgraph_status status = shmgraph_matrix_from_axes(axes, &matrix);
    return status ? fail(status) : matrix_array(&matrix);
}

FUNCTION(matrix_to_axes) {
    shmgraph_matrix matrix;
    double axes[6];
    if (!PyArg_ParseTuple(args, "O&", to_matrix, &matrix)) return NULL;
    shmgraph_status status = shmgraph_matrix_to_axes(&matrix, axes);
    return status ? fail(status) : array_of_doubles(axes, 6, 0);
}

PyMethodDef transform_functions[] = {
    EXPORT(set_pose),         EXPORT(insert_frame),     EXPORT(transform),      EXPORT(lookup),
    EXPORT(transform_points), EXPORT(matrix_from_axes), EXPORT(matrix_to_axes), {0}};
