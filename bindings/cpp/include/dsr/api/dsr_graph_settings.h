#pragma once

#include <cstdint>
#include <string>

namespace DSR {

/// Which thread emits a graph's signals.
enum SignalMode {
    QT,    ///< The graph's own thread, from its event loop. On a thread that Qt does not run, as Queue.
    Queue, ///< A thread that does nothing else, so that no event loop is needed.
};

/// The strategy of a graph that this agent creates.
enum struct SyncMode {
    CRDT, ///< graph.MVRegister, which can span hosts.
    LWW,  ///< graph.LWW, for one host.
};

/// DSR's settings, in DSR's order and spelling. Those of its threads, transport and log have no effect.
struct GraphSettings {
    enum struct LOGLEVEL : uint8_t { DEBUGL, INFOL, WARNINGL, ERRORL };

    uint32_t agent_id = 0;
    int theradpool_threads = 5;
    int attribute_threadpool_threads = 1;
    std::string graph_name = {}; ///< The agent's name. It is domain_id that selects the graph.
    std::string input_file = {};
    std::string dds_configuration_file = {};
    bool same_host = false;
    LOGLEVEL log_level = LOGLEVEL::INFOL;
    int8_t domain_id = 0;
    SignalMode signal_mode = QT;
    SyncMode sync_mode = SyncMode::CRDT;
};

} // namespace DSR
