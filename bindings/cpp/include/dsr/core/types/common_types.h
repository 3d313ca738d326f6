#pragma once

#include "dsr/core/traits.h"

#include <atomic>
#include <memory>
#include <ostream>

struct shmgraph_field;

namespace DSR {
namespace detail {
class AttributeStore;
class Draft;
[[noreturn]] void throw_wrong_code(std::string_view what, size_t has, size_t wanted);
} // namespace detail

/// A value, with the time (Unix ns) and the agent of its last write.
class Attribute {
public:
    Attribute() = default;
    Attribute(ValType value, uint64_t timestamp, uint32_t agent_id)
        : value_(std::move(value)), timestamp_(timestamp), agent_id_(agent_id) {}
    Attribute(const Attribute& other);
    Attribute(Attribute&& other) noexcept;
    Attribute& operator=(const Attribute& other);
    Attribute& operator=(Attribute&& other) noexcept;

    uint64_t timestamp() const { return timestamp_; }
    void timestamp(uint64_t timestamp) { timestamp_ = timestamp; }
    uint32_t agent_id() const { return agent_id_; }
    void agent_id(uint32_t agent_id) { agent_id_ = agent_id; }

    /// The type code.
    size_t selected() const;

    const ValType& value() const {
        if (unread_.load(std::memory_order_acquire))
            read_held();
        return value_;
    }
    ValType& value() {
        std::as_const(*this).value();
        held_.reset();
        return value_;
    }
    void value(ValType value) {
        value_ = std::move(value);
        unread_.store(false, std::memory_order_relaxed);
        held_.reset();
    }

    // Reading another type than the attribute has throws std::runtime_error. Setting changes the type.
#define DSR_ACCESSORS(name, code)                                                                                      \
    const detail::TypeOf<code>& name() const { return std::get<code>(expect(code).value()); }                          \
    detail::TypeOf<code>& name() { return expect(code), std::get<code>(value()); }                                     \
    void name(detail::TypeOf<code> v) { value(ValType(std::in_place_index<code>, std::move(v))); }
    DSR_ACCESSORS(str, STRING)
    DSR_ACCESSORS(dec, INT)
    DSR_ACCESSORS(fl, FLOAT)
    DSR_ACCESSORS(float_vec, FLOAT_VEC)
    DSR_ACCESSORS(bl, BOOL)
    DSR_ACCESSORS(byte_vec, BYTE_VEC)
    DSR_ACCESSORS(uint, UINT)
    DSR_ACCESSORS(uint64, UINT64)
    DSR_ACCESSORS(dob, DOUBLE)
    DSR_ACCESSORS(u64_vec, U64_VEC)
    DSR_ACCESSORS(vec2, VEC2)
    DSR_ACCESSORS(vec3, VEC3)
    DSR_ACCESSORS(vec4, VEC4)
    DSR_ACCESSORS(vec6, VEC6)
#undef DSR_ACCESSORS

    // Comparisons look at the values alone.
    bool operator==(const Attribute& other) const;
    std::partial_ordering operator<=>(const Attribute& other) const;

private:
    friend class detail::AttributeStore;
    friend class detail::Draft;

    const Attribute& expect(Types code) const {
        if (selected() != code)
            detail::throw_wrong_code("the attribute", selected(), code);
        return *this;
    }
    void read_held() const;

    mutable ValType value_;
    uint64_t timestamp_ = 0;
    uint32_t agent_id_ = 0;
    /// A large list stays in the graph until it is first read. held_ is dropped as soon as value_ may differ from it.
    mutable std::atomic<bool> unread_ = false;
    std::shared_ptr<const shmgraph_field> held_;
};

std::ostream& operator<<(std::ostream& out, const Attribute& attribute);

} // namespace DSR
