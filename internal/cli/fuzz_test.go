package cli

import (
	"cmp"
	"maps"
	"slices"
	"testing"
)

// FuzzSettings tries each flag's parser, by way of the key of the same name.
func FuzzSettings(f *testing.F) {
	keys := settingKeys()
	names := slices.Sorted(maps.Keys(keys))
	for name, value := range map[string]string{"timeout": "5000+", "memory-limit": "1.5G", "workers": "auto", "real": "pid,clock", "state-selection": "3"} {
		f.Add(uint8(slices.Index(names, name)), value)
	}
	f.Fuzz(func(t *testing.T, index uint8, value string) {
		name := names[int(index)%len(names)]
		cmd, server := serverOnly()
		if checkSetting(keys[name], []string{value}) != nil || cmd.Flags().Lookup(name) == nil {
			return
		}
		// A finding's command is made of Flags, and must bring back the same server.
		var shown [2][]string
		args := []string{"--" + name + "=" + value}
		for i := range shown {
			err := cmd.ParseFlags(append(args, "--", "server"))
			options, refusal := server.alone(cmd)
			if err := cmp.Or(err, refusal); err != nil {
				t.Fatalf("the setting %s = %q passes, and %q does not: %v", name, value, args, err)
			}
			shown[i], args = options.Flags(), options.Flags()
			cmd, server = serverOnly()
		}
		if !slices.Equal(shown[0], shown[1]) {
			t.Fatalf("%q became %q", shown[0], shown[1])
		}
	})
}
