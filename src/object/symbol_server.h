/* Debug files from debuginfod servers. Nothing else in sear touches a network. */
#pragma once

#include "base/error.h"

typedef struct SymbolServer SymbolServer;

/* `urls` may be null, to take DEBUGINFOD_URLS. No other thread may be running. */
[[nodiscard]] Error *symbol_server_create(const char *urls, SymbolServer **client);
void symbol_server_destroy(SymbolServer *client);

/* Sets `path` to the downloaded file's, as a new string, or to null if no server has it.
 * An error means that the servers are not worth asking again. */
[[nodiscard]] Error *symbol_server_fetch(SymbolServer *client, const char *build_id, char **path);
