/* LMDB at its fastest: in shared memory, never synced, written through the map, with integer keys, and with one
 * read transaction that is renewed. It keeps its locks, without which processes could not share it. */
#include <lmdb.h>
#include <stddef.h>

#include "peers.h"

#define TRY(call) \
    do { \
        int status = (call); \
        if (status) return mdb_strerror(status); \
    } while (0)

static MDB_env *env;
static MDB_dbi table;
static MDB_txn *reader;
static int at;

static int put(MDB_txn *txn, unsigned key, float value) {
    return mdb_put(txn, table, &(MDB_val){sizeof key, &key}, &(MDB_val){sizeof value, &value}, 0);
}

const char *lmdb_open(const char *dir) {
    MDB_txn *txn;
    TRY(mdb_env_create(&env));
    TRY(mdb_env_set_mapsize(env, 64 << 20));
    TRY(mdb_env_open(env, dir, MDB_NOSYNC | MDB_NOMETASYNC | MDB_WRITEMAP | MDB_NOMEMINIT | MDB_NOTLS, 0600));
    TRY(mdb_txn_begin(env, NULL, 0, &txn));
    TRY(mdb_dbi_open(txn, NULL, MDB_INTEGERKEY, &table));
    for (unsigned key = 0; key < NODES * ATTRS; key++) TRY(put(txn, key, 1));
    TRY(mdb_txn_commit(txn));
    TRY(mdb_txn_begin(env, NULL, MDB_RDONLY, &reader));
    mdb_txn_reset(reader);
    return NULL;
}

const char *lmdb_write(int n) {
    for (int i = 0; i < n; i++) {
        MDB_txn *txn;
        TRY(mdb_txn_begin(env, NULL, 0, &txn));
        TRY(put(txn, next_node(&at) * ATTRS, (float)i));
        TRY(mdb_txn_commit(txn));
    }
    return NULL;
}

const char *lmdb_read(int n) {
    for (int i = 0; i < n; i++) {
        unsigned key = next_node(&at) * ATTRS;
        MDB_val value;
        TRY(mdb_txn_renew(reader));
        TRY(mdb_get(reader, table, &(MDB_val){sizeof key, &key}, &value));
        if (*(float *)value.mv_data != 1) return "the value is not the one that was written";
        mdb_txn_reset(reader);
    }
    return NULL;
}

void lmdb_close(void) {
    mdb_txn_abort(reader);
    mdb_env_close(env);
}
