// Package sarif writes findings as a SARIF 2.1.0 log, for code scanning services and editors.
//
// sarif.go makes a result of each finding that is not fixed, and marks known ones as suppressed. rules.go gives each kind
// of fault its description, advice, CWE and severity.
package sarif

import (
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"statewalk/internal/bug"
	"statewalk/internal/folder"
	"statewalk/internal/text"
	"statewalk/schemas"
)

const (
	schema   = "https://json.schemastore.org/sarif-2.1.0.json"
	rootName = "SRCROOT"
)

// Root returns the top of the Git work tree that dir is in, or else dir.
func Root(dir string) string {
	for at := dir; at != filepath.Dir(at); at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			return at
		}
	}
	return dir
}

// Write names the files below root, which is absolute, relative to it. It leaves out findings that are fixed.
func Write(w io.Writer, listing folder.Listing, root, version string) error {
	r := run{Bases: map[string]artifact{rootName: {URI: fileURI(strings.TrimSuffix(root, "/") + "/")}}, Results: []result{}}
	tool := driver{Name: "statewalk", Version: version, Rules: []rule{}}
	for _, f := range listing {
		if !f.Remains() {
			continue
		}
		each := base(root).result(f)
		each.Fingerprints = map[string]string{"statewalk/v1": fingerprint(f, listing)}
		each.RuleIndex = slices.IndexFunc(tool.Rules, func(r rule) bool { return r.ID == each.RuleID })
		if each.RuleIndex < 0 {
			each.RuleIndex = len(tool.Rules)
			tool.Rules = append(tool.Rules, ruleFor(each.RuleID))
		}
		r.Results = append(r.Results, each)
	}
	r.Tool.Driver = tool
	return text.WriteJSON(w, log{schema, "2.1.0", []run{r}})
}

// fingerprint identifies a finding across edits of the source. Where its ID has a line number, the fingerprint
// has its rank among the bugs of the same function.
func fingerprint(f folder.Listed, all folder.Listing) string {
	nth := 1
	for _, other := range all {
		if bug.Stem(other.ID) == bug.Stem(f.ID) && other.Line < f.Line {
			nth++
		}
	}
	return fmt.Sprint(bug.Stem(f.ID), ":", nth)
}

// A base is the folder that paths are relative to.
type base string

func (b base) result(f folder.Listed) result {
	input, _ := filepath.Abs(f.Input)
	r := result{
		RuleID: strings.ReplaceAll(f.Saved.Fault, " ", "-"), Level: "error",
		Message:     message{fmt.Sprintf("%s. Reproduced in %d of %d runs; messages: %d, bytes: %d.", plain(f.Title), f.Reproduced, f.Reruns, f.Messages, f.Bytes)},
		Locations:   []location{b.location(bug.Blamed(f.Saved.Finding))},
		Attachments: []attachment{{message{"The input that reproduces it"}, b.artifact(input)}},
		Flows:       b.flows(f.Saved.Stack),
		Occurrences: f.Count, Properties: properties{f.ID, f.Rate},
	}
	if r.Locations[0].Physical == nil {
		// Code scanning refuses a result that is in no file.
		r.Locations[0].Physical = &physical{Artifact: b.artifact(input)}
	}
	var frames []frame
	for _, each := range f.Saved.Stack {
		frames = append(frames, frame{b.location(each), each.Module})
	}
	if len(frames) > 0 {
		r.Stacks = []stack{{frames}}
	}
	if f.Known {
		r.Suppressions = []suppression{{"external", "It is on the list of known findings."}}
	}
	return r
}

// plain escapes the brackets and braces that are markup in a message.
func plain(s string) string {
	return strings.NewReplacer("[", `\[`, "]", `\]`, "{", "{{", "}", "}}").Replace(text.Escape([]byte(s)))
}

// flows has the stack in the order of its calls. Code scanning shows no other form of it, and no step without a line.
func (b base) flows(stack []schemas.Frame) []codeFlow {
	var steps []step
	for _, f := range slices.Backward(stack) {
		if f.File != "" && f.Line > 0 {
			at := b.location(f)
			at.Message = &message{plain(bug.Function(f))}
			steps = append(steps, step{at, len(steps)})
		}
	}
	if len(steps) == 0 {
		return nil
	}
	return []codeFlow{{[]threadFlow{{steps}}}}
}

func (b base) location(f schemas.Frame) (l location) {
	if f.Module != "" || f.Function != "" {
		l.Logical = []logical{{bug.Function(f), "function"}}
	}
	if f.File != "" {
		l.Physical = &physical{Artifact: b.artifact(f.File)}
		if f.Line > 0 {
			l.Physical.Region = &region{f.Line}
		}
	}
	return l
}

func (b base) artifact(path string) artifact {
	if relative, err := filepath.Rel(string(b), path); err == nil && filepath.IsLocal(relative) {
		path = relative
	}
	path = filepath.Clean(path)
	if filepath.IsAbs(path) {
		return artifact{URI: fileURI(path)}
	}
	return artifact{(&url.URL{Path: path}).String(), rootName}
}

func fileURI(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }
