/* What pydsr and the C++ DSR layer share. It is for those two, and may change with them; agents use shmgraph.h, whose
 * rules hold here too.
 *
 * Where DSR answers false or nothing, the status is SHMGRAPH_NOT_FOUND. Any other failure is one where DSR throws or
 * aborts. Times are Unix ns. A node is given by a name, or by its id if the name is NULL.
 */
#ifndef SHMGRAPH_DSR_H
#define SHMGRAPH_DSR_H

#include "shmgraph.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Vocabulary: one for the process. DSR's own is bindings/dsr/vocabulary.tsv ---------------------------------- */

enum shmgraph_dsr_word { SHMGRAPH_DSR_NODE_TYPE = 0, SHMGRAPH_DSR_EDGE_TYPE = 1 };
shmgraph_status shmgraph_dsr_register_type(uint32_t word, const char *name);
/* SHMGRAPH_OK if the type is DSR's, has been registered, or is in a graph that is open; else SHMGRAPH_INVALID. */
shmgraph_status shmgraph_dsr_check_type(uint32_t word, const char *name);
/* The type code of an attribute name: DSR's, or else the first that it was read with or offered here. To ask without
 * offering one, pass SHMGRAPH_ABSENT, which then also stands for an unknown name. A code never changes once given, so
 * it can be cached. The key is optional. */
shmgraph_status shmgraph_dsr_attr_code(const char *name, uint32_t offered, uint32_t *code, shmgraph_key *key);

/* ---- Agents ---------------------------------------------------------------------------------------------------- */

typedef struct shmgraph_dsr_settings {
    const char *agent_name;
    const char *file;  /* loaded if the graph has no nodes but those of agents; NULL or "" for none */
    uint32_t agent_id; /* up to 4095; 0 for a free one */
    int32_t domain_id; /* 0 is the default graph; another adds "-domain-N" to its name */
    uint32_t strategy; /* for a new graph only. Pass 0 for SyncMode CRDT, DSR's default, and SHMGRAPH_LWW for LWW */
} shmgraph_dsr_settings;

/* Attaches to a transient graph. The handle also works with all of shmgraph.h, and shmgraph_close closes it.
 * If the file was loaded, shmgraph_load_warnings tells what in it could not be taken as it stood. */
shmgraph_status shmgraph_dsr_open(const shmgraph_dsr_settings *settings, shmgraph_graph *graph);
/* For after shmgraph_dsr_open: waits for another agent to fill an empty graph, until $SHMGRAPH_DSR_WAIT seconds (default
 * 3) have passed since the open; then it is OK too. If `slice_ns` ends first it gives SHMGRAPH_TIMEOUT: call it again. */
shmgraph_status shmgraph_dsr_await(shmgraph_graph graph, int64_t slice_ns);
/* Opens a graph that no other agent sees, as a copy of this one (G_copy) or empty (reset). */
shmgraph_status shmgraph_dsr_open_private(shmgraph_graph graph, bool copy, shmgraph_graph *private_graph);
/* Replaces the list of attributes that this agent's copies and signals leave out. */
shmgraph_status shmgraph_dsr_ignore(shmgraph_graph graph, const char *const *names, size_t count);
/* Writes DSR JSON, with the float and byte lists of nodes of the skipped types empty. To read, see shmgraph_load_json. */
shmgraph_status shmgraph_dsr_write_json(shmgraph_graph graph, const char *path, const char *const *skipped_types, size_t count);
/* Keeps DSR's node of type `agent` for this agent up to date, every period; a period of 0 stops that. */
shmgraph_status shmgraph_dsr_report_agent(shmgraph_graph graph, uint32_t period_ms);

/* ---- Copies ---------------------------------------------------------------------------------------------------- */

/* A copy is a record: a node with its edges nested, or an edge. `agent` is the author of its newest attribute.
 *
 * A list of more than 4,096 bytes is SHMGRAPH_HELD: not copied, but kept as it was for as long as the record is, even
 * past shmgraph_close. There is no limit; the library moves the oldest out of shared memory as need be. A record with
 * the flag SHMGRAPH_HOLDS must be released once, which covers the records nested in it. Others need nothing. */
shmgraph_status shmgraph_dsr_release(const shmgraph_record *record);
/* Makes one more release due: for a second copy of the bytes, or of a nested record. */
shmgraph_status shmgraph_dsr_retain(const shmgraph_record *record);
/* Copies the `field->size` bytes of a SHMGRAPH_HELD field. */
shmgraph_status shmgraph_dsr_read_held(const shmgraph_field *field, void *into);

shmgraph_status shmgraph_dsr_get_node(shmgraph_graph graph, const char *name, uint64_t id, shmgraph_buffer *out);
/* The nodes of these types, or with NULL types all nodes, by id. */
shmgraph_status shmgraph_dsr_get_nodes(shmgraph_graph graph, const char *const *types, size_t count, shmgraph_buffer *out);
shmgraph_status shmgraph_dsr_get_edge(shmgraph_graph graph, const char *from_name, uint64_t from, const char *to_name,
                                      uint64_t to, const char *type, shmgraph_buffer *out);
