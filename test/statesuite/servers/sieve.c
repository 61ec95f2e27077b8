// ManageSieve with room for one script; text, quiet. Thread-locals: a handler pointer, flags and a name.
#include "suite.h"

static const char *on_command(char *line);

static __thread const char *(*on_line)(char *line) = on_command;
static __thread bool encrypted, authenticated, active;
static __thread char script_name[32];

static const char *on_credentials(char *line) {
  on_line = on_command;
  authenticated = strcmp(line, "\"AGFubgBwdw==\"") == 0;
  return authenticated ? "OK" : "NO \"Authentication failed\"";
}

static const char *do_starttls(char *args) {
  if (encrypted || *args)
    return "NO \"Cannot start TLS\"";
  encrypted = true;
  return "OK";
}

static const char *do_authenticate(char *args) {
  if (!encrypted)
    return "NO (ENCRYPT-NEEDED)";
  char *initial = split_word(args);
  if (authenticated || !is(args, "\"PLAIN\""))
    return "NO \"Mechanism not available\"";
  if (*initial)
    return on_credentials(initial);
  on_line = on_credentials;
  return "\"\"";
}

static const char *do_putscript(char *args) {
  if (!strchr(split_word(args), ';') || !*args)
    return "NO \"Syntax error\"";
  if (*script_name)
    return "NO (QUOTA/MAXSCRIPTS)";
  copy_text(script_name, sizeof script_name, args);
  return "OK";
}

// With one script to an account, any name stands for it. The empty name turns it off.
static const char *do_setactive(char *args) {
  bool wanted = *args && !is(args, "\"\"");
  if (wanted && !*script_name)
    return "NO (NONEXISTENT)";
  active = wanted;
  return "OK";
}

static const char *do_deletescript(char *args) {
  if (!*args || !*script_name)
    return "NO (NONEXISTENT)";
  if (active)
    return "NO (ACTIVE)";
  *script_name = '\0';
  return "OK";
}

static const struct {
  const char *verb, *(*run)(char *args);
  bool needs_login;
} commands[] = {{"STARTTLS", do_starttls, false},
                {"AUTHENTICATE", do_authenticate, false},
                {"PUTSCRIPT", do_putscript, true},
                {"SETACTIVE", do_setactive, true},
                {"DELETESCRIPT", do_deletescript, true}};

static const char *on_command(char *line) {
  char *args = split_word(line);
  for (size_t i = 0; i < COUNT(commands); i++)
    if (is(line, commands[i].verb))
      return commands[i].needs_login && !authenticated ? "NO \"Log in first\"" : commands[i].run(args);
  return is(line, "NOOP") ? "OK" : "NO \"Unknown command\"";
}

static void *session(void *argument) {
  int fd = (intptr_t)argument;
  for (char line[256];;) {
    TRUTH("%s", on_line == on_credentials ? "sasl"
                                          : NAME(encrypted + authenticated + !!*script_name + active, "clear",
                                                 "tls", "empty", "stored", "active"));
    if (!receive_line(fd, line, sizeof line))
      break;
    say(fd, "%s\r\n", on_line(line));
  }
  close(fd);
  return NULL;
}

int main(void) {
  for (int listener = open_listener();;) {
    pthread_t thread;
    require(!pthread_create(&thread, NULL, session, (void *)(intptr_t)next_client(listener)),
            "pthread_create");
    pthread_detach(thread);
  }
}
