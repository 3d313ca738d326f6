#pragma once

#include <chrono>
#include <cstdint>

/// Nanoseconds since the Unix epoch.
inline uint64_t get_unix_timestamp() {
    const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
    return static_cast<uint64_t>(std::chrono::duration_cast<std::chrono::nanoseconds>(since_epoch).count());
}
