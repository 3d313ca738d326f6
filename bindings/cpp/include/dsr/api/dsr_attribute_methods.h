#pragma once

#include "dsr/api/dsr_graph_handle.h"
#include "dsr/core/types/user_types.h"

#include <cstring>
#include <span>
#include <tuple>

namespace DSR::detail {

/// The methods of DSRGraph that read and write attributes. Those that end in _local change only the copy.
/// A read throws std::runtime_error if the stored type is not the tag's.
class AttributeMethods {
public:
    /// A reference in the result points into the element.
    template <AttributeTag Tag, NodeOrEdge E>
    static std::optional<typename Tag::read_type> get_attrib_by_name(const E& element) {
        if constexpr (std::is_arithmetic_v<typename Tag::read_type>) {
            uint64_t bits;
            if (!attributes_of(element).read_scalar(key_of<Tag>(), Tag::code, bits))
                return std::nullopt;
            typename Tag::read_type scalar;
            std::memcpy(&scalar, &bits, sizeof scalar);
            return scalar;
        } else {
            const Attribute* attribute = attributes_of(element).find(key_of<Tag>().name);
            return attribute ? get_attrib_by_name<Tag>(*attribute) : std::nullopt;
        }
    }

    template <AttributeTag Tag>
    static std::optional<typename Tag::read_type> get_attrib_by_name(const Attribute& attribute) {
        expect<Tag>(attribute.selected());
        return std::get<Tag::code>(attribute.value());
    }

    template <AttributeTag Tag>
    std::optional<typename Tag::value_type> get_attrib_by_name(uint64_t id) const {
        return take<Tag>(read_attribute(handle_, id, key_of<Tag>().number, Tag::code));
    }

    /// The values are of one instant.
    template <AttributeTag... Tags>
    std::tuple<std::optional<typename Tags::value_type>...> get_attribs_by_name(uint64_t id) const {
        auto values = read_attributes(id, std::array<uint32_t, sizeof...(Tags)>{key_of<Tags>().number...});
        auto value = values.begin();
        return {take<Tags>(std::move(*value++))...};
    }

    template <NodeOrEdge E, AttributeTag... Tags>
    static std::tuple<std::optional<typename Tags::value_type>...> get_attribs_by_name(const E& element) {
        return {std::optional<typename Tags::value_type>(get_attrib_by_name<Tags>(element))...};
    }

    template <AttributeTag Tag, NodeOrEdge E>
    static std::optional<uint64_t> get_attrib_timestamp(const E& element) {
        return get_attrib_timestamp_by_name(element, key_of<Tag>().name);
    }

    template <NodeOrEdge E>
    static std::optional<uint64_t> get_attrib_timestamp_by_name(const E& element, const std::string& name) {
        const Attribute* attribute = attributes_of(element).find(name);
        return attribute ? std::optional(attribute->timestamp()) : std::nullopt;
    }

    template <AttributeTag Tag, NodeOrEdge E, ValueOf<Tag> V>
    void add_or_modify_attrib_local(E& element, V&& value) const {
        assign(element, key_of<Tag>(), std::forward<V>(value));
    }

    /// False if the attribute is already there.
    template <AttributeTag Tag, NodeOrEdge E, ValueOf<Tag> V>
    bool add_attrib_local(E& element, V&& value) const {
        return assign_if(false, element, key_of<Tag>(), std::forward<V>(value));
    }

    template <AttributeTag Tag, NodeOrEdge E>
    bool add_attrib_local(E& element, const Attribute& attribute) const {
        expect<Tag>(attribute.selected());
        return add_attrib_local<Tag>(element, std::get<Tag::code>(attribute.value()));
    }

    /// False if the attribute is not there.
    template <AttributeTag Tag, NodeOrEdge E, ValueOf<Tag> V>
    bool modify_attrib_local(E& element, V&& value) const {
        return assign_if(true, element, key_of<Tag>(), std::forward<V>(value));
    }

    template <AttributeTag Tag, NodeOrEdge E>
    static bool remove_attrib_local(E& element) {
        return remove_attrib_local(element, key_of<Tag>().name);
    }

    template <NodeOrEdge E>
    static bool remove_attrib_local(E& element, const std::string& name) {
        return element.attrs().erase(name) > 0;
    }

    // These throw std::runtime_error if the name has another type. A new name takes that of the value.
    template <NodeOrEdge E, Storable V>
    void runtime_checked_add_or_modify_attrib_local(E& element, const std::string& name, V&& value) const {
        assign(element, checked_key(name, code_of<Plain<V>>()), std::forward<V>(value));
    }

    template <NodeOrEdge E, Storable V>
    bool runtime_checked_add_attrib_local(E& element, const std::string& name, V&& value) const {
        return assign_if(false, element, checked_key(name, code_of<Plain<V>>()), std::forward<V>(value));
    }

    template <NodeOrEdge E, Storable V>
    bool runtime_checked_modify_attrib_local(E& element, const std::string& name, V&& value) const {
        return assign_if(true, element, checked_key(name, code_of<Plain<V>>()), std::forward<V>(value));
    }

protected:
    GraphHandle handle_;
    uint32_t agent_id_ = 0;

private:
    template <AttributeTag Tag>
    static void expect(size_t code) {
        if (code != Tag::code)
            throw_wrong_code(Tag::attr_name, code, Tag::code);
    }

    template <AttributeTag Tag>
    static std::optional<typename Tag::value_type> take(std::optional<ValType>&& value) {
        if (!value)
            return std::nullopt;
        expect<Tag>(value->index());
        return std::get<Tag::code>(std::move(*value));
    }

    template <Storable V>
    void assign(Element& element, const Key& key, V&& value) const {
        ValType stored(std::in_place_type<Plain<V>>, std::forward<V>(value));
        attributes_of(element).set(key.name, Attribute(std::move(stored), get_unix_timestamp(), agent_id_));
    }

    template <Storable V>
    bool assign_if(bool present, Element& element, const Key& key, V&& value) const {
        if ((attributes_of(element).find(key.name) != nullptr) != present)
            return false;
        assign(element, key, std::forward<V>(value));
        return true;
    }

    std::vector<std::optional<ValType>> read_attributes(uint64_t id, std::span<const uint32_t> keys) const;
};

} // namespace DSR::detail
