package gdb

import (
	"context"
	"fmt"

	"statewalk/executor"
	"statewalk/internal/folder"
	"statewalk/schemas"
)

// Run sends one input to the server under gdb, and reports whether it crashes or hangs the server.
func Run(ctx context.Context, o executor.Options, inputs []schemas.Seed, commands []string) (failed bool, err error) {
	if len(inputs) != 1 {
		return false, fmt.Errorf("--gdb takes one input, and there are %d", len(inputs))
	}
	debugger, err := newDebugger(commands)
	if err != nil {
		return false, err
	}
	o.Hidden = append(o.Hidden, folder.Near(o.Dir, inputs[0].Name)...)
	server, err := executor.Open(ctx, o)
	if err != nil {
		return false, err
	}
	defer server.Close()
	if err := server.ChooseTransport([]schemas.Input{inputs[0].Input}); err != nil {
		return false, err
	}
	replay, err := server.Debug(inputs[0].Input, debugger)
	return err == nil && replay.Finding != nil, err
}
