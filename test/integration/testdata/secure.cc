// A TLS server whose I/O is all inside libevent and libssl. It answers with random numbers from many libraries.
#include "net.h"
#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <gcrypt.h>
#include <gnutls/crypto.h>
#include <mbedtls/entropy.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <random>
#include <sodium.h>

static SSL_CTX *tls;
static event_base *base;

static void on_line(bufferevent *client, void *) {
  evbuffer_drain(bufferevent_get_input(client), 1 << 20);
  unsigned long n[6] = {};
  RAND_bytes((unsigned char *)&n[0], sizeof *n);
  gnutls_rnd(GNUTLS_RND_KEY, &n[1], sizeof *n);
  gcry_randomize(&n[2], sizeof *n, GCRY_VERY_STRONG_RANDOM);
  randombytes_buf(&n[3], sizeof *n);
  mbedtls_entropy_context entropy;
  mbedtls_entropy_init(&entropy);
  mbedtls_entropy_func(&entropy, (unsigned char *)&n[4], sizeof *n);
  n[5] = std::random_device()();
  evbuffer_add_printf(bufferevent_get_output(client), "%lx %lx %lx %lx %lx %lx\n", n[0], n[1], n[2], n[3], n[4], n[5]);
}

static void on_client(int listener, short, void *) {
  int fd = accept4(listener, nullptr, nullptr, SOCK_NONBLOCK);
  bufferevent *client = bufferevent_openssl_socket_new(base, fd, SSL_new(tls), BUFFEREVENT_SSL_ACCEPTING, 0);
  bufferevent_setcb(client, on_line, nullptr, nullptr, nullptr);
  bufferevent_enable(client, EV_READ);
}

int main() {
  gcry_check_version(nullptr);
  tls = SSL_CTX_new(TLS_server_method());
  if (sodium_init() || !SSL_CTX_use_certificate_chain_file(tls, "server.pem") ||
      !SSL_CTX_use_PrivateKey_file(tls, "server.pem", SSL_FILETYPE_PEM))
    return 1;
  base = event_base_new();
  event_add(event_new(base, listen_on(AF_INET, SOCK_STREAM), EV_READ | EV_PERSIST, on_client, nullptr), nullptr);
  return event_base_dispatch(base);
}
