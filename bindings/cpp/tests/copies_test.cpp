// A copy is unpacked lazily and writes back only its changes. It must still act as a plain value does.
#include "support.h"

// AddressSanitizer's, whose header GCC does not ship.
extern "C" size_t __sanitizer_get_current_allocated_bytes();

TEST_SUITE_BEGIN("copies");

namespace {

constexpr size_t image_size = 640 * 480 * 3;

const Bytes& image_in(const Node& camera) { return DSRGraph::get_attrib_by_name<cam_rgb_att>(camera).value().get(); }

} // namespace

TEST_CASE_FIXTURE(World, "a stale copy undoes nobody's work") {
    Node stale = node(robot_id);
    SUBCASE("when it is unread") {}
    SUBCASE("when a value was read") { CHECK(G->get_attrib_by_name<color_att>(stale)); }
    SUBCASE("when its map was taken") { CHECK(stale.attrs().size() == 4); }
    write<color_att>(*other, robot_id, "Red"s);
    write<mass_att>(*other, robot_id, 40);

    G->add_or_modify_attrib_local<pos_x_att>(stale, 2.F);
    REQUIRE(G->update_node(stale));
    CHECK(G->get_attribs_by_name<pos_x_att, color_att, mass_att>(robot_id) == std::tuple(2.F, "Red", 40));

    write<pos_x_att>(*other, robot_id, 3.F);
    REQUIRE(G->update_node(stale));
    CHECK(G->get_attrib_by_name<pos_x_att>(robot_id) == 3.F);
}

TEST_CASE_FIXTURE(World, "a value that is assigned again is written again") {
    Node robot = node(robot_id);
    for (int round = 0; round < 2; round++) {
        write<pos_x_att>(*other, robot_id, 9.F);
        G->add_or_modify_attrib_local<pos_x_att>(robot, 1.5F);
        REQUIRE(G->update_node(robot));
        CHECK(G->get_attrib_by_name<pos_x_att>(robot_id) == 1.5F);
    }
}

TEST_CASE_FIXTURE(World, "an inserted node goes on as a copy") {
    Node box = Node::create<box_node_type>("box");
    G->add_or_modify_attrib_local<mass_att>(box, 1);
    G->add_or_modify_attrib_local<width_att>(box, 1);
    const uint64_t id = G->insert_node(box).value();
    write<mass_att>(*other, id, 2);
    G->remove_attrib_local<width_att>(box);
    REQUIRE(G->update_node(box));
    CHECK(G->get_attribs_by_name<mass_att, width_att>(id) == std::tuple(2, std::nullopt));
}

TEST_CASE_FIXTURE(World, "a copy of an edge writes its changes, and a new edge replaces all") {
    Edge stale = G->get_edge(room_id, table_id, "RT").value();
    other->get_rt_api()->insert_or_assign_edge_RT_static(room_id, table_id, {7, 8, 9}, {0, 0, 0});
    G->add_or_modify_attrib_local<active_att>(stale, true);
    REQUIRE(G->insert_or_assign_edge(stale));
    CHECK(near(G->get_inner_eigen_api()->transform("room", "table").value(), {7, 8, 9}));

    REQUIRE(G->insert_or_assign_edge(Edge::create<RT_edge_type>(room_id, table_id)));
    CHECK(G->get_edge(room_id, table_id, "RT").value().attrs().empty());
}

TEST_CASE_FIXTURE(World, "a copy that is written to another place brings all its attributes") {
    Edge edge = G->get_edge(room_id, table_id, "RT").value();
    SUBCASE("another end") { edge.from(robot_id); }
    SUBCASE("another type") { edge.type("VRT"); }
    SUBCASE("another graph") {
        edge = G->G_copy()->get_edge(room_id, table_id, "RT").value();
        REQUIRE(other->insert_or_assign_edge(Edge::create<RT_edge_type>(room_id, table_id)));
    }
    SUBCASE("an edge that has been deleted") { REQUIRE(other->delete_edge(room_id, table_id, "RT")); }
    REQUIRE(G->insert_or_assign_edge(edge));
    const Edge stored = G->get_edge(edge.from(), edge.to(), edge.type()).value();
    CHECK(G->get_attrib_by_name<rt_translation_att>(stored).value().get() == Floats{-2000, 1000, 0});

    Node twin = node(robot_id);
    twin.id(table_id);
    twin.name("table");
    REQUIRE(G->update_node(twin));
    CHECK(G->get_attrib_by_name<pos_x_att>(table_id) == 1.5F);

    const auto detached = G->G_copy();
    write<pos_x_att>(*detached, robot_id, 8.F);
    REQUIRE(G->update_node(detached->get_node(robot_id).value()));
    CHECK(G->get_attrib_by_name<pos_x_att>(robot_id) == 8.F);
}

TEST_CASE_FIXTURE(World, "references into a copy stay good") {
    Node robot = node(robot_id);
    const std::string& color = G->get_attrib_by_name<color_att>(robot).value().get();
    G->add_or_modify_attrib_local<pos_y_att>(robot, 1.F);
    REQUIRE(G->update_node(robot));
    auto& attrs = robot.attrs();
    CHECK(&color == &attrs.at("color").str());

    attrs.at("color").str() += "Violet";
    REQUIRE(G->update_node(robot));
    CHECK(G->get_attrib_by_name<color_att>(robot_id) == "BlueViolet");

    robot = node(table_id);
    CHECK(attrs.at("width").dec() == 800);
}

