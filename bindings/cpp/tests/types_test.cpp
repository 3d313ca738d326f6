#include "support.h"

// Every header that agents include.
#include <dsr/api/GHistorySaver.h>
#include <dsr/api/dsr_agent_info_api.h>
#include <dsr/api/dsr_camera_api.h>
#include <dsr/api/dsr_eigen_defs.h>
#include <dsr/api/dsr_inner_eigen_api.h>
#include <dsr/api/dsr_rt_api.h>
#include <dsr/core/traits.h>
#include <dsr/core/types/common_types.h>
#include <dsr/core/types/type_checking/dsr_attr_name.h>
#include <dsr/core/types/type_checking/dsr_edge_type.h>
#include <dsr/core/types/type_checking/dsr_node_type.h>
#include <dsr/core/types/user_types.h>
#include <dsr/gui/viewers/qscene_2d_viewer/qscene_2d_viewer.h>

REGISTER_TYPE(grip_force, float, false)
REGISTER_TYPE(finger_angles, std::reference_wrapper<const std::array<float, 3>>, false);
REGISTER_TYPE(pos_x, float, false)
REGISTER_NODE_TYPE(gripper)
REGISTER_EDGE_TYPE(holds)

TEST_SUITE_BEGIN("types");

static_assert(std::derived_from<DSRGraph, QObject> && !std::is_copy_constructible_v<DSRGraph>);
static_assert(std::same_as<decltype(Node().attrs()), std::map<std::string, Attribute>&>);
static_assert(std::same_as<decltype(Node().fano()), std::map<std::pair<uint64_t, std::string>, Edge>&>);
static_assert(std::is_nothrow_move_constructible_v<Node> && std::is_nothrow_move_constructible_v<Edge>);
static_assert(std::same_as<Mat::Vector2d, Eigen::Vector2d> && std::same_as<Mat::Vector3d, Eigen::Vector3d>);
static_assert(std::same_as<Mat::Vector6d, Eigen::Matrix<double, 6, 1>> && std::same_as<Mat::RTMat, Eigen::Affine3d>);
static_assert(std::same_as<Mat::Rot3D, Eigen::Matrix3d>);
static_assert(pos_x_att::attr_name == "pos_x"sv && robot_node_type::attr_name == "robot" &&
              RT_edge_type::attr_name == "RT");

TEST_CASE("a node has DSR's members") {
    const std::map<std::string, Attribute> attrs = {{"level", Attribute(1, 5, 6)}};
    Node node = Node::create<person_node_type>(attrs, {{{7, "has"}, Edge::create<has_edge_type>(0, 7)}}, "ana");
    CHECK(node.type() == "person");
    CHECK(node.name() == "ana");
    CHECK(node.attrs() == attrs);
    CHECK(node.fano().at({7, "has"}).to() == 7);
    CHECK(Node::create<person_node_type>().name().empty());
    CHECK(Node().id() == 0);

    Node changed = node;
    changed.agent_id(3);
    CHECK(changed.agent_id() == 3);
    CHECK(changed == node);
    changed.attrs().at("level").dec(2);
    CHECK(changed != node);
    changed.id(8);
    CHECK(node < changed);
    changed.name("bea");
    changed.name() += "triz";
    changed.type("robot");
    changed.attrs({});
    changed.fano({});
    CHECK(printed(changed) == "Node beatriz (robot, id 8)");
    CHECK(printed(node) == "Node ana (person, id 0)\n  level: 1\n  Edge has from 0 to 7");
}

TEST_CASE("create takes an edge's origin first, and the old constructor its destination") {
    Edge edge = Edge::create<in_edge_type>(1, 2, {{"level", Attribute(1, 0, 0)}});
    CHECK(edge.from() == 1);
    CHECK(edge.to() == 2);
    CHECK(edge.type() == "in");
    CHECK(edge == Edge(2, 1, "in", edge.attrs(), 9));
    CHECK(edge != Edge(2, 1, "in", 9));
    CHECK(edge < Edge::create<in_edge_type>(1, 3));
    edge.from(4);
    edge.to(5);
    edge.type("has");
    edge.agent_id(6);
    CHECK(edge.agent_id() == 6);
    CHECK(printed(edge) == "Edge has from 4 to 5\n  level: 1");
}

TEST_CASE("an unknown type is refused") {
    CHECK(Node(7, "robot").agent_id() == 7);
    CHECK_THROWS_AS(Node(7, "dragon"), std::runtime_error);
    CHECK_THROWS_AS(Edge(1, 2, "eats", 7), std::runtime_error);
    CHECK_THROWS_AS(Edge().type("eats"), std::runtime_error);
}

TEST_CASE("an attribute has one type at a time") {
    Attribute attribute("text"s, 5, 6);
    CHECK(attribute.timestamp() == 5);
    CHECK(attribute.agent_id() == 6);
    CHECK(attribute.selected() == DSR::STRING);
    CHECK(attribute.str() == "text");
    CHECK_THROWS_WITH_AS(attribute.fl(), "the attribute has the type STRING, not FLOAT", std::runtime_error);
    CHECK(attribute == Attribute("text"s, 7, 8));
    attribute.byte_vec({1, 2});
    attribute.byte_vec().push_back(3);
    CHECK(attribute.value().index() == DSR::BYTE_VEC);
    CHECK(printed(attribute) == "[1, 2, 3]");
}

TEST_CASE_FIXTURE(World, "values of all fourteen types go through the graph") {
    Node written = Node::create<testtype_node_type>("all");
    auto& attrs = written.attrs();
    attrs["name"].str("a\0b"s);
    attrs["level"].dec(-1);
    attrs["pos_x"].fl(2.5F);
    attrs["laser_dists"].float_vec({});
    attrs["active"].bl(true);
    attrs["cam_rgb"].byte_vec({0, 255});
    attrs["test_uint32_type"].uint(UINT32_MAX);
    attrs["parent"].uint64(UINT64_MAX);
    attrs["test_double_type"].dob(0.1);
    attrs["test_uint64_vec_type"].u64_vec(std::vector<uint64_t>(1000, UINT64_MAX));
    attrs["test_vec2_type"].vec2({1, 2});
    attrs["test_vec3_type"].vec3({1, 2, 3});
    attrs["test_vec4_type"].vec4({1, 2, 3, 4});
    attrs["test_vec6_type"].vec6({1, 2, 3, 4, 5, 6});
    const Node read = other->get_node(G->insert_node(written).value()).value();

    CHECK(read == written);
    std::set<size_t> codes;
    for (const auto& [name, attribute] : read.attrs())
        codes.insert(attribute.selected());
    CHECK(codes.size() == 14);
}

TEST_CASE_FIXTURE(World, "an agent registers names of its own") {
    Node gripper = Node::create<gripper_node_type>("hand");
    G->add_or_modify_attrib_local<grip_force_att>(gripper, 3.F);
    G->add_or_modify_attrib_local<finger_angles_att>(gripper, std::array{1.F, 2.F, 3.F});
    const uint64_t id = G->insert_node(gripper).value();
    CHECK(G->insert_or_assign_edge(Edge::create<holds_edge_type>(id, table_id)));

    const Node read = other->get_node(id).value();
    CHECK(other->get_attrib_by_name<grip_force_att>(read) == 3.F);
    CHECK(other->get_attrib_by_name<finger_angles_att>(read).value().get()[2] == 3.F);
    CHECK(read.fano().contains({table_id, "holds"}));
    CHECK_THROWS_AS(G->runtime_checked_add_attrib_local(gripper, "grip_force", 3), std::runtime_error);
}
