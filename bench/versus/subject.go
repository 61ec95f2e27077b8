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

	"statewalk/bench/internal/rig"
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
	Clean         []string `toml:"clean"`
	OmitSeeds     []string `toml:"omit-seeds"`
}

func loadSubjects(paths []string) (subjects []subject) {
	for _, path := range paths {
		path = rig.Must(filepath.Abs(path))
		s, err := parseSubject(path, rig.Must(os.ReadFile(path)))
		rig.Checkf(err, "%s", path)
		if slices.ContainsFunc(subjects, func(other subject) bool { return other.name == s.name }) {
			rig.Failf("two subjects are named %s; rename a file", s.name)
		}
		subjects = append(subjects, s)
	}
	return subjects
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

func loadServer(dir string) server {
	s := server{Dir: dir}
	path := filepath.Join(dir, "statewalk.toml")
	rig.Checkf(toml.Unmarshal(rig.Must(os.ReadFile(path)), &s), "%s", path)
	if len(s.Command) == 0 || s.Input == "" {
		rig.Failf("%s needs command and input", path)
	}
	_, _, err := parseAddress(s.Address)
	rig.Checkf(err, "%s", path)
	return s
}

func (s server) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Dir, name)
}

func (s server) seeds() (inputs []schemas.Input) {
	var options seeds.Options
	if s.Delimiter != "" {
		rig.Check(options.Delimiter.Set(s.Delimiter))
	}
	all, _, err := options.Load(s.path(s.Input))
	rig.Check(err)
	for _, name := range s.OmitSeeds {
		if !slices.ContainsFunc(all, func(seed schemas.Seed) bool { return seed.Name == name }) {
			rig.Failf("omit-seeds: %s has no seed %s", s.path(s.Input), name)
		}
	}
	for _, seed := range all {
		if !slices.Contains(s.OmitSeeds, seed.Name) {
			inputs = append(inputs, seed.Input)
		}
	}
	if len(inputs) == 0 {
		rig.Failf("omit-seeds leaves no seed")
	}
	return inputs
}

func parseAddress(text string) (network string, address netip.AddrPort, err error) {
	network, rest, _ := strings.Cut(text, "://")
	address, err = netip.ParseAddrPort(strings.Replace(rest, "/", ":", 1))
	if err != nil || network != "tcp" && network != "udp" || !address.Addr().Is4() || !address.Addr().IsLoopback() {
		return "", address, fmt.Errorf("the address %q is not like tcp://127.0.0.1/21 or udp://127.0.0.1/53", text)
	}
	return network, address, nil
}
