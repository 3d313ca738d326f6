#include "check.h"

#define SECOND 1000000000LL

TEST(a_transform_follows_the_poses) {
    shmgraph_object room = insert(graph, "room"), base;
    const shmgraph_pose pose = {.translation = {1, 2, 3}, .rotation = {M_PI_2, 0, M_PI_2}};
    shmgraph_matrix matrix, rebuilt;
    float point[] = {1, 0, 0};
    double axes[6];
    OK(shmgraph_insert_frame(graph, room, "base", "robot", &pose, ATTRS(number("n", 4)), &base));
    CHECK(get_number(graph, base, "level") == 1 && get_number(graph, base, "n") == 4);
    OK(shmgraph_transform(other, find(other, "room"), find(other, "base"), NULL, &matrix, NULL));
    OK(shmgraph_transform_points(&matrix, point, 1));
    NEAR(point[0], 1), NEAR(point[1], 2), NEAR(point[2], 4);
    OK(shmgraph_matrix_to_axes(&matrix, axes));
    OK(shmgraph_matrix_from_axes(axes, &rebuilt));
    for (int i = 0; i < 12; i++) NEAR(rebuilt.m[i / 4][i % 4], matrix.m[i / 4][i % 4]);
    GIVES(CYCLE, shmgraph_set_pose(graph, base, room, &pose));
    GIVES(NOT_FOUND, shmgraph_transform(graph, room, insert(graph, "alone"), NULL, &matrix, NULL));
    GIVES(INVALID, shmgraph_set_pose(graph, room, base, &(shmgraph_pose){.translation = {NAN}}));
    OK(shmgraph_set_pose(graph, room, base, &(shmgraph_pose){.rotation = {0, 0, 1, 1}, .is_quaternion = true}));
    OK(shmgraph_transform(graph, room, base, NULL, &matrix, NULL));
    NEAR(matrix.m[1][0], 1);
}

TEST(a_query_interpolates_extrapolates_or_says_that_it_could_not) {
    shmgraph_object room = insert(graph, "room"), base = insert(graph, "base");
    shmgraph_matrix matrix;
    shmgraph_fit fit;
    OK(shmgraph_set_pose(graph, room, base, &(shmgraph_pose){.time = 10 * SECOND}));
    OK(shmgraph_set_pose(graph, room, base, &(shmgraph_pose){.translation = {4}, .time = 12 * SECOND, .twist_linear = (float[]){2, 0, 0}}));
    OK(shmgraph_transform(graph, room, base, &(shmgraph_query){11 * SECOND, SHMGRAPH_INTERPOLATED, NULL}, &matrix, &fit));
    NEAR(matrix.m[0][3], 2), CHECK(fit.outcome == SHMGRAPH_WAS_INTERPOLATED);
    OK(shmgraph_transform(graph, room, base, &(shmgraph_query){25 * SECOND / 2, SHMGRAPH_EXTRAPOLATED, "RT"}, &matrix, &fit));
    NEAR(matrix.m[0][3], 5), CHECK(fit.outcome == SHMGRAPH_WAS_EXTRAPOLATED && fit.applied_ns == SECOND / 2);
    OK(shmgraph_transform(graph, room, base, &(shmgraph_query){15 * SECOND, SHMGRAPH_NEAREST, NULL}, &matrix, &fit));
    CHECK(fit.outcome == SHMGRAPH_WAS_CLAMPED && fit.stale_edges == 1 && fit.gap_ns == 3 * SECOND && fit.span_ns == 2 * SECOND);
    GIVES(INVALID, shmgraph_transform(graph, room, base, &(shmgraph_query){.sampling = 3}, &matrix, NULL));
}

TEST(dsr_reads_poses_and_covariances_from_copies) {
    uint64_t room = id_of(insert(graph, "room")), base = id_of(insert(graph, "base"));
    shmgraph_matrix matrix;
    float covariance[36] = {[7] = 2};
    double got[36];
    bool consistent;
    OK(shmgraph_dsr_set_pose(graph, room, base, &(shmgraph_pose){.translation = {1, 2, 3}}));
    GIVES(NOT_FOUND, shmgraph_dsr_set_pose(graph, room, 5, &(shmgraph_pose){0}));
    OK(shmgraph_dsr_set_covariance(graph, room, base, SHMGRAPH_DSR_VELOCITY, covariance, 0));
    OK(shmgraph_dsr_get_edge(graph, "room", 0, "base", 0, "RT", &buffer));
    OK(shmgraph_dsr_set_pose(graph, room, base, &(shmgraph_pose){.translation = {9}}));
    const shmgraph_dsr_draft copy = {shmgraph_first(&buffer), NULL, 0, true};
    OK(shmgraph_dsr_edge_pose(&copy, NULL, &matrix, NULL));
    NEAR(matrix.m[1][3], 2);
    OK(shmgraph_dsr_edge_covariance(&copy, NULL, SHMGRAPH_DSR_VELOCITY, got));
    NEAR(got[7], 2);
    GIVES(NOT_FOUND, shmgraph_dsr_edge_covariance(&copy, NULL, SHMGRAPH_DSR_POSE, got));
    OK(shmgraph_dsr_pose_from_parent(graph, base, NULL, &matrix));
    NEAR(matrix.m[0][3], 9);
    OK(shmgraph_dsr_transform(graph, "base", "room", NULL, &matrix, NULL));
    NEAR(matrix.m[0][3], -9);
    GIVES(NOT_FOUND, shmgraph_dsr_transform(graph, "base", "room", &(shmgraph_query){.edge_type = "has"}, &matrix, NULL));
    OK(shmgraph_set(graph, find(graph, "base"), key("level"), shmgraph_int32(7)));
    OK(shmgraph_dsr_check_tree(graph, true, &consistent));
    CHECK(!consistent);
    OK(shmgraph_dsr_check_tree(graph, false, &consistent));
    CHECK(consistent);
}

