#pragma once

#include "dsr/core/traits.h"

#include <string_view>

namespace DSR::detail {

/// A string literal as a template argument.
template <size_t Size>
struct Name {
    consteval Name(const char (&literal)[Size]) {
        for (size_t i = 0; i < Size; i++)
            text[i] = literal[i];
    }
    constexpr std::string_view view() const { return {text, Size - 1}; }

    char text[Size] = {};
};

/// Read is what get_attrib_by_name gives: the value's type, or a reference_wrapper of it.
template <Name name, Storable Read>
struct AttributeName {
    static constexpr bool attr_type = true;
    static constexpr std::string_view attr_name = name.view();
    using read_type = Read;
    using value_type = Plain<Read>;
    static constexpr auto code = static_cast<Types>(code_of<value_type>());
};

template <Name name, typename Read, bool>
using RegisteredAttributeName = AttributeName<name, Read>;

template <Name name>
struct NodeTypeName {
    static constexpr bool node_type = true;
    static constexpr std::string_view attr_name = name.view();
};

template <Name name>
struct EdgeTypeName {
    static constexpr bool edge_type = true;
    static constexpr std::string_view attr_name = name.view();
};

// These run before main, where an exception would end the process. So they give false if the name is refused,
// and the first use of the name throws.
bool register_attribute(std::string_view name, Types code) noexcept;
bool register_node_type(std::string_view name) noexcept;
bool register_edge_type(std::string_view name) noexcept;

/// An attribute's name, with the C library's number for it.
struct Key {
    std::string name;
    uint32_t number;
};

/// Throws std::runtime_error unless the name has this code. A new name takes it.
Key checked_key(std::string_view name, size_t code);

template <AttributeTag Tag>
const Key& key_of() {
    // Never destroyed, since the destructor of a global agent may still use it.
    static const Key* key = new Key(checked_key(Tag::attr_name, Tag::code));
    return *key;
}

} // namespace DSR::detail

#define DSR_JOIN_EXPANDED(a, b) a##b
#define DSR_JOIN(a, b) DSR_JOIN_EXPANDED(a, b)
#define DSR_BEFORE_MAIN(call) [[maybe_unused]] static const bool DSR_JOIN(dsr_registered_, __COUNTER__) = call;

// A tag is an alias, so an agent may register a name that the vocabulary has since gained, with the same type.

/// REGISTER_TYPE(name, read type, ignored bool) declares name_att.
#define REGISTER_TYPE(name, ...)                                                                                       \
    using name##_att = ::DSR::detail::RegisteredAttributeName<#name, __VA_ARGS__>;                                     \
    DSR_BEFORE_MAIN(::DSR::detail::register_attribute(#name, name##_att::code))

#define REGISTER_NODE_TYPE(name)                                                                                       \
    using name##_node_type = ::DSR::detail::NodeTypeName<#name>;                                                       \
    DSR_BEFORE_MAIN(::DSR::detail::register_node_type(#name))

#define REGISTER_EDGE_TYPE(name)                                                                                       \
    using name##_edge_type = ::DSR::detail::EdgeTypeName<#name>;                                                       \
    DSR_BEFORE_MAIN(::DSR::detail::register_edge_type(#name))
