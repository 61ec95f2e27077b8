// A sheet-fed scanner; text, quiet. Two globals: a pointer to the handler of the mode, and a sheet count.
#include "suite.h"

#define TRAY_SHEETS 2

typedef const char *Mode(const char *command, const char *operand);
static Mode Asleep, Ready, Scanning, Jammed;

static Mode *gMode;
// In the tray. A sheet that is being scanned counts until it is ejected.
static int gSheets;

static const char *Asleep(const char *command, const char *operand) {
  (void)operand;
  if (!is(command, "WAKE"))
    return "ASLEEP lamp is off";
  gMode = Ready;
  return "OK lamp is warm";
}

static const char *Ready(const char *command, const char *operand) {
  if (is(command, "LOAD")) {
    if (gSheets == TRAY_SHEETS)
      return "ERROR tray is full";
    gSheets++;
    return "OK loaded";
  }
  if (is(command, "SLEEP")) {
    if (gSheets > 0)
      return "ERROR paper in the tray";
    gMode = Asleep;
    return "OK lamp is off";
  }
  if (is(command, "SCAN")) {
    if (!is(operand, "150") && !is(operand, "300") && !is(operand, "600"))
      return "ERROR unsupported resolution";
    if (gSheets == 0)
      return "ERROR tray is empty";
    gMode = Scanning;
    return "OK feeding";
  }
  return "ERROR unknown command";
}

static const char *Scanning(const char *command, const char *operand) {
  (void)operand;
  if (is(command, "READ"))
    return "DATA ffffe0071ff8e007ffff";
  if (is(command, "EJECT")) {
    if (--gSheets == 0)
      gMode = Ready;
    return "OK ejected";
  }
  // Paper that is pushed in while the rollers turn takes the whole stack with it.
  if (is(command, "LOAD")) {
    gSheets = 0;
    gMode = Jammed;
    return "JAM double feed";
  }
  if (is(command, "CANCEL")) {
    gMode = Ready;
    return "OK sheet returned";
  }
  return "BUSY scanning";
}

static const char *Jammed(const char *command, const char *operand) {
  if (!is(command, "CLEAR") || !is(operand, "ROLLERS"))
    return "JAM clear the rollers";
  gMode = Ready;
  return "OK cleared";
}

static void RunSession(int host) {
  gMode = Asleep;
  gSheets = 0;
  for (char request[80];;) {
    TRUTH("%s%s",
          gMode == Asleep     ? "asleep"
          : gMode == Ready    ? "ready"
          : gMode == Scanning ? "scanning"
                              : "jammed",
          NAME(gSheets, "", ", one sheet", ", two sheets"));
    if (!receive_line(host, request, sizeof request))
      break;
    const char *operand = split_word(request);
    say(host, "%s\r\n", is(request, "MODEL") ? "OK DS-20" : gMode(request, operand));
  }
  close(host);
}

int main(void) {
  for (int listener = open_listener();;)
    RunSession(next_client(listener));
}
