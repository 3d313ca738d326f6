#pragma once

#include "dsr/api/dsr_rt_api.h"

namespace DSR {

/// Maps coordinates in the frame of the node named orig to that of dest, always from the graph as it is now.
/// Each call gives nothing if no chain of edges joins the two, or edge_type is neither "RT" nor "VRT".
class InnerEigenAPI : public QObject {
    Q_OBJECT

public:
    using TimeQuery = RT_API::TimeQuery;

    explicit InnerEigenAPI(DSRGraph* G);

    std::optional<Mat::RTMat> get_transformation_matrix(const std::string& dest, const std::string& orig,
                                                        uint64_t timestamp = 0, const std::string& edge_type = "RT",
                                                        TimeQuery time_query = TimeQuery::Nearest,
                                                        TimeQueryInfo* info = nullptr) const;

    std::optional<Mat::Vector3d> transform(const std::string& dest, const std::string& orig, uint64_t timestamp = 0,
                                           const std::string& edge_type = "RT",
                                           TimeQuery time_query = TimeQuery::Nearest) const;
    std::optional<Mat::Vector3d> transform(const std::string& dest, const Mat::Vector3d& point, const std::string& orig,
                                           uint64_t timestamp = 0, const std::string& edge_type = "RT",
                                           TimeQuery time_query = TimeQuery::Nearest) const;
    std::optional<Mat::Vector3d> get_translation_vector(const std::string& dest, const std::string& orig,
                                                        uint64_t timestamp = 0, const std::string& edge_type = "RT",
                                                        TimeQuery time_query = TimeQuery::Nearest) const;
    std::optional<Mat::Rot3D> get_rotation_matrix(const std::string& dest, const std::string& orig,
                                                  uint64_t timestamp = 0, const std::string& edge_type = "RT",
                                                  TimeQuery time_query = TimeQuery::Nearest) const;

    // Angles are Eigen's X, Y, Z decomposition: the first in [0, pi], the others in [-pi, pi].
    std::optional<Mat::Vector6d> transform_axis(const std::string& dest, const std::string& orig,
                                                uint64_t timestamp = 0, const std::string& edge_type = "RT",
                                                TimeQuery time_query = TimeQuery::Nearest) const;
    std::optional<Mat::Vector6d> transform_axis(const std::string& dest, const Mat::Vector6d& pose,
                                                const std::string& orig, uint64_t timestamp = 0,
                                                const std::string& edge_type = "RT",
                                                TimeQuery time_query = TimeQuery::Nearest) const;
    std::optional<Mat::Vector3d> get_euler_xyz_angles(const std::string& dest, const std::string& orig,
                                                      uint64_t timestamp = 0, const std::string& edge_type = "RT",
                                                      TimeQuery time_query = TimeQuery::Nearest) const;

private:
    detail::GraphHandle graph_;
};

} // namespace DSR
