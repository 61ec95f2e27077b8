#include "greet.h"
#include <string.h>

struct name {
  char text[32];
};

int main() {
  try {
    name *thrown = new name;
    strcpy(thrown->text, "world");
    throw thrown;
  } catch (name *caught) {
    greet(caught->text);
    delete caught;
    return 5;
  }
}
