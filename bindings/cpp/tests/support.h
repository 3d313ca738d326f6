#pragma once

#include <doctest/doctest.h>
#include <dsr/api/dsr_api.h>
#include <shmgraph.h>

using DSR::Attribute;
using DSR::DSRGraph;
using DSR::Edge;
using DSR::Node;
using Floats = std::vector<float>;
using Bytes = std::vector<uint8_t>;
using Names = std::vector<std::string>;

// The nodes of world.json: root > room > (robot > camera, table).
constexpr uint64_t root_id = 1, room_id = 2, robot_id = 3, camera_id = 4, table_id = 5, no_id = 99;
constexpr uint32_t own_agent = 10, other_agent = 20;

/// A folder of its own for the graphs of one test.
struct Sandbox {
    Sandbox() {
        qputenv("SHMGRAPH_DIR", folder.path().toUtf8());
        qputenv("SHMGRAPH_DSR_WAIT", "0");
    }
    std::string path(const char* file) const { return folder.filePath(file).toStdString(); }

    QTemporaryDir folder;
};

/// Two agents on world.json. The segment is verified at the end.
struct World : Sandbox {
    ~World() { CHECK(shmgraph_check(other->shmgraph_handle()) == SHMGRAPH_OK); }

    Node node(uint64_t id) const { return G->get_node(id).value(); }

    template <typename Tag, typename Value>
    static void write(DSRGraph& graph, uint64_t id, Value value) {
        Node copy = graph.get_node(id).value();
        graph.add_or_modify_attrib_local<Tag>(copy, std::move(value));
        REQUIRE(graph.update_node(copy));
    }

    std::shared_ptr<DSRGraph> G = std::make_shared<DSRGraph>(0, "tester", own_agent, WORLD_FILE);
    std::shared_ptr<DSRGraph> other = std::make_shared<DSRGraph>(0, "other", other_agent, "");
};

/// Runs the event loop until the condition holds, for far longer than it should need.
inline bool eventually(const std::function<bool()>& condition) {
    for (const QDeadlineTimer deadline(30s); !condition(); std::this_thread::sleep_for(1ms)) {
        if (deadline.hasExpired())
            return false;
        QCoreApplication::processEvents();
    }
    return true;
}

inline bool near(const Mat::Vector3d& got, const Mat::Vector3d& wanted, double tolerance = 1e-3) {
    const bool close = (got - wanted).norm() < tolerance;
    if (!close)
        MESSAGE("got ", got.x(), " ", got.y(), " ", got.z());
    return close;
}

inline Names names_of(const std::vector<Node>& nodes) {
    Names names;
    for (const Node& node : nodes)
        names.push_back(node.name());
    return names;
}

template <typename T>
std::string printed(const T& value) {
    std::ostringstream out;
    out << value;
    return out.str();
}
