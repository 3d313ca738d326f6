/* Runs the tests whose names contain the argument, or all. */
#include "check.h"

#include <ftw.h>
#include <poll.h>

shmgraph_graph graph, other;
shmgraph_buffer buffer;

static struct test {
    const char *name;
    void (*body)(void);
} tests[256], *current;
static size_t test_count;
static char folder[] = "/tmp/shmgraph-c-XXXXXX";

void add_test(const char *name, void (*body)(void)) {
    if (test_count == COUNT(tests)) abort();
    tests[test_count++] = (struct test){name, body};
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind;
    return place->level == 0 ? 0 : remove(path);
}

static void empty_folder(void) { nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

void fail(const char *file, int line, const char *what) {
    fprintf(stderr, "FAIL %s\n%s:%d: %s\nlast error: %s\n", current->name, file, line, what, shmgraph_last_error());
    empty_folder();
    remove(folder);
    _Exit(1);
}

shmgraph_key key(const char *name) {
    shmgraph_key k;
    OK(shmgraph_key_of(name, &k));
    return k;
}

shmgraph_object insert(shmgraph_scope scope, const char *name) {
    shmgraph_object node;
    OK(shmgraph_insert_node(scope, name, "thing", ATTRS(number("n", 0)), &node));
    return node;
}

shmgraph_object find(shmgraph_scope scope, const char *name) {
    shmgraph_object node;
    OK(shmgraph_node_by_name(scope, name, &node));
    return node;
}

uint64_t id_of(shmgraph_object node) {
    shmgraph_buffer record = {0};
    OK(shmgraph_read(graph, node, 0, &record));
    uint64_t id = shmgraph_first(&record)->id;
    shmgraph_buffer_free(&record);
    return id;
}

int32_t get_number(shmgraph_scope scope, shmgraph_object object, const char *name) {
    shmgraph_value value;
    OK(shmgraph_get(scope, object, key(name), NULL, &value, NULL));
    CHECK(value.type == SHMGRAPH_INT32);
    return value.as.i32;
}

bool has(shmgraph_scope scope, shmgraph_object object, const char *name) {
    shmgraph_value value;
    shmgraph_status status = shmgraph_get(scope, object, key(name), NULL, &value, NULL);
    CHECK(status == SHMGRAPH_OK || status == SHMGRAPH_NOT_FOUND);
    return status == SHMGRAPH_OK;
}

shmgraph_value bytes_of(int byte, size_t size) {
    static char data[4 << 20];
    CHECK(size <= sizeof data);
    return shmgraph_array(SHMGRAPH_BYTES, memset(data, byte, size), size);
}

bool is_all(const void *data, int byte, size_t size) { return memcmp(data, bytes_of(byte, size).as.data, size) == 0; }

const char *path_of(const char *name) {
    static char path[128];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

void write_file(const char *name, const char *text) {
    FILE *file = fopen(path_of(name), "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

bool is_readable(int fd, int timeout_ms) {
    int ready;
    while ((ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms)) < 0) continue; /* a signal */
    return ready == 1;
}

static void run(void) {
    CHECK(setenv("SHMGRAPH_DIR", folder, 1) == 0 && setenv("SHMGRAPH_NAME", "test", 1) == 0);
    OK(shmgraph_open(&(shmgraph_settings){.agent_name = "first", .agent_id = 1}, &graph));
    OK(shmgraph_open(&(shmgraph_settings){.agent_name = "second", .agent_id = 2}, &other));
    current->body();
    OK(shmgraph_check(other));
    shmgraph_close(graph); /* the test may have */
    OK(shmgraph_close(other));
    /* This also shows that no pin or copy has kept an agent attached. */
    OK(shmgraph_destroy(&(shmgraph_settings){.name = "test"}, false));
    shmgraph_buffer_free(&buffer);
    empty_folder();
}

int main(int argc, char **argv) {
    int passed = 0;
    if (!mkdtemp(folder)) return 1;
    for (current = tests; current < tests + test_count; current++) {
        if (argc > 1 && !strstr(current->name, argv[1])) continue;
        run();
        passed++;
    }
    printf("%d tests passed\n", passed);
    return remove(folder) != 0 || passed == 0;
}
