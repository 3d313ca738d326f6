#include "core/c_interface.h"

#include <tuple>

namespace DSR {
namespace {

const std::string& known_type(shmgraph_dsr_word word, const std::string& type) {
    detail::check(shmgraph_dsr_check_type(word, detail::c_string(type)));
    return type;
}

void print_attributes(std::ostream& out, const detail::Element& element, const char* indent) {
    for (const auto& [name, attribute] : element.attrs())
        out << '\n' << indent << name << ": " << attribute;
}

void print_edge(std::ostream& out, const Edge& edge, const char* indent) {
    out << "Edge " << edge.type() << " from " << edge.from() << " to " << edge.to();
    print_attributes(out, edge, indent);
}

} // namespace

detail::Element::Element(std::string_view type, uint32_t agent_id, AttributeMap attrs)
    : type_(type), agent_id_(agent_id), attributes_(std::move(attrs)) {}

detail::Element::Element(Record record)
    : type_(type_of(*record)), agent_id_(record->agent), attributes_(std::move(record)) {}

Edge::Edge(detail::Record record) : Element(record), from_(record->from), to_(record->to) {}

Edge::Edge(uint64_t to, uint64_t from, const std::string& type, uint32_t agent_id)
    : Edge(to, from, type, {}, agent_id) {}

Edge::Edge(uint64_t to, uint64_t from, const std::string& type, detail::AttributeMap attrs, uint32_t agent_id)
    : Element(known_type(SHMGRAPH_DSR_EDGE_TYPE, type), agent_id, std::move(attrs)), from_(from), to_(to) {}

Edge::Edge(std::string_view type, uint64_t from, uint64_t to, detail::AttributeMap attrs)
    : Element(type, 0, std::move(attrs)), from_(from), to_(to) {}

void Edge::type(std::string type) { type_ = known_type(SHMGRAPH_DSR_EDGE_TYPE, type); }

bool Edge::operator==(const Edge& other) const { return (*this <=> other) == 0 && attrs() == other.attrs(); }

std::weak_ordering Edge::operator<=>(const Edge& other) const {
    return std::tie(to_, from_, type_) <=> std::tie(other.to_, other.from_, other.type_);
}

Node::Node(detail::Record record)
    : Element(record), id_(record->id), name_(detail::name_of(*record)), edges_(std::move(record)) {}

Node::Node(uint64_t agent_id, const std::string& type) : Node(type, static_cast<uint32_t>(agent_id), {}, {}) {}

Node::Node(const std::string& type, uint32_t agent_id, detail::AttributeMap attrs, detail::EdgeMap fano)
    : Element(known_type(SHMGRAPH_DSR_NODE_TYPE, type), agent_id, std::move(attrs)), edges_(std::move(fano)) {}

Node::Node(std::string_view type, std::string name, detail::AttributeMap attrs, detail::EdgeMap fano)
    : Element(type, 0, std::move(attrs)), name_(std::move(name)), edges_(std::move(fano)) {}

bool Node::operator==(const Node& other) const {
    return id_ == other.id_ && type_ == other.type_ && name_ == other.name_ && attrs() == other.attrs() &&
           fano() == other.fano();
}

std::ostream& operator<<(std::ostream& out, const Edge& edge) {
    print_edge(out, edge, "  ");
    return out;
}

std::ostream& operator<<(std::ostream& out, const Node& node) {
    out << "Node " << node.name() << " (" << node.type() << ", id " << node.id() << ')';
    print_attributes(out, node, "  ");
    for (const auto& [key, edge] : node.fano())
        print_edge(out << "\n  ", edge, "    ");
    return out;
}

} // namespace DSR