/* `listing` is SHMGRAPH_EDGES with a type, or SHMGRAPH_EDGES_OUT or SHMGRAPH_EDGES_IN with a node's id and a NULL type. */
shmgraph_status shmgraph_dsr_get_edges(shmgraph_graph graph, uint32_t listing, uint64_t id, const char *type,
                                       shmgraph_buffer *out);
/* A record with only the node's handle, id, name and type. */
shmgraph_status shmgraph_dsr_identify_node(shmgraph_graph graph, const char *name, uint64_t id, shmgraph_buffer *out);
/* shmgraph_get for a node given by id. */
shmgraph_status shmgraph_dsr_get_attr(shmgraph_graph graph, uint64_t id, shmgraph_key key, shmgraph_buffer *buffer,
                                      shmgraph_value *value);
/* A record with those of these attributes that the node has, of one instant, and all SHMGRAPH_HERE. */
shmgraph_status shmgraph_dsr_get_attrs(shmgraph_graph graph, uint64_t id, const shmgraph_key *keys, size_t count,
                                       shmgraph_buffer *out);

/* ---- Writing copies back --------------------------------------------------------------------------------------- */

/* As the type of a value in a draft: the attribute is as in the base. */
#define SHMGRAPH_DSR_UNTOUCHED 254

/* A copy as the caller has it now. Only what differs from its base is written:
 *   - a value that differs, or that the base lacks;
 *   - an equal value whose `time` is not the base's, so that it was assigned again, if the graph now has another;
 *   - the removal of what the base has, and the draft lacks or gives as SHMGRAPH_ABSENT.
 * A base that is NULL, or is that of another node, edge or graph, counts as empty.
 *
 * The calls that take a draft put the copy's next base in `next_base`, which is optional and must not be the buffer
 * that holds the base. It has no nested records. It holds what it keeps of the old base anew, so release both in their
 * time. A large value that was written is SHMGRAPH_HELD in it too, and every field has the draft's `time`. */
typedef struct shmgraph_dsr_draft {
    const shmgraph_record *base; /* only its first `own_size` bytes are read */
    const shmgraph_attr *attrs;
    size_t count;
    bool partial; /* what `attrs` does not name is untouched, not removed */
} shmgraph_dsr_draft;

typedef struct shmgraph_dsr_new_edge {
    uint64_t to;
    const char *type;
    const shmgraph_attr *attrs;
    size_t count;
} shmgraph_dsr_new_edge;

/* Inserts all that the draft has, untouched attributes from its base, and those of the edges whose far end exists.
 * The id is a new one of DSR's form, unless `keep_id` is given; if that is taken, the status is SHMGRAPH_EXISTS. A name
 * that is empty or taken is replaced. `next_base`, here required, tells the id and the name. */
shmgraph_status shmgraph_dsr_insert_node(shmgraph_graph graph, const uint64_t *keep_id, const char *name, const char *type,
                                         const shmgraph_dsr_draft *draft, const shmgraph_dsr_new_edge *edges,
                                         size_t edge_count, shmgraph_buffer *next_base);
/* SHMGRAPH_INVALID if the copy is of a node that has been deleted, or its name is not the node's. */
shmgraph_status shmgraph_dsr_update_node(shmgraph_graph graph, uint64_t id, const char *name, const shmgraph_dsr_draft *draft,
                                         shmgraph_buffer *next_base);
/* If the edge is not there, or the draft has no base of that edge, the edge gets exactly what the draft has. */
shmgraph_status shmgraph_dsr_assign_edge(shmgraph_graph graph, uint64_t from, uint64_t to, const char *type,
                                         const shmgraph_dsr_draft *draft, shmgraph_buffer *next_base);
shmgraph_status shmgraph_dsr_delete_node(shmgraph_graph graph, const char *name, uint64_t id);
shmgraph_status shmgraph_dsr_delete_edge(shmgraph_graph graph, const char *from_name, uint64_t from, const char *to_name,
                                         uint64_t to, const char *type);

/* ---- Signals --------------------------------------------------------------------------------------------------- */

/* The `kind` of a signal's record, which has `id` or `from` and `to`, `type`, the author in `agent`, and for the two
 * ATTR kinds the names as fields. The first eight are numbered as in pydsr. */
enum shmgraph_dsr_signal {
    SHMGRAPH_DSR_UPDATE_NODE = 0,
    SHMGRAPH_DSR_UPDATE_NODE_ATTR = 1,
    SHMGRAPH_DSR_UPDATE_EDGE = 2,
    SHMGRAPH_DSR_UPDATE_EDGE_ATTR = 3,
    SHMGRAPH_DSR_DELETE_EDGE = 4,
    SHMGRAPH_DSR_DELETE_NODE = 5,
    SHMGRAPH_DSR_DELETED_NODE = 6, /* the record is the node as last seen, without its edges and large values */
    SHMGRAPH_DSR_DELETED_EDGE = 7,
    SHMGRAPH_DSR_CREATE_NODE = 8, /* before the update signal of something new */
    SHMGRAPH_DSR_CREATE_EDGE = 9
};

