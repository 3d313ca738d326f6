/* shmgraph: a graph in shared memory, for the agents of a robot. Link with -lshmgraph.
 *
 * Errors.   Calls return SHMGRAPH_OK or a status, and shmgraph_last_error() explains it. A call that fails has changed
 *           nothing. NULL, a made-up or released handle, or a bad value is SHMGRAPH_INVALID; a graph or watcher that
 *           has been closed is SHMGRAPH_CLOSED. An output marked "optional" may be NULL.
 *           Strings end in NUL. The library keeps no pointer that it is given.
 * Threads.  Any thread may call. A buffer, a transaction and a loan are for one thread at a time.
 * Cost.     Each call crosses into Go once, so prefer the calls that move a whole node, a list or a batch.
 * Fork.     In a child forked after the library was loaded, every call returns SHMGRAPH_FORKED. Exec first.
 * Signals.  The library's threads take no process signal. Your handlers need SA_ONSTACK, which shmgraph_open adds
 *           to those installed by then; see shmgraph_adopt_signal_handlers.
 */
#ifndef SHMGRAPH_H
#define SHMGRAPH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---------------------------------------------------------------------------------------------------- */

typedef enum shmgraph_status {
    SHMGRAPH_OK = 0,
    SHMGRAPH_NOT_FOUND = 1,    /* no such node, edge, attribute or path of frames; or it has been deleted */
    SHMGRAPH_EXISTS = 2,       /* the name or id is taken */
    SHMGRAPH_WRONG_TYPE = 3,   /* the attribute has another type */
    SHMGRAPH_READ_ONLY = 4,    /* a write in a view */
    SHMGRAPH_FULL = 5,         /* no room in the segment, or in the process */
    SHMGRAPH_CONFLICT = 6,     /* what a transaction read has changed */
    SHMGRAPH_REVOKED = 7,      /* a view had to make room for writers */
    SHMGRAPH_CLOSED = 8,       /* the graph or watcher has been closed */
    SHMGRAPH_INVALID = 9,      /* a bad argument or handle */
    SHMGRAPH_LIMIT = 10,       /* past a stated limit */
    SHMGRAPH_NO_GRAPH = 11,    /* there is no graph of that name */
    SHMGRAPH_IN_USE = 12,      /* the agent id is taken, or the graph has agents */
    SHMGRAPH_REFUSED = 13,     /* the file is not a segment that can be trusted */
    SHMGRAPH_DAMAGED = 14,     /* the segment holds what no agent could have written */
    SHMGRAPH_UNLINKED = 15,    /* the segment's file has been removed or replaced */
    SHMGRAPH_TIMEOUT = 16,     /* nothing came in time */
    SHMGRAPH_INTERRUPTED = 17, /* by shmgraph_watcher_interrupt */
    SHMGRAPH_RETRY = 18,       /* from shmgraph_commit: do the transaction's work again */
    SHMGRAPH_ABORTED = 19,     /* for a callback to return when it gives up */
    SHMGRAPH_FORKED = 20,      /* called in a forked child */
    SHMGRAPH_FORMAT = 21,      /* a file is not what it should be */
    SHMGRAPH_SYSTEM = 22,      /* an error of the operating system; errno is set */
    SHMGRAPH_STRATEGY = 23,    /* the graph has another strategy */
    SHMGRAPH_NOT_OWNER = 24,   /* another host owns the attribute */
    SHMGRAPH_CYCLE = 25,       /* the frames form, or would form, a loop */
    SHMGRAPH_INTERNAL = 26     /* a fault in the library */
} shmgraph_status;

/* The message of this thread's latest failed call. It is valid until the thread's next call. */
const char *shmgraph_last_error(void);
/* A status in a word or two, such as "not found". */
const char *shmgraph_status_name(shmgraph_status status);
/* Crosses into Go and back, and does nothing else: the least that any call costs. */
shmgraph_status shmgraph_ping(void);
/* Adds SA_ONSTACK to the signal handlers now installed. A handler without it can overrun the small stack that a thread
 * has while it is inside a call. Call this if you install one after shmgraph_open with signal(), or without the flag. */
shmgraph_status shmgraph_adopt_signal_handlers(void);

/* ---- Handles --------------------------------------------------------------------------------------------------- */

