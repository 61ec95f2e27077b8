package bus

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"statewalk/internal/text"
)

// An Address says how to reach a NATS cluster, and as whom. It prints without secrets.
type Address struct {
	// URLs are separated by commas. One may hold a user and a password, or a token.
	URLs string
	// All but User are paths of files. Password holds that of User, and Credentials a JWT and its key.
	User, Password, Credentials, NKey string
	// Authority is the CA of the servers' certificates. Certificate and Key are this client's own.
	Authority, Certificate, Key string
}

// Check validates the URLs, and that flags come in their pairs. It reads no file, and its errors quote nothing that could be part of a password.
func (a Address) Check() error {
	for each := range strings.SplitSeq(a.URLs, ",") {
		if _, err := parseURL(each); err != nil {
			return err
		}
	}
	switch {
	case (a.Certificate == "") != (a.Key == ""):
		return errors.New("--nats-cert and --nats-key go together")
	case (a.User == "") != (a.Password == ""):
		return errors.New("--nats-user and --nats-password-file go together")
	}
	return nil
}

func parseURL(each string) (*url.URL, error) {
	each = strings.TrimSpace(each)
	if !strings.Contains(each, "://") {
		each = "nats://" + each
	}
	u, err := url.Parse(each)
	if err != nil || u.Hostname() == "" || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
		return nil, errors.New("the NATS URL is malformed: write it as nats://USER:PASSWORD@HOST:4222 or tls://HOST:4222, " +
			"with commas between servers, and with @ / ? # , and % in the password percent-encoded")
	}
	return u, nil
}

func (a Address) String() string {
	var shown []string
	for each := range strings.SplitSeq(a.URLs, ",") {
		if u, err := parseURL(each); err == nil {
			shown = append(shown, u.Scheme+"://"+u.Host)
		}
	}
	return strings.Join(shown, ",")
}

// Secrets lists the files that a fuzzed server must not see.
func (a Address) Secrets() (paths []string) {
	for _, path := range []string{a.Password, a.Credentials, a.NKey, a.Key} {
		if absolute, _ := filepath.Abs(path); path != "" {
			paths = append(paths, absolute)
		}
	}
	return paths
}

// options reads each file once, so that a missing one is not taken for a server that is down.
func (a Address) options() (options []nats.Option, err error) {
	for _, path := range append(a.Secrets(), a.Authority, a.Certificate) {
		if path == "" {
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("read a file for NATS: %w", err)
		}
		if password, _ := filepath.Abs(a.Password); path == password {
			secret := strings.TrimSpace(text.ToUTF8(data))
			if secret == "" {
				return nil, fmt.Errorf("the password file %s is empty", path)
			}
			options = append(options, nats.UserInfo(a.User, secret))
		}
	}
	if a.Credentials != "" {
		options = append(options, nats.UserCredentials(a.Credentials))
	}
	if a.NKey != "" {
		option, err := nats.NkeyOptionFromSeed(a.NKey)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", a.NKey, err)
		}
		options = append(options, option)
	}
	if a.Authority != "" {
		options = append(options, nats.RootCAs(a.Authority))
	}
	if a.Certificate != "" {
		options = append(options, nats.ClientCert(a.Certificate, a.Key))
	}
	return options, nil
}

// Redact hides the users, passwords and tokens in a command-line argument, if it is --nats=URLS or follows --nats.
func Redact(arg string, follows bool) string {
	if !follows && !strings.HasPrefix(arg, "--nats=") {
		return arg
	}
	return regexp.MustCompile(`(^--nats=|^|,)(\w+://)?[^,]*@`).ReplaceAllString(arg, "${1}${2}***@")
}
