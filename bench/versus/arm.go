package main

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// A tool is what a server is built for: a fuzzer, AFL++'s CmpLog, or gcov.
type tool string

const (
	statewalk   tool = "statewalk"
	aflnet      tool = "aflnet"
	stateafl    tool = "stateafl"
	aflplusplus tool = "aflplusplus"
	cmplog      tool = "cmplog"
	gcov        tool = "gcov"
)

const aflnetTuned = "aflnet-tuned"

// peers are the folders of the other fuzzers and the path of libdesock, each empty if not given.
type peers struct{ aflnet, stateafl, aflplusplus, libdesock string }

func (p peers) folder(t tool) string {
	return map[tool]string{aflnet: p.aflnet, stateafl: p.stateafl, aflplusplus: p.aflplusplus, cmplog: p.aflplusplus}[t]
}

// An arm is one way to fuzz.
type arm struct {
	name  string
	tool  tool
	flags []string
}

func parseArms(list string, p peers) ([]arm, error) {
	names := strings.Split(list, ",")
	if list == "" {
		names = []string{string(statewalk)}
		for _, name := range []string{string(aflnet), aflnetTuned, string(stateafl), string(aflplusplus)} {
			if p.folder(toolOf(name)) != "" {
				names = append(names, name)
			}
		}
	}
	var arms []arm
	for _, name := range names {
		a, err := parseArm(name, p)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(arms, func(other arm) bool { return other.name == a.name }) {
			return nil, fmt.Errorf("the arm %q is named twice", a.name)
		}
		arms = append(arms, a)
	}
	return arms, nil
}

func toolOf(name string) tool {
	if name == aflnetTuned {
		return aflnet
	}
	return tool(name)
}

func parseArm(text string, p peers) (arm, error) {
	words := strings.Fields(text)
	if len(words) == 0 {
		return arm{}, errors.New("-arms has an empty name")
	}
	a := arm{name: strings.Join(words, " "), tool: toolOf(words[0]), flags: words[1:]}
	if a.tool == statewalk {
		return a, nil
	}
	if len(a.flags) > 0 || !slices.Contains([]tool{aflnet, stateafl, aflplusplus}, a.tool) {
		return a, fmt.Errorf("unknown arm %q; there are statewalk [FLAG...], aflnet, aflnet-tuned, stateafl and aflplusplus", a.name)
	}
	for _, t := range a.builds() {
		if p.folder(t) == "" {
			return a, fmt.Errorf("the arm %s needs -%s", a.name, t)
		}
	}
	if a.tool == aflplusplus && p.libdesock == "" {
		return a, fmt.Errorf("the arm %s needs -libdesock", a.name)
	}
	return a, nil
}

func (a arm) builds() []tool {
	if a.tool == aflplusplus {
		return []tool{aflplusplus, cmplog}
	}
	if a.tool == stateafl {
		// StateAFL runs most inputs on AFLNet's build, which takes no snapshots of memory.
		return []tool{stateafl, aflnet}
	}
	return []tool{a.tool}
}

func (a arm) suits(s subject) bool {
	switch {
	case a.tool == statewalk, a.tool == aflplusplus:
		return true
	case a.name == aflnetTuned:
		return s.TunedFlags != ""
	}
	return s.Protocol != ""
}

func (a arm) folder() string { return url.QueryEscape(a.name) }