/* Handles are numbers, and 0 is none. */
typedef uint64_t shmgraph_graph;
/* A transaction or view. */
typedef uint64_t shmgraph_tx;
/* Where a call acts: a shmgraph_graph, or a shmgraph_tx that is open. */
typedef uint64_t shmgraph_scope;
/* A node or an edge. It needs no release, and is equal to every other handle of the same object. It is good with the
 * shmgraph_graph that it came from and with all transactions of that. After a delete it gives SHMGRAPH_NOT_FOUND. */
typedef uint64_t shmgraph_object;
typedef uint64_t shmgraph_watcher;
typedef uint64_t shmgraph_pin;
typedef uint64_t shmgraph_loan;

/* A name of an attribute or type as a small number, counted from 1, for any graph and the life of the process. */
typedef uint32_t shmgraph_key;
shmgraph_status shmgraph_key_of(const char *name, shmgraph_key *key);

/* Where results of any size go. Start with all zeroes. Each call replaces the contents and grows it as needed, so a
 * buffer that is used again costs no allocation. After a failure its size is 0. */
typedef struct shmgraph_buffer {
    void *data;      /* from malloc */
    size_t size;     /* bytes in the result */
    size_t capacity; /* bytes allocated */
    size_t count;    /* records in the result */
} shmgraph_buffer;
void shmgraph_buffer_free(shmgraph_buffer *buffer);

/* ---- Values ---------------------------------------------------------------------------------------------------- */

/* The numbers up to 13 are DSR's type codes. */
enum shmgraph_type {
    SHMGRAPH_STRING = 0,
    SHMGRAPH_INT32 = 1,
    SHMGRAPH_FLOAT32 = 2,
    SHMGRAPH_FLOAT32S = 3,
    SHMGRAPH_BOOL = 4,
    SHMGRAPH_BYTES = 5,
    SHMGRAPH_UINT32 = 6,
    SHMGRAPH_UINT64 = 7,
    SHMGRAPH_FLOAT64 = 8,
    SHMGRAPH_UINT64S = 9,
    SHMGRAPH_VEC2 = 10, /* exactly 2, 3, 4 and 6 floats */
    SHMGRAPH_VEC3 = 11,
    SHMGRAPH_VEC4 = 12,
    SHMGRAPH_VEC6 = 13,
    SHMGRAPH_ABSENT = 255 /* in a write: remove the attribute if it is there */
};

/* A number or bool is in the union. A string, list or vector is `size` bytes at `data`. */
typedef struct shmgraph_value {
    uint32_t type; /* a shmgraph_type */
    uint32_t size; /* in bytes; a write ignores it for a number or bool */
    union {
        int32_t i32;
        uint32_t u32;
        uint64_t u64;
        float f32;
        double f64;
        bool boolean;
        const void *data;
    } as;
} shmgraph_value;

/* An attribute to write. */
typedef struct shmgraph_attr {
    const char *name; /* used if key is 0 */
    shmgraph_key key;
    shmgraph_value value;
    int64_t time; /* read only by shmgraph_dsr.h; the graph stamps every write itself */
} shmgraph_attr;

/* When an attribute was written, and by which agent. */
typedef struct shmgraph_stamp {
    int64_t time; /* ns on CLOCK_MONOTONIC; 0 for a write that is not yet committed */
    uint32_t author;
} shmgraph_stamp;

#define SHMGRAPH_DEFINE_SCALAR(name, c_type, code, member)     \
    static inline shmgraph_value shmgraph_##name(c_type v) {   \
        shmgraph_value value = {code, sizeof(c_type), {0}};    \
        value.as.u64 = 0;                                      \
        value.as.member = v;                                   \
        return value;                                          \
    }
/* shmgraph_int32(v), shmgraph_float32(v) and so on make values. */
SHMGRAPH_DEFINE_SCALAR(int32, int32_t, SHMGRAPH_INT32, i32)
SHMGRAPH_DEFINE_SCALAR(uint32, uint32_t, SHMGRAPH_UINT32, u32)
SHMGRAPH_DEFINE_SCALAR(uint64, uint64_t, SHMGRAPH_UINT64, u64)
SHMGRAPH_DEFINE_SCALAR(float32, float, SHMGRAPH_FLOAT32, f32)
SHMGRAPH_DEFINE_SCALAR(float64, double, SHMGRAPH_FLOAT64, f64)
SHMGRAPH_DEFINE_SCALAR(boolean, bool, SHMGRAPH_BOOL, boolean)
#undef SHMGRAPH_DEFINE_SCALAR

