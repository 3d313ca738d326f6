#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace DSR {

class Node;
class Edge;

/// An attribute's value. The index of the alternative is DSR's type code.
using ValType = std::variant<std::string, int32_t, float, std::vector<float>, bool, std::vector<uint8_t>, uint32_t,
                             uint64_t, double, std::vector<uint64_t>, std::array<float, 2>, std::array<float, 3>,
                             std::array<float, 4>, std::array<float, 6>>;
using Value = ValType;

enum Types : uint32_t {
    STRING,
    INT,
    FLOAT,
    FLOAT_VEC,
    BOOL,
    BYTE_VEC,
    UINT,
    UINT64,
    DOUBLE,
    U64_VEC,
    VEC2,
    VEC3,
    VEC4,
    VEC6,
};

namespace detail {

/// T without const, reference or reference_wrapper.
template <typename T>
using Plain = std::remove_cvref_t<std::unwrap_ref_decay_t<T>>;

template <size_t Code>
using TypeOf = std::variant_alternative_t<Code, ValType>;

template <typename T, size_t Code = 0>
consteval size_t code_of() {
    if constexpr (Code == std::variant_size_v<ValType>)
        return std::variant_npos;
    else if constexpr (std::same_as<T, TypeOf<Code>>)
        return Code;
    else
        return code_of<T, Code + 1>();
}

template <typename T>
concept Storable = (code_of<Plain<T>>() != std::variant_npos);

template <typename T>
concept NodeOrEdge = std::same_as<T, Node> || std::same_as<T, Edge>;

template <typename Tag>
concept AttributeTag = Tag::attr_type;

/// Nothing is converted: a double is not a value of a float attribute, nor a literal of a string.
template <typename T, typename Tag>
concept ValueOf = std::same_as < Plain<T>,
typename Tag::value_type > ;

} // namespace detail
} // namespace DSR
