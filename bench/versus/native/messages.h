// The count of messages is 8 bytes in the file that VERSUS_MESSAGES names.
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static uint64_t *open_message_count(void) {
  static uint64_t unread;
  const char *path = getenv("VERSUS_MESSAGES");
  if (!path)
    return &unread;
  int file = open(path, O_RDWR | O_CREAT, 0644);
  void *count = MAP_FAILED;
  if (file >= 0 && !ftruncate(file, sizeof unread))
    count = mmap(NULL, sizeof unread, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (count == MAP_FAILED) {
    perror(path);
    _exit(1);
  }
  close(file);
  return count;
}
