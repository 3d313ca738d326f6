#include "support.h"

#include <numbers>

TEST_SUITE_BEGIN("transforms");

namespace {

using TimeQuery = DSR::RT_API::TimeQuery;
using Kind = DSR::RT_API::CovarianceKind;
using Outcome = DSR::TimeQueryInfo::Outcome;

constexpr float quarter_turn = std::numbers::pi_v<float> / 2;

struct Frames : World {
    Edge robot_edge() const { return G->get_edge(room_id, robot_id, "RT").value(); }

    std::unique_ptr<DSR::RT_API> rt = G->get_rt_api();
    std::unique_ptr<DSR::InnerEigenAPI> inner = G->get_inner_eigen_api();
    Node room = node(room_id);
};

} // namespace

TEST_CASE_FIXTURE(Frames, "a transform takes the destination first") {
    CHECK(near(inner->transform("root", "robot").value(), {1100, 200, 0}));
    CHECK(near(inner->transform("robot", "room").value(), {-200, 100, 0}));
    CHECK(near(inner->transform("room", Mat::Vector3d(10, 0, 0), "camera").value(), {50, 210, 1000}));
    CHECK(near(inner->get_translation_vector("table", "camera").value(), {2050, -800, 1000}));
    CHECK(near(inner->get_transformation_matrix("room", "robot").value() * Mat::Vector3d(1, 0, 0), {100, 201, 0}));
    CHECK(inner->get_transformation_matrix("robot", "robot").value().matrix().isIdentity());
    CHECK(near(inner->get_rotation_matrix("room", "robot").value().col(0), {0, 1, 0}));

    CHECK_FALSE(inner->transform("root", "nobody"));
    CHECK_FALSE(inner->transform_axis("nobody", "root"));
    CHECK_FALSE(inner->transform("root", "robot", 0, "has"));
    CHECK_FALSE(inner->transform("root", "robot", 0, "VRT"));
}

TEST_CASE_FIXTURE(Frames, "poses and angles agree with Eigen's") {
    std::mt19937 random(1);
    const auto angle = [&] { return std::uniform_real_distribution<float>(-3, 3)(random); };
    for (int round = 0; round < 50; round++) {
        const float a = angle(), b = angle(), c = angle();
        rt->insert_or_assign_edge_RT(room, robot_id, {1, 2, 3}, {a, b, c});
        const Mat::RTMat wanted = Eigen::Translation3d(1, 2, 3) * Eigen::AngleAxisd(a, Mat::Vector3d::UnitX()) *
                                  Eigen::AngleAxisd(b, Mat::Vector3d::UnitY()) *
                                  Eigen::AngleAxisd(c, Mat::Vector3d::UnitZ());
        CHECK(inner->get_transformation_matrix("room", "robot").value().isApprox(wanted, 1e-9));
        CHECK(near(inner->get_euler_xyz_angles("room", "robot").value(), wanted.linear().eulerAngles(0, 1, 2)));
    }
}

TEST_CASE_FIXTURE(Frames, "transform_axis carries a position and its angles") {
    const Mat::Vector6d robot = inner->transform_axis("room", "robot").value();
    CHECK(near(robot.head<3>(), {100, 200, 0}));
    CHECK(near(robot.tail<3>(), {0, 0, quarter_turn}));

    const Mat::Vector6d ahead = inner->transform_axis("room", Mat::Vector6d{0, 10, 0, 0, 0, 0.5}, "robot").value();
    CHECK(near(ahead.head<3>(), {90, 200, 0}));
    CHECK(near(ahead.tail<3>(), {0, 0, quarter_turn + 0.5}));
}

