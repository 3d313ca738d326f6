// Times DSR's calls on the reference graph, and compares each with DSR's own time, scaled by the floor.
// An argument picks the rows whose names contain it.
#include <dsr/api/dsr_api.h>

REGISTER_TYPE(count, uint32_t, false)
REGISTER_TYPE(speed, float, false)
REGISTER_TYPE(load, double, false)
REGISTER_TYPE(visible, bool, false)
REGISTER_TYPE(moving, bool, false)
REGISTER_TYPE(position, std::reference_wrapper<const std::vector<float>>, false)
REGISTER_TYPE(weight, float, false)
REGISTER_TYPE(rank, int32_t, false)

namespace {

using Clock = std::chrono::steady_clock;
using DSR::Edge;
using DSR::Node;

/// The floor of the runs in which DSR (cortex 95a5200, g++ -O3, one agent) was timed.
constexpr double dsr_floor_ns = 26;
constexpr double round_ns = 1e6;

constexpr size_t node_count = 1000, stride = 387, chain_length = 8, rounds = 101;
const std::vector<std::string> types = {"box", "ball", "cup", "mug", "bowl", "dish", "fork", "knife", "spoon", "vase"};

template <typename T>
void keep(const T& value) {
    asm volatile("" : : "r"(&value) : "memory");
}

template <typename Work>
double time_ns(size_t calls, Work& work) {
    const auto start = Clock::now();
    for (size_t i = 0; i < calls; i++)
        work();
    return std::chrono::duration<double, std::nano>(Clock::now() - start).count() / static_cast<double>(calls);
}

double median(std::vector<double> samples) {
    std::ranges::sort(samples);
    return samples[samples.size() / 2];
}

class Table {
public:
    explicit Table(std::string filter) : filter_(std::move(filter)) {
        std::printf("%-46s %10s %8s %10s %8s %7s\n", "", "ns", "floor", "DSR ns", "faster", "wanted");
    }

    template <typename Work>
    void row(const std::string& name, double dsr_ns, int wanted, Work work) const {
        print_row(name, dsr_ns, wanted, [&](size_t calls) { return time_ns(calls, work); });
    }

