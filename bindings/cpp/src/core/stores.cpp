#include "core/c_interface.h"

#include <cstring>

namespace DSR::detail {
namespace {

/// Beyond this the map is filled, or a loop over a hub's edges would take quadratic time.
constexpr uint32_t most_edges_scanned = 64;

/// The edge gets a record of its own, so that it does not keep the node's images.
Edge unpack_edge(const shmgraph_record& nested) {
    if (nested.flags & SHMGRAPH_HOLDS)
        check(shmgraph_dsr_retain(&nested));
    return Edge(adopt(nested));
}

} // namespace

Attribute AttributeStore::unpack(const shmgraph_field& field) const {
    const bool held = field.place == SHMGRAPH_HELD;
    Attribute attribute(held ? ValType() : from_c(shmgraph_field_value(&field)), static_cast<uint64_t>(field.time),
                        field.author);
    if (held) {
        attribute.held_ = {record_, &field};
        attribute.unread_ = true;
    }
    return attribute;
}

void AttributeStore::unpack_rest() const {
    auto next = map_.begin();
    for (const shmgraph_field& field : fields_of(*record_)) {
        while (next != map_.end() && next->first < name_of(field))
            ++next;
        if (next == map_.end() || next->first != name_of(field))
            map_.emplace_hint(next, name_of(field), unpack(field));
    }
}

const Attribute* AttributeStore::find(const std::string& name) const {
    const std::lock_guard lock(mutex_);
    if (const auto entry = map_.find(name); entry != map_.end())
        return &entry->second;
    if (complete() || !record_)
        return nullptr;
    const shmgraph_field* field = shmgraph_find_field(record_.get(), c_string(name));
    return field ? &map_.emplace(name, unpack(*field)).first->second : nullptr;
}

bool AttributeStore::read_scalar(const Key& key, Types code, uint64_t& bits) const {
    const std::lock_guard lock(mutex_);
    shmgraph_value value;
    if (const auto entry = map_.find(key.name); entry != map_.end()) {
        value = to_c(std::as_const(entry->second).value());
    } else {
        const shmgraph_field* field = complete() || !record_ ? nullptr : find_field(*record_, key.number);
        if (!field)
            return false;
        value = shmgraph_field_value(field);
    }
    if (value.type != code)
        throw_wrong_code(key.name, value.type, code);
    std::memcpy(&bits, &value.as, sizeof bits);
    return true;
}

void AttributeStore::set(const std::string& name, Attribute attribute) {
    map_.insert_or_assign(name, std::move(attribute));
}

void EdgeStore::unpack_rest() const {
    const shmgraph_record& node = *record_;
    for_each_record(shmgraph_nested(&node), node.nested_count, [this](const shmgraph_record& edge) {
        map_.emplace(EdgeMap::key_type(edge.to, type_of(edge)), unpack_edge(edge));
    });
}

std::optional<Edge> EdgeStore::find(uint64_t to, const std::string& type) const {
    if (complete() || !record_ || record_->nested_count > most_edges_scanned) {
        const auto entry = all().find({to, type});
        return entry == map_.end() ? std::nullopt : std::optional(entry->second);
    }
    const shmgraph_record* edge = shmgraph_nested(record_.get());
    for (uint32_t i = 0; i < record_->nested_count; i++, edge = shmgraph_next(edge)) {
        if (edge->to == to && type_of(*edge) == type)
            return unpack_edge(*edge);
    }
    return std::nullopt;
}

} // namespace DSR::detail