TEST_CASE_FIXTURE(Frames, "a transform is never stale, though no event loop runs") {
    DSR::RT_API writer(other.get());
    for (float x = 0; x < 100; x++) {
        writer.insert_or_assign_edge_RT(room, robot_id, {x, 0, 0}, {0, 0, 0});
        REQUIRE(near(inner->transform("root", "camera").value(), {1000 + x, 50, 1000}));
    }
    Edge edge = other->get_edge(root_id, room_id, "RT").value();
    other->modify_attrib_local<rt_translation_att>(edge, Floats{5, 0, 0});
    REQUIRE(other->insert_or_assign_edge(edge));
    CHECK(near(inner->transform("root", "room").value(), {5, 0, 0}));
    REQUIRE(other->delete_edge(root_id, room_id, "RT"));
    CHECK_FALSE(inner->transform("root", "camera"));
}

TEST_CASE_FIXTURE(Frames, "a pose sets parent and level, down the tree") {
    rt->insert_or_assign_edge_RT(node(table_id), robot_id, {0, 0, 700}, {0, 0, 0});
    CHECK(G->get_parent_id(node(robot_id)) == table_id);
    CHECK(G->get_node_level(node(camera_id)) == 4);
    CHECK(rt->check_RT_tree());

    write<level_att>(*G, camera_id, 9);
    CHECK_FALSE(rt->check_RT_tree(true));
    CHECK(G->get_node_level(node(camera_id)) == 4);
}

TEST_CASE_FIXTURE(Frames, "a bad pose throws and changes nothing") {
    const auto before = G->getCopy();
    CHECK_THROWS_AS(rt->insert_or_assign_edge_RT(room, no_id, {0, 0, 0}, {0, 0, 0}), std::runtime_error);
    CHECK_THROWS_AS(rt->insert_or_assign_edge_RT(room, robot_id, {0, 0}, {0, 0, 0}), std::runtime_error);
    CHECK_THROWS_AS(rt->insert_or_assign_edge_RT(room, robot_id, {0, 0, 0}, {0, 0, 0}, Floats(35)), std::runtime_error);
    CHECK_THROWS_AS(rt->insert_or_assign_edge_RT_identity(room, robot_id, get_unix_timestamp()), std::runtime_error);
    CHECK_THROWS_AS(rt->insert_or_assign_edge_RT_identity(node(camera_id), room_id), std::runtime_error);
    CHECK_FALSE(rt->insert_or_assign_edge_RT_identity(no_id, robot_id));
    CHECK_FALSE(rt->insert_or_assign_edge_RT_static(room_id, no_id, {0, 0, 0}, {0, 0, 0}));
    CHECK(G->getCopy() == before);
}

TEST_CASE_FIXTURE(Frames, "a copy gives its own pose, and an id the graph's") {
    rt->insert_or_assign_edge_RT(room, robot_id, {1, 2, 3}, {0, 0, 0});
    Edge old = rt->get_edge_RT(room, robot_id).value();
    CHECK(near(rt->get_edge_RT_as_rtmat(old).value().translation(), {100, 200, 0}));
    CHECK(near(rt->get_translation(room, robot_id).value(), {100, 200, 0}));
    CHECK(near(rt->get_translation(room_id, robot_id).value(), {1, 2, 3}));
    CHECK(near(rt->get_RT_pose_from_parent(node(robot_id)).value().translation(), {1, 2, 3}));
    G->modify_attrib_local<rt_translation_att>(old, Floats{4, 5, 6});
    CHECK(near(rt->get_edge_RT_as_rtmat(old).value().translation(), {4, 5, 6}));

    CHECK_FALSE(DSR::RT_API::get_edge_RT(room, robot_id, "VRT"));
    CHECK_FALSE(rt->get_translation(room_id, camera_id));
    CHECK_FALSE(rt->get_RT_pose_from_parent(node(root_id)));
    CHECK_FALSE(rt->get_edge_RT_as_rtmat(Edge::create<RT_edge_type>(1, 2)));
}

