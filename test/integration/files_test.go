package integration

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"statewalk/executor"
	"statewalk/schemas"
)

// rootsFiles is what root makes before the server listens.
const rootsFiles = "mkdir root 755|create root/open 644|create root/shut 600|create root/any 666|mkdir root/sub 755|" +
	"mkdir shut 700|create shut/open 644|symlink shut/open link|mkdir blind 711|create blind/open 644|" +
	"mkdir all 777|create all/file 644|mkdir all/folder 755|mkdir sticky 1777|create sticky/file 666|" +
	"mkdir mine 755|chown mine 7|create team 640|chgrp team 9"

// kernelsAnswers are conversations of calls, each with what Linux says to it unless that is success.
func kernelsAnswers() []string {
	return []string{
		"user 7|read root/open|read root/shut=EACCES|write root/open=EACCES|write root/any|create root/new 644=EACCES|" +
			"fopen root/open r|fopen root/open r+=EACCES|fopen root/new a=EACCES|truncate root/open=EACCES|temp root/XXXXXX=EACCES|" +
			"eaccess root 2=EACCES|read root/none=ENOENT|write root=EISDIR",
		"user 7|stat shut|stat shut/open=EACCES|stat shut/none=EACCES|read link=EACCES|stat shut/../root=EACCES|list shut=EACCES|" +
			"chdir shut=EACCES|list blind=EACCES|read blind/open|chdir blind|chroot .=EPERM",
		"user 7|mkdir root/new 755=EACCES|mkdir root/sub 755=EEXIST|rmdir root/sub=EACCES|unlink root/any=EACCES|" +
			"remove root/any=EACCES|unlink root/none=ENOENT|symlink x root/new=EACCES|rename root/any all/x=EACCES|" +
			"rename all/file root/x=EACCES|rename all/folder mine/x=EACCES|rename all/file mine/x|unlink sticky/file=EPERM",
		"user 7|chmod root/any 600=EPERM|chown root/any 7=EPERM|touch root/any|touch root/any 5=EPERM|touch root/open=EACCES|" +
			"create sticky/own 600|chown sticky/own 0=EPERM|user 8|read sticky/own=EACCES|unlink sticky/own=EPERM|" +
			"user 7|chmod sticky/own 0|read sticky/own=EACCES|unlink sticky/own",
		"create all/late 600|user 7|read all/late=EACCES|read team=EACCES|user 0|groups 9|user 7|read team|write team=EACCES|" +
			"user 0|write root/shut|real 7|access root/shut 4=EACCES|eaccess root/shut 4|fsuid 7|read root/shut=EACCES",
		"user 7|read /etc/passwd|write /etc/passwd=EACCES|mkdir /etc/new 755=EACCES|write /dev/null|list /proc/self/fd|temp /tmp/XXXXXX",
		"keep 7 2|read root/shut|list shut|write root/shut=EACCES",
		"user 7|read shut/open=EACCES|read shut=EACCES|chdir all|read shut/open=ENOENT|user 0|chmod ../shut 755|chdir ..|user 7|read shut/open",
	}
}

// withErrors takes the errors out of a conversation, and returns the replies that they stand for.
func withErrors(conversation string) (calls, replies string) {
	numbers := map[string]int{"": 0}
	for errno := range unix.ERANGE {
		numbers[unix.ErrnoName(errno)] = int(errno)
	}
	var all []string
	for step := range strings.SplitSeq(conversation, "|") {
		call, name, _ := strings.Cut(step, "=")
		all, replies = append(all, call), replies+"|"+strconv.Itoa(numbers[name])
	}
	return strings.Join(all, "|"), replies
}

func wantAnswers(t *testing.T, server *executor.Server, conversation string) {
	t.Helper()
	calls, replies := withErrors(conversation)
	wantReplies(t, server, calls, replies)
}

func filesServer(t *testing.T, before string) executor.Options {
	t.Helper()
	return options(t, append([]string{gcc.build(t, "files.c")}, strings.Split(before, "|")...)...)
}

