// Package record saves what real clients say to the sandboxed server: `statewalk seeds record`.
// That server's randomness and clock repeat, so a handshake that is recorded here replays to its end.
//
// Clients connect to a listener outside the sandbox (listener.go), one at a time, and record.go passes each
// connection to a fresh server. A client cannot reach a second port that the server opens.
package record

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"statewalk/executor"
	"statewalk/internal/folder"
	"statewalk/internal/seeds"
	"statewalk/internal/text"
	"statewalk/schemas"
)

// Options say what to record.
type Options struct {
	Server executor.Options
	// Output is the folder for the seeds.
	Output string
	// Clients are shell commands, run in turn. Without any, it records until the context ends.
	Clients []string
	// Port is where clients connect, or 0 for the server's own if that is free.
	Port int
}

type recorder struct {
	Options
	server   *executor.Server
	listener *listener
	results  io.Writer
	saved    int
}

// Run saves a seed for each connection, and writes a line about it to results.
func Run(ctx context.Context, o Options, results io.Writer) (err error) {
	if err := os.MkdirAll(o.Output, 0o755); err != nil {
		return fmt.Errorf("making the folder for the seeds: %w", err)
	}
	// A real client's messages need no fixing up.
	o.Server.Hook = ""
	r := &recorder{Options: o, results: results}
	// The server outlasts the Ctrl-C that ends the recording, so that the last seed is still checked.
	r.server, err = folder.OpenServer(context.WithoutCancel(ctx), o.Server)
	if err != nil {
		return err
	}
	defer r.server.Close()
	network, address := r.server.Network()
	r.listener, err = openListener(network, address, o.Port)
	if err != nil {
		return err
	}
	defer r.listener.close()
	if len(o.Clients) == 0 {
		o.Server.Notify(fmt.Sprintf("recording on %s: connect a client there, one at a time, and stop with Ctrl-C", r.listener.shown))
		err = r.serve(ctx, datagramSilence)
	}
	for _, command := range o.Clients {
		err = r.serveCommand(ctx, command)
		if err != nil || ctx.Err() != nil {
			break
		}
	}
	if err == nil && r.saved == 0 {
		err = fmt.Errorf("no client said anything on %s", r.listener.shown)
	}
	return err
}

func (r *recorder) serveCommand(ctx context.Context, command string) error {
	running, ended := context.WithCancel(ctx)
	defer ended()
	client := exec.CommandContext(running, "/bin/sh", "-c", command)
	client.Dir = r.Server.Dir
	client.Env = append(os.Environ(), r.listener.env...)
	client.Stdout, client.Stderr = os.Stderr, os.Stderr
	client.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	client.Cancel = func() error { return syscall.Kill(-client.Process.Pid, syscall.SIGKILL) }
	if err := client.Start(); err != nil {
		return fmt.Errorf("starting the client: %w", err)
	}
	status := make(chan error, 1)
	go func() { status <- client.Wait(); ended() }()
	before := r.saved
	err := r.serve(running, 0)
	ended()
	switch failure := <-status; {
	case err != nil || ctx.Err() != nil:
	case r.saved == before:
		err = fmt.Errorf("the client %q said nothing on %s; it finds the address in the variables %q", command, r.listener.shown, r.listener.env)
	case failure != nil:
		r.Server.Notify(fmt.Sprintf("warning: the client %q ended with %v", command, failure))
	}
	return err
}

func (r *recorder) serve(ctx context.Context, idle time.Duration) error {
	for {
		peer := r.listener.await(ctx, idle)
		if peer == nil {
			return nil
		}
		recorded, err := r.relay(ctx, peer)
		peer.close()
		if err != nil {
			return err
		}
		if len(recorded.Execution.Run.Input) > 0 {
			if err := r.save(recorded); err != nil {
				return err
			}
		}
	}
}

func (r *recorder) relay(ctx context.Context, peer client) (*executor.Replay, error) {
	var input schemas.Input
	return r.server.Converse(func(reply [][]byte, last bool) ([]byte, error) {
		for _, part := range reply {
			peer.send(ctx, part)
		}
		if last {
			return nil, nil
		}
		message := peer.receive(ctx)
		input = append(input, message)
		if message != nil && input.Check() != nil {
			r.Server.Notify(fmt.Sprintf("warning: hanging up, since the seed would be too large: %v", input.Check()))
			return nil, nil
		}
		return message, nil
	})
}

func (r *recorder) save(recorded *executor.Replay) error {
	input := recorded.Execution.Run.Input
	path, _, err := seeds.Save(r.Output, "recorded", input)
	if err != nil {
		return fmt.Errorf("saving a seed: %w", err)
	}
	r.saved++
	again, err := r.server.Replay(input)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(r.results, "%s: %s, %s; %s\n", text.Escape([]byte(path)),
		text.Count(len(input), "message"), text.Count(input.Size(), "byte"), verdict(recorded, again))
	return err
}

func verdict(recorded, again *executor.Replay) string {
	first, second := recorded.Execution.Replies, again.Execution.Replies
	switch {
	case recorded.Finding != nil:
		return "the server did not survive it: " + text.Escape([]byte(recorded.Finding.Title))
	case slices.EqualFunc(first, second, bytes.Equal):
		return "it replays with the same replies"
	}
	same := 0
	for same < min(len(first), len(second)) && bytes.Equal(first[same], second[same]) {
		same++
	}
	return fmt.Sprintf("replayed, its replies differ from message %d on (0 is the greeting), so something in the server does not repeat", same)
}
