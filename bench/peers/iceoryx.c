/* iceoryx with loaned chunks and no copy. A polling subscriber has no WaitSet, so its publisher wakes nobody. */
#include <iceoryx_binding_c/api.h>
#include <iceoryx_binding_c/log.h>
#include <string.h>
#include <unistd.h>

#include "peers.h"

static iox_pub_t publisher;
static iox_sub_t subscriber;
static iox_ws_t wait_set;
static uint32_t image_size;
static void *chunk;

static void join(const char *name, uint32_t image_bytes) {
    iox_set_loglevel(Iceoryx_LogLevel_Error);
    iox_runtime_init(name);
    image_size = image_bytes;
}

const char *iceoryx_offer(uint32_t image_bytes) {
    static iox_pub_storage_t storage;
    iox_pub_options_t options;
    join("shmgraph-bench-sender", image_bytes);
    iox_pub_options_init(&options);
    publisher = iox_pub_init(&storage, "shmgraph", "bench", "rounds", &options);
    for (int tries = 0; !iox_pub_has_subscribers(publisher); tries++) {
        if (tries == 10000) return "no subscriber has come";
        usleep(1000);
    }
    return NULL;
}

const char *iceoryx_subscribe(uint32_t image_bytes, bool sleeps) {
    static iox_sub_storage_t storage;
    static iox_ws_storage_t wait_set_storage;
    iox_sub_options_t options;
    join("shmgraph-bench-receiver", image_bytes);
    iox_sub_options_init(&options);
    subscriber = iox_sub_init(&storage, "shmgraph", "bench", "rounds", &options);
    if (!sleeps) return NULL;
    wait_set = iox_ws_init(&wait_set_storage);
    if (iox_ws_attach_subscriber_event(wait_set, subscriber, SubscriberEvent_DATA_RECEIVED, 0, NULL) != WaitSetResult_SUCCESS)
        return "the subscriber cannot be attached";
    return NULL;
}

static const char *loan(uint32_t bytes) {
    return iox_pub_loan_chunk(publisher, &chunk, bytes) == AllocationResult_SUCCESS ? NULL : "no chunk is free";
}

const char *iceoryx_fill_image(uint32_t round) {
    const char *failure = loan(image_size);
    if (failure) return failure;
    memset(chunk, 0, image_size);
    ((uint8_t *)chunk)[image_size - 1] = (uint8_t)round;
    return NULL;
}

const char *iceoryx_publish(uint32_t round, int64_t *start) {
    *start = now();
    if (!image_size) {
        const char *failure = loan(sizeof round);
        if (failure) return failure;
        *(uint32_t *)chunk = round;
    }
    iox_pub_publish_chunk(publisher, chunk);
    return NULL;
}

void iceoryx_receive(struct arrival *arrival) {
    const void *payload;
    do {
        iox_notification_info_t notification;
        uint64_t missed;
        if (wait_set) iox_ws_wait(wait_set, &notification, 1, &missed);
    } while (iox_sub_take_chunk(subscriber, &payload) != ChunkReceiveResult_SUCCESS);
    arrival->value = image_size ? ((const uint8_t *)payload)[image_size - 1] : *(const uint32_t *)payload;
    arrival->at = now();
    iox_sub_release_chunk(subscriber, payload);
}
