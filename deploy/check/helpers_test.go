// Package check validates the files in deploy/, and runs their command lines as processes.
// scripts/deploy-test lays out what it needs, and gives each test a network with nothing but loopback.
package check

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// patience is spent only by a test that fails.
const patience = 90 * time.Second

// scratch holds bin/, cache/ with the compiled runtime, a copy of deploy/ and of the
// demo's source, and `sources`, the list of the files that statewalk is built from.
var scratch = os.Getenv("DEPLOY_TEST_SCRATCH")

func TestMain(m *testing.M) {
	if interfaces, _ := net.Interfaces(); scratch == "" || len(interfaces) == 0 || anyUp(interfaces[1:]) {
		fmt.Fprintln(os.Stderr, "run scripts/deploy-test, which isolates these tests")
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func anyUp(interfaces []net.Interface) bool {
	for _, each := range interfaces {
		if each.Flags&net.FlagUp != 0 {
			return true
		}
	}
	return false
}

func deploy(path string) string { return filepath.Join(scratch, "deploy", path) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(path string) string { return string(must(os.ReadFile(path))) }

// write returns the path of a new file in a folder of its own.
func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// newPassword starts as a number with a unit does, which NATS misreads unless it is quoted.
func newPassword() string { return "1k" + rand.Text() }

// try returns all that a command prints.
func try(env []string, command ...string) (string, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func run(t *testing.T, env []string, command ...string) string {
	t.Helper()
	out, err := try(env, command...)
	if err != nil {
		t.Fatalf("%q: %v\n%s", command, err, out)
	}
	return out
}

// refused wants a command to fail, and for the given reason.
func refused(t *testing.T, reason string, env []string, command ...string) {
	t.Helper()
	if out, err := try(env, command...); err == nil || !strings.Contains(out, reason) {
		t.Errorf("%q: want a failure with %q, got %v\n%s", command, reason, err, out)
	}
}

func eventually(t *testing.T, what string, attempt func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		if err := attempt(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s: %v", what, err)
		}
	}
}

func get(url string, bearer string) error {
	// The only TLS server is the test's own API server, which signs its certificate itself.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	request := must(http.NewRequest(http.MethodGet, url, nil))
	if bearer != "" {
		request.Header.Set("Authorization", "Bearer "+bearer)
	}
	response, err := (&http.Client{Transport: transport, Timeout: 5 * time.Second}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	return nil
}

func dial(address string) error {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	return err
}