/* A watcher whose records are DSR's signals from now on, in order, this agent's own included. Use it with the
 * shmgraph_watcher calls, whose `most` here counts changes, each of which gives several signals. */
shmgraph_status shmgraph_dsr_watch(shmgraph_graph graph, shmgraph_watcher *watcher);
/* Turns on the two DELETED kinds, for which the watcher keeps a copy of every node and edge. Any thread may call it. */
shmgraph_status shmgraph_dsr_keep_deleted(shmgraph_watcher watcher);

/* ---- GHistory, on the files of `shmgraph record` ---------------------------------------------------------------- */

typedef uint64_t shmgraph_dsr_recording;
/* Replaces the file with the graph as it is, and goes on adding its changes. Stop it before closing the graph. */
shmgraph_status shmgraph_dsr_record(shmgraph_graph graph, const char *path, shmgraph_dsr_recording *recording);
/* Returns once the file has every change so far. The handle ends even if that fails. */
shmgraph_status shmgraph_dsr_stop_recording(shmgraph_dsr_recording recording);
/* A record for each change, after one for each node and edge that was there at the start. The `kind` is UPDATE_NODE,
 * UPDATE_EDGE, DELETE_NODE or DELETE_EDGE, and `time` is set. An update has the attributes that it wrote, all
 * SHMGRAPH_HERE. A recording keeps no authors, so `agent` is 0. */
shmgraph_status shmgraph_dsr_read_history(const char *path, shmgraph_buffer *out);

/* ---- RT_API and InnerEigenAPI; for Euler angles, see shmgraph_matrix_to_axes ------------------------------------- */

/* shmgraph_set_pose by ids. A missing node is SHMGRAPH_NOT_FOUND, for which most of DSR's forms throw. */
shmgraph_status shmgraph_dsr_set_pose(shmgraph_graph graph, uint64_t parent, uint64_t child, const shmgraph_pose *pose);
/* shmgraph_transform by names. An edge type other than RT and VRT, and a loop, are SHMGRAPH_NOT_FOUND. */
shmgraph_status shmgraph_dsr_transform(shmgraph_graph graph, const char *dest, const char *orig, const shmgraph_query *query,
                                       shmgraph_matrix *matrix, shmgraph_fit *fit);
/* The pose of a node under its parent. */
shmgraph_status shmgraph_dsr_pose_from_parent(shmgraph_graph graph, uint64_t id, const char *edge_type, shmgraph_matrix *matrix);
/* The pose in the copy of an edge. For a copy that is unchanged, the draft is {record, NULL, 0, true}. */
shmgraph_status shmgraph_dsr_edge_pose(const shmgraph_dsr_draft *edge, const shmgraph_query *query, shmgraph_matrix *matrix,
                                       shmgraph_fit *fit);

enum shmgraph_dsr_covariance { SHMGRAPH_DSR_POSE = 0, SHMGRAPH_DSR_VELOCITY = 1, SHMGRAPH_DSR_ACCELERATION = 2 };
/* Row-major over x, y, z, rx, ry, rz. */
shmgraph_status shmgraph_dsr_edge_covariance(const shmgraph_dsr_draft *edge, const shmgraph_query *query, uint32_t kind,
                                             double covariance[36]);
/* Gives it to the sample nearest to the time, or with 0 to the newest. */
shmgraph_status shmgraph_dsr_set_covariance(shmgraph_graph graph, uint64_t parent, uint64_t child, uint32_t kind,
                                            const float covariance[36], int64_t time);
/* Tells whether every `parent` and `level` agreed with the RT edges, and with `repair` makes them. */
shmgraph_status shmgraph_dsr_check_tree(shmgraph_graph graph, bool repair, bool *consistent);

/* ---- CameraAPI; the rest is in shmgraph.h, with the `object` of shmgraph_dsr_identify_node ----------------------- */

/* The intrinsics in the copy of a camera's node. `channels` is optional. */
shmgraph_status shmgraph_dsr_intrinsics(const shmgraph_dsr_draft *node, uint32_t stream, shmgraph_intrinsics *intrinsics,
                                        uint32_t *channels);
/* shmgraph_point_cloud as DSR has it: of every `every`th pixel, with a hole at the camera, and in the graph's unit of
 * length. A NULL `dest` is the camera. */
shmgraph_status shmgraph_dsr_point_cloud(shmgraph_graph graph, uint64_t camera, const char *dest, uint32_t every,
                                         double units_per_metre, shmgraph_buffer *out);
/* The latest depth image as floats in metres, or as grey bytes of 15 levels a metre. `count` is the pixels. */
shmgraph_status shmgraph_dsr_depth_image(shmgraph_graph graph, uint64_t camera, bool gray, shmgraph_buffer *out);

#ifdef __cplusplus
}
#endif

#endif
