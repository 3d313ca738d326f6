/* The C agent of test_languages.py, which describes what it answers. */
#include <shmgraph.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static shmgraph_graph graph;
static shmgraph_key speed;

static void check(shmgraph_status status) {
    if (status == SHMGRAPH_OK) return;
    fprintf(stderr, "%s\n", shmgraph_last_error());
    exit(1);
}

static shmgraph_object find(const char *name) {
    shmgraph_object node;
    check(shmgraph_node_by_name(graph, name, &node));
    return node;
}

static void write_all(shmgraph_object node, int number) {
    static unsigned char pixels[240][320][3];
    memset(pixels, number, sizeof pixels);
    shmgraph_frame frame = {.intrinsics = {.width = 320, .height = 240, .focal_x = 200, .focal_y = 200},
                            .channels = 3, .data = pixels, .size = sizeof pixels};
    check(shmgraph_set(graph, node, speed, shmgraph_float32((float)number)));
    check(shmgraph_set_pose(graph, find("root"), node, &(shmgraph_pose){.translation = {number, 0, 0}}));
    check(shmgraph_publish_frames(graph, node, &frame, NULL));
    puts("written");
}

static void read_all(shmgraph_object node) {
    shmgraph_value value;
    shmgraph_matrix matrix;
    shmgraph_frame frame;
    shmgraph_pin pin;
    check(shmgraph_get(graph, node, speed, NULL, &value, NULL));
    check(shmgraph_transform(graph, find("root"), node, NULL, &matrix, NULL));
    check(shmgraph_pin_frame(graph, node, SHMGRAPH_COLOUR, &frame, &pin));
    const unsigned char *pixels = frame.data;
    size_t alike = 0;
    for (size_t i = 0; i < frame.size; i++) alike += pixels[i] == pixels[0];
    printf("%g %g %d %zu\n", value.as.f32, matrix.m[0][3], pixels[0], alike);
    check(shmgraph_unpin(pin));
}

int main(void) {
    char verb[16], name[16];
    int number;
    check(shmgraph_open(&(shmgraph_settings){.agent_name = "c"}, &graph));
    check(shmgraph_key_of("speed", &speed));
    while (scanf("%15s %15s %d", verb, name, &number) == 3) {
        if (strcmp(verb, "write") == 0)
            write_all(find(name), number);
        else
            read_all(find(name));
        fflush(stdout);
    }
    check(shmgraph_close(graph));
}
