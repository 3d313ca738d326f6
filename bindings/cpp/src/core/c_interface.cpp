#include "core/c_interface.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace DSR::detail {
namespace {

/// One huge result must not cost its thread that memory for ever.
constexpr size_t most_scratch_bytes_kept = size_t{32} << 20;

/// From this size on, saving one copy is worth the calls that a pin takes.
constexpr size_t least_bytes_pinned = 32 << 10;

template <size_t Code>
ValType from_c_as(const shmgraph_value& value) {
    using T = TypeOf<Code>;
    if constexpr (std::is_trivially_copyable_v<T>) {
        T fixed;
        std::memcpy(&fixed, std::is_arithmetic_v<T> ? &value.as : value.as.data, sizeof fixed);
        return ValType(std::in_place_index<Code>, fixed);
    } else {
        const auto* first = static_cast<const typename T::value_type*>(value.as.data);
        return ValType(std::in_place_index<Code>, first, first + value.size / sizeof *first);
    }
}

template <size_t... Codes>
constexpr auto converters_by_code(std::index_sequence<Codes...>) {
    return std::array{from_c_as<Codes>...};
}

/// Whether the base holds the very value that an attribute was read from.
bool holds(const shmgraph_record& base, const std::string& name, const shmgraph_field& held) {
    const shmgraph_field* field = find_field(base, held.key);
    return field && field->place == SHMGRAPH_HELD && field->bits == held.bits && name_of(*field) == name;
}

std::optional<ValType> read_pinned(shmgraph_graph graph, uint64_t id, uint32_t key) {
    Buffer& node = scratch();
    shmgraph_value value;
    shmgraph_pin pin;
    if (!found(shmgraph_dsr_identify_node(graph, nullptr, id, &node)) ||
        !found(shmgraph_pin_value(graph, shmgraph_first(&node)->object, key, &value, nullptr, &pin)))
        return std::nullopt;
    const std::unique_ptr<shmgraph_pin, decltype([](shmgraph_pin* held) { shmgraph_unpin(*held); })> unpin(&pin);
    return from_c(value);
}

} // namespace

void throw_last_error() { throw std::runtime_error(shmgraph_last_error()); }

const char* c_string(const std::string& text) {
    if (text.find('\0') != std::string::npos)
        throw std::runtime_error("a name must not contain a NUL character");
    return text.c_str();
}

std::vector<const char*> c_strings(std::span<const std::string> texts) {
    std::vector<const char*> pointers(texts.size());
    std::ranges::transform(texts, pointers.begin(), c_string);
    return pointers;
}

Buffer& scratch() {
    thread_local Buffer buffer;
    if (buffer.capacity > most_scratch_bytes_kept)
        shmgraph_buffer_free(&buffer);
    return buffer;
}

const shmgraph_field* find_field(const shmgraph_record& record, uint32_t key) {
    const auto fields = fields_of(record);
    const auto field = std::ranges::find(fields, key, &shmgraph_field::key);
    return field == fields.end() ? nullptr : &*field;
}

Record adopt(const shmgraph_record& record) {
    const auto release = [](shmgraph_record* copy) {
        if (copy->flags & SHMGRAPH_HOLDS)
            shmgraph_dsr_release(copy);
        ::operator delete(copy);
    };
    auto* copy = static_cast<shmgraph_record*>(std::memcpy(::operator new(record.size), &record, record.size));
    return {copy, release};
}

ValType from_c(const shmgraph_value& value) {
    static constexpr auto converters = converters_by_code(std::make_index_sequence<std::variant_size_v<ValType>>());
    return converters.at(value.type)(value);
}

shmgraph_value to_c(const ValType& value) {
    const auto convert = []<typename T>(const T& v) {
        constexpr auto code = static_cast<uint32_t>(code_of<T>());
        if constexpr (std::is_arithmetic_v<T>) {
            shmgraph_value scalar = shmgraph_uint64(0);
            scalar.type = code;
            scalar.size = sizeof v;
            std::memcpy(&scalar.as, &v, sizeof v);
            return scalar;
        } else {
            return shmgraph_array(code, v.data(), v.size() * sizeof v[0]);
        }
    };
    return std::visit(convert, value);
}

std::optional<ValType> read_attribute(shmgraph_graph graph, uint64_t id, uint32_t key, Types expected) {
    shmgraph_value value;
    if (expected == BYTE_VEC) {
        if (!found(shmgraph_dsr_get_attr(graph, id, key, nullptr, &value)))
            return std::nullopt;
        if (value.type == BYTE_VEC && value.size >= least_bytes_pinned)
            return read_pinned(graph, id, key);
    }
    if (!found(shmgraph_dsr_get_attr(graph, id, key, &scratch(), &value)))
        return std::nullopt;
    return from_c(value);
}

Draft::Draft(const Element& element, Extent extent) : store_(attributes_of(element)) {
    const shmgraph_record* base = extent == on_base ? store_.record_.get() : nullptr;
    if (!base)
        store_.complete_locked();
    attrs_.reserve(store_.map_.size());
    for (const auto& [name, attribute] : std::as_const(store_.map_)) {
        const bool untouched = base && attribute.held_ && holds(*base, name, *attribute.held_);
        const auto value = untouched ? shmgraph_array(SHMGRAPH_DSR_UNTOUCHED, nullptr, 0) : to_c(attribute.value());
        attrs_.push_back({c_string(name), 0, value, static_cast<int64_t>(attribute.timestamp())});
    }
    draft_ = {base, attrs_.data(), attrs_.size(), !store_.complete()};
}

void Draft::rebase(const Buffer& next_base) { store_.record_ = adopt(*shmgraph_first(&next_base)); }

} // namespace DSR::detail
