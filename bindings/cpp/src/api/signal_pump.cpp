#include "api/signal_pump.h"

#include "core/c_interface.h"

#include <QtCore/QAbstractEventDispatcher>
#include <QtCore/QPointer>
#include <QtCore/QScopeGuard>
#include <QtCore/QSocketNotifier>

namespace DSR::detail {
namespace {

/// Between two batches the event loop serves the agent's timers.
constexpr size_t changes_per_batch = 64;

/// Queued connections find types by name. Q_DECLARE_METATYPE would clash with the agents that have their own.
void register_argument_types() {
    qRegisterMetaType<uint64_t>("uint64_t");
    qRegisterMetaType<uint64_t>("std::uint64_t");
    qRegisterMetaType<std::string>("std::string");
    qRegisterMetaType<std::vector<std::string>>("std::vector<std::string>");
    qRegisterMetaType<SignalInfo>("DSR::SignalInfo");
    qRegisterMetaType<Node>("DSR::Node");
    qRegisterMetaType<Edge>("DSR::Edge");
}

std::vector<std::string> field_names(const shmgraph_record& record) {
    std::vector<std::string> names;
    names.reserve(record.field_count);
    for (const shmgraph_field& field : fields_of(record))
        names.emplace_back(name_of(field));
    return names;
}

void emit_signal(DSRGraph& graph, const shmgraph_record& signal) {
    const SignalInfo info{signal.agent};
    const std::string type(type_of(signal));
    switch (static_cast<shmgraph_dsr_signal>(signal.kind)) {
    case SHMGRAPH_DSR_UPDATE_NODE:
        return graph.update_node_signal(signal.id, type, info);
    case SHMGRAPH_DSR_UPDATE_NODE_ATTR:
        return graph.update_node_attr_signal(signal.id, field_names(signal), info);
    case SHMGRAPH_DSR_UPDATE_EDGE:
        return graph.update_edge_signal(signal.from, signal.to, type, info);
    case SHMGRAPH_DSR_UPDATE_EDGE_ATTR:
        return graph.update_edge_attr_signal(signal.from, signal.to, type, field_names(signal), info);
    case SHMGRAPH_DSR_DELETE_EDGE:
        return graph.del_edge_signal(signal.from, signal.to, type, info);
    case SHMGRAPH_DSR_DELETE_NODE:
        return graph.del_node_signal(signal.id, info);
    case SHMGRAPH_DSR_DELETED_NODE:
        return graph.deleted_node_signal(Node(adopt(signal)), info);
    case SHMGRAPH_DSR_DELETED_EDGE:
        return graph.deleted_edge_signal(Edge(adopt(signal)), info);
    case SHMGRAPH_DSR_CREATE_NODE:
        return graph.create_node_signal(signal.id, type, info);
    case SHMGRAPH_DSR_CREATE_EDGE:
        return graph.create_edge_signal(signal.from, signal.to, type, info);
    }
}

} // namespace

struct SignalPump::Watch {
    explicit Watch(DSRGraph* graph) : graph(graph) { check(shmgraph_dsr_watch(graph->shmgraph_handle(), &watcher)); }
    ~Watch() { shmgraph_watcher_close(watcher); }

    /// False once no more signals can come. A graph that has failed says why in the agent's next call.
    bool emit_batch(int64_t timeout_ns) {
        const shmgraph_status status = shmgraph_watcher_next(watcher, timeout_ns, changes_per_batch, &batch);
        if (status != SHMGRAPH_OK)
            return status == SHMGRAPH_TIMEOUT && !stopped;
        for_each_record(batch, [this](const shmgraph_record& signal) {
            if (!stopped)
                emit_signal(*graph, signal);
        });
        return !stopped;
    }

    /// On the graph's thread.
    static void listen(const std::shared_ptr<Watch>& watch, int descriptor) {
        auto* notifier = new QSocketNotifier(descriptor, QSocketNotifier::Read, watch->graph);
        // The connection keeps the watch, and with it the descriptor, until the notifier has left the event loop.
        QObject::connect(notifier, &QSocketNotifier::activated, notifier, [watch, notifier] {
            const QPointer<QSocketNotifier> alive = notifier;
            // A slot that runs the event loop must not be overtaken by later signals.
            notifier->setEnabled(false);
            bool more = true;
            const auto resume = qScopeGuard([&] {
                if (alive)
                    alive->setEnabled(more);
            });
            more = watch->emit_batch(0);
        });
    }

    DSRGraph* const graph;
    shmgraph_watcher watcher = 0;
    Buffer batch;
    std::atomic<bool> stopped = false;
};

SignalPump::SignalPump(DSRGraph* graph, SignalMode mode)
    : graph_(graph), on_event_loop_(mode == QT && QAbstractEventDispatcher::instance()) {
    register_argument_types();
}

void SignalPump::start(bool with_deleted) {
    const std::lock_guard lock(mutex_);
    if (stopped_)
        return;
    if (!watch_) {
        const auto watch = std::make_shared<Watch>(graph_);
        if (on_event_loop_) {
            int descriptor;
            check(shmgraph_watcher_fd(watch->watcher, &descriptor));
            QMetaObject::invokeMethod(graph_, [watch, descriptor] { Watch::listen(watch, descriptor); });
        } else {
            thread_ = std::thread([watch] {
                while (watch->emit_batch(SHMGRAPH_FOREVER)) {
                }
            });
        }
        watch_ = watch;
    }
    if (with_deleted)
        check(shmgraph_dsr_keep_deleted(watch_->watcher));
}

void SignalPump::stop() {
    std::unique_lock lock(mutex_);
    stopped_ = true;
    const auto watch = std::move(watch_);
    std::thread thread = std::move(thread_);
    lock.unlock();

    if (!watch)
        return;
    watch->stopped = true;
    shmgraph_watcher_interrupt(watch->watcher);
    if (thread.get_id() == std::this_thread::get_id())
        thread.detach();
    else if (thread.joinable())
        thread.join();
}

} // namespace DSR::detail