/* A string, list or vector of `size` bytes, which are not copied until it is written. */
static inline shmgraph_value shmgraph_array(uint32_t type, const void *data, size_t size) {
    shmgraph_value value = {type, size > UINT32_MAX ? UINT32_MAX : (uint32_t)size, {0}};
    value.as.data = data;
    return value;
}

/* Whether values of a type are in the union, not behind `data`. */
static inline bool shmgraph_is_scalar(uint32_t type) { return type <= SHMGRAPH_FLOAT64 && (0x1d6u >> type & 1) != 0; }

/* ---- Records --------------------------------------------------------------------------------------------------- */

/* A record is a node or edge with its attributes, in one flat block that is read without further calls. Its `size`
 * bytes may be copied to any address that is a multiple of 8. A buffer holds `count` records, back to back.
 * Agents, events and conflicts are records too, so that one set of functions reads them all. */
typedef struct shmgraph_record {
    uint32_t size;        /* bytes, with the nested records */
    uint32_t own_size;    /* bytes, without them */
    uint32_t field_count; /* its attributes, sorted by name */
    uint32_t nested_count; /* records that follow inside it: for a node, the edges that leave it, in no stated order */
    uint32_t name_offset; /* see shmgraph_record_name */
    uint32_t name_size;
    const char *type;     /* lasts as long as the process */
    uint32_t type_size;
    shmgraph_key type_key;
    shmgraph_object object;
    uint64_t id;          /* of a node */
    uint64_t from, to;    /* the ids of an edge's nodes */
    int64_t time;         /* of an event */
    uint32_t agent;       /* the owner of a node, or 0; the author of an event */
    uint16_t kind;        /* of an event or conflict */
    uint16_t flags;       /* shmgraph_record_flags */
} shmgraph_record;

enum shmgraph_record_flags {
    SHMGRAPH_IS_EDGE = 1,
    SHMGRAPH_IS_LISTED = 2, /* an event that comes from a listing, not from one write */
    SHMGRAPH_HOLDS = 4      /* it, or a record in it, has a field that is SHMGRAPH_HELD */
};

/* Where the value of a field is. */
enum shmgraph_place {
    SHMGRAPH_HERE = 0,     /* in the record */
    SHMGRAPH_LEFT_OUT = 1, /* nowhere: it was not asked for */
    SHMGRAPH_HELD = 2      /* see shmgraph_dsr.h */
};

/* An attribute in a record. */
typedef struct shmgraph_field {
    const char *name; /* lasts as long as the process */
    uint32_t name_size;
    shmgraph_key key;
    uint8_t type;  /* a shmgraph_type */
    uint8_t place; /* a shmgraph_place */
    uint16_t author;
    uint32_t size; /* of the value, in bytes */
    int64_t time;  /* as in shmgraph_stamp; from shmgraph_dsr.h, Unix ns */
    uint64_t bits; /* a number or bool; else, if it is here, how far its bytes are from this field */
} shmgraph_field;

static inline const shmgraph_record *shmgraph_first(const shmgraph_buffer *buffer) {
    return (const shmgraph_record *)buffer->data;
}
/* The record after this one, in a buffer or among nested records. */
static inline const shmgraph_record *shmgraph_next(const shmgraph_record *record) {
    return (const shmgraph_record *)(const void *)((const char *)record + record->size);
}
static inline const shmgraph_record *shmgraph_nested(const shmgraph_record *record) {
    return (const shmgraph_record *)(const void *)((const char *)record + record->own_size);
}
static inline const char *shmgraph_record_name(const shmgraph_record *record) {
    return (const char *)record + record->name_offset;
}
static inline const shmgraph_field *shmgraph_fields(const shmgraph_record *record) {
    return (const shmgraph_field *)(const void *)(record + 1);
}
/* A field's value, which points into the record; `data` is NULL unless it is SHMGRAPH_HERE. A NUL follows a string. */
static inline shmgraph_value shmgraph_field_value(const shmgraph_field *field) {
    shmgraph_value value = {field->type, field->size, {0}};
    if (shmgraph_is_scalar(field->type))
        value.as.u64 = field->bits;
    else
        value.as.data = field->place == SHMGRAPH_HERE ? (const char *)field + field->bits : NULL;
    return value;
}
/* The field of this name, or NULL. It does not cross into Go. */
const shmgraph_field *shmgraph_find_field(const shmgraph_record *record, const char *name);

