package ui

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"strings"
)

//go:embed web/*.js web/page.css web/page.html
var web embed.FS

// scripts lists the files of the one script, each after those that it needs as it loads.
func scripts() []string {
	return strings.Fields("data dom words links layout layered packed camera graph highlight conversation panel explorer slider charts findings view main")
}

// A shell is the page without its documents.
type shell struct {
	template *template.Template
	// Policy lets nothing run but Script, and nothing be fetched, except from the page's server if it has one.
	Policy string
	Style  template.CSS
	Script template.JS
}

func newShell(served bool) (*shell, error) {
	script := []byte("\"use strict\";\n")
	for _, name := range scripts() {
		source, err := web.ReadFile("web/" + name + ".js")
		if err != nil {
			return nil, err
		}
		script = append(script, source...)
	}
	style, err := web.ReadFile("web/page.css")
	if err != nil {
		return nil, err
	}
	s := &shell{Style: template.CSS(style), Script: template.JS(script)}
	s.Policy = "default-src 'none'; script-src " + hashSource(script) + "; style-src " + hashSource(style) +
		"; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
	if served {
		s.Policy += "; connect-src 'self'"
	}
	s.template, err = template.ParseFS(web, "web/page.html")
	return s, err
}

func hashSource(content []byte) string {
	sum := sha256.Sum256(content)
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// fill takes the documents as json.Marshal writes them, which leaves no < that could end their elements.
func (s *shell) fill(campaign, sweep []byte) ([]byte, error) {
	var page bytes.Buffer
	err := s.template.Execute(&page, struct {
		*shell
		Campaign, Sweep template.JS
	}{s, template.JS(campaign), template.JS(sweep)})
	return page.Bytes(), err
}
