// Plays inetd for a server that expects its client on standard input. Accepting inside the server's process
// lets it be forked from here, like any other at its first wait for a client.
#include "private.h"

void swk_inetd_start(void) {
  // After an exec, the client is there already.
  if (!swk->settings.inetd || swk_role(STDIN_FILENO) != SWK_LISTENER)
    return;
  int client = swk_accept(STDIN_FILENO, NULL, NULL, 0);
  if (client < 0 || dup2(client, STDIN_FILENO) < 0 || dup2(client, STDOUT_FILENO) < 0)
    REAL(_exit)(1);
  REAL(close)(client);
}
