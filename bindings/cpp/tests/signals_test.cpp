#include "support.h"

TEST_SUITE_BEGIN("signals");

/// Has slots as agents write them, most without the last argument.
class Listener : public QObject {
    Q_OBJECT

public:
    Listener(DSRGraph* G, Qt::ConnectionType type) {
        connect(G, &DSR::DSRGraph::update_node_signal, this, &Listener::node_changed, type);
        connect(G, &DSR::DSRGraph::update_node_attr_signal, this, &Listener::node_attrs_changed, type);
        connect(G, &DSR::DSRGraph::update_edge_signal, this, &Listener::edge_changed, type);
        connect(G, &DSR::DSRGraph::update_edge_attr_signal, this, &Listener::edge_attrs_changed, type);
        connect(G, &DSR::DSRGraph::del_edge_signal, this, &Listener::edge_deleted, type);
        connect(G, &DSR::DSRGraph::del_node_signal, this, &Listener::node_deleted, type);
    }

    /// The next signals, on one line.
    std::string take(size_t count) {
        eventually([&] { return heard_.size() >= count; });
        std::string line;
        for (const std::string& signal : std::exchange(heard_, {}))
            line += (line.empty() ? "" : "; ") + signal;
        return line;
    }

public slots:
    void node_changed(std::uint64_t id, const std::string& type, DSR::SignalInfo info) {
        hear("node", id, type, "by", info.agent_id);
    }
    void node_attrs_changed(std::uint64_t id, const std::vector<std::string>& names) { hear("attrs", id, names.at(0)); }
    void edge_changed(std::uint64_t from, std::uint64_t to, const std::string& type) { hear("edge", from, to, type); }
    void edge_attrs_changed(std::uint64_t from, std::uint64_t to, const std::string& type,
                            const std::vector<std::string>& names) {
        hear("edge attrs", from, to, type, names.at(0));
    }
    void edge_deleted(std::uint64_t from, std::uint64_t to, const std::string& type) {
        hear("no edge", from, to, type);
    }
    void node_deleted(std::uint64_t id) { hear("no node", id); }

private:
    template <typename... Words>
    void hear(std::string signal, const Words&... words) {
        CHECK(QThread::currentThread() == thread());
        heard_.push_back((signal + ... + (" " + printed(words))));
    }

    Names heard_;
};

TEST_CASE_FIXTURE(World, "the six signals tell of every agent's changes") {
    Qt::ConnectionType type = Qt::AutoConnection;
    SUBCASE("connected directly") { type = Qt::DirectConnection; }
    SUBCASE("queued") { type = Qt::QueuedConnection; }
    SUBCASE("from a thread of their own") {
        G.reset();
        G = std::make_shared<DSRGraph>("tester", own_agent, "", true, 0, DSR::Queue);
    }
    Listener listener(G.get(), type);

    write<pos_x_att>(*other, robot_id, 2.F);
    CHECK(listener.take(2) == "node 3 robot by 20; attrs 3 pos_x");
    write<mass_att>(*G, table_id, 2);
    CHECK(listener.take(2) == "node 5 table by 10; attrs 5 mass");

    Edge edge = other->get_edge(room_id, table_id, "RT").value();
    other->add_or_modify_attrib_local<active_att>(edge, true);
    REQUIRE(other->insert_or_assign_edge(edge));
    CHECK(listener.take(2) == "edge 2 5 RT; edge attrs 2 5 RT active");
    REQUIRE(other->delete_edge(room_id, table_id, "RT"));
    CHECK(listener.take(1) == "no edge 2 5 RT");
    REQUIRE(other->delete_node(camera_id));
    CHECK(listener.take(2) == "no node 4; no edge 3 4 RT");
}

TEST_CASE_FIXTURE(World, "creations and deletions have signals of their own") {
    Names heard;
    const auto on = [&](auto signal, auto slot) {
        QObject::connect(G.get(), signal, G.get(), slot, Qt::QueuedConnection);
    };
    on(&DSRGraph::create_node_signal, [&](uint64_t, const std::string& type) { heard.push_back("new " + type); });
    on(&DSRGraph::create_edge_signal,
       [&](uint64_t, uint64_t, const std::string& type) { heard.push_back("new " + type); });
    on(&DSRGraph::deleted_node_signal, [&](const Node& node) { heard.push_back(node.attrs().at("color").str()); });
    on(&DSRGraph::deleted_edge_signal, [&](const Edge& edge) { heard.push_back(printed(edge.attrs().size())); });

    const uint64_t box = other->insert_node(Node::create<box_node_type>()).value();
    REQUIRE(other->insert_or_assign_edge(Edge::create<in_edge_type>(box, room_id)));
    REQUIRE(other->delete_node(table_id));
    REQUIRE(eventually([&] { return heard.size() >= 4; }));
    CHECK(heard == Names{"new box", "new in", "#00ff00", "2"});
}

TEST_CASE_FIXTURE(World, "signals stay in order when a slot runs the event loop") {
    std::vector<uint64_t> inserted, heard;
    QObject::connect(G.get(), &DSRGraph::create_node_signal, [&](uint64_t id) {
        QCoreApplication::processEvents();
        heard.push_back(id);
    });
    for (int i = 0; i < 200; i++)
        inserted.push_back(other->insert_node(Node::create<box_node_type>()).value());
    REQUIRE(eventually([&] { return heard.size() >= inserted.size(); }));
    CHECK(heard == inserted);
}

TEST_CASE_FIXTURE(World, "a slot that is connected directly reads, writes and finally destroys the graph") {
    DSR::SignalMode mode = DSR::QT;
    SUBCASE("on the event loop") {}
    SUBCASE("on the signals' thread") { mode = DSR::Queue; }
    auto graph = std::make_unique<DSRGraph>("counter", 30, "", true, 0, mode);
    std::atomic<int> calls = 0;
    std::atomic<bool> destroyed = false;
    QObject::connect(graph.get(), &DSRGraph::update_node_signal, [&](uint64_t id) {
        calls++;
        const int mass = graph->get_attrib_by_name<mass_att>(id).value();
        if (mass < 10)
            return write<mass_att>(*graph, id, mass + 1);
        graph.reset();
        destroyed = true;
    });
    QCoreApplication::processEvents();
    write<mass_att>(*other, table_id, 1);
    REQUIRE(eventually([&] { return destroyed.load(); }));
    CHECK(calls == 10);
    CHECK(G->get_attrib_by_name<mass_att>(table_id) == 10);
}

TEST_CASE_FIXTURE(World, "signals come without an event loop on a thread that Qt does not run") {
    std::promise<uint64_t> deleted;
    auto heard = deleted.get_future();
    std::thread([&] {
        DSRGraph graph("plain", 30);
        QObject::connect(&graph, &DSRGraph::del_node_signal, [&](uint64_t id) { deleted.set_value(id); });
        other->delete_node(table_id);
        heard.wait_for(30s);
    }).join();
    REQUIRE(heard.wait_for(0s) == std::future_status::ready);
    CHECK(heard.get() == table_id);
}

TEST_CASE_FIXTURE(World, "a connection made on another thread is served by the graph's") {
    QThread* served_by = nullptr;
    std::thread([&] {
        QObject::connect(G.get(), &DSRGraph::del_node_signal, [&] { served_by = QThread::currentThread(); });
    }).join();
    REQUIRE(other->delete_node(table_id));
    REQUIRE(eventually([&] { return served_by != nullptr; }));
    CHECK(served_by == G->thread());
}

#include "signals_test.moc"