/* What a record is to carry. With none of these it has only its handle, ids, name and type. */
enum shmgraph_detail {
    SHMGRAPH_WITH_FIELDS = 1,       /* names, types, sizes and stamps, and the values of up to 4,096 bytes */
    SHMGRAPH_WITH_LARGE = 2 | 1,    /* and the larger values */
    SHMGRAPH_WITH_EDGES = 4         /* for a node, the edges that leave it, in the same detail */
};

/* ---- Graphs ---------------------------------------------------------------------------------------------------- */

enum shmgraph_strategy { SHMGRAPH_ANY_STRATEGY = 0, SHMGRAPH_LWW = 1, SHMGRAPH_MV_REGISTER = 2 };

/* Zero or NULL takes the default. The environment is read at the call. */
typedef struct shmgraph_settings {
    const char *name;       /* $SHMGRAPH_NAME, else "default" */
    const char *dir;        /* $SHMGRAPH_DIR, else /dev/shm */
    const char *agent_name; /* the program's name */
    const char *group;      /* a Unix group to share the graph with */
    const char *host;       /* the graph's own; for a new one $SHMGRAPH_HOST, else the machine's name */
    int64_t max_size;       /* of a new graph: 4 GiB */
    uint32_t agent_id;      /* 1 to 4095, or 0 for a free one */
    uint32_t strategy;      /* the graph's own; for a new one $SHMGRAPH_STRATEGY, else LWW */
    bool must_exist;
    bool transient;         /* a new graph goes with its last agent */
} shmgraph_settings;

/* Attaches to a graph, and creates it if there is none. Settings may be NULL. */
shmgraph_status shmgraph_open(const shmgraph_settings *settings, shmgraph_graph *graph);
/* Detaches, aborts the open transactions and ends the watchers. Pins and loans stay valid, and keep the agent attached
 * until they are released. From then on the handle gives SHMGRAPH_CLOSED. */
shmgraph_status shmgraph_close(shmgraph_graph graph);
/* Removes a graph. Without force it refuses one that has agents. */
shmgraph_status shmgraph_destroy(const shmgraph_settings *settings, bool force);

typedef struct shmgraph_identity {
    const char *name, *path; /* in the buffer */
    uint32_t agent_id;
    uint32_t strategy;
} shmgraph_identity;
shmgraph_status shmgraph_identify(shmgraph_graph graph, shmgraph_buffer *buffer, shmgraph_identity *identity);

typedef struct shmgraph_stats {
    uint64_t nodes, edges, agents;
    uint64_t file_bytes, used_bytes, max_bytes;
    bool transient;
} shmgraph_stats;
/* Takes time in proportion to the nodes and edges. */
shmgraph_status shmgraph_stat(shmgraph_graph graph, shmgraph_stats *stats);
/* Verifies the whole segment. */
shmgraph_status shmgraph_check(shmgraph_graph graph);
/* A record for each living agent, with its name, its id in `agent`, its process id in `id`, and when it came in `time`. */
shmgraph_status shmgraph_agents(shmgraph_graph graph, shmgraph_buffer *out);

enum shmgraph_file_format { SHMGRAPH_SNAPSHOT = 0, SHMGRAPH_DSR_JSON = 1 };
/* Writes the graph, as of one instant, to a file, which is replaced whole or not at all. */
shmgraph_status shmgraph_save(shmgraph_graph graph, const char *path, uint32_t format);
/* Adds the nodes and edges of a DSR JSON file, all or none. Show your user the warnings afterwards. */
shmgraph_status shmgraph_load_json(shmgraph_graph graph, const char *path);
/* A record for each link or value that was skipped, replaced or rounded in the file that this agent has last loaded.
 * Its name is the message. */
shmgraph_status shmgraph_load_warnings(shmgraph_graph graph, shmgraph_buffer *out);
/* Creates a graph from a snapshot, and attaches to it. */
shmgraph_status shmgraph_restore(const shmgraph_settings *settings, const char *path, shmgraph_graph *graph);

/* ---- Nodes and edges ------------------------------------------------------------------------------------------- */

/* The output is optional in the calls that write. */
shmgraph_status shmgraph_insert_node(shmgraph_scope scope, const char *name, const char *type, const shmgraph_attr *attrs,
                                     size_t count, shmgraph_object *node);
shmgraph_status shmgraph_insert_node_with_id(shmgraph_scope scope, uint64_t id, const char *name, const char *type,
                                             const shmgraph_attr *attrs, size_t count, shmgraph_object *node);
