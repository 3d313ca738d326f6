/* Redis through hiredis on a Unix socket, with a hash for each node and binary values. */
#include <hiredis/hiredis.h>
#include <string.h>

#include "peers.h"

enum { PIPELINE = 100 };

static redisContext *redis;
static int at;

const char *redis_open(const char *socket) {
    redis = redisConnectUnix(socket);
    return redis->err ? redis->errstr : NULL;
}

void redis_close(void) { redisFree(redis); }

/* Sends what is queued, and takes so many replies of a type. */
static const char *expect(int replies, int type) {
    for (int i = 0; i < replies; i++) {
        redisReply *reply;
        if (redisGetReply(redis, (void **)&reply) != REDIS_OK) return redis->errstr;
        bool right = reply->type == type;
        freeReplyObject(reply);
        if (!right) return "an unexpected reply";
    }
    return NULL;
}

static void queue_write(int node, int attr, float value) {
    redisAppendCommand(redis, "HSET %d %d %b", node, attr, &value, sizeof value);
}

const char *redis_fill(void) {
    for (int i = 0; i < NODES * ATTRS; i++) queue_write(i / ATTRS, i % ATTRS, 1);
    return expect(NODES * ATTRS, REDIS_REPLY_INTEGER);
}

static const char *write_in_groups(int n, int group) {
    const char *failure = NULL;
    for (int done = 0; done < n && !failure; done += group) {
        for (int i = 0; i < group; i++) queue_write(next_node(&at), 0, (float)done);
        failure = expect(group, REDIS_REPLY_INTEGER);
    }
    return failure;
}

const char *redis_write(int n) { return write_in_groups(n, 1); }

const char *redis_write_pipelined(int n) { return write_in_groups(n, PIPELINE); }

const char *redis_read(int n) {
    const char *failure = NULL;
    for (int i = 0; i < n && !failure; i++) {
        redisAppendCommand(redis, "HGET %d 0", next_node(&at));
        failure = expect(1, REDIS_REPLY_STRING);
    }
    return failure;
}

const char *redis_subscribe(void) {
    redisAppendCommand(redis, "SUBSCRIBE rounds");
    return expect(1, REDIS_REPLY_ARRAY);
}

const char *redis_publish(uint32_t round, int64_t *start) {
    *start = now();
    redisAppendCommand(redis, "PUBLISH rounds %b", &round, sizeof round);
    return expect(1, REDIS_REPLY_INTEGER);
}

const char *redis_receive(struct arrival *arrival) {
    redisReply *reply;
    if (redisGetReply(redis, (void **)&reply) != REDIS_OK) return redis->errstr;
    memcpy(&arrival->value, reply->element[2]->str, sizeof arrival->value);
    arrival->at = now();
    freeReplyObject(reply);
    return NULL;
}
