#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace DSR {

class DSRGraph;

namespace detail {

/// The C library's handle of a DSRGraph. It follows a reset(), and once the graph is gone its use is an exception.
class GraphHandle {
public:
    GraphHandle() : shared_(std::make_shared<std::atomic<uint64_t>>(0)) {}
    /// Throws std::invalid_argument for a null graph.
    explicit GraphHandle(const DSRGraph* graph);

    operator uint64_t() const { return shared_->load(std::memory_order_acquire); }
    uint64_t exchange(uint64_t handle) { return shared_->exchange(handle); }

private:
    std::shared_ptr<std::atomic<uint64_t>> shared_;
};

} // namespace detail
} // namespace DSR
