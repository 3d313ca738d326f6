#pragma once

#include "dsr/api/dsr_attribute_methods.h"
#include "dsr/api/dsr_graph_settings.h"

#include <QtCore/QObject>

namespace DSR {

class CameraAPI;
class InnerEigenAPI;
class RT_API;

namespace detail {
class SignalPump;
struct OpenGraph;
} // namespace detail

struct SignalInfo {
    uint32_t agent_id = 0; ///< The agent that made the change.
};

/// An agent's attachment to the graph. Any thread may call it, and so may a slot.
/// What is missing gives false or nothing. Any other failure throws std::runtime_error and changes nothing.
class DSRGraph : public QObject, public detail::AttributeMethods {
    Q_OBJECT

public:
    explicit DSRGraph(const GraphSettings& settings);
    /// The file is loaded if the graph is empty. Without all_same_host, a new graph is one that can span hosts.
    DSRGraph(std::string name, uint32_t id, const std::string& file = {}, bool all_same_host = true,
             int8_t domain_id = 0, SignalMode mode = QT);
    /// root is ignored, as in DSR.
    DSRGraph(uint64_t root, std::string name, int id, const std::string& file = {}, bool all_same_host = true,
             int8_t domain_id = 0, SignalMode mode = QT);
    ~DSRGraph() override;

    std::optional<Node> get_node(const std::string& name) const;
    std::optional<Node> get_node(uint64_t id) const;
    std::optional<Node> get_node_root() const;
    std::optional<Node> get_parent_node(const Node& node) const;
    std::vector<Node> get_nodes() const;
    std::vector<Node> get_nodes_by_type(const std::string& type) const;
    std::vector<Node> get_nodes_by_types(const std::vector<std::string>& types) const;
    std::map<uint64_t, Node> getCopy() const;
    std::optional<uint64_t> get_id_from_name(const std::string& name) const;
    std::optional<std::string> get_name_from_id(uint64_t id) const;
    static std::optional<int32_t> get_node_level(const Node& node);
    static std::optional<uint64_t> get_parent_id(const Node& node);
    static std::string get_node_type(const Node& node);

    /// Gives the node a new id, and a new name if its own is empty or taken.
    std::optional<uint64_t> insert_node(Node& node);
    std::optional<uint64_t> insert_node(Node&& node) { return insert_node(node); }
    /// Gives nothing if the node's id is taken.
    std::optional<uint64_t> insert_node_with_id(Node& node);
    std::optional<uint64_t> insert_node_with_id(Node&& node) { return insert_node_with_id(node); }
    /// Writes the attributes that were changed or removed in this copy. Throws if it is renamed or was deleted.
    bool update_node(const Node& node);
    bool delete_node(const std::string& name);
    bool delete_node(uint64_t id);
    bool delete_node(const Node& node);

    std::optional<Edge> get_edge(uint64_t from, uint64_t to, const std::string& type) const;
    std::optional<Edge> get_edge(const std::string& from, const std::string& to, const std::string& type) const;
    std::optional<Edge> get_edge(const Node& from, const std::string& to, const std::string& type) const;
    static std::optional<Edge> get_edge(const Node& from, uint64_t to, const std::string& type);
    std::optional<detail::EdgeMap> get_edges(uint64_t id) const;
    std::vector<Edge> get_edges_by_type(const std::string& type) const;
    std::vector<Edge> get_edges_to_id(uint64_t id) const;
    static std::vector<Edge> get_node_edges_by_type(const Node& node, const std::string& type);

    /// A copy of the edge writes what was changed in it. A new Edge replaces all the attributes.
    bool insert_or_assign_edge(const Edge& edge);
    bool delete_edge(uint64_t from, uint64_t to, const std::string& type);
    bool delete_edge(const std::string& from, const std::string& to, const std::string& type);

    std::unique_ptr<RT_API> get_rt_api();
    std::unique_ptr<InnerEigenAPI> get_inner_eigen_api();
    std::unique_ptr<CameraAPI> get_camera_api(const Node& camera);

    /// Leaves these attributes out of this agent's copies and signals.
    template <detail::AttributeTag... Tags>
    void set_ignored_attributes() {
        ignore({std::string(Tags::attr_name)...});
    }

    /// The float and byte lists of nodes of the skipped types are written empty.
    void write_to_json_file(const std::string& file, const std::vector<std::string>& skipped_types = {}) const;
    void read_from_json_file(const std::string& file);

    /// The number of nodes.
    size_t size() const;
    /// Whether there is no node with this id.
    bool empty(uint64_t id) const;
    uint64_t get_agent_id() const { return agent_id_; }
    std::string get_agent_name() const { return agent_name_; }
    /// The other agents, each as "Participant_ID ( NAME )".
    std::vector<std::string> get_connected_agents() const;

    /// A copy of the graph that no other agent sees.
    std::unique_ptr<DSRGraph> G_copy() const;
    bool is_copy() const { return is_copy_; }
    /// Leaves the shared graph as it is, for an empty one that no other agent sees.
    void reset();
    /// Has nothing to do: the graph keeps no list of deleted ids, and insert_node_with_id can use one again at once.
    void clear_deleted() {}

    // These write to standard output.
    void print() const;
    void print_node(uint64_t id) const;
    static void print_node(const Node& node);
    static void print_edge(const Edge& edge);
    void print_RT(uint64_t root) const;

    /// Not in DSR: the handle for the calls of shmgraph.h, such as transactions and images without a copy.
    uint64_t shmgraph_handle() const { return handle_; }

Q_SIGNALS:
    void update_node_signal(uint64_t id, const std::string& type, DSR::SignalInfo info = {});
    void update_node_attr_signal(uint64_t id, const std::vector<std::string>& names, DSR::SignalInfo info = {});
    void update_edge_signal(uint64_t from, uint64_t to, const std::string& type, DSR::SignalInfo info = {});
    void update_edge_attr_signal(uint64_t from, uint64_t to, const std::string& type,
                                 const std::vector<std::string>& names, DSR::SignalInfo info = {});
    void del_edge_signal(uint64_t from, uint64_t to, const std::string& type, DSR::SignalInfo info = {});
    void del_node_signal(uint64_t id, DSR::SignalInfo info = {});
    void deleted_node_signal(const DSR::Node& node, DSR::SignalInfo info = {});
    void deleted_edge_signal(const DSR::Edge& edge, DSR::SignalInfo info = {});
    void create_node_signal(uint64_t id, const std::string& type, DSR::SignalInfo info = {});
    void create_edge_signal(uint64_t from, uint64_t to, const std::string& type, DSR::SignalInfo info = {});

protected:
    void connectNotify(const QMetaMethod& signal) override;

private:
    friend class detail::GraphHandle;

    struct Attachment;
    explicit DSRGraph(Attachment attachment);

    std::optional<uint64_t> insert(Node& node, const uint64_t* keep_id);
    void ignore(const std::vector<std::string>& names);

    std::string agent_name_;
    bool is_copy_;
    std::unique_ptr<detail::SignalPump> signal_pump_;
};

} // namespace DSR