/* Adds the edge, or sets these attributes on it and leaves its others alone. */
shmgraph_status shmgraph_set_edge(shmgraph_scope scope, shmgraph_object from, shmgraph_object to, const char *type,
                                  const shmgraph_attr *attrs, size_t count, shmgraph_object *edge);
/* Deletes an edge, or a node with its edges. */
shmgraph_status shmgraph_delete(shmgraph_scope scope, shmgraph_object object);
/* Makes a node go when this agent closes or dies, or with `owned` false lets it stay. */
shmgraph_status shmgraph_own(shmgraph_scope scope, shmgraph_object node, bool owned);

shmgraph_status shmgraph_node_by_name(shmgraph_scope scope, const char *name, shmgraph_object *node);
shmgraph_status shmgraph_node_by_id(shmgraph_scope scope, uint64_t id, shmgraph_object *node);
shmgraph_status shmgraph_edge_by_key(shmgraph_scope scope, shmgraph_object from, shmgraph_object to, const char *type,
                                     shmgraph_object *edge);
/* Both outputs are optional. */
shmgraph_status shmgraph_edge_ends(shmgraph_scope scope, shmgraph_object edge, shmgraph_object *from, shmgraph_object *to);

/* One record. `detail` is made of shmgraph_detail. Each node and edge is of one instant; for all to be of the same
 * instant, here and in shmgraph_list, use a view. */
shmgraph_status shmgraph_read(shmgraph_scope scope, shmgraph_object object, uint32_t detail, shmgraph_buffer *out);

enum shmgraph_listing { SHMGRAPH_NODES = 0, SHMGRAPH_EDGES = 1, SHMGRAPH_EDGES_OUT = 2, SHMGRAPH_EDGES_IN = 3 };
/* A record for each match, in no stated order. `node` is for EDGES_OUT and EDGES_IN. A NULL type matches all. */
shmgraph_status shmgraph_list(shmgraph_scope scope, uint32_t listing, shmgraph_object node, const char *type,
                              uint32_t detail, shmgraph_buffer *out);

/* ---- Attributes ------------------------------------------------------------------------------------------------ */

/* Reads an attribute of any type. A string, list or vector is copied into the buffer, with a NUL after it; if the buffer
 * is NULL, only its type and size are told. The stamp is optional. */
shmgraph_status shmgraph_get(shmgraph_scope scope, shmgraph_object object, shmgraph_key key, shmgraph_buffer *buffer,
                             shmgraph_value *value, shmgraph_stamp *stamp);
/* Writes an attribute, and adds it if need be. It keeps its type until it is removed. */
shmgraph_status shmgraph_set(shmgraph_scope scope, shmgraph_object object, shmgraph_key key, shmgraph_value value);
/* Writes, or with SHMGRAPH_ABSENT removes, several attributes at one instant. */
shmgraph_status shmgraph_set_attrs(shmgraph_scope scope, shmgraph_object object, const shmgraph_attr *attrs, size_t count);
/* Gives SHMGRAPH_NOT_FOUND if the attribute is not there. */
shmgraph_status shmgraph_remove(shmgraph_scope scope, shmgraph_object object, shmgraph_key key);

/* ---- Batches and transactions ---------------------------------------------------------------------------------- */

enum shmgraph_operation {
    SHMGRAPH_INSERT_NODE = 1, /* name, type, attrs, and id unless it is 0 */
    SHMGRAPH_SET_EDGE = 2,    /* from `object` to `to`: type, attrs */
    SHMGRAPH_SET_ATTRS = 3,   /* object, attrs */
    SHMGRAPH_DELETE = 4       /* object */
};

typedef struct shmgraph_change {
    uint32_t operation;
    shmgraph_object object, to;
    /* In place of `object` and `to`: the result of an earlier change of the batch, counted from 1. */
    uint32_t object_of, to_of;
    uint64_t id;
    const char *name, *type;
    const shmgraph_attr *attrs;
    size_t count;
} shmgraph_change;

/* Makes all the changes at one instant, or none. `results`, which is optional, gets the node or edge of each. In a
 * transaction, a batch that fails halfway makes the commit fail too. */
shmgraph_status shmgraph_apply(shmgraph_scope scope, const shmgraph_change *changes, size_t count, shmgraph_object *results);