enum { WIDTH = 64, HEIGHT = 48, PIXELS = WIDTH * HEIGHT };
static const shmgraph_intrinsics lens = {WIDTH, HEIGHT, SHMGRAPH_PINHOLE, 50, 50, -1, -1, 0, 0};

static const float *wall_at_two_metres(void) {
    static float depths[PIXELS];
    for (int i = 0; i < PIXELS; i++) depths[i] = 2;
    return depths;
}

TEST(frames_are_read_in_place_with_their_own_metadata) {
    shmgraph_object room = insert(graph, "room"), camera;
    const shmgraph_frame colour = {lens, 3, 5 * SECOND, bytes_of(8, 3 * PIXELS).as.data, 3 * PIXELS};
    shmgraph_frame depth = {lens, 1, 0, wall_at_two_metres(), 4 * PIXELS}, got;
    shmgraph_pin pin;
    OK(shmgraph_insert_frame(graph, room, "camera", "rgbd", &(shmgraph_pose){.translation = {0, 1, 0}, .is_static = true}, NULL, 0, &camera));
    GIVES(NOT_FOUND, shmgraph_pin_frame(graph, camera, SHMGRAPH_COLOUR, &got, &pin));
    OK(shmgraph_publish_frames(graph, camera, &colour, &depth));
    OK(shmgraph_pin_frame(other, find(other, "camera"), SHMGRAPH_COLOUR, &got, &pin));
    CHECK(got.channels == 3 && got.time == 5 * SECOND && got.size == colour.size && is_all(got.data, 8, got.size));
    CHECK(got.intrinsics.width == WIDTH && got.intrinsics.focal_y == 50 && got.intrinsics.centre_x == WIDTH / 2);
    OK(shmgraph_unpin(pin));
    OK(shmgraph_point_cloud(graph, camera, room, 2, &buffer));
    CHECK(buffer.count == PIXELS / 4 && buffer.size == 12 * buffer.count);
    NEAR(((float *)buffer.data)[0], -32 * 2 / 50.0), NEAR(((float *)buffer.data)[1], 3);
    OK(shmgraph_dsr_point_cloud(graph, id_of(camera), NULL, 4, 1000, &buffer));
    CHECK(buffer.count == PIXELS / 4 && ((float *)buffer.data)[1] == 2000);
    OK(shmgraph_dsr_depth_image(graph, id_of(camera), true, &buffer));
    CHECK(buffer.count == PIXELS && is_all(buffer.data, 30, PIXELS));
    OK(shmgraph_dsr_depth_image(graph, id_of(camera), false, &buffer));
    CHECK(buffer.size == depth.size && memcmp(buffer.data, depth.data, depth.size) == 0);
    OK(shmgraph_dsr_get_node(graph, "camera", 0, &buffer));
    OK(shmgraph_dsr_intrinsics(&(shmgraph_dsr_draft){shmgraph_first(&buffer), NULL, 0, true}, SHMGRAPH_COLOUR, &got.intrinsics, &got.channels));
    CHECK(got.intrinsics.height == HEIGHT && got.channels == 3);
    OK(shmgraph_dsr_release(shmgraph_first(&buffer)));
    depth.size -= 4;
    GIVES(INVALID, shmgraph_publish_frames(graph, camera, NULL, &depth));
}

TEST(a_lens_takes_points_to_pixels_and_back) {
    const double point[] = {1, 5, 2};
    double pixel[2], ray[3], middle[3];
    OK(shmgraph_project(&lens, point, 1, pixel));
    NEAR(pixel[0], 42), NEAR(pixel[1], 4);
    OK(shmgraph_rays(&lens, pixel, 1, ray));
    for (int i = 0; i < 3; i++) NEAR(ray[i] * sqrt(30), point[i]);
    OK(shmgraph_region_depth(&lens, wall_at_two_metres(), PIXELS, (int32_t[]){0, 0, 10, 10}, middle));
    NEAR(middle[1], 2);
    GIVES(NOT_FOUND, shmgraph_region_depth(&lens, wall_at_two_metres(), PIXELS, (int32_t[]){10, 10, 0, 0}, middle));
    GIVES(INVALID, shmgraph_region_depth(&lens, wall_at_two_metres(), PIXELS - 1, (int32_t[]){0, 0, 10, 10}, middle));
    GIVES(INVALID, shmgraph_project(&(shmgraph_intrinsics){.width = 4, .height = 4}, point, 1, pixel));
}
