CFLAGS = -O2 -Wall -Wextra -Werror -MMD

main: main.o greet.o
