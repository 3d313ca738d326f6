#include "support.h"

TEST_SUITE_BEGIN("graph");

namespace {

uint32_t strategy_of(const DSRGraph& graph) {
    shmgraph_buffer buffer{};
    shmgraph_identity identity{};
    REQUIRE(shmgraph_identify(graph.shmgraph_handle(), &buffer, &identity) == SHMGRAPH_OK);
    shmgraph_buffer_free(&buffer);
    return identity.strategy;
}

std::string output_of(const std::function<void()>& print) {
    std::ostringstream out;
    auto* original = std::cout.rdbuf(out.rdbuf());
    print();
    std::cout.rdbuf(original);
    return out.str();
}

} // namespace

TEST_CASE_FIXTURE(Sandbox, "agents start in any order, through every constructor") {
    DSRGraph early("early", 1);
    CHECK(early.size() == 0);
    DSRGraph loader(0, "loader", 2, WORLD_FILE, true, 0, DSR::QT);
    DSRGraph late(DSR::GraphSettings{.agent_id = 3, .graph_name = "late", .input_file = WORLD_FILE});
    CHECK(early.size() == 5);
    CHECK(late.size() == 5);
    CHECK(late.get_agent_id() == 3);
    CHECK(late.get_agent_name() == "late");
    CHECK(late.get_connected_agents() == Names{"Participant_1 ( early )", "Participant_2 ( loader )"});
    CHECK(DSRGraph("elsewhere", 1, "", true, 7).size() == 0);
}

TEST_CASE_FIXTURE(Sandbox, "sync_mode is the strategy of a new graph") {
    CHECK(strategy_of(DSRGraph(DSR::GraphSettings{.sync_mode = DSR::SyncMode::LWW})) == SHMGRAPH_LWW);
    CHECK(strategy_of(DSRGraph("spread", 1, "", false)) == SHMGRAPH_MV_REGISTER);
    const DSRGraph first(DSR::GraphSettings{1, 5, 1, "first", WORLD_FILE, "", false,
                                            DSR::GraphSettings::LOGLEVEL::ERRORL, 0, DSR::Queue, DSR::SyncMode::CRDT});
    CHECK(strategy_of(first) == SHMGRAPH_MV_REGISTER);
    CHECK(strategy_of(DSRGraph(DSR::GraphSettings{.sync_mode = DSR::SyncMode::LWW})) == SHMGRAPH_MV_REGISTER);
}

TEST_CASE_FIXTURE(Sandbox, "a bad start throws and leaves nothing attached") {
    CHECK_THROWS_AS(DSRGraph("agent", 1, path("missing.json")), std::runtime_error);
    CHECK_THROWS_AS(DSRGraph(0, "agent", -1), std::runtime_error);
    const DSRGraph first("agent", 1);
    CHECK_THROWS_AS(DSRGraph("twin", 1), std::runtime_error);
}

TEST_CASE_FIXTURE(Sandbox, "what a load skips is told through Qt's message handler") {
    std::ofstream(path("loose.json")) << R"({"DSRModel": {"symbols": {"1": {"id": "1", "name": "root", "type": "root",
        "links": [{"src": "1", "dst": "77", "label": "has"}]}}}})";
    static QStringList warnings;
    const auto original =
        qInstallMessageHandler([](QtMsgType, const QMessageLogContext&, const QString& text) { warnings << text; });
    const auto restore = qScopeGuard([&] { qInstallMessageHandler(original); });
    CHECK(DSRGraph("loader", 1, path("loose.json")).size() == 1);
    DSRGraph("reader", 1).read_from_json_file(path("loose.json"));
    CHECK(warnings.filter("77").size() == 2);
}

TEST_CASE_FIXTURE(World, "nodes are found by id, name, type and parent") {
    const Node robot = G->get_node("robot").value();
    CHECK(robot.id() == robot_id);
    CHECK(robot.type() == "robot");
    CHECK(robot.agent_id() == own_agent);
    CHECK(G->get_node(robot_id) == robot);
    CHECK(G->get_node_root().value().id() == root_id);
    CHECK(G->get_parent_node(robot).value().name() == "room");
    CHECK(G->get_parent_id(robot) == room_id);
    CHECK(G->get_node_level(robot) == 2);
    CHECK(G->get_id_from_name("robot") == robot_id);
    CHECK(G->get_name_from_id(robot_id) == "robot");
    CHECK(names_of(G->get_nodes_by_type("rgbd")) == Names{"camera"});
    CHECK(names_of(G->get_nodes_by_types({"table", "room"})) == Names{"room", "table"});
    CHECK(names_of(G->get_nodes()) == Names{"root", "room", "robot", "camera", "table"});
    CHECK(G->getCopy().at(robot_id) == robot);
    CHECK_FALSE(G->empty(robot_id));
}

