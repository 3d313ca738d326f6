// RT_API and InnerEigenAPI.
#include "core/c_interface.h"
#include "dsr/api/dsr_graph.h"
#include "dsr/api/dsr_inner_eigen_api.h"

namespace DSR {

using namespace detail;

namespace {

using TimeQuery = RT_API::TimeQuery;
using TopRows = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>;

constexpr int64_t ns_per_ms = 1'000'000;
constexpr uint64_t latest_ms = 9'000'000'000'000; ///< In 2255, shortly before a count of ns overflows.
constexpr uint32_t later_history = 5;

static_assert(int(TimeQuery::Extrapolated) == SHMGRAPH_EXTRAPOLATED);
static_assert(int(RT_API::CovarianceKind::Acceleration) == SHMGRAPH_DSR_ACCELERATION);
static_assert(int(TimeQueryInfo::Outcome::Stale) == SHMGRAPH_WAS_STALE);

shmgraph_query query_at(uint64_t ms, TimeQuery sampling, const char* edge_type = nullptr) {
    return {static_cast<int64_t>(std::min(ms, latest_ms)) * ns_per_ms, static_cast<uint32_t>(sampling), edge_type};
}

int64_t sample_time(std::optional<uint64_t> ms) {
    if (ms > latest_ms)
        throw std::runtime_error("the timestamp " + std::to_string(*ms) + " of a pose is not in milliseconds");
    return static_cast<int64_t>(ms.value_or(0)) * ns_per_ms;
}

const float* floats(const std::vector<float>& values, size_t count, const char* what) {
    if (values.size() != count)
        throw std::runtime_error(std::string(what) + " needs " + std::to_string(count) + " numbers, not " +
                                 std::to_string(values.size()));
    return values.data();
}

const float* floats(const std::optional<std::vector<float>>& values, size_t count, const char* what) {
    return values ? floats(*values, count, what) : nullptr;
}

shmgraph_pose timed_pose(const std::vector<float>& translation, const std::vector<float>& angles, uint32_t history,
                         std::optional<uint64_t> ms) {
    shmgraph_pose pose{};
    std::copy_n(floats(translation, 3, "a translation"), 3, pose.translation);
    std::copy_n(floats(angles, 3, "a rotation"), 3, pose.rotation);
    if (history == 0 && ms)
        history = later_history;
    pose.history = history == 0 ? -1 : static_cast<int32_t>(std::min<uint32_t>(history, INT32_MAX));
    pose.time = sample_time(ms);
    return pose;
}

shmgraph_pose static_pose(const std::vector<float>& translation, const std::vector<float>& angles) {
    shmgraph_pose pose = timed_pose(translation, angles, 0, std::nullopt);
    pose.is_static = true;
    return pose;
}

shmgraph_status set_pose(shmgraph_graph graph, uint64_t parent, uint64_t child, const shmgraph_pose& pose) {
    return shmgraph_dsr_set_pose(graph, parent, child, &pose);
}

Mat::RTMat to_eigen(const shmgraph_matrix& matrix) {
    Mat::RTMat transform;
    transform.affine() = Eigen::Map<const TopRows>(matrix.m[0]);
    transform.makeAffine();
    return transform;
}

/// call(matrix, fit) asks the C library for a transform.
template <typename Call>
std::optional<Mat::RTMat> transform_from(TimeQueryInfo* info, Call call) {
    shmgraph_matrix matrix;
    shmgraph_fit fit{};
    if (!found(call(&matrix, info ? &fit : nullptr)))
        return std::nullopt;
    if (info)
        *info = {static_cast<TimeQueryInfo::Outcome>(fit.outcome), fit.applied_ns / ns_per_ms, fit.gap_ns / ns_per_ms,
                 fit.span_ns / ns_per_ms, static_cast<int>(fit.stale_edges)};
    return to_eigen(matrix);
}

Mat::Vector6d to_axes(const Mat::RTMat& transform) {
    shmgraph_matrix matrix;
    Eigen::Map<TopRows>(matrix.m[0]) = transform.affine();
    Mat::Vector6d axes;
    check(shmgraph_matrix_to_axes(&matrix, axes.data()));
    return axes;
}

Mat::RTMat from_axes(const Mat::Vector6d& axes) {
    shmgraph_matrix matrix;
    check(shmgraph_matrix_from_axes(axes.data(), &matrix));
    return to_eigen(matrix);
}

std::optional<Edge> stored_RT_edge(shmgraph_graph graph, uint64_t from, uint64_t to) {
    Buffer& buffer = scratch();
    if (!found(shmgraph_dsr_get_edge(graph, nullptr, from, nullptr, to, "RT", &buffer)))
        return std::nullopt;
    return Edge(adopt(*shmgraph_first(&buffer)));
}

std::optional<Mat::Vector3d> translation_of(const std::optional<Mat::RTMat>& transform) {
    return transform ? std::optional<Mat::Vector3d>(transform->translation()) : std::nullopt;
}

} // namespace

RT_API::RT_API(DSRGraph* G) : graph_(G) {}

void RT_API::insert_or_assign_edge_RT(const Node& parent, uint64_t to, const std::vector<float>& trans,
                                      const std::vector<float>& rot_euler, std::optional<uint64_t> timestamp) {
    check(set_pose(graph_, parent.id(), to, timed_pose(trans, rot_euler, HISTORY_SIZE, timestamp)));
}

void RT_API::insert_or_assign_edge_RT(const Node& parent, uint64_t to, const std::vector<float>& trans,
                                      const std::vector<float>& rot_euler, const std::vector<float>& covariance,
                                      std::optional<uint64_t> timestamp) {
    insert_or_assign_edge_RT(parent, to, RTBlock{trans, rot_euler, covariance}, timestamp);
}

void RT_API::insert_or_assign_edge_RT(const Node& parent, uint64_t to, const RTBlock& block,
                                      std::optional<uint64_t> timestamp) {
    shmgraph_pose pose = timed_pose(block.translation, block.rotation_euler, HISTORY_SIZE, timestamp.value_or(0));
    pose.covariance = floats(block.covariance, 36, "a covariance");
    pose.twist_linear = floats(block.twist_linear, 3, "a linear twist");
    pose.twist_angular = floats(block.twist_angular, 3, "an angular twist");
    pose.twist_covariance = floats(block.twist_covariance, 36, "a twist's covariance");
    check(set_pose(graph_, parent.id(), to, pose));
}

void RT_API::insert_or_assign_edge_RT_static(const Node& parent, uint64_t to, const std::vector<float>& trans,
                                             const std::vector<float>& rot_euler) {
    check(set_pose(graph_, parent.id(), to, static_pose(trans, rot_euler)));
}

bool RT_API::insert_or_assign_edge_RT_static(uint64_t parent, uint64_t to, const std::vector<float>& trans,
                                             const std::vector<float>& rot_euler) {
    return found(set_pose(graph_, parent, to, static_pose(trans, rot_euler)));
}

void RT_API::insert_or_assign_edge_RT_identity(const Node& parent, uint64_t to, std::optional<uint64_t> timestamp) {
    insert_or_assign_edge_RT(parent, to, {0, 0, 0}, {0, 0, 0}, timestamp);
}

bool RT_API::insert_or_assign_edge_RT_identity(uint64_t parent, uint64_t to, std::optional<uint64_t> timestamp) {
    return found(set_pose(graph_, parent, to, timed_pose({0, 0, 0}, {0, 0, 0}, HISTORY_SIZE, timestamp)));
}

bool RT_API::insert_or_assign_edge_RT_covariance(uint64_t node_id, uint64_t to, CovarianceKind kind,
                                                 const std::vector<float>& covariance,
                                                 std::optional<uint64_t> timestamp) {
    return found(shmgraph_dsr_set_covariance(graph_, node_id, to, static_cast<uint32_t>(kind),
                                             floats(covariance, 36, "a covariance"), sample_time(timestamp)));
}

bool RT_API::insert_or_assign_edge_RT_covariance(uint64_t node_id, uint64_t to, CovarianceKind kind,
                                                 const Covariance& covariance, std::optional<uint64_t> timestamp) {
    std::vector<float> rows(36);
    Eigen::Map<Eigen::Matrix<float, 6, 6, Eigen::RowMajor>>(rows.data()) = covariance.cast<float>();
    return insert_or_assign_edge_RT_covariance(node_id, to, kind, rows, timestamp);
}

bool RT_API::insert_or_assign_edge_RT_covariance(const Node& node, uint64_t to, CovarianceKind kind,
                                                 const std::vector<float>& covariance,
                                                 std::optional<uint64_t> timestamp) {
    return insert_or_assign_edge_RT_covariance(node.id(), to, kind, covariance, timestamp);
}

bool RT_API::insert_or_assign_edge_RT_covariance(const Node& node, uint64_t to, CovarianceKind kind,
                                                 const Covariance& covariance, std::optional<uint64_t> timestamp) {
    return insert_or_assign_edge_RT_covariance(node.id(), to, kind, covariance, timestamp);
}

bool RT_API::check_RT_tree(bool repair) {
    bool consistent;
    check(shmgraph_dsr_check_tree(graph_, repair, &consistent));
    return consistent;
}

std::optional<Edge> RT_API::get_edge_RT(const Node& node, uint64_t to, const std::string& edge_type) {
    return DSRGraph::get_edge(node, to, edge_type);
}

std::optional<Mat::RTMat> RT_API::get_RT_pose_from_parent(const Node& node, const std::string& edge_type) const {
    return transform_from(nullptr, [&](shmgraph_matrix* matrix, shmgraph_fit*) {
        return shmgraph_dsr_pose_from_parent(graph_, node.id(), c_string(edge_type), matrix);
    });
}

std::optional<Mat::RTMat> RT_API::get_edge_RT_as_rtmat(const Edge& edge, uint64_t timestamp, TimeQuery time_query,
                                                       TimeQueryInfo* info) const {
    const shmgraph_query query = query_at(timestamp, time_query);
    return transform_from(info, [&](shmgraph_matrix* matrix, shmgraph_fit* fit) {
        return shmgraph_dsr_edge_pose(Draft(edge).get(), &query, matrix, fit);
    });
}

std::optional<Mat::Vector3d> RT_API::get_translation(const Node& node, uint64_t to, uint64_t timestamp,
                                                     TimeQuery time_query) const {
    const auto edge = get_edge_RT(node, to);
    return edge ? translation_of(get_edge_RT_as_rtmat(*edge, timestamp, time_query)) : std::nullopt;
}

std::optional<Mat::Vector3d> RT_API::get_translation(uint64_t node_id, uint64_t to, uint64_t timestamp,
                                                     TimeQuery time_query) const {
    const auto edge = stored_RT_edge(graph_, node_id, to);
    return edge ? translation_of(get_edge_RT_as_rtmat(*edge, timestamp, time_query)) : std::nullopt;
}

std::optional<RT_API::Covariance> RT_API::get_edge_RT_covariance(const Edge& edge, uint64_t timestamp,
                                                                 TimeQuery time_query, CovarianceKind kind) const {
    const shmgraph_query query = query_at(timestamp, time_query);
    Eigen::Matrix<double, 6, 6, Eigen::RowMajor> rows;
    if (!found(shmgraph_dsr_edge_covariance(Draft(edge).get(), &query, static_cast<uint32_t>(kind), rows.data())))
        return std::nullopt;
    return rows;
}

std::optional<RT_API::Covariance> RT_API::get_covariance_matrix(const Node& node, uint64_t to, uint64_t timestamp,
                                                                TimeQuery time_query, CovarianceKind kind) const {
    const auto edge = get_edge_RT(node, to);
    return edge ? get_edge_RT_covariance(*edge, timestamp, time_query, kind) : std::nullopt;
}

std::optional<RT_API::Covariance> RT_API::get_covariance_matrix(uint64_t node_id, uint64_t to, uint64_t timestamp,
                                                                TimeQuery time_query, CovarianceKind kind) const {
    const auto edge = stored_RT_edge(graph_, node_id, to);
    return edge ? get_edge_RT_covariance(*edge, timestamp, time_query, kind) : std::nullopt;
}

InnerEigenAPI::InnerEigenAPI(DSRGraph* G) : graph_(G) {}

std::optional<Mat::RTMat> InnerEigenAPI::get_transformation_matrix(const std::string& dest, const std::string& orig,
                                                                   uint64_t timestamp, const std::string& edge_type,
                                                                   TimeQuery time_query, TimeQueryInfo* info) const {
    const shmgraph_query query = query_at(timestamp, time_query, c_string(edge_type));
    return transform_from(info, [&](shmgraph_matrix* matrix, shmgraph_fit* fit) {
        return shmgraph_dsr_transform(graph_, c_string(dest), c_string(orig), &query, matrix, fit);
    });
}

std::optional<Mat::Vector3d> InnerEigenAPI::transform(const std::string& dest, const std::string& orig,
                                                      uint64_t timestamp, const std::string& edge_type,
                                                      TimeQuery time_query) const {
    return translation_of(get_transformation_matrix(dest, orig, timestamp, edge_type, time_query));
}

std::optional<Mat::Vector3d> InnerEigenAPI::transform(const std::string& dest, const Mat::Vector3d& point,
                                                      const std::string& orig, uint64_t timestamp,
                                                      const std::string& edge_type, TimeQuery time_query) const {
    const auto matrix = get_transformation_matrix(dest, orig, timestamp, edge_type, time_query);
    return matrix ? std::optional<Mat::Vector3d>(*matrix * point) : std::nullopt;
}

std::optional<Mat::Vector3d> InnerEigenAPI::get_translation_vector(const std::string& dest, const std::string& orig,
                                                                   uint64_t timestamp, const std::string& edge_type,
                                                                   TimeQuery time_query) const {
    return transform(dest, orig, timestamp, edge_type, time_query);
}

std::optional<Mat::Rot3D> InnerEigenAPI::get_rotation_matrix(const std::string& dest, const std::string& orig,
                                                             uint64_t timestamp, const std::string& edge_type,
                                                             TimeQuery time_query) const {
    const auto matrix = get_transformation_matrix(dest, orig, timestamp, edge_type, time_query);
    return matrix ? std::optional<Mat::Rot3D>(matrix->linear()) : std::nullopt;
}

std::optional<Mat::Vector6d> InnerEigenAPI::transform_axis(const std::string& dest, const std::string& orig,
                                                           uint64_t timestamp, const std::string& edge_type,
                                                           TimeQuery time_query) const {
    const auto matrix = get_transformation_matrix(dest, orig, timestamp, edge_type, time_query);
    return matrix ? std::optional(to_axes(*matrix)) : std::nullopt;
}

std::optional<Mat::Vector6d> InnerEigenAPI::transform_axis(const std::string& dest, const Mat::Vector6d& pose,
                                                           const std::string& orig, uint64_t timestamp,
                                                           const std::string& edge_type, TimeQuery time_query) const {
    const auto matrix = get_transformation_matrix(dest, orig, timestamp, edge_type, time_query);
    return matrix ? std::optional(to_axes(*matrix * from_axes(pose))) : std::nullopt;
}

std::optional<Mat::Vector3d> InnerEigenAPI::get_euler_xyz_angles(const std::string& dest, const std::string& orig,
                                                                 uint64_t timestamp, const std::string& edge_type,
                                                                 TimeQuery time_query) const {
    const auto axes = transform_axis(dest, orig, timestamp, edge_type, time_query);
    return axes ? std::optional<Mat::Vector3d>(axes->tail<3>()) : std::nullopt;
}

} // namespace DSR
