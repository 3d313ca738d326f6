// Publishes a camera of its own, and reports where each other camera is and how bright its image.
#pragma once

#include "dsr/api/dsr_api.h"
#include "dsr/gui/dsr_gui.h"
#include "genericworker.h"

REGISTER_TYPE(brightness, float, false)

class SpecificWorker : public GenericWorker {
    Q_OBJECT

public:
    void setParams(const ParameterList& params) override;

public slots:
    void initialize(int period) override;
    void compute() override;

private:
    void create_viewer();
    void insert_camera();
    void observe(std::uint64_t id);

    void modify_node_slot(std::uint64_t id, const std::string& type);
    void modify_edge_slot(std::uint64_t from, std::uint64_t to, const std::string& type);
    void del_node_slot(std::uint64_t id);

    // DSR graph
    std::shared_ptr<DSR::DSRGraph> G;
    std::unique_ptr<DSR::RT_API> rt;
    std::unique_ptr<DSR::InnerEigenAPI> inner_eigen;
    std::unique_ptr<DSR::AgentInfoAPI> agent_info;

    // DSR params
    std::string agent_name;
    int agent_id = 0;
    std::string dsr_input_file;
    bool tree_view = false;
    bool graph_view = false;
    bool qscene_2d_view = false;
    bool osg_3d_view = false;

    // DSR graph viewer
    std::unique_ptr<DSR::DSRViewer> graph_viewer;
    QLabel custom_widget;

    std::uint64_t camera_id = 0;
    std::uint8_t frame = 0;
    std::map<std::uint64_t, std::string> observed;
};
