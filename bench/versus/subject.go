package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"statewalk/internal/seeds"
	"statewalk/schemas"
)

// A subject is a server, and what the peers need to be told about it.
type subject struct {
	name string

	Build         string   `toml:"build"`
	Protocol      string   `toml:"protocol"`
	Flags         string   `toml:"flags"`
	TunedFlags    string   `toml:"tuned-flags"`
	PeerArguments []string `toml:"peer-arguments"`
	StdinCommand  []string `toml:"stdin-command"`
	Clean         []string `toml:"clean"`
	OmitSeeds     []string `toml:"omit-seeds"`
}

func loadSubjects(paths []string) ([]subject, error) {
	var subjects []subject
	for _, path := range paths {
		path, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		s, err := parseSubject(path, data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if slices.ContainsFunc(subjects, func(other subject) bool { return other.name == s.name }) {
			return nil, fmt.Errorf("two subjects are named %s; rename a file", s.name)
		}
		subjects = append(subjects, s)
	}
	return subjects, nil
}

func parseSubject(path string, data []byte) (subject, error) {
	s := subject{name: strings.TrimSuffix(filepath.Base(path), ".toml")}
	err := toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&s)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		return s, fmt.Errorf("unknown key %q", strings.Join(unknown.Errors[0].Key(), "."))
	}
	switch {
	case err != nil:
		return s, err
	case s.Build == "":
		return s, errors.New("build must name a script")
	case (s.Protocol == "") != (s.Flags == ""), s.TunedFlags != "" && s.Protocol == "":
		return s, errors.New("AFLNet needs both protocol and flags")
	}
	for _, name := range s.Clean {
		if !filepath.IsLocal(name) || filepath.Clean(name) == "." {
			return s, fmt.Errorf("clean: %q is not inside the run folder", name)
		}
	}
	if !filepath.IsAbs(s.Build) {
		s.Build = filepath.Join(filepath.Dir(path), s.Build)
	}
	return s, nil
}

// A server is a finished build, as its statewalk.toml describes it.
type server struct {
	Dir        string   `toml:"-"`
	Command    []string `toml:"command"`
	Address    string   `toml:"address"`
	Input      string   `toml:"input"`
	Delimiter  string   `toml:"delimiter"`
	Dictionary string   `toml:"dictionary"`
	Env        []string `toml:"env"`
	OmitSeeds  []string `toml:"-"`
}

func loadServer(dir string) (server, error) {
	s := server{Dir: dir}
	path := filepath.Join(dir, "statewalk.toml")
	data, err := os.ReadFile(path)
	if err != nil {
		return s, err
	}
	if err := toml.Unmarshal(data, &s); err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	if len(s.Command) == 0 || s.Input == "" {
		return s, fmt.Errorf("%s needs command and input", path)
	}
	if _, _, err := parseAddress(s.Address); err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func (s server) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Dir, name)
}

func (s server) seeds() ([]schemas.Seed, error) {
	var options seeds.Options
	if s.Delimiter != "" {
		if err := options.Delimiter.Set(s.Delimiter); err != nil {
			return nil, err
		}
	}
	all, _, err := options.Load(s.path(s.Input))
	if err != nil {
		return nil, err
	}
	for _, name := range s.OmitSeeds {
		i := slices.IndexFunc(all, func(seed schemas.Seed) bool { return seed.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("omit-seeds: %s has no seed %s", s.path(s.Input), name)
		}
		all = slices.Delete(all, i, i+1)
	}
	if len(all) == 0 {
		return nil, errors.New("omit-seeds leaves no seed")
	}
	return all, nil
}

func parseAddress(text string) (network string, address netip.AddrPort, err error) {
	network, rest, _ := strings.Cut(text, "://")
	address, err = netip.ParseAddrPort(strings.Replace(rest, "/", ":", 1))
	if err != nil || network != "tcp" && network != "udp" || !address.Addr().Is4() || !address.Addr().IsLoopback() {
		return "", address, fmt.Errorf("the address %q is not like tcp://127.0.0.1/21 or udp://127.0.0.1/53", text)
	}
	return network, address, nil
}
