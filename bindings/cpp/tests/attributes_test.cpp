#include "support.h"

TEST_SUITE_BEGIN("attributes");

template <typename Tag, typename From = Node>
using Read = decltype(std::declval<DSRGraph&>().get_attrib_by_name<Tag>(std::declval<From&>()));

static_assert(std::same_as<Read<pos_x_att>, std::optional<float>>);
static_assert(std::same_as<Read<parent_att, Edge>, std::optional<uint64_t>>);
static_assert(std::same_as<Read<color_att>, std::optional<std::reference_wrapper<const std::string>>>);
static_assert(std::same_as<Read<cam_rgb_att>, std::optional<std::reference_wrapper<const Bytes>>>);
static_assert(std::same_as<Read<aff_x_pos_att>, std::optional<std::reference_wrapper<const Floats>>>);
static_assert(std::same_as<Read<state_att>, std::optional<std::string>>);
static_assert(std::same_as<Read<person_velocity_att>, std::optional<Floats>>);
static_assert(std::same_as<Read<aff_goal_values_att>, std::optional<Floats>>);
static_assert(std::same_as<Read<color_att, uint64_t>, std::optional<std::string>>);

template <typename Tag, typename Value>
concept Writable = requires(DSRGraph& graph, Node& node, Value value) {
    graph.add_or_modify_attrib_local<Tag>(node, value);
};

static_assert(Writable<pos_x_att, const float&> && Writable<color_att, std::string>);
static_assert(!Writable<pos_x_att, double> && !Writable<color_att, const char*> && !Writable<parent_att, int>);

TEST_CASE_FIXTURE(World, "attributes are read from a copy") {
    const Node robot = node(robot_id);
    CHECK(G->get_attrib_by_name<pos_x_att>(robot) == 1.5F);
    CHECK(G->get_attrib_by_name<color_att>(robot).value().get() == "Blue");
    CHECK_FALSE(G->get_attrib_by_name<pos_y_att>(robot));
    CHECK_FALSE(G->get_attrib_by_name<texture_att>(robot));
    CHECK(G->get_attrib_by_name<level_att>(robot.attrs().at("level")) == 2);

    const Edge edge = G->get_edge(room_id, robot_id, "RT").value();
    CHECK(G->get_attrib_by_name<rt_translation_att>(edge).value().get() == Floats{100, 200, 0});

    const auto [level, color, texture] = G->get_attribs_by_name<Node, level_att, color_att, texture_att>(robot);
    CHECK(level == 2);
    CHECK(color == "Blue");
    CHECK_FALSE(texture);
}

TEST_CASE_FIXTURE(World, "attributes are read by node id") {
    CHECK(G->get_attrib_by_name<pos_x_att>(robot_id) == 1.5F);
    CHECK(G->get_attrib_by_name<color_att>(robot_id) == "Blue");
    CHECK_FALSE(G->get_attrib_by_name<pos_y_att>(robot_id));
    CHECK_FALSE(G->get_attrib_by_name<pos_x_att>(no_id));

    const auto [x, y, color] = G->get_attribs_by_name<pos_x_att, pos_y_att, color_att>(robot_id);
    CHECK(x == 1.5F);
    CHECK_FALSE(y);
    CHECK(color == "Blue");
    CHECK_FALSE(std::get<0>(G->get_attribs_by_name<pos_x_att>(no_id)));
}

TEST_CASE_FIXTURE(World, "a stored value of another type throws") {
    const shmgraph_attr attrs[] = {{"pos_x", 0, shmgraph_int32(1), 0}, {"color", 0, shmgraph_int32(1), 0}};
    REQUIRE(shmgraph_insert_node(G->shmgraph_handle(), "odd", "box", attrs, 2, nullptr) == SHMGRAPH_OK);
    const Node odd = G->get_node("odd").value();
    CHECK_THROWS_WITH_AS(G->get_attrib_by_name<pos_x_att>(odd), "pos_x has the type INT, not FLOAT",
                         std::runtime_error);
    CHECK_THROWS_AS(G->get_attrib_by_name<color_att>(odd), std::runtime_error);
    CHECK_THROWS_AS(G->get_attrib_by_name<pos_x_att>(odd.id()), std::runtime_error);
}