TEST_CASE_FIXTURE(World, "what is missing gives nothing") {
    CHECK_FALSE(G->get_node("nobody"));
    CHECK_FALSE(G->get_node(""));
    CHECK_FALSE(G->get_node(no_id));
    CHECK_FALSE(G->get_parent_node(node(root_id)));
    CHECK_FALSE(G->get_node_level(Node()));
    CHECK_FALSE(G->get_id_from_name("nobody"));
    CHECK_FALSE(G->get_name_from_id(no_id));
    CHECK_FALSE(G->get_edges(no_id));
    CHECK(G->get_nodes_by_type("person").empty());
    CHECK(G->get_nodes_by_types({}).empty());
    CHECK(G->get_edges_by_type("has").empty());
    CHECK(G->get_edges_to_id(no_id).empty());
    CHECK(G->empty(no_id));
    CHECK_THROWS_AS(G->get_node("robot\0 and more"s), std::runtime_error);
}

TEST_CASE_FIXTURE(World, "insert_node writes the id and the name back") {
    Node person = Node::create<person_node_type>("ana");
    person.fano()[{room_id, "in"}] = Edge::create<in_edge_type>(0, room_id);
    const auto id = G->insert_node(person);
    CHECK(id == person.id());
    CHECK((person.id() & 0xfff) == own_agent);
    CHECK(other->get_id_from_name("ana") == id);
    CHECK(other->get_edge(person.id(), room_id, "in"));

    CHECK(G->insert_node(person) != id);
    CHECK(person.name().starts_with("person_"));
    CHECK(other->get_name_from_id(person.id()) == person.name());
    CHECK(G->insert_node(Node::create<person_node_type>()));
}

TEST_CASE_FIXTURE(World, "a deleted id can be inserted again") {
    Node table = node(table_id);
    CHECK_FALSE(G->insert_node_with_id(table));
    REQUIRE(G->delete_node(table_id));
    G->clear_deleted();
    CHECK(G->insert_node_with_id(table) == table_id);
    CHECK(other->get_node("table") == table);
}

TEST_CASE_FIXTURE(World, "update_node refuses an unknown, renamed or deleted node") {
    Node unknown = Node::create<box_node_type>("box");
    unknown.id(no_id);
    CHECK_FALSE(G->update_node(unknown));

    Node renamed = node(table_id);
    renamed.name("desk");
    CHECK_THROWS_AS(G->update_node(renamed), std::runtime_error);

    const Node table = node(table_id);
    REQUIRE(other->delete_node(table_id));
    CHECK_THROWS_AS(G->update_node(table), std::runtime_error);
}

TEST_CASE_FIXTURE(World, "a node is deleted by id, name or copy, with its edges") {
    CHECK(G->delete_node(table_id));
    CHECK(G->delete_node("camera"));
    CHECK(G->delete_node(node(robot_id)));
    CHECK_FALSE(G->delete_node(table_id));
    CHECK_FALSE(G->delete_node("camera"));
    CHECK(other->size() == 2);
    CHECK(other->get_edges_by_type("RT").size() == 1);
}

