#include "core/c_interface.h"

namespace DSR::detail {

bool register_attribute(std::string_view name, Types code) noexcept {
    uint32_t given = 0;
    return shmgraph_dsr_attr_code(std::string(name).c_str(), code, &given, nullptr) == SHMGRAPH_OK && given == code;
}

bool register_node_type(std::string_view name) noexcept {
    return shmgraph_dsr_register_type(SHMGRAPH_DSR_NODE_TYPE, std::string(name).c_str()) == SHMGRAPH_OK;
}

bool register_edge_type(std::string_view name) noexcept {
    return shmgraph_dsr_register_type(SHMGRAPH_DSR_EDGE_TYPE, std::string(name).c_str()) == SHMGRAPH_OK;
}

Key checked_key(std::string_view name, size_t code) {
    Key key{std::string(name), 0};
    uint32_t given = 0;
    check(shmgraph_dsr_attr_code(c_string(key.name), static_cast<uint32_t>(code), &given, &key.number));
    if (given != code)
        throw_wrong_code(name, given, code);
    return key;
}

} // namespace DSR::detail