TEST_CASE_FIXTURE(Frames, "an edge keeps a history of poses") {
    rt->insert_or_assign_edge_RT(room, robot_id, {0, 0, 0}, {0, 0, 0}, 1000);
    rt->insert_or_assign_edge_RT(
        room, robot_id, DSR::RTBlock{{10, 0, 0}, {0, 0, 0}, std::nullopt, Floats{100, 0, 0}, Floats{0, 0, 0}}, 1100);
    CHECK(robot_edge().attrs().at("rt_translation").float_vec().size() == 5U * rt->BLOCK_SIZE);

    CHECK(near(inner->transform("room", "robot").value(), {10, 0, 0}));
    CHECK(near(inner->transform("room", "robot", 1020).value(), {0, 0, 0}));
    CHECK(near(inner->transform("room", "robot", get_unix_timestamp()).value(), {10, 0, 0}));
    CHECK(near(inner->transform("room", "robot", 1020, "RT", TimeQuery::Interpolated).value(), {2, 0, 0}));
    CHECK(near(rt->get_translation(room_id, robot_id, 1120, TimeQuery::Extrapolated).value(), {12, 0, 0}));

    DSR::TimeQueryInfo info;
    REQUIRE(inner->get_transformation_matrix("room", "robot", 1120, "RT", TimeQuery::Extrapolated, &info));
    CHECK(info.outcome == Outcome::Extrapolated);
    CHECK(info.applied_dt_ms == 20);
    CHECK_FALSE(info.clamped());
    REQUIRE(rt->get_edge_RT_as_rtmat(robot_edge(), 1130, TimeQuery::Interpolated, &info));
    CHECK(info.clamped());
    CHECK(info.gap_ms == 30);
    CHECK(info.ring_span_ms == 100);
}

TEST_CASE_FIXTURE(Frames, "a pose without history is three floats") {
    rt->HISTORY_SIZE = 2;
    rt->insert_or_assign_edge_RT(room, robot_id, {0, 0, 0}, {0, 0, 0});
    CHECK(robot_edge().attrs().at("rt_translation").float_vec().size() == 6);
    SUBCASE("by default") {
        rt = G->get_rt_api();
        rt->insert_or_assign_edge_RT(room, robot_id, {1, 2, 3}, {0, 0, 0});
    }
    SUBCASE("static") {
        rt->insert_or_assign_edge_RT_static(room, robot_id, {1, 2, 3}, {0, 0, 0});
        CHECK(robot_edge().attrs().at("rt_static").bl());
    }
    CHECK(robot_edge().attrs().at("rt_translation").float_vec() == Floats{1, 2, 3});
    CHECK(rt->insert_or_assign_edge_RT_identity(room_id, robot_id));
    CHECK(inner->get_transformation_matrix("room", "robot").value().matrix().isIdentity());
}

TEST_CASE_FIXTURE(Frames, "covariances are row by row") {
    Floats rows(36);
    std::iota(rows.begin(), rows.end(), 0.F);
    rt->insert_or_assign_edge_RT(room, robot_id, {0, 0, 0}, {0, 0, 0}, rows);
    const DSR::RT_API::Covariance pose = rt->get_covariance_matrix(room_id, robot_id).value();
    CHECK(pose(1, 2) == 8);
    CHECK_FALSE(rt->get_edge_RT_covariance(robot_edge(), 0, TimeQuery::Nearest, Kind::Velocity));

    CHECK(rt->insert_or_assign_edge_RT_covariance(room, robot_id, Kind::Velocity, pose * 2));
    CHECK(rt->insert_or_assign_edge_RT_covariance(room_id, robot_id, Kind::Acceleration, rows));
    CHECK(rt->get_edge_RT_covariance(robot_edge(), 0, TimeQuery::Nearest, Kind::Velocity).value()(1, 2) == 16);
    CHECK(rt->get_covariance_matrix(node(room_id), robot_id, 0, TimeQuery::Nearest, Kind::Acceleration) == pose);
    CHECK_FALSE(rt->insert_or_assign_edge_RT_covariance(room, camera_id, Kind::Pose, rows));
}