func TestPermissionsFollowTheEmulatedUser(t *testing.T) {
	t.Parallel()
	o := filesServer(t, rootsFiles)
	// That the user's own folder is closed to others must not matter.
	if err := os.Chmod(o.Dir, 0o700); err != nil {
		t.Fatal(err)
	}
	inBothResets(t, o, func(server *executor.Server) {
		for _, conversation := range kernelsAnswers() {
			wantAnswers(t, server, conversation)
		}
	})

	// A reset in place is chosen only if its replies are those of a cold start.
	var seeds []schemas.Seed
	for _, conversation := range kernelsAnswers() {
		calls, _ := withErrors(conversation)
		seeds = append(seeds, schemas.Seed{Input: lines(calls)})
	}
	server := open(t, o)
	if err := server.Calibrate(seeds); err != nil || !server.Ready().Reset.Loops() {
		t.Errorf("%+v, %v", server.Ready(), err)
	}
}

func TestCopiesKeepTheirOwners(t *testing.T) {
	t.Parallel()
	o := filesServer(t, "stat .")
	writeFile(t, o.Dir+"/spool/file", nil)
	// Only root can give a folder away. Anyone else's is root's in the sandbox.
	conversation := "owner spool 0|user 7|create spool/new 600=EACCES"
	if os.Chown(o.Dir+"/spool", 7, 7) == nil {
		conversation = "owner spool 7|owner spool/file 0|user 7|create spool/new 600|user 8|create spool/other 600=EACCES"
	}
	var notices string
	o.Notify = func(notice string) { notices += notice }
	wantAnswers(t, open(t, o), conversation)
	if !strings.Contains(notices, "the server was refused") || !strings.Contains(notices, "chmod") {
		t.Errorf("got the notices %q", notices)
	}

	o.Unprivileged = true
	wantAnswers(t, open(t, o), "create spool/new 400|write spool/new=EACCES|write spool/file")
}

func TestAServerKeepsItsFilesWhenTheyAreMany(t *testing.T) {
	t.Parallel()
	before := "mkdir all 777|user 7"
	for i := range 200 {
		before += fmt.Sprintf("|create all/%d 600", i)
	}
	wantAnswers(t, open(t, filesServer(t, before)), "write all/0|write all/199")
}

func TestTheFlagForAMissedPathIsNamed(t *testing.T) {
	home := t.TempDir()
	writeFile(t, home+"/server.conf", nil)
	writeFile(t, home+"/logs/old", nil)
	conf, log := "read "+home+"/server.conf", "create "+home+"/logs/new 600"
	o := filesServer(t, "stat .")
	t.Setenv("HOME", home)

	var notices []string
	o.Notify = func(notice string) {
		if strings.Contains(notice, home) {
			notices = append(notices, notice)
		}
	}
	server := open(t, o)
	for range 2 {
		wantAnswers(t, server, conf+"=ENOENT|"+log+"=ENOENT|read "+home+"/nowhere=ENOENT|list "+home)
	}
	readable, writable := fmt.Sprintf("--readable %q", home+"/server.conf"), fmt.Sprintf("--writable %q", home+"/logs")
	if len(notices) != 2 || !strings.Contains(notices[0], writable) || !strings.Contains(notices[1], readable) {
		t.Errorf("got the notices %q", notices)
	}

	// A script keeps the paths out of the command, which would bring them in.
	binary := o.Command[0]
	for script, want := range map[string]string{
		fmt.Sprintf("exec %s %q", binary, conf):                readable,
		". " + home + "/server.conf":                           readable,
		"exec " + binary + " 'create /etc/new 600'":            `--writable "/etc"`,
		"exec " + binary + " 'user 7' 'create server.log 600'": "as user 7 the server was refused",
	} {
		o.Command = []string{writeFile(t, o.Dir+"/start", []byte("#!/bin/sh\n"+script))}
		if _, err := executor.Open(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", script, err, want)
		}
	}

	o = filesServer(t, "stat .")
	o.Readable, o.Writable = []string{home + "/server.conf"}, []string{home + "/logs"}
	wantAnswers(t, open(t, o), conf+"|"+log+"|write "+home+"/server.conf=EROFS")
}
