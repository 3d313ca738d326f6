#pragma once

#include "dsr/api/dsr_graph.h"

#include <thread>

namespace DSR::detail {

/// Emits a graph's signals one at a time, in order, and with no lock held. It watches the graph from the first
/// connection on, so an agent that connects nothing pays nothing.
class SignalPump {
public:
    SignalPump(DSRGraph* graph, SignalMode mode);

    /// Any thread may call these, and so may a slot.
    void start(bool with_deleted);
    /// For good. Unless a slot calls it, it waits for the slot that the pump's own thread is running.
    void stop();

private:
    struct Watch;

    DSRGraph* graph_;
    const bool on_event_loop_;

    std::mutex mutex_;
    bool stopped_ = false;
    std::shared_ptr<Watch> watch_; ///< Shared with whoever is emitting, since a slot may destroy the graph.
    std::thread thread_;
};

} // namespace DSR::detail
