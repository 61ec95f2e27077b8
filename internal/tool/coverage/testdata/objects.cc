// The test sends "a", "c", "f", "x12" and "#". A comment at the end of a line says whether it runs then.
#include <stdexcept>
#include <string>

static volatile int sink;

namespace {

struct Guard {
  ~Guard() {
    sink = 1; // ran
  }
};

template <class A, class B> __attribute__((noinline)) void check(const A &message, B bad) {
  if (message[0] == bad)               // ran 2/2
    throw std::runtime_error(message); // ran
}

} // namespace

extern "C" int handle(const char *message) {
  try {
    Guard guard;
    check(std::string(message), 'x'); // ran
    sink = 2;                         // ran
  } catch (const std::logic_error &) {
    sink = 3; // missed
  } catch (const std::runtime_error &) {
    sink = 4; // ran
  }
  return sink;
}