/* Runs on the calling thread, and must return: no longjmp and no exception. Pass on the status of a call that fails. */
typedef shmgraph_status (*shmgraph_body)(shmgraph_tx tx, void *context);
/* Runs the body as one transaction, again if what it read has changed, for up to two seconds. If the body returns
 * anything but SHMGRAPH_OK, nothing is written and that status is returned. */
shmgraph_status shmgraph_update(shmgraph_graph graph, shmgraph_body body, void *context);
/* Runs the body once, on the graph as it was at one instant. */
shmgraph_status shmgraph_view(shmgraph_graph graph, shmgraph_body body, void *context);

/* The same without a callback, at the price of waking another thread twice:
 *
 *     shmgraph_begin(graph, &tx);
 *     do { ...read and write with tx... } while ((status = shmgraph_commit(tx)) == SHMGRAPH_RETRY);
 *
 * A call in between gives SHMGRAPH_CONFLICT if the attempt is already lost; go on to shmgraph_commit. */
shmgraph_status shmgraph_begin(shmgraph_graph graph, shmgraph_tx *tx);
shmgraph_status shmgraph_begin_view(shmgraph_graph graph, shmgraph_tx *tx);
/* With SHMGRAPH_RETRY nothing is written, and tx is open for the next attempt. Any other status ends it. */
shmgraph_status shmgraph_commit(shmgraph_tx tx);
/* Ends a transaction without writing. */
shmgraph_status shmgraph_abort(shmgraph_tx tx);

/* ---- Large values without a copy ------------------------------------------------------------------------------- */

/* Points `value` at a list (BYTES, FLOAT32S or UINT64S) in shared memory. It stays as it is until it is unpinned, even
 * past shmgraph_close, and must not be written to. An agent can hold 1,024 pins. The stamp is optional. */
shmgraph_status shmgraph_pin_value(shmgraph_scope scope, shmgraph_object object, shmgraph_key key, shmgraph_value *value,
                                   shmgraph_stamp *stamp, shmgraph_pin *pin);
shmgraph_status shmgraph_unpin(shmgraph_pin pin);

/* Takes `size` bytes of shared memory for a list. Fill all of `*data`, publish, and release. */
shmgraph_status shmgraph_borrow(shmgraph_graph graph, shmgraph_key key, uint32_t type, size_t size, void **data,
                                shmgraph_loan *loan);
/* Makes the loan the attribute's value, at the same instant as the other attributes. Its memory must not be touched
 * afterwards, unless this fails or the transaction does not commit. */
shmgraph_status shmgraph_publish(shmgraph_loan loan, shmgraph_scope scope, shmgraph_object object, const shmgraph_attr *with,
                                 size_t count);
/* Every loan must be released, published or not; in a transaction, after that has ended. */
shmgraph_status shmgraph_release_loan(shmgraph_loan loan);

/* ---- Watching -------------------------------------------------------------------------------------------------- */

/* An event must pass every list that is not empty. */
typedef struct shmgraph_filter {
    const shmgraph_object *nodes; /* these nodes, and the edges that touch them */
    size_t node_count;
    const char *const *types;
    size_t type_count;
    const char *const *attrs;
    size_t attr_count;
    bool not_mine; /* leave out what this agent does */
    bool existing; /* begin with SHMGRAPH_INSERTED for all that passes now */
    bool agents;   /* add SHMGRAPH_JOINED and SHMGRAPH_LEFT */
} shmgraph_filter;

/* The `kind` of an event's record. Its fields name the attributes concerned and are all SHMGRAPH_LEFT_OUT. */
enum shmgraph_event_kind {
    SHMGRAPH_INSERTED = 1,
    SHMGRAPH_CHANGED = 2,
    SHMGRAPH_DELETED = 3,
    SHMGRAPH_LAPPED = 4, /* the watcher fell behind; the events that follow bring it up to date */
    SHMGRAPH_JOINED = 5,
    SHMGRAPH_LEFT = 6
};

#define SHMGRAPH_FOREVER (-1)

/* A NULL filter passes every change from now on. Close the watcher, even after its graph. */
shmgraph_status shmgraph_watch(shmgraph_graph graph, const shmgraph_filter *filter, shmgraph_watcher *watcher);
/* Waits up to `timeout_ns` for an event, and gives it with those that are ready behind it, `most` in all. With a timeout
 * of 0 it never sleeps. Otherwise it gives SHMGRAPH_TIMEOUT, SHMGRAPH_INTERRUPTED or SHMGRAPH_CLOSED. */
