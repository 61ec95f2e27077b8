// Has no declarations, and so relies on the compiler to know that these return pointers.
int main(int argc, char **argv) {
  char *volatile name = strdup(argv[0]), *volatile block = malloc(8);
  block[0] = name[0];
  return 0;
}
