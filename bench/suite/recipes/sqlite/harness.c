// Runs SQL on an empty database in memory, with bounds on its steps and its values.
#include <sqlite3.h>
#include <stdint.h>
#include <stdlib.h>

static int give_up(void *unused) { return 1; }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  sqlite3 *db;
  if (sqlite3_open(":memory:", &db) == SQLITE_OK) {
    sqlite3_progress_handler(db, 20000, give_up, NULL);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, 50000);
    char *sql = sqlite3_mprintf("%.*s", (int)size, data);
    sqlite3_exec(db, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
  }
  sqlite3_close(db);
  return 0;
}