shmgraph_status shmgraph_watcher_next(shmgraph_watcher watcher, int64_t timeout_ns, size_t most, shmgraph_buffer *out);
/* A descriptor for poll, epoll or an event loop. It is readable while shmgraph_watcher_next has something to say, which
 * includes that the graph is closed. It belongs to the watcher: do not read or close it. Closing the watcher wakes
 * whoever polls it, and then closes it, so take it out of an event loop first. */
shmgraph_status shmgraph_watcher_fd(shmgraph_watcher watcher, int *fd);
/* Makes the call that is waiting, or else the next that would wait, return. Not for a signal handler: there, write to
 * a pipe that you poll beside the watcher's descriptor. */
shmgraph_status shmgraph_watcher_interrupt(shmgraph_watcher watcher);
shmgraph_status shmgraph_watcher_close(shmgraph_watcher watcher);

/* ---- Conflicts between hosts ----------------------------------------------------------------------------------- */

/* A conflict is a record with its `id`, `kind`, SHMGRAPH_IS_EDGE, `type`, and as name that of the node, or of the node
 * that the edge leaves. Nested in it are:
 *   1. a record whose name is that of the node that the edge enters, or "";
 *   2. the write that lost;
 *   3. any number of writes that are shown.
 * A write has its host as name, its site in `id`, its author in `agent`, the node's `type` if it inserted that, and the
 * values in dispute as fields, a removed one being SHMGRAPH_ABSENT. Nested in it is one record whose fields name what it
 * read or wrote. */
enum shmgraph_conflict_kind {
    SHMGRAPH_FORK = 1,
    SHMGRAPH_STALE = 2,
    SHMGRAPH_OVERTAKEN = 3,
    SHMGRAPH_ORPHANED = 4,
    SHMGRAPH_RETYPED = 5
};
shmgraph_status shmgraph_conflicts(shmgraph_graph graph, shmgraph_buffer *out);
/* A watcher whose records are the open conflicts, and then each new one. */
shmgraph_status shmgraph_watch_conflicts(shmgraph_graph graph, shmgraph_watcher *watcher);

enum shmgraph_resolution { SHMGRAPH_KEEP_SHOWN = 0, SHMGRAPH_TAKE_LOST = 1 };
/* Settles a conflict. The body, if not NULL, then writes what else it will in the same transaction. */
shmgraph_status shmgraph_resolve(shmgraph_graph graph, uint64_t conflict, uint32_t resolution, shmgraph_body body,
                                 void *context);

/* ---- Transforms ------------------------------------------------------------------------------------------------ */

/* The top three rows of a 4x4 matrix that acts on column vectors. */
typedef struct shmgraph_matrix {
    double m[3][4];
} shmgraph_matrix;

/* A child's pose in its parent's frame. */
typedef struct shmgraph_pose {
    double translation[3];
    double rotation[4];     /* angles a, b, c in radians for Rx(a) Ry(b) Rz(c); or a quaternion x, y, z, w */
    bool is_quaternion;
    bool is_static;         /* one sample that holds at every time */
    int32_t history;        /* samples to keep: 0 for the default, negative for none */
    int64_t time;           /* Unix ns, kept to the ms; 0 for now */
    const float *twist_linear, *twist_angular;  /* 3 each, or NULL */
    const float *covariance, *twist_covariance; /* 36 each, or NULL */
} shmgraph_pose;

/* Writes the RT edge, moves the child from any other parent, and keeps `parent` and `level` right. */
shmgraph_status shmgraph_set_pose(shmgraph_graph graph, shmgraph_object parent, shmgraph_object child, const shmgraph_pose *pose);
/* Inserts a node with its pose, at one instant. The output is optional. */
shmgraph_status shmgraph_insert_frame(shmgraph_graph graph, shmgraph_object parent, const char *name, const char *type,
                                      const shmgraph_pose *pose, const shmgraph_attr *attrs, size_t count,
                                      shmgraph_object *node);

enum shmgraph_sampling { SHMGRAPH_NEAREST = 0, SHMGRAPH_INTERPOLATED = 1, SHMGRAPH_EXTRAPOLATED = 2 };

/* NULL or all zeroes asks for the newest poses on RT edges. */
typedef struct shmgraph_query {
    int64_t time; /* Unix ns */
    uint32_t sampling;
    const char *edge_type;
} shmgraph_query;

