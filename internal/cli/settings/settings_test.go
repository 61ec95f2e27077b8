package settings

import (
	"encoding/binary"
	"errors"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/pflag"
)

func testKeys() map[string]*pflag.Flag {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringP("input", "i", "", "`SEEDS`")
	flags.StringP("dictionary", "x", "", "`FILE`")
	flags.StringArray("writable", nil, "`PATH`")
	flags.String("timeout", "", "`MS`")
	flags.Duration("time", 0, "")
	flags.Duration("start-timeout", 0, "")
	flags.Uint64("seed", 0, "")
	flags.Bool("no-sandbox", false, "")
	flags.String("clickhouse", "", "")
	flags.String("hook", "", "`COMMAND`")
	flags.String("nats-creds", "", "`FILE`")
	keys := map[string]*pflag.Flag{}
	flags.VisitAll(func(flag *pflag.Flag) { keys[flag.Name] = flag })
	return keys
}

func check(flag *pflag.Flag, values []string) (err error) {
	for _, value := range values {
		err = errors.Join(err, flag.Value.Set(value))
	}
	return err
}

func read(path, data string, trusted bool) (*Target, error) {
	file, err := parse(path, []byte(data), trusted)
	if err != nil {
		return nil, err
	}
	target, err := file.Resolve(testKeys(), check)
	for i := 0; err == nil && i < len(target.Settings); i++ {
		err = target.Settings[i].Refusal
	}
	return target, err
}

const sample = `# Für den Test
command = [
  "./server", "-p", 2200,
]
input = "seeds"
dictionary = "/etc/ftp.dict@2"
writable = ["../spool", "~/mail"]
timeout = 5_000
start_timeout = "30s"
no-sandbox = false
`

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	want := &Target{Command: []string{"./server", "-p", "2200"}, Dir: "ftp", Settings: []Setting{
		{"input", []string{"ftp/seeds"}, nil}, {"dictionary", []string{"/etc/ftp.dict@2"}, nil}, {"writable", []string{"ftp/../spool", "/home/me/mail"}, nil},
		{"timeout", []string{"5000"}, nil}, {"start-timeout", []string{"30s"}, nil}, {"no-sandbox", []string{"false"}, nil},
	}}
	windows := "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n")
	little, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(windows)))
	big, _ := binary.Append(nil, binary.BigEndian, utf16.Encode([]rune(windows)))
	for _, saved := range []string{sample, strings.TrimSpace(sample), windows, string(little), string(big)} {
		if got, err := read("ftp/"+Name, saved, false); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v, %v", saved, got, err)
		}
	}
}

func TestAnErrorNamesTheLineAndTheCause(t *testing.T) {
	for line, want := range map[string]string{
		`timout = 5`:             `unknown setting "timout"; did you mean "timeout"?`,
		`itme = "5s"`:            `did you mean "time"?`,
		`dict = "a"`:             `did you mean "dictionary"?`,
		`Input = "a"`:            `did you mean "input"?`,
		`seeds = "a"`:            `did you mean "input"?`,
		`x = "a"`:                `did you mean "dictionary"?`,
		`comand = ["a"]`:         `did you mean "command"?`,
		`command = "./server a"`: `command takes the server and each of its arguments`,
		`command = []`:           `command takes`,
		`command = ["a", 1.10]`:  `command takes`,
		`input = 5`:              `input: it takes a string, not a number`,
		`input = ""`:             `input: the path is empty`,
		`input = "seeds\new"`:    `write / between folders`,
		`timeout = true`:         `timeout: it takes a number, not true or false`,
		`no-sandbox = "yes"`:     `no-sandbox: it takes true or false, not a string`,
		`writable = [true]`:      `writable: it takes a list of strings`,
		`time = "soon"`:          `time: time: invalid duration`,
		`time = 600`:             `time: it takes a string such as "90s", not a number`,
		`start-timeout = "2s"`:   `start-timeout is already set in line 2`,
		`[fuzz]`:                 `"fuzz" is a table`,
		`fuzz.input = "a"`:       `"fuzz" is a table`,
		`input = “seeds”`:        `unexpected U+201C '“'; write plain quotes`,
		`input = seeds`:          `not valid TOML`,
	} {
		_, err := read(Name, "# one\r\nstart_timeout = '1s'\r\n"+line+"\r\n", false)
		if err == nil || !strings.HasPrefix(err.Error(), Name+":3:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestOnlyANamedFileReachesBeyondTheSandbox(t *testing.T) {
	for line, risky := range map[string]bool{
		`no-sandbox = true`: true, `no_sandbox = true`: true, `clickhouse = "clickhouse://me:secret@db"`: true, `nats-creds = "~/key"`: true,
		`hook = './fix'`: true, `no-sandbox = false`: false, `clickhouse = "off"`: false,
	} {
		_, found := read(Name, line, false)
		if _, named := read(Name, line, true); named != nil || (found != nil) != risky {
			t.Errorf("%s: when named, %v; when found, %v", line, named, found)
		}
		if found != nil && (!strings.Contains(found.Error(), "--config") || strings.Contains(found.Error(), "secret")) {
			t.Errorf("%s: %v", line, found)
		}
	}
}

func TestNearestKnowsASlipFromAnotherWord(t *testing.T) {
	names := []string{"time", "timeout", "start-timeout", "workers"}
	for given, want := range map[string]string{"wrokers": "workers", "timeouts": "timeout", "start": "start-timeout", "verbose": "", "": ""} {
		if got, likely := Nearest(given, names); likely != (want != "") || likely && got != want {
			t.Errorf("%q: got %q, %v; want %q", given, got, likely, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("\xff\xfea\x00=\x001\x00")
	f.Add("a.b = {c = [1, 2020-01-01]}\n[[d]]\n'' = 1")
	f.Fuzz(func(t *testing.T, data string) {
		target, err := read(Name, data, false)
		if err != nil {
			if !strings.HasPrefix(err.Error(), Name+":") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		for _, setting := range target.Settings {
			if setting.Name == "no-sandbox" && setting.Values[0] != "false" || setting.Name == "nats-creds" {
				t.Fatalf("a file that was only found sets %v", setting)
			}
		}
		if target.Command != nil {
			written, _ := toml.Marshal(map[string][]string{commandKey: target.Command})
			if again, err := read(Name, string(written), false); err != nil || !reflect.DeepEqual(again.Command, target.Command) {
				t.Fatalf("%q became %+v, %v", target.Command, again, err)
			}
		}
	})
}
