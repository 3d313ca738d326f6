//go:build cshared

/* The public functions. Each hands its arguments to Go, unless this is a forked child, where Go would hang. */
#include "_cgo_export.h"

/* cgo's prototypes have no const. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wincompatible-pointer-types"
#else
#pragma GCC diagnostic ignored "-Wdiscarded-qualifiers"
#pragma GCC diagnostic ignored "-Wincompatible-pointer-types"
#endif

static inline shmgraph_status leave(shmgraph_status status) {
    if (status == SHMGRAPH_SYSTEM) host_restore_errno();
    return status;
}

#define ENTER(call) (host_forked ? host_refuse_in_child() : leave(call))

shmgraph_status shmgraph_ping(void) {
    return ENTER(go_ping());
}
shmgraph_status shmgraph_adopt_signal_handlers(void) {
    return ENTER(go_adopt_signal_handlers());
}
shmgraph_status shmgraph_key_of(const char *name, shmgraph_key *key) {
    return ENTER(go_key_of(name, key));
}
shmgraph_status shmgraph_open(const shmgraph_settings *settings, shmgraph_graph *graph) {
    return ENTER(go_open(settings, graph));
}
shmgraph_status shmgraph_close(shmgraph_graph graph) {
    return ENTER(go_close(graph));
}
shmgraph_status shmgraph_destroy(const shmgraph_settings *settings, bool force) {
    return ENTER(go_destroy(settings, force));
}
shmgraph_status shmgraph_identify(shmgraph_graph graph, shmgraph_buffer *buffer, shmgraph_identity *identity) {
    return ENTER(go_identify(graph, buffer, identity));
}
shmgraph_status shmgraph_stat(shmgraph_graph graph, shmgraph_stats *stats) {
    return ENTER(go_stat(graph, stats));
}
shmgraph_status shmgraph_check(shmgraph_graph graph) {
    return ENTER(go_check(graph));
}
shmgraph_status shmgraph_agents(shmgraph_graph graph, shmgraph_buffer *out) {
    return ENTER(go_agents(graph, out));
}
shmgraph_status shmgraph_save(shmgraph_graph graph, const char *path, uint32_t format) {
    return ENTER(go_save(graph, path, format));
}
shmgraph_status shmgraph_load_json(shmgraph_graph graph, const char *path) {
    return ENTER(go_load_json(graph, path));
}
shmgraph_status shmgraph_load_warnings(shmgraph_graph graph, shmgraph_buffer *out) {
    return ENTER(go_load_warnings(graph, out));
}
shmgraph_status shmgraph_restore(const shmgraph_settings *settings, const char *path, shmgraph_graph *graph) {
    return ENTER(go_restore(settings, path, graph));
}
shmgraph_status shmgraph_insert_node(shmgraph_scope scope, const char *name, const char *type, const shmgraph_attr *attrs,
                                     size_t count, shmgraph_object *node) {
    return ENTER(go_insert_node(scope, NULL, name, type, attrs, count, node));
}
shmgraph_status shmgraph_insert_node_with_id(shmgraph_scope scope, uint64_t id, const char *name, const char *type,
                                             const shmgraph_attr *attrs, size_t count, shmgraph_object *node) {
    return ENTER(go_insert_node(scope, &id, name, type, attrs, count, node));
}
shmgraph_status shmgraph_set_edge(shmgraph_scope scope, shmgraph_object from, shmgraph_object to, const char *type,
                                  const shmgraph_attr *attrs, size_t count, shmgraph_object *edge) {
    return ENTER(go_set_edge(scope, from, to, type, attrs, count, edge));
}
shmgraph_status shmgraph_delete(shmgraph_scope scope, shmgraph_object object) {
    return ENTER(go_delete(scope, object));
}
shmgraph_status shmgraph_own(shmgraph_scope scope, shmgraph_object node, bool owned) {
    return ENTER(go_own(scope, node, owned));
}
shmgraph_status shmgraph_node_by_name(shmgraph_scope scope, const char *name, shmgraph_object *node) {
    return ENTER(go_node_by_name(scope, name, node));
}
shmgraph_status shmgraph_node_by_id(shmgraph_scope scope, uint64_t id, shmgraph_object *node) {
    return ENTER(go_node_by_id(scope, id, node));
}
shmgraph_status shmgraph_edge_by_key(shmgraph_scope scope, shmgraph_object from, shmgraph_object to, const char *type,
                                     shmgraph_object *edge) {
    return ENTER(go_edge_by_key(scope, from, to, type, edge));
}
shmgraph_status shmgraph_edge_ends(shmgraph_scope scope, shmgraph_object edge, shmgraph_object *from, shmgraph_object *to) {
    return ENTER(go_edge_ends(scope, edge, from, to));
}
shmgraph_status shmgraph_read(shmgraph_scope scope, shmgraph_object object, uint32_t detail, shmgraph_buffer *out) {
    return ENTER(go_read(scope, object, detail, out));
}
shmgraph_status shmgraph_list(shmgraph_scope scope, uint32_t listing, shmgraph_object node, const char *type,
                              uint32_t detail, shmgraph_buffer *out) {
    return ENTER(go_list(scope, listing, node, type, detail, out));
}
shmgraph_status shmgraph_get(shmgraph_scope scope, shmgraph_object object, shmgraph_key key, shmgraph_buffer *buffer,
                             shmgraph_value *value, shmgraph_stamp *stamp) {
    return ENTER(go_get(scope, object, key, buffer, value, stamp));
}
shmgraph_status shmgraph_set(shmgraph_scope scope, shmgraph_object object, shmgraph_key key, shmgraph_value value) {
    return ENTER(go_set(scope, object, key, value.type, value.size, value.as.u64));
}
shmgraph_status shmgraph_set_attrs(shmgraph_scope scope, shmgraph_object object, const shmgraph_attr *attrs, size_t count) {
    return ENTER(go_set_attrs(scope, object, attrs, count));
}
shmgraph_status shmgraph_remove(shmgraph_scope scope, shmgraph_object object, shmgraph_key key) {
    return ENTER(go_remove(scope, object, key));
}
shmgraph_status shmgraph_apply(shmgraph_scope scope, const shmgraph_change *changes, size_t count, shmgraph_object *results) {
    return ENTER(go_apply(scope, changes, count, results));
}
shmgraph_status shmgraph_update(shmgraph_graph graph, shmgraph_body body, void *context) {
    return ENTER(go_run(graph, false, (uintptr_t)body, (uintptr_t)context));
}
shmgraph_status shmgraph_view(shmgraph_graph graph, shmgraph_body body, void *context) {
    return ENTER(go_run(graph, true, (uintptr_t)body, (uintptr_t)context));
}
shmgraph_status shmgraph_begin(shmgraph_graph graph, shmgraph_tx *tx) {
    return ENTER(go_begin(graph, false, tx));
}
shmgraph_status shmgraph_begin_view(shmgraph_graph graph, shmgraph_tx *tx) {
    return ENTER(go_begin(graph, true, tx));
}
shmgraph_status shmgraph_commit(shmgraph_tx tx) {
    return ENTER(go_end(tx, true));
}
shmgraph_status shmgraph_abort(shmgraph_tx tx) {
    return ENTER(go_end(tx, false));
}
shmgraph_status shmgraph_pin_value(shmgraph_scope scope, shmgraph_object object, shmgraph_key key, shmgraph_value *value,
                                   shmgraph_stamp *stamp, shmgraph_pin *pin) {
    return ENTER(go_pin_value(scope, object, key, value, stamp, pin));
}
shmgraph_status shmgraph_unpin(shmgraph_pin pin) {
    return ENTER(go_unpin(pin));
}
shmgraph_status shmgraph_borrow(shmgraph_graph graph, shmgraph_key key, uint32_t type, size_t size, void **data,
                                shmgraph_loan *loan) {
    return ENTER(go_borrow(graph, key, type, size, data, loan));
}
shmgraph_status shmgraph_publish(shmgraph_loan loan, shmgraph_scope scope, shmgraph_object object, const shmgraph_attr *with,
                                 size_t count) {
    return ENTER(go_publish(loan, scope, object, with, count));
}
shmgraph_status shmgraph_release_loan(shmgraph_loan loan) {
    return ENTER(go_release_loan(loan));
}
shmgraph_status shmgraph_watch(shmgraph_graph graph, const shmgraph_filter *filter, shmgraph_watcher *watcher) {
    return ENTER(go_watch(graph, filter, watcher));
}
shmgraph_status shmgraph_watcher_next(shmgraph_watcher watcher, int64_t timeout_ns, size_t most, shmgraph_buffer *out) {
    return ENTER(go_watcher_next(watcher, timeout_ns, most, out));
}
shmgraph_status shmgraph_watcher_fd(shmgraph_watcher watcher, int *fd) {
    return ENTER(go_watcher_fd(watcher, fd));
}
shmgraph_status shmgraph_watcher_interrupt(shmgraph_watcher watcher) {
    return ENTER(go_watcher_interrupt(watcher));
}
shmgraph_status shmgraph_watcher_close(shmgraph_watcher watcher) {
    return ENTER(go_watcher_close(watcher));
}
shmgraph_status shmgraph_conflicts(shmgraph_graph graph, shmgraph_buffer *out) {
    return ENTER(go_conflicts(graph, out));
}
shmgraph_status shmgraph_watch_conflicts(shmgraph_graph graph, shmgraph_watcher *watcher) {
    return ENTER(go_watch_conflicts(graph, watcher));
}
shmgraph_status shmgraph_resolve(shmgraph_graph graph, uint64_t conflict, uint32_t resolution, shmgraph_body body,
                                 void *context) {
    return ENTER(go_resolve(graph, conflict, resolution, (uintptr_t)body, (uintptr_t)context));
}
shmgraph_status shmgraph_set_pose(shmgraph_graph graph, shmgraph_object parent, shmgraph_object child, const shmgraph_pose *pose) {
    return ENTER(go_set_pose(graph, parent, child, pose));
}
shmgraph_status shmgraph_insert_frame(shmgraph_graph graph, shmgraph_object parent, const char *name, const char *type,
                                      const shmgraph_pose *pose, const shmgraph_attr *attrs, size_t count,
                                      shmgraph_object *node) {
    return ENTER(go_insert_frame(graph, parent, name, type, pose, attrs, count, node));
}
shmgraph_status shmgraph_transform(shmgraph_graph graph, shmgraph_object dest, shmgraph_object orig,
                                   const shmgraph_query *query, shmgraph_matrix *matrix, shmgraph_fit *fit) {
    return ENTER(go_transform(graph, dest, orig, query, matrix, fit));
}
shmgraph_status shmgraph_transform_points(const shmgraph_matrix *matrix, float *points, size_t count) {
    return ENTER(go_transform_points(matrix, points, count));
}
shmgraph_status shmgraph_matrix_from_axes(const double axes[6], shmgraph_matrix *matrix) {
    return ENTER(go_matrix_from_axes(axes, matrix));
}
shmgraph_status shmgraph_matrix_to_axes(const shmgraph_matrix *matrix, double axes[6]) {
    return ENTER(go_matrix_to_axes(matrix, axes));
}
shmgraph_status shmgraph_publish_frames(shmgraph_graph graph, shmgraph_object camera, const shmgraph_frame *colour,
                                        const shmgraph_frame *depth) {
    return ENTER(go_publish_frames(graph, camera, colour, depth));
}
shmgraph_status shmgraph_pin_frame(shmgraph_graph graph, shmgraph_object camera, uint32_t stream, shmgraph_frame *frame,
                                   shmgraph_pin *pin) {
    return ENTER(go_pin_frame(graph, camera, stream, frame, pin));
}
shmgraph_status shmgraph_point_cloud(shmgraph_graph graph, shmgraph_object camera, shmgraph_object dest, uint32_t step,
                                     shmgraph_buffer *out) {
    return ENTER(go_point_cloud(graph, camera, dest, step, out));
}
shmgraph_status shmgraph_project(const shmgraph_intrinsics *intrinsics, const double *points, size_t count, double *pixels) {
    return ENTER(go_project(intrinsics, points, count, pixels));
}
shmgraph_status shmgraph_rays(const shmgraph_intrinsics *intrinsics, const double *pixels, size_t count, double *rays) {
    return ENTER(go_rays(intrinsics, pixels, count, rays));
}
shmgraph_status shmgraph_region_depth(const shmgraph_intrinsics *intrinsics, const float *depth, size_t count,
                                      const int32_t box[4], double point[3]) {
    return ENTER(go_region_depth(intrinsics, depth, count, box, point));
}
shmgraph_status shmgraph_dsr_register_type(uint32_t word, const char *name) {
    return ENTER(go_dsr_register_type(word, name));
}
shmgraph_status shmgraph_dsr_check_type(uint32_t word, const char *name) {
    return ENTER(go_dsr_check_type(word, name));
}
shmgraph_status shmgraph_dsr_attr_code(const char *name, uint32_t offered, uint32_t *code, shmgraph_key *key) {
    return ENTER(go_dsr_attr_code(name, offered, code, key));
}
shmgraph_status shmgraph_dsr_open(const shmgraph_dsr_settings *settings, shmgraph_graph *graph) {
    return ENTER(go_dsr_open(settings, graph));
}
shmgraph_status shmgraph_dsr_await(shmgraph_graph graph, int64_t slice_ns) {
    return ENTER(go_dsr_await(graph, slice_ns));
}
shmgraph_status shmgraph_dsr_open_private(shmgraph_graph graph, bool copy, shmgraph_graph *private_graph) {
    return ENTER(go_dsr_open_private(graph, copy, private_graph));
}
shmgraph_status shmgraph_dsr_ignore(shmgraph_graph graph, const char *const *names, size_t count) {
    return ENTER(go_dsr_ignore(graph, names, count));
}
shmgraph_status shmgraph_dsr_write_json(shmgraph_graph graph, const char *path, const char *const *skipped_types, size_t count) {
    return ENTER(go_dsr_write_json(graph, path, skipped_types, count));
}
shmgraph_status shmgraph_dsr_report_agent(shmgraph_graph graph, uint32_t period_ms) {
    return ENTER(go_dsr_report_agent(graph, period_ms));
}
shmgraph_status shmgraph_dsr_release(const shmgraph_record *record) {
    return ENTER(go_dsr_release(record));
}
shmgraph_status shmgraph_dsr_retain(const shmgraph_record *record) {
    return ENTER(go_dsr_retain(record));
}
shmgraph_status shmgraph_dsr_read_held(const shmgraph_field *field, void *into) {
    return ENTER(go_dsr_read_held(field, into));
}
shmgraph_status shmgraph_dsr_get_node(shmgraph_graph graph, const char *name, uint64_t id, shmgraph_buffer *out) {
    return ENTER(go_dsr_get_node(graph, name, id, out));
}
shmgraph_status shmgraph_dsr_get_nodes(shmgraph_graph graph, const char *const *types, size_t count, shmgraph_buffer *out) {
    return ENTER(go_dsr_get_nodes(graph, types, count, out));
}
shmgraph_status shmgraph_dsr_get_edge(shmgraph_graph graph, const char *from_name, uint64_t from, const char *to_name,
                                      uint64_t to, const char *type, shmgraph_buffer *out) {
    return ENTER(go_dsr_get_edge(graph, from_name, from, to_name, to, type, out));
}
shmgraph_status shmgraph_dsr_get_edges(shmgraph_graph graph, uint32_t listing, uint64_t id, const char *type,
                                       shmgraph_buffer *out) {
    return ENTER(go_dsr_get_edges(graph, listing, id, type, out));
}
shmgraph_status shmgraph_dsr_identify_node(shmgraph_graph graph, const char *name, uint64_t id, shmgraph_buffer *out) {
    return ENTER(go_dsr_identify_node(graph, name, id, out));
}
shmgraph_status shmgraph_dsr_get_attr(shmgraph_graph graph, uint64_t id, shmgraph_key key, shmgraph_buffer *buffer,
                                      shmgraph_value *value) {
    return ENTER(go_dsr_get_attr(graph, id, key, buffer, value));
}
shmgraph_status shmgraph_dsr_get_attrs(shmgraph_graph graph, uint64_t id, const shmgraph_key *keys, size_t count,
                                       shmgraph_buffer *out) {
    return ENTER(go_dsr_get_attrs(graph, id, keys, count, out));
}
shmgraph_status shmgraph_dsr_insert_node(shmgraph_graph graph, const uint64_t *keep_id, const char *name, const char *type,
                                         const shmgraph_dsr_draft *draft, const shmgraph_dsr_new_edge *edges,
                                         size_t edge_count, shmgraph_buffer *next_base) {
    return ENTER(go_dsr_insert_node(graph, keep_id, name, type, draft, edges, edge_count, next_base));
}
shmgraph_status shmgraph_dsr_update_node(shmgraph_graph graph, uint64_t id, const char *name, const shmgraph_dsr_draft *draft,
                                         shmgraph_buffer *next_base) {
    return ENTER(go_dsr_update_node(graph, id, name, draft, next_base));
}
shmgraph_status shmgraph_dsr_assign_edge(shmgraph_graph graph, uint64_t from, uint64_t to, const char *type,
                                         const shmgraph_dsr_draft *draft, shmgraph_buffer *next_base) {
    return ENTER(go_dsr_assign_edge(graph, from, to, type, draft, next_base));
}
shmgraph_status shmgraph_dsr_delete_node(shmgraph_graph graph, const char *name, uint64_t id) {
    return ENTER(go_dsr_delete_node(graph, name, id));
}
shmgraph_status shmgraph_dsr_delete_edge(shmgraph_graph graph, const char *from_name, uint64_t from, const char *to_name,
                                         uint64_t to, const char *type) {
    return ENTER(go_dsr_delete_edge(graph, from_name, from, to_name, to, type));
}
shmgraph_status shmgraph_dsr_watch(shmgraph_graph graph, shmgraph_watcher *watcher) {
    return ENTER(go_dsr_watch(graph, watcher));
}
shmgraph_status shmgraph_dsr_keep_deleted(shmgraph_watcher watcher) {
    return ENTER(go_dsr_keep_deleted(watcher));
}
shmgraph_status shmgraph_dsr_record(shmgraph_graph graph, const char *path, shmgraph_dsr_recording *recording) {
    return ENTER(go_dsr_record(graph, path, recording));
}
shmgraph_status shmgraph_dsr_stop_recording(shmgraph_dsr_recording recording) {
    return ENTER(go_dsr_stop_recording(recording));
}
shmgraph_status shmgraph_dsr_read_history(const char *path, shmgraph_buffer *out) {
    return ENTER(go_dsr_read_history(path, out));
}
shmgraph_status shmgraph_dsr_set_pose(shmgraph_graph graph, uint64_t parent, uint64_t child, const shmgraph_pose *pose) {
    return ENTER(go_dsr_set_pose(graph, parent, child, pose));
}
shmgraph_status shmgraph_dsr_transform(shmgraph_graph graph, const char *dest, const char *orig, const shmgraph_query *query,
                                       shmgraph_matrix *matrix, shmgraph_fit *fit) {
    return ENTER(go_dsr_transform(graph, dest, orig, query, matrix, fit));
}
shmgraph_status shmgraph_dsr_pose_from_parent(shmgraph_graph graph, uint64_t id, const char *edge_type, shmgraph_matrix *matrix) {
    return ENTER(go_dsr_pose_from_parent(graph, id, edge_type, matrix));
}
shmgraph_status shmgraph_dsr_edge_pose(const shmgraph_dsr_draft *edge, const shmgraph_query *query, shmgraph_matrix *matrix,
                                       shmgraph_fit *fit) {
    return ENTER(go_dsr_edge_pose(edge, query, matrix, fit));
}
shmgraph_status shmgraph_dsr_edge_covariance(const shmgraph_dsr_draft *edge, const shmgraph_query *query, uint32_t kind,
                                             double covariance[36]) {
    return ENTER(go_dsr_edge_covariance(edge, query, kind, covariance));
}
shmgraph_status shmgraph_dsr_set_covariance(shmgraph_graph graph, uint64_t parent, uint64_t child, uint32_t kind,
                                            const float covariance[36], int64_t time) {
    return ENTER(go_dsr_set_covariance(graph, parent, child, kind, covariance, time));
}
shmgraph_status shmgraph_dsr_check_tree(shmgraph_graph graph, bool repair, bool *consistent) {
    return ENTER(go_dsr_check_tree(graph, repair, consistent));
}
shmgraph_status shmgraph_dsr_intrinsics(const shmgraph_dsr_draft *node, uint32_t stream, shmgraph_intrinsics *intrinsics,
                                        uint32_t *channels) {
    return ENTER(go_dsr_intrinsics(node, stream, intrinsics, channels));
}
shmgraph_status shmgraph_dsr_point_cloud(shmgraph_graph graph, uint64_t camera, const char *dest, uint32_t every,
                                         double units_per_metre, shmgraph_buffer *out) {
    return ENTER(go_dsr_point_cloud(graph, camera, dest, every, units_per_metre, out));
}
shmgraph_status shmgraph_dsr_depth_image(shmgraph_graph graph, uint64_t camera, bool gray, shmgraph_buffer *out) {
    return ENTER(go_dsr_depth_image(graph, camera, gray, out));
}
