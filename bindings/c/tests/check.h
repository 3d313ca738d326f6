/* A test gets a new graph, which is checked for damage afterwards. The first failed check ends the run. */
#ifndef CHECK_H
#define CHECK_H

#include <shmgraph_dsr.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void add_test(const char *name, void (*body)(void));
_Noreturn void fail(const char *file, int line, const char *what);

#define TEST(name)                                                                   \
    static void name(void);                                                          \
    __attribute__((constructor)) static void add_##name(void) { add_test(#name, name); } \
    static void name(void)

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define GIVES(status, call) CHECK((call) == SHMGRAPH_##status)
#define OK(call) CHECK((call) == SHMGRAPH_OK)
#define SAME(a, b) CHECK(strcmp(a, b) == 0)
#define NEAR(a, b) CHECK(fabs((double)(a) - (double)(b)) < 1e-5)
#define MENTIONS(word) CHECK(strstr(shmgraph_last_error(), word) != NULL)
#define COUNT(array) (sizeof(array) / sizeof *(array))
/* The two arguments of a call that takes attributes. */
#define ATTRS(...) (shmgraph_attr[]){__VA_ARGS__}, COUNT(((shmgraph_attr[]){__VA_ARGS__}))

/* Far longer than anything takes, even on a loaded machine. */
#define PATIENCE_MS 30000
#define PATIENCE_NS (PATIENCE_MS * 1000000LL)

/* Two agents on the test's graph, which $SHMGRAPH_DIR and $SHMGRAPH_NAME also name; and a buffer for any use. */
extern shmgraph_graph graph, other;
extern shmgraph_buffer buffer;

static inline shmgraph_attr attr(const char *name, shmgraph_value value) { return (shmgraph_attr){.name = name, .value = value}; }
static inline shmgraph_attr number(const char *name, int32_t n) { return attr(name, shmgraph_int32(n)); }
static inline shmgraph_attr absent(const char *name) { return attr(name, (shmgraph_value){.type = SHMGRAPH_ABSENT}); }
static inline shmgraph_value string(const char *s) { return shmgraph_array(SHMGRAPH_STRING, s, strlen(s)); }

shmgraph_key key(const char *name);
/* Inserts a node of type "thing", whose attribute "n" is 0. */
shmgraph_object insert(shmgraph_scope scope, const char *name);
shmgraph_object find(shmgraph_scope scope, const char *name);
uint64_t id_of(shmgraph_object node);
int32_t get_number(shmgraph_scope scope, shmgraph_object object, const char *name);
bool has(shmgraph_scope scope, shmgraph_object object, const char *name);
/* `size` equal bytes, until the next call. */
shmgraph_value bytes_of(int byte, size_t size);
bool is_all(const void *data, int byte, size_t size);
/* A path in the test's folder, until the next call. */
const char *path_of(const char *name);
void write_file(const char *name, const char *text);
bool is_readable(int fd, int timeout_ms);

#endif
