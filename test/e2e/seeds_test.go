package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestSeedsFromCapturesAndBareFiles(t *testing.T) {
	t.Parallel()
	r := newServerRig(t)
	// tcpdump saw a client of port 2200 send login and hello, and then one of port 8080.
	capture, err := os.ReadFile("testdata/two-servers.pcap")
	r.check(err)
	r.write("in/two.pcap", string(capture))
	r.write("in/windows.txt", "\ufefflogin\nhello;bye\n")
	r.writeInput("in/replayable.raw", "login\nhello\n")

	for args, want := range map[string]string{
		"seeds imprt": "unknown command", "seeds import -o x": "no capture", "seeds import in": "name one with -o",
		"seeds import in -o x --port 70000": "1 to 65535", `run --delimiter \q in -- ./server`: "the escapes are",
	} {
		_, stderr := r.statewalk(args).wait(exitUsage)
		r.contains(stderr, want)
	}
	_, stderr := r.statewalk("seeds import in/two.pcap -o imported").wait(exitFailure)
	r.contains(stderr, "tcp/2200", "tcp/8080", "--port")
	stdout, stderr := r.statewalk("seeds import in -o imported --port 2200").wait(0)
	r.contains(stdout, "imported/two-001.raw: 2 messages")
	r.contains(stderr, "skipped in/windows.txt: it is no capture")
	if got := r.read("imported/two-001.raw"); got != "\x06\x00\x00\x00login\n\x06\x00\x00\x00hello\n" {
		t.Errorf("the seed is %q", got)
	}

	stdout, stderr = r.statewalk("run --runs 1 -N tcp://127.0.0.1/2200 in -- ./server").wait(0)
	r.contains(stderr, "in/two.pcap: capture of port tcp/2200, 2 messages", "in/replayable.raw: replayable, 1 message",
		"in/windows.txt: bare text without its byte order mark, split at line ends, 2 messages")
	if n := strings.Count(stdout, "welcome"); n != 2 {
		t.Errorf("%d inputs logged in, want the capture and the text:\n%s", n, stdout)
	}
	stdout, stderr = r.statewalk("run --runs 1 -N tcp://127.0.0.1/2200 --capture-port 8080 --delimiter ; in -- ./server").wait(0)
	r.contains(stderr, "capture of port tcp/8080, 1 message", "split after ;, 2 messages")
	r.contains(stdout, "GET /")
}

func TestAProtocolOrADelimiterSplitsBareSeeds(t *testing.T) {
	t.Parallel()
	r := newServerRig(t)
	r.write("in", "a;\r\nb;\r\n\r\nc;\r\n\r\n")
	r.write("delimiter.toml", `delimiter = ";"`)
	r.write("protocol.toml", `protocol = "rtsp"`)
	const byProtocol, byDelimiter = "split as AFLNet splits RTSP, 2 messages", "split after ;, 4 messages"
	for flags, want := range map[string]string{
		"-KPRTSP": byProtocol, "--config protocol.toml": byProtocol, "--config delimiter.toml -P RTSP": byProtocol,
		"--delimiter ; -P RTSP": byDelimiter, "--config protocol.toml --delimiter ;": byDelimiter,
	} {
		// The seeds are read before the dictionary is missed.
		_, stderr := r.statewalk("fuzz -i in -o out -x missing " + flags + " ./server").wait(exitFailure)
		r.contains(stderr, want)
	}
	_, stderr := r.statewalk("fuzz -i in -o out -P RSTP ./server").wait(exitUsage)
	r.contains(stderr, "AFLNet's protocols are DHCP, ")
}
