#include "support.h"

TEST_SUITE_BEGIN("camera");

namespace {

/// The camera has 4x2 pixels, fx = 2 and fy = 4.
struct Camera : World {
    void publish_depth() {
        const auto* bytes = reinterpret_cast<const uint8_t*>(depth.data());
        Node copy = node(camera_id);
        G->add_or_modify_attrib_local<cam_depth_att>(copy, Bytes(bytes, bytes + depth.size() * sizeof(float)));
        G->add_or_modify_attrib_local<cam_depth_width_att>(copy, 4);
        G->add_or_modify_attrib_local<cam_depth_height_att>(copy, 2);
        G->add_or_modify_attrib_local<cam_depth_focalx_att>(copy, 2);
        G->add_or_modify_attrib_local<cam_depth_focaly_att>(copy, 4);
        REQUIRE(G->update_node(copy));
    }

    const Floats depth = {1, 2, 3, 4, 5, 6, 7, 0};
    std::unique_ptr<DSR::CameraAPI> camera = G->get_camera_api(node(camera_id));
};

Mat::Vector3d vector_of(const std::tuple<float, float, float>& point) {
    return std::make_from_tuple<Eigen::Vector3f>(point).cast<double>();
}

} // namespace

TEST_CASE_FIXTURE(Camera, "a camera projects with its own copy of the lens") {
    CHECK_THROWS_AS(G->get_camera_api(node(table_id)), std::runtime_error);
    CHECK(camera->get_id() == camera_id);
    CHECK(camera->get_width() == 4);
    CHECK(camera->get_height() == 2);
    CHECK(camera->get_focal_x() == 2);
    CHECK(camera->get_focal_y() == 4);
    CHECK(camera->project({1, 2, 3}) == Mat::Vector2d(3, -5));
    CHECK(camera->project({1, 2, 3}, 10, 20) == Mat::Vector2d(11, 14));
    CHECK(camera->project({1, -2, 3}) == Mat::Vector2d(1, 7));
    CHECK(near(camera->ray_from_pixel(3, -5), Mat::Vector3d(1, 2, 3).normalized()));

    camera->set_width(101);
    camera->set_height(50);
    camera->set_focal(8);
    CHECK(camera->project({1, 2, 3}) == Mat::Vector2d(54, 13));
    camera->set_focal_x(2);
    camera->set_focal_y(4);
    CHECK(camera->project({1, 2, 3}) == Mat::Vector2d(51, 19));
    CHECK(G->get_attrib_by_name<cam_rgb_width_att>(camera_id) == 4);
}

TEST_CASE_FIXTURE(Camera, "a panorama needs no focal length") {
    Node panorama = node(camera_id);
    G->remove_attrib_local<cam_rgb_focalx_att>(panorama);
    G->remove_attrib_local<cam_rgb_focaly_att>(panorama);
    CHECK_THROWS_AS(G->get_camera_api(panorama)->project({1, 1, 0}), std::runtime_error);
    G->add_or_modify_attrib_local<cam_fov_att>(panorama, 6.28F);
    CHECK(DSR::CameraAPI(G.get(), panorama).project({1, 0, 0}).isApprox(Mat::Vector2d(3, 1)));
}

TEST_CASE_FIXTURE(Camera, "images are read afresh, and a missing one gives nothing") {
    CHECK_FALSE(camera->get_rgb_image());
    CHECK_FALSE(camera->get_depth_image());
    CHECK_FALSE(camera->get_pointcloud());
    for (const uint8_t shade : {1, 2}) {
        write<cam_rgb_att>(*other, camera_id, Bytes(24, shade));
        CHECK(camera->get_rgb_image() == Bytes(24, shade));
    }
    publish_depth();
    CHECK(camera->get_depth_image() == depth);
    CHECK(camera->get_depth_as_gray_image() == Bytes{15, 30, 45, 60, 75, 90, 105, 0});

    REQUIRE(other->delete_node(camera_id));
    CHECK_FALSE(camera->get_rgb_image());
    CHECK_FALSE(camera->get_depth_image());
}

TEST_CASE_FIXTURE(Camera, "a cloud has a point for each pixel that it takes") {
    publish_depth();
    const auto all = camera->get_pointcloud().value();
    REQUIRE(all.size() == 8);
    CHECK(near(vector_of(all[0]), {-1, 1, 0.25}));
    CHECK(near(vector_of(all[6]), {0, 7, 0}));
    CHECK(camera->get_pointcloud("", 3) == std::vector{all[0], all[3], all[6]});
    CHECK(near(vector_of(camera->get_pointcloud("robot", 1, 1000).value()[0]), {-1000, 1050, 1250}));
    CHECK_FALSE(camera->get_pointcloud("", 0));
    CHECK_FALSE(camera->get_pointcloud("nobody"));
}

TEST_CASE_FIXTURE(Camera, "a box gives its centre at the upper median depth, in millimetres") {
    const auto box = [](float left, float bottom, float right, float top) {
        return Eigen::AlignedBox<float, 2>(Eigen::Vector2f(left, bottom), Eigen::Vector2f(right, top));
    };
    CHECK(near(vector_of(camera->get_roi_depth(depth, box(0, 2, 2, 0)).value()), {-2500, 5000, 0}));
    CHECK_FALSE(camera->get_roi_depth(depth, box(0, 0, 2, 2)));
    CHECK_FALSE(camera->get_roi_depth(depth, box(1e20F, 2, 1e30F, 0)));
    CHECK_THROWS_AS(camera->get_roi_depth(Floats(3), box(0, 2, 2, 0)), std::runtime_error);
}