TEST_CASE_FIXTURE(World, "an image is copied only when it is read") {
    write<cam_rgb_att>(*other, camera_id, Bytes(image_size, 1));
    const size_t before = __sanitizer_get_current_allocated_bytes();
    Node camera = node(camera_id);
    CHECK(camera.attrs().at("cam_rgb").selected() == DSR::BYTE_VEC);
    for (int round = 0; round < 2; round++) {
        G->add_or_modify_attrib_local<cam_is_on_att>(camera, round == 0);
        REQUIRE(G->update_node(camera));
    }
    const Node second = camera;
    CHECK(__sanitizer_get_current_allocated_bytes() < before + image_size / 2);

    write<cam_rgb_att>(*other, camera_id, Bytes(image_size, 2));
    CHECK(image_in(camera) == Bytes(image_size, 1));
    CHECK(__sanitizer_get_current_allocated_bytes() > before + image_size / 2);
    REQUIRE(G->update_node(camera));
    CHECK(image_in(node(camera_id)) == Bytes(image_size, 2));

    G.reset();
    CHECK(image_in(second) == Bytes(image_size, 1));
}

TEST_CASE_FIXTURE(World, "an image that is changed in place is written") {
    write<cam_rgb_att>(*other, camera_id, Bytes(image_size, 1));
    Node camera = node(camera_id);
    Bytes& image = camera.attrs().at("cam_rgb").byte_vec();
    for (const uint8_t shade : {2, 3}) {
        image.back() = shade;
        REQUIRE(G->update_node(camera));
        CHECK(other->get_attrib_by_name<cam_rgb_att>(camera_id) == image);
    }
}

TEST_CASE_FIXTURE(World, "an unread list moves to another name, and outlives the node that it came in") {
    Edge edge = Edge::create<has_edge_type>(robot_id, table_id);
    G->add_or_modify_attrib_local<laser_dists_att>(edge, Floats(5000, 1));
    G->add_or_modify_attrib_local<laser_angles_att>(edge, Floats(5000, 2));
    REQUIRE(G->insert_or_assign_edge(edge));

    edge = DSRGraph::get_edge(node(robot_id), table_id, "has").value();
    std::swap(edge.attrs().at("laser_dists"), edge.attrs().at("laser_angles"));
    REQUIRE(G->insert_or_assign_edge(edge));
    CHECK(G->get_edge(robot_id, table_id, "has").value().attrs().at("laser_dists").float_vec() == Floats(5000, 2));
}

TEST_CASE_FIXTURE(World, "dropped copies give their images back") {
    for (uint8_t frame = 0; frame < 100; frame++) {
        write<cam_rgb_att>(*other, camera_id, Bytes(image_size, frame));
        REQUIRE(G->update_node(node(camera_id)));
    }
    shmgraph_stats stats;
    REQUIRE(shmgraph_stat(G->shmgraph_handle(), &stats) == SHMGRAPH_OK);
    CHECK(stats.used_bytes < 20 * image_size);
}

TEST_CASE_FIXTURE(World, "an agent keeps more copies of images than it has pins") {
    constexpr size_t size = 40'000;
    std::vector<Node> history;
    for (int frame = 0; frame < 1500; frame++) {
        write<cam_rgb_att>(*other, camera_id, Bytes(size, static_cast<uint8_t>(frame)));
        history.push_back(node(camera_id));
    }
    CHECK(G->get_attrib_by_name<cam_rgb_att>(camera_id) == image_in(history.back()));
    CHECK(image_in(history[7]) == Bytes(size, 7));
}

TEST_CASE_FIXTURE(World, "the copy of a hub finds each of its edges") {
    std::vector<uint64_t> boxes(100);
    for (uint64_t& box : boxes) {
        box = G->insert_node(Node::create<box_node_type>()).value();
        REQUIRE(G->insert_or_assign_edge(Edge::create<has_edge_type>(room_id, box)));
    }
    const Node room = node(room_id);
    CHECK(std::ranges::all_of(boxes,
                              [&](uint64_t box) { return DSRGraph::get_edge(room, box, "has").value().to() == box; }));
    CHECK_FALSE(DSRGraph::get_edge(room, robot_id, "has"));
}

TEST_CASE_FIXTURE(World, "threads read one copy at once") {
    write<cam_rgb_att>(*G, robot_id, Bytes(5000, 1));
    std::vector<Node> copies;
    std::generate_n(std::back_inserter(copies), 2000, [&] { return node(robot_id); });
    std::atomic<int> wrong = 0;
    const auto read_all = [&] {
        for (const Node& robot : copies)
            wrong += image_in(robot).size() != 5000 || Node(robot).attrs().size() != 5 || robot.attrs().size() != 5 ||
                     robot.fano().size() != 1;
    };
    { const std::jthread first(read_all), second(read_all), third(read_all); }
    CHECK(wrong == 0);
}
