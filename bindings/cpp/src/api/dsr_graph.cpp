// Attaching, and what concerns the graph as a whole.
#include "dsr/api/dsr_graph.h"

#include "api/signal_pump.h"
#include "core/c_interface.h"
#include "dsr/api/dsr_agent_info_api.h"
#include "dsr/api/dsr_camera_api.h"
#include "dsr/api/dsr_inner_eigen_api.h"

#include <QtCore/QMetaMethod>

#include <iostream>
#include <set>

namespace DSR {

using namespace detail;

/// Closes the graph unless the handle has been taken.
struct detail::OpenGraph {
    OpenGraph() = default;
    OpenGraph(OpenGraph&& other) noexcept : handle(std::exchange(other.handle, 0)) {}
    ~OpenGraph() {
        if (handle)
            shmgraph_close(handle);
    }

    shmgraph_graph handle = 0;
};

namespace {

constexpr int64_t await_slice_ns = 1'000'000'000;

/// DSR's calls have no other way to tell what a load has skipped or rounded.
void warn_of_load(shmgraph_graph graph) {
    Buffer warnings;
    check(shmgraph_load_warnings(graph, &warnings));
    for_each_record(warnings, [](const shmgraph_record& warning) { qWarning("%s", shmgraph_record_name(&warning)); });
}

OpenGraph open_shared(const std::string& name, uint32_t id, const std::string& file, int8_t domain_id,
                      shmgraph_strategy strategy) {
    const shmgraph_dsr_settings settings = {c_string(name), c_string(file), id, domain_id, strategy};
    OpenGraph graph;
    check(shmgraph_dsr_open(&settings, &graph.handle));
    warn_of_load(graph.handle);
    shmgraph_status status;
    while ((status = shmgraph_dsr_await(graph.handle, await_slice_ns)) == SHMGRAPH_TIMEOUT) {
    }
    check(status);
    return graph;
}

OpenGraph open_private(shmgraph_graph original, bool copy) {
    OpenGraph graph;
    check(shmgraph_dsr_open_private(original, copy, &graph.handle));
    return graph;
}

uint32_t agent_id_in(shmgraph_graph graph) {
    shmgraph_identity identity;
    check(shmgraph_identify(graph, &scratch(), &identity));
    return identity.agent_id;
}

} // namespace

struct DSRGraph::Attachment {
    OpenGraph graph;
    std::string agent_name;
    SignalMode signal_mode;
    bool is_copy = false;
};

DSRGraph::DSRGraph(Attachment attachment)
    : agent_name_(std::move(attachment.agent_name)), is_copy_(attachment.is_copy),
      signal_pump_(std::make_unique<SignalPump>(this, attachment.signal_mode)) {
    agent_id_ = agent_id_in(attachment.graph.handle);
    handle_.exchange(std::exchange(attachment.graph.handle, 0));
    // Agents install their handlers of SIGINT and SIGTERM before or after this, but before their event loop starts.
    QMetaObject::invokeMethod(this, shmgraph_adopt_signal_handlers, Qt::QueuedConnection);
}

DSRGraph::DSRGraph(const GraphSettings& settings)
    : DSRGraph(Attachment{open_shared(settings.graph_name, settings.agent_id, settings.input_file, settings.domain_id,
                                      settings.sync_mode == SyncMode::LWW ? SHMGRAPH_LWW : SHMGRAPH_MV_REGISTER),
                          settings.graph_name, settings.signal_mode}) {}

DSRGraph::DSRGraph(std::string name, uint32_t id, const std::string& file, bool all_same_host, int8_t domain_id,
                   SignalMode mode)
    : DSRGraph(Attachment{
          open_shared(name, id, file, domain_id, all_same_host ? SHMGRAPH_ANY_STRATEGY : SHMGRAPH_MV_REGISTER), name,
          mode}) {}

DSRGraph::DSRGraph(uint64_t, std::string name, int id, const std::string& file, bool all_same_host, int8_t domain_id,
                   SignalMode mode)
    : DSRGraph(std::move(name), static_cast<uint32_t>(id), file, all_same_host, domain_id, mode) {}

DSRGraph::~DSRGraph() {
    signal_pump_->stop();
    shmgraph_close(handle_);
}

GraphHandle::GraphHandle(const DSRGraph* graph) {
    if (!graph)
        throw std::invalid_argument("the pointer to the DSRGraph is null");
    shared_ = graph->handle_.shared_;
}

std::unique_ptr<DSRGraph> DSRGraph::G_copy() const {
    return std::unique_ptr<DSRGraph>(new DSRGraph(Attachment{open_private(handle_, true), agent_name_, QT, true}));
}

void DSRGraph::reset() {
    OpenGraph graph = open_private(handle_, false);
    signal_pump_->stop();
    graph.handle = handle_.exchange(graph.handle);
}

void DSRGraph::connectNotify(const QMetaMethod& signal) {
    if (signal.enclosingMetaObject() == &staticMetaObject)
        signal_pump_->start(signal.name().startsWith("deleted_"));
}

std::unique_ptr<RT_API> DSRGraph::get_rt_api() { return std::make_unique<RT_API>(this); }

std::unique_ptr<InnerEigenAPI> DSRGraph::get_inner_eigen_api() { return std::make_unique<InnerEigenAPI>(this); }

std::unique_ptr<CameraAPI> DSRGraph::get_camera_api(const Node& camera) {
    return std::make_unique<CameraAPI>(this, camera);
}

void DSRGraph::ignore(const std::vector<std::string>& names) {
    check(shmgraph_dsr_ignore(handle_, c_strings(names).data(), names.size()));
}

void DSRGraph::write_to_json_file(const std::string& file, const std::vector<std::string>& skipped_types) const {
    check(shmgraph_dsr_write_json(handle_, c_string(file), c_strings(skipped_types).data(), skipped_types.size()));
}

void DSRGraph::read_from_json_file(const std::string& file) {
    check(shmgraph_load_json(handle_, c_string(file)));
    warn_of_load(handle_);
}

size_t DSRGraph::size() const {
    shmgraph_stats stats;
    check(shmgraph_stat(handle_, &stats));
    return stats.nodes;
}

std::vector<std::string> DSRGraph::get_connected_agents() const {
    const uint32_t own_id = agent_id_in(handle_);
    Buffer& agents = scratch();
    check(shmgraph_agents(handle_, &agents));
    std::vector<std::string> names;
    for_each_record(agents, [&](const shmgraph_record& agent) {
        if (agent.agent != own_id)
            names.push_back("Participant_" + std::to_string(agent.agent) + " ( " + shmgraph_record_name(&agent) + " )");
    });
    return names;
}

void DSRGraph::print() const {
    for (const Node& node : get_nodes())
        print_node(node);
}

void DSRGraph::print_node(uint64_t id) const {
    if (const auto node = get_node(id))
        print_node(*node);
}

void DSRGraph::print_node(const Node& node) { std::cout << node << std::endl; }

void DSRGraph::print_edge(const Edge& edge) { std::cout << edge << std::endl; }

void DSRGraph::print_RT(uint64_t root) const {
    std::set<uint64_t> seen;
    for (std::vector<uint64_t> pending = {root}; !pending.empty();) {
        const auto node = get_node(pending.back());
        pending.pop_back();
        if (!node || !seen.insert(node->id()).second)
            continue;
        for (const Edge& edge : get_node_edges_by_type(*node, "RT")) {
            print_edge(edge);
            pending.push_back(edge.to());
        }
    }
}

AgentInfoAPI::AgentInfoAPI(DSRGraph* G, uint32_t period_ms) : graph_(G) {
    check(shmgraph_dsr_report_agent(graph_, std::max(period_ms, 1U)));
}

AgentInfoAPI::~AgentInfoAPI() { stopTimer(); }

void AgentInfoAPI::stopTimer() {
    // This fails only if the graph is closed, which has stopped the reports too.
    if (std::exchange(running_, false))
        shmgraph_dsr_report_agent(graph_, 0);
}

} // namespace DSR
