// Hands each message to handle. With arguments it takes those for the messages, and needs no network.
#include <arpa/inet.h>
#include <string.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C"
#endif
    int
    handle(const char *message);

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++)
    handle(argv[i]);
  if (argc > 1)
    return 0;
  struct sockaddr_in address = {AF_INET, htons(2200), {htonl(INADDR_LOOPBACK)}};
  int listener = socket(AF_INET, SOCK_STREAM, 0); // ran
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1))
    return 1;
  for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client))
    for (char message[32] = ""; read(client, message, sizeof message - 1) > 0;
         memset(message, 0, sizeof message))
      send(client, handle(message) ? "1" : "0", 1, MSG_NOSIGNAL);
  return 1;
}
