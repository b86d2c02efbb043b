// A farm keeps its key's id, and only hosts with that key may use it.
#include "coordinator/store/postgres/tables.hpp"

namespace millrace::store::postgres {

// Writers share this lock, and the host that gives the farm its key takes it alone. So no host is still sending
// plaintext by the time that the farm has a key.
#define MILLRACE_KEY_LOCK "7883951835806786407"

void check_key(Database& database, const Cipher& cipher) {
    const Rows rows = database.query("SELECT key_id FROM farm");
    const std::string key_id = rows->next() ? rows->text(0) : "";
    if (key_id == cipher.key_id()) return;
    if (!cipher.has_key()) {
        fail(
            Fault::system,
            "the farm encrypts its jobs, but this host has no farm_key_file. Copy that file from another host, name it "
            "in the configuration, and restart this host");
    }
    if (key_id.empty()) {
        fail(Fault::system, "{} no longer has this host's key. Restart this host with the farm's new farm_key_file",
             database.name());
    }
    fail(Fault::system,
         "this host's farm_key_file holds another key than the farm's. Copy that file from another host, and restart "
         "this one");
}

void offer_key(Database& database, const Cipher& cipher) {
    if (cipher.has_key() && database.number("SELECT key_id = '' FROM farm") != 0) {
        database.script("SELECT pg_advisory_xact_lock(" MILLRACE_KEY_LOCK ")");
        database.run("UPDATE farm SET key_id = ?", cipher.key_id());
    }
    check_key(database, cipher);
}

void begin_with_key(Database& database, const Cipher& cipher) {
    database.script("BEGIN; SELECT pg_advisory_xact_lock_shared(" MILLRACE_KEY_LOCK ")");
    check_key(database, cipher);
}

#undef MILLRACE_KEY_LOCK

}  // namespace millrace::store::postgres
