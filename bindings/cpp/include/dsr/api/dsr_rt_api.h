#pragma once

#include "dsr/api/dsr_eigen_defs.h"
#include "dsr/api/dsr_graph_handle.h"
#include "dsr/core/types/user_types.h"

#include <QtCore/QObject>

namespace DSR {

/// Writes and reads the pose that one RT edge holds. Times are in milliseconds, and 0 asks for the newest pose.
class RT_API : public QObject {
    Q_OBJECT

public:
    enum class TimeQuery { Nearest, Interpolated, Extrapolated };
    enum class CovarianceKind { Pose, Velocity, Acceleration };
    using Covariance = Eigen::Matrix<double, 6, 6>;

    /// How a query's time lay among the samples.
    struct TimeQueryInfo {
        enum class Outcome { Exact, Interpolated, Extrapolated, Clamped, Stale };

        Outcome outcome = Outcome::Exact;
        int64_t applied_dt_ms = 0;
        int64_t gap_ms = 0;
        int64_t ring_span_ms = 0;
        int stale_edges = 0;

        bool clamped() const { return outcome == Outcome::Clamped || outcome == Outcome::Stale; }
    };

    /// One sample. Covariances are 36 floats, row by row over x, y, z, rx, ry, rz; twists are in the child's axes.
    struct RTBlock {
        std::vector<float> translation = {};
        std::vector<float> rotation_euler = {};
        std::optional<std::vector<float>> covariance = {};
        std::optional<std::vector<float>> twist_linear = {};
        std::optional<std::vector<float>> twist_angular = {};
        std::optional<std::vector<float>> twist_covariance = {};
    };

    explicit RT_API(DSRGraph* G);

    const int32_t BLOCK_SIZE = 3;
    /// The samples that an edge keeps. With 0, the call of 2024 keeps one, because agents of that time read
    /// rt_translation as three floats; a call with a timestamp, a covariance or an RTBlock keeps five, as later DSR
    /// does.
    uint32_t HISTORY_SIZE = 0;

    // These throw std::runtime_error if a node is missing, a vector has the wrong length or a loop would form.
    void insert_or_assign_edge_RT(const Node& parent, uint64_t to, const std::vector<float>& trans,
                                  const std::vector<float>& rot_euler, std::optional<uint64_t> timestamp = {});
    void insert_or_assign_edge_RT(const Node& parent, uint64_t to, const std::vector<float>& trans,
                                  const std::vector<float>& rot_euler, const std::vector<float>& covariance,
                                  std::optional<uint64_t> timestamp = {});
    void insert_or_assign_edge_RT(const Node& parent, uint64_t to, const RTBlock& block,
                                  std::optional<uint64_t> timestamp = {});
    void insert_or_assign_edge_RT_static(const Node& parent, uint64_t to, const std::vector<float>& trans,
                                         const std::vector<float>& rot_euler);
    void insert_or_assign_edge_RT_identity(const Node& parent, uint64_t to, std::optional<uint64_t> timestamp = {});

    // These give false if a node is missing.
    bool insert_or_assign_edge_RT_static(uint64_t parent, uint64_t to, const std::vector<float>& trans,
                                         const std::vector<float>& rot_euler);
    bool insert_or_assign_edge_RT_identity(uint64_t parent, uint64_t to, std::optional<uint64_t> timestamp = {});

    // These give false if there is no such edge.
    bool insert_or_assign_edge_RT_covariance(uint64_t node_id, uint64_t to, CovarianceKind kind,
                                             const std::vector<float>& covariance,
                                             std::optional<uint64_t> timestamp = {});
    bool insert_or_assign_edge_RT_covariance(uint64_t node_id, uint64_t to, CovarianceKind kind,
                                             const Covariance& covariance, std::optional<uint64_t> timestamp = {});
    bool insert_or_assign_edge_RT_covariance(const Node& node, uint64_t to, CovarianceKind kind,
                                             const std::vector<float>& covariance,
                                             std::optional<uint64_t> timestamp = {});
    bool insert_or_assign_edge_RT_covariance(const Node& node, uint64_t to, CovarianceKind kind,
                                             const Covariance& covariance, std::optional<uint64_t> timestamp = {});

    /// Gives true if every `parent` and `level` agreed with the RT edges.
    bool check_RT_tree(bool repair = false);

    // A Node or Edge argument is read as the copy that it is. An id reads the graph.
    static std::optional<Edge> get_edge_RT(const Node& node, uint64_t to, const std::string& edge_type = "RT");
    std::optional<Mat::RTMat> get_RT_pose_from_parent(const Node& node, const std::string& edge_type = "RT") const;
    std::optional<Mat::RTMat> get_edge_RT_as_rtmat(const Edge& edge, uint64_t timestamp = 0,
                                                   TimeQuery time_query = TimeQuery::Nearest,
                                                   TimeQueryInfo* info = nullptr) const;
    std::optional<Mat::Vector3d> get_translation(const Node& node, uint64_t to, uint64_t timestamp = 0,
                                                 TimeQuery time_query = TimeQuery::Nearest) const;
    std::optional<Mat::Vector3d> get_translation(uint64_t node_id, uint64_t to, uint64_t timestamp = 0,
                                                 TimeQuery time_query = TimeQuery::Nearest) const;
    std::optional<Covariance> get_edge_RT_covariance(const Edge& edge, uint64_t timestamp = 0,
                                                     TimeQuery time_query = TimeQuery::Nearest,
                                                     CovarianceKind kind = CovarianceKind::Pose) const;
    std::optional<Covariance> get_covariance_matrix(const Node& node, uint64_t to, uint64_t timestamp = 0,
                                                    TimeQuery time_query = TimeQuery::Nearest,
                                                    CovarianceKind kind = CovarianceKind::Pose) const;
    std::optional<Covariance> get_covariance_matrix(uint64_t node_id, uint64_t to, uint64_t timestamp = 0,
                                                    TimeQuery time_query = TimeQuery::Nearest,
                                                    CovarianceKind kind = CovarianceKind::Pose) const;

private:
    detail::GraphHandle graph_;
};

using RTBlock = RT_API::RTBlock;
using TimeQueryInfo = RT_API::TimeQueryInfo;

} // namespace DSR
