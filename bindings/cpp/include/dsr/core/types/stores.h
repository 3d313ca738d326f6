// What a Node or Edge keeps its attributes and edges in. DSR hands both out as a std::map, and filling those maps is
// most of what a copy costs. So a copy keeps the C library's flat record, and unpacks only what is asked for.
// As with a plain map, any number of threads may read one copy.
#pragma once

#include "dsr/core/types/common_types.h"
#include "dsr/core/types/type_checking/type_checker.h"

#include <map>
#include <mutex>
#include <optional>

struct shmgraph_record;

namespace DSR::detail {

using AttributeMap = std::map<std::string, Attribute>;
using EdgeMap = std::map<std::pair<uint64_t, std::string>, Edge>;

using Record = std::shared_ptr<const shmgraph_record>;

/// A map that starts as a record. Store::unpack_rest() adds what the map lacks.
template <typename Store, typename Map>
class LazyMap {
public:
    LazyMap() = default;
    explicit LazyMap(Record record) : record_(std::move(record)) {}
    explicit LazyMap(Map map) : map_(std::move(map)), complete_(true) {}
    LazyMap(const LazyMap& other) {
        const std::lock_guard lock(other.mutex_);
        record_ = other.record_;
        map_ = other.map_;
        complete_.store(other.complete(), std::memory_order_relaxed);
    }
    LazyMap(LazyMap&& other) noexcept
        : record_(std::move(other.record_)), map_(std::move(other.map_)), complete_(other.complete()) {}

    LazyMap& operator=(LazyMap other) {
        const bool handed_out = complete();
        record_ = std::move(other.record_);
        map_ = std::move(other.map_);
        complete_.store(other.complete(), std::memory_order_relaxed);
        // Whoever has a reference to the map must find all of the new contents in it.
        if (handed_out)
            all();
        return *this;
    }

    Map& all() const {
        if (!complete()) {
            const std::lock_guard lock(mutex_);
            complete_locked();
        }
        return map_;
    }

protected:
    bool complete() const { return complete_.load(std::memory_order_acquire); }
    void complete_locked() const {
        if (!complete() && record_)
            static_cast<const Store*>(this)->unpack_rest();
        complete_.store(true, std::memory_order_release);
    }

    mutable std::mutex mutex_; ///< Guards record_, and map_ until it is complete.
    mutable Record record_;
    mutable Map map_; ///< Until it is complete, an overlay on the record.
    mutable std::atomic<bool> complete_ = false;
};

/// Its record is also the base against which a write finds what the caller has changed.
class AttributeStore : public LazyMap<AttributeStore, AttributeMap> {
public:
    using LazyMap::LazyMap;

    /// Null if there is none. The pointer is as stable as one into a std::map.
    const Attribute* find(const std::string& name) const;
    /// Copies the 8 bytes of a number or bool without unpacking it. Throws std::runtime_error if it has another code.
    bool read_scalar(const Key& key, Types code, uint64_t& bits) const;
    void set(const std::string& name, Attribute attribute);

private:
    friend LazyMap;
    friend class Draft;

    Attribute unpack(const shmgraph_field& field) const;
    void unpack_rest() const;
};

class EdgeStore : public LazyMap<EdgeStore, EdgeMap> {
public:
    using LazyMap::LazyMap;

    std::optional<Edge> find(uint64_t to, const std::string& type) const;

private:
    friend LazyMap;

    void unpack_rest() const;
};

/// Reads an attribute from the graph, with no copy of its node. `expected` only chooses the fastest way.
std::optional<ValType> read_attribute(uint64_t graph, uint64_t id, uint32_t key, Types expected);

} // namespace DSR::detail
