/* A function that can fail returns NULL, or the reason. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* The stores have one entry for each attribute of the reference graph's nodes, and stride as its World does. */
enum { NODES = 1000, ATTRS = 10, STRIDE = 387 };

static inline int next_node(int *at) {
    if ((*at += STRIDE) >= NODES) *at -= NODES;
    return *at;
}

static inline int64_t now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * INT64_C(1000000000) + t.tv_nsec;
}

struct arrival {
    int64_t at;
    uint32_t value;
};

const char *lmdb_open(const char *dir);
const char *lmdb_write(int n);
const char *lmdb_read(int n);
void lmdb_close(void);

const char *redis_open(const char *socket);
const char *redis_fill(void);
const char *redis_write(int n);
const char *redis_write_pipelined(int n);
const char *redis_read(int n);
const char *redis_subscribe(void);
const char *redis_publish(uint32_t round, int64_t *start);
const char *redis_receive(struct arrival *arrival);
void redis_close(void);

/* image_bytes is 0 where the message is a number. */
const char *iceoryx_offer(uint32_t image_bytes);
const char *iceoryx_subscribe(uint32_t image_bytes, bool sleeps);
const char *iceoryx_fill_image(uint32_t round);
const char *iceoryx_publish(uint32_t round, int64_t *start);
void iceoryx_receive(struct arrival *arrival);
