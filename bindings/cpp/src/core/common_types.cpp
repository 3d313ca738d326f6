#include "core/c_interface.h"

#include <stdexcept>

namespace DSR {
namespace {

/// Held only to hand a value over, never while one is copied.
std::mutex held_value_mutex;

template <Types Code>
ValType read_list(const shmgraph_field& field) {
    using List = detail::TypeOf<Code>;
    List list(field.size / sizeof(typename List::value_type));
    detail::check(shmgraph_dsr_read_held(&field, list.data()));
    return list;
}

} // namespace

void detail::throw_wrong_code(std::string_view what, size_t has, size_t wanted) {
    static constexpr std::array names = {"STRING", "INT",    "FLOAT",   "FLOAT_VEC", "BOOL", "BYTE_VEC", "UINT",
                                         "UINT64", "DOUBLE", "U64_VEC", "VEC2",      "VEC3", "VEC4",     "VEC6"};
    throw std::runtime_error(std::string(what) + " has the type " + names.at(has) + ", not " + names.at(wanted));
}

Attribute::Attribute(const Attribute& other)
    : timestamp_(other.timestamp_), agent_id_(other.agent_id_), unread_(other.unread_.load()), held_(other.held_) {
    if (!unread_)
        value_ = other.value_;
}

Attribute::Attribute(Attribute&& other) noexcept { *this = std::move(other); }

Attribute& Attribute::operator=(const Attribute& other) { return *this = Attribute(other); }

Attribute& Attribute::operator=(Attribute&& other) noexcept {
    if (this == &other)
        return *this;
    value_ = std::move(other.value_);
    timestamp_ = other.timestamp_;
    agent_id_ = other.agent_id_;
    held_ = std::move(other.held_);
    unread_.store(other.unread_.load(std::memory_order_relaxed), std::memory_order_relaxed);
    other.unread_.store(false, std::memory_order_relaxed);
    return *this;
}

size_t Attribute::selected() const { return held_ ? held_->type : value_.index(); }

void Attribute::read_held() const {
    ValType list = held_->type == BYTE_VEC    ? read_list<BYTE_VEC>(*held_)
                   : held_->type == FLOAT_VEC ? read_list<FLOAT_VEC>(*held_)
                                              : read_list<U64_VEC>(*held_);
    const std::lock_guard lock(held_value_mutex);
    if (unread_) {
        value_ = std::move(list);
        unread_ = false;
    }
}

bool Attribute::operator==(const Attribute& other) const { return value() == other.value(); }

std::partial_ordering Attribute::operator<=>(const Attribute& other) const { return value() <=> other.value(); }

std::ostream& operator<<(std::ostream& out, const Attribute& attribute) {
    const auto print = [&out]<typename T>(const T& value) {
        if constexpr (std::same_as<T, bool>) {
            out << (value ? "true" : "false");
        } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
            out << value;
        } else {
            out << '[';
            for (size_t i = 0; i < value.size(); i++)
                out << (i == 0 ? "" : ", ") << +value[i];
            out << ']';
        }
    };
    std::visit(print, attribute.value());
    return out;
}

} // namespace DSR