TEST_CASE_FIXTURE(World, "a local write stamps the copy and leaves the graph alone") {
    Node robot = other->get_node(robot_id).value();
    const uint64_t before = get_unix_timestamp();
    other->add_or_modify_attrib_local<pos_x_att>(robot, 7.F);
    CHECK(G->get_attrib_by_name<pos_x_att>(robot) == 7.F);
    CHECK(G->get_attrib_timestamp<pos_x_att>(robot) >= before);
    CHECK(G->get_attrib_timestamp_by_name(robot, "pos_x") <= get_unix_timestamp());
    CHECK_FALSE(G->get_attrib_timestamp<pos_y_att>(robot));
    CHECK(robot.attrs().at("pos_x").agent_id() == other_agent);
    CHECK(G->get_attrib_by_name<pos_x_att>(robot_id) == 1.5F);

    REQUIRE(other->update_node(robot));
    const Attribute stored = node(robot_id).attrs().at("pos_x");
    CHECK(stored.agent_id() == other_agent);
    CHECK(std::abs(static_cast<double>(stored.timestamp()) - static_cast<double>(before)) < 60e9);
}

TEST_CASE_FIXTURE(World, "what was read from one copy can be written to another, or to the same") {
    Node robot = node(robot_id), table = node(table_id);
    const auto blue = G->get_attrib_by_name<color_att>(robot).value();
    G->add_or_modify_attrib_local<color_att>(table, blue);
    G->add_or_modify_attrib_local<color_att>(robot, blue.get());
    CHECK(table.attrs().at("color").str() == "Blue");
    CHECK(blue.get() == "Blue");
}

TEST_CASE_FIXTURE(World, "add needs an absent attribute, and modify and remove a present one") {
    Node robot = node(robot_id);
    CHECK_FALSE(G->add_attrib_local<pos_x_att>(robot, 2.F));
    CHECK_FALSE(G->modify_attrib_local<pos_y_att>(robot, 2.F));
    CHECK_FALSE(G->remove_attrib_local<pos_y_att>(robot));
    CHECK(robot == node(robot_id));

    CHECK(G->add_attrib_local<pos_y_att>(robot, 2.F));
    CHECK(G->add_attrib_local<mass_att>(robot, Attribute(40, 0, 0)));
    CHECK(G->modify_attrib_local<pos_x_att>(robot, 3.F));
    CHECK(G->remove_attrib_local<color_att>(robot));
    CHECK(G->remove_attrib_local(robot, "level"));
    CHECK_FALSE(G->get_attrib_by_name<level_att>(robot));
    REQUIRE(G->update_node(robot));
    CHECK(printed(node(robot_id))
              .starts_with("Node robot (robot, id 3)\n  mass: 40\n  parent: 2\n  pos_x: 3\n"
                           "  pos_y: 2\n  Edge"));
}

TEST_CASE_FIXTURE(World, "names given at run time are checked at run time") {
    Edge edge = Edge::create<has_edge_type>(room_id, robot_id);
    CHECK_FALSE(G->runtime_checked_modify_attrib_local(edge, "pos_x", 1.F));
    CHECK(G->runtime_checked_add_attrib_local(edge, "pos_x", 1.F));
    CHECK_FALSE(G->runtime_checked_add_attrib_local(edge, "pos_x", 2.F));
    CHECK(G->runtime_checked_modify_attrib_local(edge, "pos_x", 3.F));
    G->runtime_checked_add_or_modify_attrib_local(edge, "made_up", "text"s);
    CHECK_THROWS_AS(G->runtime_checked_add_or_modify_attrib_local(edge, "pos_x", 4.0), std::runtime_error);
    CHECK_THROWS_AS(G->runtime_checked_add_or_modify_attrib_local(edge, "made_up", 4), std::runtime_error);
    CHECK(printed(edge) == "Edge has from 2 to 3\n  made_up: text\n  pos_x: 3");
}

TEST_CASE_FIXTURE(World, "ignored attributes are left out of copies, and stay in the graph") {
    G->set_ignored_attributes<color_att, cam_rgb_att>();
    Node robot = node(robot_id);
    CHECK_FALSE(robot.attrs().contains("color"));
    REQUIRE(G->update_node(robot));
    CHECK(other->get_attrib_by_name<color_att>(robot_id) == "Blue");
}
