#pragma once

#include "dsr/api/dsr_eigen_defs.h"
#include "dsr/api/dsr_graph_handle.h"
#include "dsr/core/types/user_types.h"

#include <tuple>

/// The unit of get_pointcloud. Later DSR gives metres; build with 1000 for the millimetres of 2024.
#ifndef DSR_UNITS_PER_METRE
#define DSR_UNITS_PER_METRE 1
#endif

namespace DSR {

/// A camera's images and geometry. X is right, Y forward and Z up; a pixel's u grows rightwards and its v downwards.
class CameraAPI {
public:
    using Point = std::tuple<float, float, float>;

    /// Copies the size and lens of the colour image. Throws std::runtime_error if the node has no size.
    CameraAPI(DSRGraph* G, const Node& camera);

    uint64_t get_id() const { return id_; }
    uint32_t get_width() const { return width_; }
    uint32_t get_height() const { return height_; }
    float get_focal_x() const { return focal_x_; }
    float get_focal_y() const { return focal_y_; }

    // These change only this object.
    void set_width(uint32_t width) { width_ = width; }
    void set_height(uint32_t height) { height_ = height; }
    void set_focal(float focal) { focal_x_ = focal_y_ = focal; }
    void set_focal_x(float focal) { focal_x_ = focal; }
    void set_focal_y(float focal) { focal_y_ = focal; }

    /// The pixel of a point. -1 stands for the image's centre. Geometry throws if a focal length is missing.
    Mat::Vector2d project(const Mat::Vector3d& point, int cx = -1, int cy = -1) const;
    /// The unit vector along which a pixel looks.
    Mat::Vector3d ray_from_pixel(double u, double v) const;

    // These read the graph, and give nothing if the node or its image is missing.
    std::optional<std::vector<uint8_t>> get_rgb_image() const;
    /// In metres.
    std::optional<std::vector<float>> get_depth_image() const;
    /// With 15 levels to a metre.
    std::optional<std::vector<uint8_t>> get_depth_as_gray_image() const;
    /// A point for every subsampling-th pixel, in the frame of the named node or else of the camera.
    std::optional<std::vector<Point>> get_pointcloud(const std::string& target_frame = {}, unsigned subsampling = 1,
                                                     double units_per_metre = DSR_UNITS_PER_METRE) const;

    /// The point, in millimetres, at the centre of a box and at its median depth. The box's min is (left, bottom) and
    /// its max (right, top).
    std::optional<Point> get_roi_depth(const std::vector<float>& depth, const Eigen::AlignedBox<float, 2>& roi) const;

private:
    struct Intrinsics;

    detail::GraphHandle graph_;
    uint64_t id_;
    uint32_t width_, height_, projection_;
    float focal_x_, focal_y_;
    double centre_x_, centre_y_, azimuth_sign_, azimuth_offset_;
};

} // namespace DSR
