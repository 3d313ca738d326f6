// The methods of DSRGraph that take copies out of the graph and write them back.
#include "core/c_interface.h"
#include "dsr/api/dsr_graph.h"

#include <deque>

namespace DSR {

using namespace detail;

namespace {

/// call(buffer) fills the buffer with one record.
template <NodeOrEdge E, typename Call>
std::optional<E> copy_one(Call call) {
    Buffer& buffer = scratch();
    if (!found(call(&buffer)))
        return std::nullopt;
    return std::optional<E>(std::in_place, adopt(*shmgraph_first(&buffer)));
}

template <NodeOrEdge E, typename Call>
std::vector<E> copy_all(Call call) {
    Buffer& buffer = scratch();
    std::vector<E> copies;
    if (found(call(&buffer))) {
        copies.reserve(buffer.count);
        for_each_record(buffer, [&](const shmgraph_record& record) { copies.emplace_back(adopt(record)); });
    }
    return copies;
}

std::optional<Node> copy_node(shmgraph_graph graph, const char* name, uint64_t id) {
    return copy_one<Node>([&](auto* out) { return shmgraph_dsr_get_node(graph, name, id, out); });
}

std::vector<Node> copy_nodes(shmgraph_graph graph, const char* const* types, size_t count) {
    return copy_all<Node>([&](auto* out) { return shmgraph_dsr_get_nodes(graph, types, count, out); });
}

std::vector<Edge> copy_edges(shmgraph_graph graph, shmgraph_listing listing, uint64_t id, const char* type) {
    return copy_all<Edge>([&](auto* out) { return shmgraph_dsr_get_edges(graph, listing, id, type, out); });
}

/// The record is in the thread's scratch buffer.
const shmgraph_record* identify_node(shmgraph_graph graph, const char* name, uint64_t id) {
    Buffer& buffer = scratch();
    return found(shmgraph_dsr_identify_node(graph, name, id, &buffer)) ? shmgraph_first(&buffer) : nullptr;
}

} // namespace

std::vector<std::optional<ValType>> AttributeMethods::read_attributes(uint64_t id,
                                                                      std::span<const uint32_t> keys) const {
    std::vector<std::optional<ValType>> values(keys.size());
    Buffer& buffer = scratch();
    if (!found(shmgraph_dsr_get_attrs(handle_, id, keys.data(), keys.size(), &buffer)))
        return values;
    for (size_t i = 0; i < keys.size(); i++) {
        if (const shmgraph_field* field = find_field(*shmgraph_first(&buffer), keys[i]))
            values[i] = from_c(shmgraph_field_value(field));
    }
    return values;
}

std::optional<Node> DSRGraph::get_node(const std::string& name) const { return copy_node(handle_, c_string(name), 0); }

std::optional<Node> DSRGraph::get_node(uint64_t id) const { return copy_node(handle_, nullptr, id); }

std::optional<Node> DSRGraph::get_node_root() const { return copy_node(handle_, "root", 0); }

std::optional<Node> DSRGraph::get_parent_node(const Node& node) const {
    const auto parent = get_parent_id(node);
    return parent ? get_node(*parent) : std::nullopt;
}

std::vector<Node> DSRGraph::get_nodes() const { return copy_nodes(handle_, nullptr, 0); }

std::vector<Node> DSRGraph::get_nodes_by_type(const std::string& type) const {
    const char* only = c_string(type);
    return copy_nodes(handle_, &only, 1);
}

std::vector<Node> DSRGraph::get_nodes_by_types(const std::vector<std::string>& types) const {
    return types.empty() ? std::vector<Node>() : copy_nodes(handle_, c_strings(types).data(), types.size());
}

std::map<uint64_t, Node> DSRGraph::getCopy() const {
    std::map<uint64_t, Node> nodes;
    for (Node& node : get_nodes())
        nodes.emplace_hint(nodes.end(), node.id(), std::move(node));
    return nodes;
}

std::optional<uint64_t> DSRGraph::get_id_from_name(const std::string& name) const {
    const shmgraph_record* node = identify_node(handle_, c_string(name), 0);
    return node ? std::optional(node->id) : std::nullopt;
}

std::optional<std::string> DSRGraph::get_name_from_id(uint64_t id) const {
    const shmgraph_record* node = identify_node(handle_, nullptr, id);
    return node ? std::optional(std::string(name_of(*node))) : std::nullopt;
}

bool DSRGraph::empty(uint64_t id) const { return identify_node(handle_, nullptr, id) == nullptr; }

std::optional<int32_t> DSRGraph::get_node_level(const Node& node) { return get_attrib_by_name<level_att>(node); }

std::optional<uint64_t> DSRGraph::get_parent_id(const Node& node) { return get_attrib_by_name<parent_att>(node); }

std::string DSRGraph::get_node_type(const Node& node) { return node.type(); }

std::optional<uint64_t> DSRGraph::insert_node(Node& node) { return insert(node, nullptr); }

std::optional<uint64_t> DSRGraph::insert_node_with_id(Node& node) {
    const uint64_t id = node.id();
    return insert(node, &id);
}

std::optional<uint64_t> DSRGraph::insert(Node& node, const uint64_t* keep_id) {
    std::deque<Draft> edge_drafts;
    std::vector<shmgraph_dsr_new_edge> edges;
    for (const auto& [key, edge] : node.fano()) {
        const shmgraph_dsr_draft* draft = edge_drafts.emplace_back(edge, Draft::whole).get();
        edges.push_back({key.first, c_string(key.second), draft->attrs, draft->count});
    }

    Draft draft(node);
    Buffer& inserted = scratch();
    const shmgraph_status status =
        shmgraph_dsr_insert_node(handle_, keep_id, c_string(node.name()), c_string(node.type()), draft.get(),
                                 edges.data(), edges.size(), &inserted);
    if (status == SHMGRAPH_EXISTS)
        return std::nullopt;
    check(status);
    draft.rebase(inserted);
    node.id(shmgraph_first(&inserted)->id);
    node.name() = name_of(*shmgraph_first(&inserted));
    return node.id();
}

bool DSRGraph::update_node(const Node& node) {
    Draft draft(node);
    Buffer& next_base = scratch();
    if (!found(shmgraph_dsr_update_node(handle_, node.id(), c_string(node.name()), draft.get(), &next_base)))
        return false;
    draft.rebase(next_base);
    return true;
}

bool DSRGraph::delete_node(const std::string& name) {
    return found(shmgraph_dsr_delete_node(handle_, c_string(name), 0));
}

bool DSRGraph::delete_node(uint64_t id) { return found(shmgraph_dsr_delete_node(handle_, nullptr, id)); }

bool DSRGraph::delete_node(const Node& node) { return delete_node(node.id()); }

std::optional<Edge> DSRGraph::get_edge(uint64_t from, uint64_t to, const std::string& type) const {
    return copy_one<Edge>(
        [&](auto* out) { return shmgraph_dsr_get_edge(handle_, nullptr, from, nullptr, to, c_string(type), out); });
}

std::optional<Edge> DSRGraph::get_edge(const std::string& from, const std::string& to, const std::string& type) const {
    return copy_one<Edge>([&](auto* out) {
        return shmgraph_dsr_get_edge(handle_, c_string(from), 0, c_string(to), 0, c_string(type), out);
    });
}

std::optional<Edge> DSRGraph::get_edge(const Node& from, const std::string& to, const std::string& type) const {
    const auto id = get_id_from_name(to);
    return id ? get_edge(from, *id, type) : std::nullopt;
}

std::optional<Edge> DSRGraph::get_edge(const Node& from, uint64_t to, const std::string& type) {
    return edges_of(from).find(to, type);
}

std::optional<EdgeMap> DSRGraph::get_edges(uint64_t id) const {
    auto node = get_node(id);
    return node ? std::optional(std::move(node->fano())) : std::nullopt;
}

std::vector<Edge> DSRGraph::get_edges_by_type(const std::string& type) const {
    return copy_edges(handle_, SHMGRAPH_EDGES, 0, c_string(type));
}

std::vector<Edge> DSRGraph::get_edges_to_id(uint64_t id) const {
    return copy_edges(handle_, SHMGRAPH_EDGES_IN, id, nullptr);
}

std::vector<Edge> DSRGraph::get_node_edges_by_type(const Node& node, const std::string& type) {
    std::vector<Edge> edges;
    for (const auto& [key, edge] : node.fano()) {
        if (key.second == type)
            edges.push_back(edge);
    }
    return edges;
}

bool DSRGraph::insert_or_assign_edge(const Edge& edge) {
    Draft draft(edge);
    Buffer& next_base = scratch();
    if (!found(
            shmgraph_dsr_assign_edge(handle_, edge.from(), edge.to(), c_string(edge.type()), draft.get(), &next_base)))
        return false;
    draft.rebase(next_base);
    return true;
}

bool DSRGraph::delete_edge(uint64_t from, uint64_t to, const std::string& type) {
    return found(shmgraph_dsr_delete_edge(handle_, nullptr, from, nullptr, to, c_string(type)));
}

bool DSRGraph::delete_edge(const std::string& from, const std::string& to, const std::string& type) {
    return found(shmgraph_dsr_delete_edge(handle_, c_string(from), 0, c_string(to), 0, c_string(type)));
}

} // namespace DSR
