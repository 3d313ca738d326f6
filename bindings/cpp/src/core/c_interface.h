// Between DSR's types and those of the C library. Not installed.
#pragma once

#include "dsr/core/types/user_types.h"

#include <shmgraph_dsr.h>

#include <span>

namespace DSR::detail {

/// Throws std::runtime_error with the C library's message.
[[noreturn]] void throw_last_error();

inline void check(shmgraph_status status) {
    if (status != SHMGRAPH_OK)
        throw_last_error();
}

/// False where DSR answers false or nothing. Any other failure throws.
inline bool found(shmgraph_status status) {
    if (status == SHMGRAPH_NOT_FOUND)
        return false;
    check(status);
    return true;
}

/// Throws if the text has a NUL, where C would cut it short.
const char* c_string(const std::string& text);

/// Views the texts, which must outlive the result.
std::vector<const char*> c_strings(std::span<const std::string> texts);

class Buffer : public shmgraph_buffer {
public:
    Buffer() : shmgraph_buffer{} {}
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() { shmgraph_buffer_free(this); }

    template <typename T>
    std::vector<T> to_vector() const {
        const auto* first = static_cast<const T*>(data);
        return {first, first + size / sizeof(T)};
    }
};

/// This thread's buffer, for a result that is used up before the next call.
Buffer& scratch();

template <typename Visit>
void for_each_record(const shmgraph_record* record, size_t count, Visit visit) {
    for (; count > 0; count--, record = shmgraph_next(record))
        visit(*record);
}

template <typename Visit>
void for_each_record(const Buffer& buffer, Visit visit) {
    for_each_record(shmgraph_first(&buffer), buffer.count, visit);
}

inline std::span<const shmgraph_field> fields_of(const shmgraph_record& record) {
    return {shmgraph_fields(&record), record.field_count};
}
inline std::string_view name_of(const shmgraph_field& field) { return {field.name, field.name_size}; }
inline std::string_view name_of(const shmgraph_record& record) {
    return {shmgraph_record_name(&record), record.name_size};
}
inline std::string_view type_of(const shmgraph_record& record) { return {record.type, record.type_size}; }

/// Null if there is none.
const shmgraph_field* find_field(const shmgraph_record& record, uint32_t key);

/// Copies a record, and takes over the release that is due for it.
Record adopt(const shmgraph_record& record);

ValType from_c(const shmgraph_value& value);
/// Views the value.
shmgraph_value to_c(const ValType& value);

/// The attributes of a copy, as the C library takes them. The copy is locked for as long as the draft lives.
class Draft {
public:
    enum Extent { on_base, whole };
    explicit Draft(const Element& element, Extent extent = on_base);

    const shmgraph_dsr_draft* get() const { return &draft_; }

    /// After a write: the next one sends what has changed since.
    void rebase(const Buffer& next_base);

private:
    const AttributeStore& store_;
    std::unique_lock<std::mutex> lock_{store_.mutex_};
    std::vector<shmgraph_attr> attrs_;
    shmgraph_dsr_draft draft_{};
};

} // namespace DSR::detail
