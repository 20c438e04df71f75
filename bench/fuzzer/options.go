package fuzzer

import (
	"path/filepath"
	"slices"
	"time"

	"lurcher/bench/cache"
	"lurcher/bench/judge"
)

const optionsMarker = "@options"

// withOptions gives each input of a campaign the arguments that it ran with. A file of the
// corpus counts once for each of its lists of options, from when that was written.
func withOptions(inputs []judge.Input, out string, args []string, started time.Time) (all []judge.Input, err error) {
	at := slices.Index(args, optionsMarker)
	for _, in := range inputs {
		lists := []judge.Input{{Path: in.Path + ".options.json", Seconds: in.Seconds}}
		if dir := filepath.Join(out, "options", filepath.Base(in.Path)); !in.Reported && cache.Exists(dir) {
			if lists, err = writtenFiles(filepath.Join(dir, "*"), started, false); err != nil {
				return nil, err
			}
		}
		for _, list := range lists {
			var words []string
			if cache.Exists(list.Path) {
				if err := cache.LoadJSON(list.Path, &words); err != nil {
					return nil, err
				}
			}
			in.Seconds, in.Args = list.Seconds, slices.Concat(args[:at], words, args[at+1:])
			all = append(all, in)
		}
	}
	return all, nil
}
