// Package ui shows a campaign as a web page: in one file (file.go), or from a server (serve.go) that follows the
// log (follow.go). Read document.go first. It defines the two JSON documents from which the script in web/ draws the
// page; web/main.js puts that together, and web/data.js has the same types. limits.go bounds their size.
//
// Bytes from inputs and servers are hostile. Every string in the documents has been made printable (texts.go), the
// script puts strings nowhere but in text (web/dom.js), and the content security policy lets nothing else run (page.go).
// A page has the campaign's inputs and replies, and the server's command line, but no value of --env.
package ui