TEST_CASE_FIXTURE(World, "edges are inserted, found and deleted") {
    const Node before = node(robot_id);
    Edge edge = Edge::create<looking_at_edge_type>(robot_id, table_id);
    G->add_or_modify_attrib_local<active_att>(edge, true);
    CHECK(G->insert_or_assign_edge(edge));
    CHECK_FALSE(G->insert_or_assign_edge(Edge::create<has_edge_type>(robot_id, no_id)));

    const Node robot = node(robot_id);
    CHECK(other->get_edge(robot_id, table_id, "looking_at") == edge);
    CHECK(other->get_edge("robot", "table", "looking_at") == edge);
    CHECK(other->get_edge(robot, "table", "looking_at") == edge);
    CHECK(DSRGraph::get_edge(robot, table_id, "looking_at") == edge);
    CHECK_FALSE(DSRGraph::get_edge(before, table_id, "looking_at"));
    CHECK_FALSE(other->get_edge(table_id, robot_id, "looking_at"));
    CHECK(other->get_edges_by_type("looking_at") == std::vector{edge});
    CHECK(DSRGraph::get_node_edges_by_type(robot, "looking_at") == std::vector{edge});
    CHECK(DSRGraph::get_edge(robot, table_id, "looking_at") == edge);
    CHECK(other->get_edges(robot_id) == robot.fano());
    CHECK(other->get_edges_to_id(table_id).size() == 2);

    CHECK(G->delete_edge(robot_id, table_id, "looking_at"));
    CHECK_FALSE(G->delete_edge(robot_id, table_id, "looking_at"));
    CHECK(G->delete_edge("room", "table", "RT"));
    CHECK(other->get_edges_to_id(table_id).empty());
}

TEST_CASE_FIXTURE(World, "a JSON file holds the graph, less the lists of skipped types") {
    write<cam_rgb_att>(*G, camera_id, Bytes(24, 7));
    G->write_to_json_file(path("whole.json"));
    G->write_to_json_file(path("skipped.json"), {"rgbd"});

    CHECK(DSRGraph("reader", 1, path("whole.json"), true, 1).getCopy() == G->getCopy());
    DSRGraph skipped("reader", 1, "", true, 2);
    skipped.read_from_json_file(path("skipped.json"));
    CHECK(skipped.get_attrib_by_name<cam_rgb_att>(camera_id) == Bytes());
    CHECK_THROWS_AS(G->write_to_json_file(path("no/such/folder.json")), std::runtime_error);
}

TEST_CASE_FIXTURE(World, "G_copy and reset detach from the other agents") {
    const std::unique_ptr<DSRGraph> copy = G->G_copy();
    CHECK(copy->is_copy());
    CHECK(copy->getCopy() == G->getCopy());
    CHECK(copy->delete_node("table"));
    CHECK(G->get_node("table"));

    const auto frames = G->get_inner_eigen_api();
    G->reset();
    CHECK(G->size() == 0);
    CHECK_FALSE(frames->transform("root", "robot"));
    CHECK(other->size() == 5);
    CHECK(other->get_connected_agents().empty());
}

TEST_CASE_FIXTURE(World, "an API that outlives its graph throws") {
    const auto frames = G->get_inner_eigen_api();
    const DSR::AgentInfoAPI info(G.get());
    G.reset();
    CHECK_THROWS_AS(frames->transform("root", "robot"), std::runtime_error);
    CHECK_THROWS_AS(DSR::RT_API(nullptr), std::invalid_argument);
}

TEST_CASE_FIXTURE(World, "the graph prints itself when asked") {
    const std::string all = output_of([&] { G->print(); });
    CHECK(all.starts_with("Node root (root, id 1)\n"));
    CHECK(all.ends_with(output_of([&] { G->print_node(table_id); })));
    CHECK(output_of([&] { G->print_RT(robot_id); }) ==
          "Edge RT from 3 to 4\n  rt_rotation_euler_xyz: [0, 0, 0]\n  rt_translation: [0, 50, 1000]\n");
}

TEST_CASE_FIXTURE(World, "AgentInfoAPI keeps a node for as long as the agent lives") {
    auto info = std::make_unique<DSR::AgentInfoAPI>(G.get(), 10);
    CHECK(info->isRunning());
    REQUIRE(eventually([&] { return other->get_node("tester 10").has_value(); }));
    const Node agent = other->get_node("tester 10").value();
    CHECK(agent.type() == "agent");
    CHECK(other->get_edge(root_id, agent.id(), "has"));
    CHECK(other->get_attrib_by_name<agent_id_att>(agent) == own_agent);
    const auto first_report = other->get_attrib_by_name<timestamp_agent_att>(agent);
    CHECK(eventually([&] { return other->get_attrib_by_name<timestamp_agent_att>(agent.id()) > first_report; }));
    CHECK(other->get_attrib_by_name<memory_usage_att>(agent.id()) > 0U);

    info->stopTimer();
    CHECK_FALSE(info->isRunning());
    G.reset();
    CHECK(eventually([&] { return other->get_nodes_by_type("agent").empty(); }));
}
