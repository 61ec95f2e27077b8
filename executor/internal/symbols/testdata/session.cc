#include "session.h"

int net::Session::count;
net::Session::Session() { count++; }
net::Session::~Session() { count--; }
void net::Session::reply(int code) { id = code; }
