// Statewalk fuzzes stateful network servers, and reads their state from their memory.
package main

import (
	"os"

	"statewalk/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
