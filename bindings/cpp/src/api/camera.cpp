#include "core/c_interface.h"
#include "dsr/api/dsr_camera_api.h"

#include <algorithm>

namespace DSR {

using namespace detail;

namespace {

constexpr double millimetres_per_metre = 1000;

template <typename Pixel>
std::optional<std::vector<Pixel>> depth_image(shmgraph_graph graph, uint64_t camera) {
    Buffer& image = scratch();
    if (!found(shmgraph_dsr_depth_image(graph, camera, std::same_as<Pixel, uint8_t>, &image)))
        return std::nullopt;
    return image.to_vector<Pixel>();
}

/// A detector's box may reach far outside the image, where a conversion to int would overflow.
int32_t to_pixel(float coordinate) { return static_cast<int32_t>(std::clamp(coordinate, -1e9F, 1e9F)); }

} // namespace

struct CameraAPI::Intrinsics : shmgraph_intrinsics {
    explicit Intrinsics(const CameraAPI& camera)
        : shmgraph_intrinsics{camera.width_,    camera.height_,       camera.projection_,
                              camera.focal_x_,  camera.focal_y_,      camera.centre_x_,
                              camera.centre_y_, camera.azimuth_sign_, camera.azimuth_offset_} {}
};

CameraAPI::CameraAPI(DSRGraph* G, const Node& camera) : graph_(G), id_(camera.id()) {
    shmgraph_intrinsics lens;
    check(shmgraph_dsr_intrinsics(Draft(camera).get(), SHMGRAPH_COLOUR, &lens, nullptr));
    width_ = lens.width;
    height_ = lens.height;
    projection_ = lens.projection;
    focal_x_ = static_cast<float>(lens.focal_x);
    focal_y_ = static_cast<float>(lens.focal_y);
    // A centre that is DSR's own must follow set_width and set_height.
    centre_x_ = lens.centre_x == lens.width / 2 ? -1 : lens.centre_x;
    centre_y_ = lens.centre_y == lens.height / 2 ? -1 : lens.centre_y;
    azimuth_sign_ = lens.azimuth_sign;
    azimuth_offset_ = lens.azimuth_offset;
}

Mat::Vector2d CameraAPI::project(const Mat::Vector3d& point, int cx, int cy) const {
    Intrinsics lens(*this);
    if (cx != -1)
        lens.centre_x = cx;
    if (cy != -1)
        lens.centre_y = cy;
    Mat::Vector2d pixel;
    check(shmgraph_project(&lens, point.data(), 1, pixel.data()));
    return pixel;
}

Mat::Vector3d CameraAPI::ray_from_pixel(double u, double v) const {
    const Intrinsics lens(*this);
    const double pixel[] = {u, v};
    Mat::Vector3d ray;
    check(shmgraph_rays(&lens, pixel, 1, ray.data()));
    return ray;
}

std::optional<std::vector<uint8_t>> CameraAPI::get_rgb_image() const {
    auto image = read_attribute(graph_, id_, key_of<cam_rgb_att>().number, BYTE_VEC);
    if (!image)
        return std::nullopt;
    return std::move(Attribute(std::move(*image), 0, 0).byte_vec());
}

std::optional<std::vector<float>> CameraAPI::get_depth_image() const { return depth_image<float>(graph_, id_); }

std::optional<std::vector<uint8_t>> CameraAPI::get_depth_as_gray_image() const {
    return depth_image<uint8_t>(graph_, id_);
}

std::optional<std::vector<CameraAPI::Point>>
CameraAPI::get_pointcloud(const std::string& target_frame, unsigned subsampling, double units_per_metre) const {
    const char* dest = target_frame.empty() ? nullptr : c_string(target_frame);
    Buffer& cloud = scratch();
    if (subsampling == 0 || !found(shmgraph_dsr_point_cloud(graph_, id_, dest, subsampling, units_per_metre, &cloud)))
        return std::nullopt;
    std::vector<Point> points;
    points.reserve(cloud.count);
    for (const auto& [x, y, z] : std::span(static_cast<const std::array<float, 3>*>(cloud.data), cloud.count))
        points.emplace_back(x, y, z);
    return points;
}

std::optional<CameraAPI::Point> CameraAPI::get_roi_depth(const std::vector<float>& depth,
                                                         const Eigen::AlignedBox<float, 2>& roi) const {
    const float left = roi.min().x(), bottom = roi.min().y(), right = roi.max().x(), top = roi.max().y();
    if (!(left < right && top < bottom))
        return std::nullopt;
    const Intrinsics lens(*this);
    const int32_t box[] = {to_pixel(left), to_pixel(top), to_pixel(right), to_pixel(bottom)};
    Mat::Vector3d point;
    if (!found(shmgraph_region_depth(&lens, depth.data(), depth.size(), box, point.data())))
        return std::nullopt;
    point *= millimetres_per_metre;
    return Point(point.x(), point.y(), point.z());
}

} // namespace DSR
