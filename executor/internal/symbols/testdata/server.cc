#include "capture.h"
#include "session.h"

namespace net {
struct Parser {
    __attribute__((always_inline)) void parse() { CAPTURE("method"); }
};

template <typename T> static OWN_FRAME void serve(T code) {
    Session session;
    session.reply(code);
    NOTE(session), Parser().parse();
    STAY();
}
}

int main(int argc, char **) { net::serve(argc); }
