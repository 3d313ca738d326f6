#include "specificworker.h"

namespace {

const std::string camera_name = "observer_camera";
constexpr int columns = 640, rows = 480, channels = 3, focal = 500;

} // namespace

void SpecificWorker::setParams(const ParameterList& params) {
    agent_name = params.at("agent_name");
    agent_id = std::stoi(params.at("agent_id"));
    dsr_input_file = params.at("dsr_input_file");
    tree_view = params.at("tree_view") == "true";
    graph_view = params.at("graph_view") == "true";
    qscene_2d_view = params.at("2d_view") == "true";
    osg_3d_view = params.at("3d_view") == "true";
}

void SpecificWorker::initialize(int period) {
    G = std::make_shared<DSR::DSRGraph>(0, agent_name, agent_id, dsr_input_file);
    rt = G->get_rt_api();
    inner_eigen = G->get_inner_eigen_api();
    agent_info = std::make_unique<DSR::AgentInfoAPI>(G.get());

    connect(G.get(), &DSR::DSRGraph::update_node_signal, this, &SpecificWorker::modify_node_slot);
    connect(G.get(), &DSR::DSRGraph::update_edge_signal, this, &SpecificWorker::modify_edge_slot);
    connect(G.get(), &DSR::DSRGraph::del_node_signal, this, &SpecificWorker::del_node_slot, Qt::QueuedConnection);

    create_viewer();
    insert_camera();
    for (const DSR::Node& camera : G->get_nodes_by_type("rgbd"))
        observe(camera.id());
    timer.start(period);
}

void SpecificWorker::create_viewer() {
    using opts = DSR::DSRViewer::view;
    int current_opts = 0;
    opts main = opts::none;
    if (tree_view)
        current_opts = current_opts | opts::tree;
    if (graph_view) {
        current_opts = current_opts | opts::graph;
        main = opts::graph;
    }
    if (qscene_2d_view)
        current_opts = current_opts | opts::scene;
    if (osg_3d_view)
        current_opts = current_opts | opts::osg;
    graph_viewer = std::make_unique<DSR::DSRViewer>(this, G, current_opts, main);
    setWindowTitle(QString::fromStdString(agent_name + "-") + QString::number(agent_id));

    graph_viewer->add_custom_widget_to_dock("Cameras", &custom_widget);
    if (auto* widget_2d = qobject_cast<DSR::QScene2dViewer*>(graph_viewer->get_widget(opts::scene))) {
        widget_2d->set_draw_axis(true);
        connect(widget_2d, &DSR::QScene2dViewer::mouse_left_click, this, [this](QPointF target) {
            if (auto root = G->get_node_root())
                rt->insert_or_assign_edge_RT(*root, camera_id, {float(target.x()), float(target.y()), 1}, {0, 0, 0});
        });
    }
}

void SpecificWorker::insert_camera() {
    G->delete_node(camera_name); // of an earlier run
    DSR::Node camera = DSR::Node::create<rgbd_node_type>(camera_name);
    G->add_or_modify_attrib_local<cam_rgb_width_att>(camera, columns);
    G->add_or_modify_attrib_local<cam_rgb_height_att>(camera, rows);
    G->add_or_modify_attrib_local<cam_rgb_depth_att>(camera, channels);
    G->add_or_modify_attrib_local<cam_rgb_focalx_att>(camera, focal);
    G->add_or_modify_attrib_local<cam_rgb_focaly_att>(camera, focal);
    camera_id = G->insert_node(camera).value();

    DSR::Node root = G->get_node_root().value();
    rt->insert_or_assign_edge_RT(root, camera_id, {1, 0, 1}, {0, 0, M_PI_2});
}

void SpecificWorker::compute() {
    if (auto camera = G->get_node(camera_id); camera.has_value()) {
        // A ramp that moves by one byte with each frame.
        std::vector<std::uint8_t> image(columns * rows * channels);
        std::iota(image.begin(), image.end(), frame++);
        G->add_or_modify_attrib_local<cam_rgb_att>(camera.value(), std::move(image));
        G->update_node(camera.value());
    }
    custom_widget.setText(QString("%1 other cameras").arg(observed.size()));
    graph_viewer->set_external_hz(1000.F / timer.interval());
}

void SpecificWorker::observe(std::uint64_t id) {
    const auto node = G->get_node(id);
    if (!node.has_value() || node->type() != "rgbd" || id == camera_id)
        return;
    const auto image = G->get_attrib_by_name<cam_rgb_att>(node.value());
    const auto position = inner_eigen->transform(camera_name, node->name());
    if (!image.has_value() || image.value().get().empty() || !position.has_value())
        return;

    const std::vector<std::uint8_t>& bytes = image.value().get();
    const float brightness = std::accumulate(bytes.begin(), bytes.end(), 0.0) / bytes.size();
    const Eigen::Vector3f seen_at = position->cast<float>();
    DSR::Edge report = DSR::Edge::create<looking_at_edge_type>(camera_id, id);
    G->add_or_modify_attrib_local<brightness_att>(report, brightness);
    G->add_or_modify_attrib_local<looking_at_translation_att>(report, std::vector(seen_at.begin(), seen_at.end()));
    G->insert_or_assign_edge(report);
    if (observed.emplace(id, node->name()).second)
        std::cout << node->name() << " has come" << std::endl;
}

void SpecificWorker::modify_node_slot(std::uint64_t id, const std::string& type) {
    if (type == "rgbd")
        observe(id);
}

void SpecificWorker::modify_edge_slot(std::uint64_t, std::uint64_t to, const std::string& type) {
    if (type == "RT")
        observe(to);
}

void SpecificWorker::del_node_slot(std::uint64_t id) {
    if (const auto gone = observed.extract(id))
        std::cout << gone.mapped() << " has gone" << std::endl;
}
