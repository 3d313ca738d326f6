/* shmgraph._native translates between Python objects and libshmgraph, for both shmgraph and pydsr. */
#ifndef NATIVE_H
#define NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "shmgraph_dsr.h"

/* ---- Calls ---- */

/* Makes a call, without the GIL if `unlocked`. */
#define RUN(unlocked, call)                                              \
    ({                                                                   \
        PyThreadState *thread = (unlocked) ? PyEval_SaveThread() : NULL; \
        shmgraph_status outcome = (call);                                \
        if (thread) PyEval_RestoreThread(thread);                        \
        outcome;                                                         \
    })
#define BLOCKING(call) RUN(true, call)
/* A short call keeps the GIL, which beside a busy thread would take 5 ms to get back. It gives it up only while
 * another transaction of this process is open: the call may have to wait for that, and that needs the GIL. */
#define QUICK(scope, call) RUN(rivals_open(scope), call)
/* Copying more bytes than this is worth letting other threads run. */
#define LARGE_COPY (1 << 16)
#define WRITING(scope, attrs, call) RUN((attrs).bytes > LARGE_COPY || rivals_open(scope), call)

extern PyObject *conflict_error;
/* Raises the exception for this thread's latest call, and returns NULL. */
PyObject *fail(shmgraph_status status);
/* The same, with a message of our own, formatted by PyUnicode_FromFormat. */
PyObject *refuse(shmgraph_status status, const char *format, ...);
PyObject *none_or_fail(shmgraph_status status);
PyObject *handle_or_fail(shmgraph_status status, uint64_t handle);
/* False for SHMGRAPH_NOT_FOUND. */
PyObject *found_or_fail(shmgraph_status status);
/* None for SHMGRAPH_NOT_FOUND; the status must not be SHMGRAPH_OK. */
PyObject *missing_or_fail(shmgraph_status status);

/* One buffer is kept between calls. Whoever takes it has it alone, with or without the GIL. */
shmgraph_buffer take_buffer(void);
void return_buffer(shmgraph_buffer *buffer);

/* Converters for "O&". */
int to_u64(PyObject *object, void *number);
int to_u32(PyObject *object, void *number);

/* The texts of a tuple of str, which must outlive them. Free the result with PyMem_Free. */
const char **texts_of(PyObject *tuple);
/* Bytes that are not UTF-8 become surrogates, so that they can be written back as they were. */
PyObject *decode(const char *text, size_t size);

/* ---- Scopes ---- */

/* A graph, which it closes when it goes, or a transaction. */
typedef struct Scope {
    PyObject_HEAD
    shmgraph_scope handle;
    shmgraph_scope acting; /* where its nodes and edges act: a transaction's go back to the graph when it ends */
    shmgraph_graph graph;
    bool has_removed;           /* an attribute, which may since have another type than the graph shows */
    struct Scope *next, **link; /* among the open graphs */
} Scope;

extern PyTypeObject ScopeType;
extern int open_transactions;
int to_scope(PyObject *object, void *scope);
void close_remaining_graphs(void);
static inline bool in_transaction(const Scope *scope) { return scope->acting != scope->graph; }
static inline bool rivals_open(const Scope *scope) { return open_transactions > (int)in_transaction(scope); }

/* ---- Records ---- */

typedef struct {
    PyObject_VAR_HEAD
    const shmgraph_record *record;
    PyObject *outer; /* the record that this is nested in, or NULL if it has its own bytes */
    uint64_t words[];
} Record;

extern PyTypeObject RecordType;
/* These take over what the records hold, and return the buffer. SHMGRAPH_NOT_FOUND is an exception unless `optional`,
 * when it is None. */
PyObject *one_record(shmgraph_status status, shmgraph_buffer *buffer, bool optional);
PyObject *all_records(shmgraph_status status, shmgraph_buffer *buffer, bool optional);

/* ---- Nodes and edges ---- */

typedef struct {
    PyObject_HEAD
    Scope *scope;
    shmgraph_object handle;
    PyObject *identity; /* a Record, or None if it was deleted before that could be read */
} Object;

extern PyTypeObject ObjectType;
int to_object(PyObject *object, void *out);
/* Raises unless the object came from this scope's graph: a handle means nothing in another. */
bool belongs(const Object *object, const Scope *scope);

/* ---- Values ---- */

typedef struct {
    PyObject_HEAD
    PyObject *name;
    shmgraph_key key;
    uint32_t type; /* SHMGRAPH_ABSENT for a plain name */
} Key;

extern PyTypeObject KeyType;
int prepare_values(void);
/* The Key of a Key or str, borrowed from the argument or from a table that is never cleared. */
Key *key_of(PyObject *name);
const char *type_name(uint32_t type);

/* A number, bool or str. */
PyObject *plain_value(shmgraph_value value);
/* The same, or a numpy array with a copy of a list. */
PyObject *copied_value(shmgraph_value value);
/* A flat numpy array over an object's bytes. It steals the reference, which may be NULL. */
PyObject *array_over(PyObject *bytes, uint32_t type);
/* A new float64 array of `rows` by `columns`, or flat if `columns` is 0. */
PyObject *array_of_doubles(const double *numbers, int rows, int columns);

/* Makes a value of this type. `*owner` gets a new reference to what keeps its bytes, or NULL. A list must already be
 * a contiguous buffer of the right items. */
int encode(const Key *key, PyObject *object, uint32_t type, shmgraph_value *value, PyObject **owner);
/* Makes a value for a node or edge, which may be 0: of the key's type, else the attribute's, else the object's own. */
int encode_for(Scope *scope, shmgraph_object target, const Key *key, PyObject *object, shmgraph_value *value,
               PyObject **owner);

/* Attributes to write. Start with all zeroes, and free whatever happens. */
typedef struct {
    shmgraph_attr *items;
    PyObject **owners;
    size_t count, bytes;
} Attrs;

/* From a dict of keys and values, in which None removes. */
int attrs_for(Attrs *attrs, Scope *scope, shmgraph_object target, PyObject *values);
/* From a list of (name, type, data, time). */
int attrs_as_typed(Attrs *attrs, PyObject *rows);
void free_attrs(Attrs *attrs);

/* ---- Memory ---- */

extern PyTypeObject MemoryType, LoanType;
/* Buffer objects that unpin, or free the buffer, when they go; or at once if they cannot be made. */
PyObject *pinned_memory(const void *data, size_t size, shmgraph_pin pin);
PyObject *adopted_memory(shmgraph_buffer *buffer, const void *data, size_t size);

/* ---- Geometry ---- */

typedef struct {
    shmgraph_pose pose;
    float linear[3], angular[3], covariance[36], twist_covariance[36];
} Pose;

int to_pose(PyObject *tuple, void *pose);
int to_query(PyObject *tuple, void *query);
int read_floats(PyObject *sequence, float *numbers, Py_ssize_t count, const char *what);
PyObject *matrix_array(const shmgraph_matrix *matrix);
/* Raises for a node of an open transaction, in which the calls on poses and cameras would take no part. */
bool is_on_graph(const Object *node);

extern PyMethodDef graph_functions[], transaction_functions[], structure_functions[], watcher_functions[],
    transform_functions[], camera_functions[], dsr_graph_functions[], dsr_draft_functions[];

#define FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *args)
#define EXPORT(name) \
    { #name, name, METH_VARARGS, NULL }

#endif
