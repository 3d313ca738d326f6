#pragma once

#include "dsr/core/types/stores.h"
#include "dsr/core/types/type_checking/dsr_attr_name.h"
#include "dsr/core/types/type_checking/dsr_edge_type.h"
#include "dsr/core/types/type_checking/dsr_node_type.h"
#include "dsr/core/utils.h"

namespace DSR {
namespace detail {

/// What nodes and edges have in common.
class Element {
public:
    const std::string& type() const { return type_; }
    std::string& type() { return type_; }

    uint32_t agent_id() const { return agent_id_; }
    void agent_id(uint32_t agent_id) { agent_id_ = agent_id; }

    const AttributeMap& attrs() const { return attributes_.all(); }
    AttributeMap& attrs() { return attributes_.all(); }
    void attrs(AttributeMap attrs) { attributes_.all() = std::move(attrs); }

    friend const AttributeStore& attributes_of(const Element& element) { return element.attributes_; }
    friend AttributeStore& attributes_of(Element& element) { return element.attributes_; }

protected:
    Element() = default;
    Element(std::string_view type, uint32_t agent_id, AttributeMap attrs);
    explicit Element(Record record);

    std::string type_;
    uint32_t agent_id_ = 0;
    AttributeStore attributes_;
};

} // namespace detail

/// A private copy of an edge.
class Edge : public detail::Element {
public:
    Edge() = default;
    explicit Edge(detail::Record record);
    // As in DSR these take the destination first, and throw std::runtime_error for an unknown type.
    Edge(uint64_t to, uint64_t from, const std::string& type, uint32_t agent_id);
    Edge(uint64_t to, uint64_t from, const std::string& type, detail::AttributeMap attrs, uint32_t agent_id);

    template <typename Tag>
    requires Tag::edge_type static Edge create(uint64_t from, uint64_t to, detail::AttributeMap attrs = {}) {
        return Edge(Tag::attr_name, from, to, std::move(attrs));
    }

    uint64_t from() const { return from_; }
    void from(uint64_t from) { from_ = from; }
    uint64_t to() const { return to_; }
    void to(uint64_t to) { to_ = to; }

    using Element::type;
    /// Throws std::runtime_error for an unknown type.
    void type(std::string type);

    /// Ignores agent_id.
    bool operator==(const Edge& other) const;
    /// By destination, origin and type.
    std::weak_ordering operator<=>(const Edge& other) const;

private:
    Edge(std::string_view type, uint64_t from, uint64_t to, detail::AttributeMap attrs);

    uint64_t from_ = 0;
    uint64_t to_ = 0;
};

/// A private copy of a node, with the edges that leave it.
class Node : public detail::Element {
public:
    Node() = default;
    explicit Node(detail::Record record);
    // These throw std::runtime_error for an unknown type.
    Node(uint64_t agent_id, const std::string& type);
    Node(const std::string& type, uint32_t agent_id, detail::AttributeMap attrs, detail::EdgeMap fano);

    template <typename Tag>
    requires Tag::node_type static Node create(std::string name = {}) { return create<Tag>({}, {}, std::move(name)); }
    template <typename Tag>
    requires Tag::node_type static Node create(detail::AttributeMap attrs, detail::EdgeMap fano,
                                               std::string name = {}) {
        return Node(Tag::attr_name, std::move(name), std::move(attrs), std::move(fano));
    }

    uint64_t id() const { return id_; }
    void id(uint64_t id) { id_ = id; }

    const std::string& name() const { return name_; }
    std::string& name() { return name_; }
    void name(std::string name) { name_ = std::move(name); }

    using Element::type;
    void type(std::string type) { type_ = std::move(type); }

    /// The edges that leave the node, by destination and type.
    const detail::EdgeMap& fano() const { return edges_.all(); }
    detail::EdgeMap& fano() { return edges_.all(); }
    void fano(detail::EdgeMap fano) { edges_.all() = std::move(fano); }

    friend const detail::EdgeStore& edges_of(const Node& node) { return node.edges_; }

    /// Ignores agent_id.
    bool operator==(const Node& other) const;
    /// By id.
    std::weak_ordering operator<=>(const Node& other) const { return id_ <=> other.id_; }

private:
    Node(std::string_view type, std::string name, detail::AttributeMap attrs, detail::EdgeMap fano);

    uint64_t id_ = 0;
    std::string name_;
    detail::EdgeStore edges_;
};

std::ostream& operator<<(std::ostream& out, const Edge& edge);
std::ostream& operator<<(std::ostream& out, const Node& node);

} // namespace DSR