    /// Times each call of the work alone, which adds one reading of the clock to it.
    template <typename Prepare, typename Work>
    void row_after(const std::string& name, double dsr_ns, int wanted, Prepare prepare, Work work) const {
        print_row(name, dsr_ns, wanted, [&](size_t calls) {
            double total = 0;
            for (size_t i = 0; i < calls; i++) {
                prepare();
                total += time_ns(1, work);
            }
            return total / static_cast<double>(calls);
        });
    }

private:
    /// Rounds of the work and of the floor alternate, so that both meet the same drift of the machine.
    void print_row(const std::string& name, double dsr_ns, int wanted,
                   const std::function<double(size_t)>& time_calls) const {
        if (name.find(filter_) == std::string::npos)
            return;
        std::atomic<int64_t> word = 0;
        auto clock_and_cas = [&] {
            int64_t old = word.load();
            word.compare_exchange_strong(old, Clock::now().time_since_epoch().count());
        };
        const size_t calls = 1 + static_cast<size_t>(round_ns / time_calls(200));
        std::vector<double> times, floors;
        for (size_t round = 0; round < rounds; round++) {
            times.push_back(time_calls(calls));
            floors.push_back(time_ns(20'000, clock_and_cas));
        }
        const double ns = median(times), floor = median(floors);
        std::printf("%-46s %10.0f %8.1f", name.c_str(), ns, floor);
        if (dsr_ns > 0)
            std::printf(" %10.0f %7.1fx", dsr_ns, dsr_ns * floor / dsr_floor_ns / ns);
        if (wanted > 0)
            std::printf(" %6dx", wanted);
        std::puts("");
    }

    std::string filter_;
};

/// 1,000 nodes, each with 10 attributes and 3 edges of 2 attributes.
struct Reference {
    explicit Reference(int8_t domain) : G("bench", 1, "", true, domain) {
        for (size_t i = 0; i < node_count; i++) {
            names.push_back("object_" + std::to_string(i));
            ids.push_back(insert_node(names.back(), types[i % types.size()]));
        }
        for (size_t i = 0; i < node_count; i++) {
            size_t offset = 1;
            for (const char* type : {"in", "has", "is_near"}) {
                Edge edge(ids[(i * stride + offset) % node_count], ids[i], type, 1);
                G.add_or_modify_attrib_local<weight_att>(edge, 1.F);
                G.add_or_modify_attrib_local<rank_att>(edge, 2);
                G.insert_or_assign_edge(edge);
                offset += 131;
            }
        }
    }

    uint64_t insert_node(const std::string& name, const std::string& type) {
        Node node(1, type);
        node.name(name);
        G.add_or_modify_attrib_local<level_att>(node, 0);
        G.add_or_modify_attrib_local<count_att>(node, 2U);
        G.add_or_modify_attrib_local<parent_att>(node, uint64_t{0});
        G.add_or_modify_attrib_local<speed_att>(node, 4.F);
        G.add_or_modify_attrib_local<load_att>(node, 5.0);
        G.add_or_modify_attrib_local<visible_att>(node, true);
        G.add_or_modify_attrib_local<moving_att>(node, false);
        G.add_or_modify_attrib_local<color_att>(node, "SteelBlue"s);
        G.add_or_modify_attrib_local<state_att>(node, "idle"s);
        G.add_or_modify_attrib_local<position_att>(node, std::vector{1.F, 2.F, 3.F});
        return G.insert_node(node).value();
    }

    size_t next() { return at = (at + stride) % node_count; }
    float new_value() { return static_cast<float>(++writes % 1'000'003); }

    DSR::DSRGraph G;
    std::vector<uint64_t> ids;
    std::vector<std::string> names;
    size_t at = 0, writes = 0;
};

void time_nodes(const Table& table) {
    Reference world(1);
    auto& G = world.G;
    table.row("get_node + change + update_node", 23'000, 5, [&] {
        auto node = G.get_node(world.ids[world.next()]);
        G.add_or_modify_attrib_local<speed_att>(node.value(), world.new_value());
        keep(G.update_node(node.value()));
    });
    table.row("attribute by node id", 1'200, 5,
              [&] { keep(G.get_attrib_by_name<speed_att>(world.ids[world.next()]).value()); });
    table.row("get_node by id", 3'000, 2, [&] { keep(G.get_node(world.ids[world.next()]).value()); });
    table.row("get_node by name", 3'000, 2, [&] { keep(G.get_node(world.names[world.next()]).value()); });
    table.row("get_nodes_by_type, 100 nodes", 362'000, 2,
              [&] { keep(G.get_nodes_by_type(types[world.next() % types.size()]).at(99)); });
    table.row("get_node, read a number and a string", 3'000, 0, [&] {
        const auto node = G.get_node(world.ids[world.next()]);
        keep(G.get_attrib_by_name<speed_att>(node.value()).value());
        keep(G.get_attrib_by_name<color_att>(node.value()).value());
    });
    table.row("get_node, take attrs() and fano()", 3'000, 0, [&] {
        const auto node = G.get_node(world.ids[world.next()]);
        keep(node.value().attrs().size() + node.value().fano().size());
    });
    const std::vector<Edge> edges = G.get_edges_by_type("has");
    table.row("get_edge + change + insert_or_assign_edge", 0, 0, [&] {
        const Edge& known = edges[world.next()];
        auto edge = G.get_edge(known.from(), known.to(), "has");
        G.add_or_modify_attrib_local<weight_att>(edge.value(), world.new_value());
        keep(G.insert_or_assign_edge(edge.value()));
    });
    table.row("insert_or_assign_edge, replacing an edge", 0, 0, [&] {
        const Edge& known = edges[world.next()];
        Edge edge = Edge::create<has_edge_type>(known.from(), known.to());
        G.add_or_modify_attrib_local<weight_att>(edge, world.new_value());
        G.add_or_modify_attrib_local<rank_att>(edge, 2);
        keep(G.insert_or_assign_edge(edge));
    });
    table.row("get_node, no such name", 0, 0, [&] { keep(G.get_node("nobody")); });
    table.row("insert_node + delete_node", 23'000 + 50'000, 0,
              [&] { keep(G.delete_node(world.insert_node("extra", "box"))); });
}

void time_poses(const Table& table) {
    Reference world(2);
    const auto rt = world.G.get_rt_api();
    const auto inner = world.G.get_inner_eigen_api();

    // The nodes form chains of 8 RT edges under one root. Node i is chain_length - i % chain_length edges deep.
    const Node root = world.G.get_node(world.insert_node("root", "root")).value();
    std::vector<Node> parents(node_count);
    for (size_t i = node_count; i-- > 0;) {
        parents[i] = (i + 1) % chain_length == 0 ? root : world.G.get_node(world.ids[i + 1]).value();
        rt->insert_or_assign_edge_RT(parents[i], world.ids[i], {1, 2, 3}, {0.1F, 0.2F, 0.3F});
    }
    const auto move = [&](size_t i) {
        const float x = world.new_value();
        rt->insert_or_assign_edge_RT(parents[i], world.ids[i], {x, 2, 3}, {0.1F, 0.2F, x * 1e-6F});
    };
    const auto transform = [&](size_t i) {
        keep(inner->get_transformation_matrix(root.name(), world.names[i - i % chain_length]).value());
    };
    table.row("pose write", 15'000, 10, [&] { move(world.next()); });
    table.row_after(
        "transform over 8 edges, after a change", 42'000, 50, [&] { move(world.next()); },
        [&] { transform(world.at); });
    rt->HISTORY_SIZE = 5;
    for (size_t i = 0; i < node_count; i++)
        move(i);
    table.row("pose write, with a history of 5", 15'000, 10, [&] { move(world.next()); });
    table.row_after(
        "transform after a change, with a history of 5", 42'000, 50, [&] { move(world.next()); },
        [&] { transform(world.at); });
    table.row("get_node of a root with 125 RT edges", 0, 0, [&] { keep(world.G.get_node_root().value()); });
    table.row("transform over 8 edges, unchanged", 0, 0, [&] { transform(world.next()); });
}

void time_images(const Table& table) {
    DSR::DSRGraph G("bench", 1, "", true, 3);
    std::vector<uint8_t> image(640 * 480 * 3, 1);
    Node camera = Node::create<rgbd_node_type>("camera");
    G.add_or_modify_attrib_local<cam_rgb_att>(camera, image);
    const uint64_t id = G.insert_node(camera).value();
    table.row("640x480x3: one plain copy", 0, 0, [&] { keep(std::vector(image)); });
    table.row("640x480x3: get_node + change + update_node", 0, 0, [&] {
        auto node = G.get_node(id);
        image.front()++;
        G.add_or_modify_attrib_local<cam_rgb_att>(node.value(), image);
        keep(G.update_node(node.value()));
    });
    table.row("640x480x3: get_node, image unread", 0, 0, [&] { keep(G.get_node(id).value()); });
    table.row("640x480x3: get_node, image read", 0, 0,
              [&] { keep(G.get_attrib_by_name<cam_rgb_att>(G.get_node(id).value()).value().get().back()); });
    table.row("640x480x3: attribute by node id", 0, 0, [&] { keep(G.get_attrib_by_name<cam_rgb_att>(id).value()); });
}

void time_cameras(const Table& table) {
    DSR::DSRGraph G("bench", 1, "", true, 4);
    const std::vector<float> depth(640 * 480, 2);
    const auto* bytes = reinterpret_cast<const uint8_t*>(depth.data());
    Node node = Node::create<rgbd_node_type>("camera");
    G.add_or_modify_attrib_local<cam_depth_att>(node, std::vector(bytes, bytes + depth.size() * sizeof(float)));
    for (const std::string stream : {"cam_rgb_", "cam_depth_"}) {
        for (const auto& [name, value] : {std::pair{"width", 640}, {"height", 480}, {"focalx", 500}, {"focaly", 500}})
            G.runtime_checked_add_attrib_local(node, stream + name, value);
    }
    G.insert_node(node);
    const auto camera = G.get_camera_api(node);
    table.row("640x480: get_depth_image", 0, 0, [&] { keep(camera->get_depth_image().value()); });
    table.row("640x480: get_pointcloud", 0, 0, [&] { keep(camera->get_pointcloud().value()); });
    table.row("project one point", 0, 0, [&] { keep(camera->project({1, 2, 3})); });
}

void time_signals(const Table& table) {
    for (const DSR::SignalMode mode : {DSR::QT, DSR::Queue}) {
        DSR::DSRGraph writer("writer", 1, "", true, 5), reader("reader", 2, "", true, 5, mode);
        Node node = Node::create<box_node_type>();
        writer.insert_node(node);
        int32_t sent = 0;
        std::atomic<int32_t> heard = 0;
        QObject::connect(&reader, &DSR::DSRGraph::update_node_attr_signal, [&] { heard++; });
        table.row(mode == DSR::QT ? "update_node to a slot, by the event loop" : "update_node to a slot, by Queue", 0,
                  0, [&] {
                      writer.add_or_modify_attrib_local<rank_att>(node, ++sent);
                      writer.update_node(node);
                      while (heard < sent)
                          QCoreApplication::processEvents(mode == DSR::QT ? QEventLoop::WaitForMoreEvents
                                                                          : QEventLoop::AllEvents);
                  });
    }
}

} // namespace

int main(int argc, char** argv) {
    const QCoreApplication application(argc, argv);
    const QTemporaryDir folder("/dev/shm/dsr_bench");
    qputenv("SHMGRAPH_DIR", folder.path().toUtf8());
    qputenv("SHMGRAPH_DSR_WAIT", "0");
    const Table table(argc > 1 ? argv[1] : "");
    time_nodes(table);
    time_poses(table);
    time_images(table);
    time_cameras(table);
    time_signals(table);
}
