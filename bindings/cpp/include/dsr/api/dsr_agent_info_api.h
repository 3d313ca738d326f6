#pragma once

#include "dsr/api/dsr_graph_handle.h"

namespace DSR {

/// Keeps a node of type `agent` up to date with this agent's load. The node goes when the agent does.
class AgentInfoAPI {
public:
    explicit AgentInfoAPI(DSRGraph* G, uint32_t period_ms = 1000);
    AgentInfoAPI(const AgentInfoAPI&) = delete;
    AgentInfoAPI& operator=(const AgentInfoAPI&) = delete;
    ~AgentInfoAPI();

    void stopTimer();
    bool isRunning() const { return running_; }

private:
    detail::GraphHandle graph_;
    bool running_ = true;
};

} // namespace DSR