enum shmgraph_outcome {
    SHMGRAPH_WAS_EXACT = 0,
    SHMGRAPH_WAS_INTERPOLATED = 1,
    SHMGRAPH_WAS_EXTRAPOLATED = 2,
    SHMGRAPH_WAS_CLAMPED = 3, /* the time is outside an edge's history */
    SHMGRAPH_WAS_STALE = 4
};

/* How well a time could be met, on the worst edge of the path. */
typedef struct shmgraph_fit {
    uint32_t outcome;
    uint32_t stale_edges;
    int64_t applied_ns; /* how far a pose was extrapolated */
    int64_t gap_ns;     /* how far the time is outside the history */
    int64_t span_ns;    /* how much time the history covers */
} shmgraph_fit;

/* The matrix that takes coordinates in `orig` to coordinates in `dest`, from one instant. The fit is optional. */
shmgraph_status shmgraph_transform(shmgraph_graph graph, shmgraph_object dest, shmgraph_object orig,
                                   const shmgraph_query *query, shmgraph_matrix *matrix, shmgraph_fit *fit);
/* Applies a matrix, in place, to `count` points of three floats. */
shmgraph_status shmgraph_transform_points(const shmgraph_matrix *matrix, float *points, size_t count);
/* Between a matrix and x, y, z, a, b, c. Of the angles that come out, a is in [0, pi] and b and c are in [-pi, pi]. */
shmgraph_status shmgraph_matrix_from_axes(const double axes[6], shmgraph_matrix *matrix);
shmgraph_status shmgraph_matrix_to_axes(const shmgraph_matrix *matrix, double axes[6]);

/* ---- Cameras: X is right, Y forward and Z up; u grows rightwards and v downwards -------------------------------- */

enum shmgraph_projection { SHMGRAPH_PINHOLE = 0, SHMGRAPH_EQUIRECTANGULAR = 1, SHMGRAPH_CYLINDRICAL = 2 };

typedef struct shmgraph_intrinsics {
    uint32_t width, height;
    uint32_t projection;
    double focal_x, focal_y;              /* pixels */
    double centre_x, centre_y;            /* pixels; negative for half the width or height, rounded down */
    double azimuth_sign, azimuth_offset;  /* of a panorama; a sign of 0 is 1 */
} shmgraph_intrinsics;

enum shmgraph_stream { SHMGRAPH_COLOUR = 0, SHMGRAPH_DEPTH = 1 };

/* Rows from the top. Colour has `channels` bytes for a pixel, and depth one float, in metres. */
typedef struct shmgraph_frame {
    shmgraph_intrinsics intrinsics;
    uint32_t channels;
    int64_t time; /* Unix ns; in a write, 0 for now */
    const void *data;
    size_t size; /* bytes */
} shmgraph_frame;

/* Writes a camera's colour frame, depth frame or both, with their metadata, at one instant. One may be NULL. */
shmgraph_status shmgraph_publish_frames(shmgraph_graph graph, shmgraph_object camera, const shmgraph_frame *colour,
                                        const shmgraph_frame *depth);
/* Reads the latest frame of a stream with its own metadata, without a copy, until shmgraph_unpin. */
shmgraph_status shmgraph_pin_frame(shmgraph_graph graph, shmgraph_object camera, uint32_t stream, shmgraph_frame *frame,
                                   shmgraph_pin *pin);
/* The latest depth frame as points of three floats, in the buffer, with their number in its `count`. It takes every
 * `step`th pixel. The points are in the frame of the node `dest`, or of the camera if that is 0. */
shmgraph_status shmgraph_point_cloud(shmgraph_graph graph, shmgraph_object camera, shmgraph_object dest, uint32_t step,
                                     shmgraph_buffer *out);

/* Takes `count` points (x, y, z) to pixels (u, v). */
shmgraph_status shmgraph_project(const shmgraph_intrinsics *intrinsics, const double *points, size_t count, double *pixels);
/* Takes `count` pixels (u, v) to the unit vectors (x, y, z) along which they look. */
shmgraph_status shmgraph_rays(const shmgraph_intrinsics *intrinsics, const double *pixels, size_t count, double *rays);
/* The point at the centre of a box (left, top, right, bottom; the last two excluded) at the median of its depths.
 * `depth` has `count` floats. SHMGRAPH_NOT_FOUND if the box is empty or has no valid depth. */
shmgraph_status shmgraph_region_depth(const shmgraph_intrinsics *intrinsics, const float *depth, size_t count,
                                      const int32_t box[4], double point[3]);

#ifdef __cplusplus
}
#endif

#endif
