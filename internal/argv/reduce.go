package argv

import "slices"

// A Test tells whether an input still does what the first one did.
type Test func(input []byte) (bool, error)

// Reduce drops the options that an input passes the test without. It tries none at all first.
func Reduce(input []byte, passes Test) ([]byte, error) {
	file, words := Split(input)
	if len(words) == 0 {
		return input, nil
	}
	if ok, err := passes(file); ok || err != nil {
		return file, err
	}
	groups := Groups(words)
	// One option may be needed only for the sake of an earlier one, so a gain starts another pass.
	for gained := true; gained; {
		gained = false
		for i := len(groups) - 1; i >= 0 && len(groups) > 1; i-- {
			fewer := slices.Delete(slices.Clone(groups), i, i+1)
			if ok, err := passes(Join(file, slices.Concat(fewer...))); err != nil {
				return nil, err
			} else if ok {
				groups, gained = fewer, gained || i+1 < len(groups)
			}
		}
	}
	return Join(file, slices.Concat(groups...)), nil
}

// Minimize is Reduce, and then drops single words and cuts values short. Names stay whole.
func Minimize(input []byte, passes Test) ([]byte, error) {
	input, err := Reduce(input, passes)
	file, words := Split(input)
	adopt := func(other []string) (ok bool) {
		if err == nil {
			if ok, err = passes(Join(file, other)); ok {
				words = other
			}
		}
		return ok
	}
	for i := len(words) - 1; i >= 0; i-- {
		// Without its value an option would take the next argument for one.
		if i > 1 && !isName(words[i]) && !isName(words[i-1]) && adopt(slices.Delete(slices.Clone(words), i, i+1)) {
			continue
		}
		start := valueStart(words[i])
		if i == 0 && start == 0 {
			continue // a command's name
		}
		for size, tries := (len(words[i])-start)/2, mostCuts; size > 0; size /= 2 {
			for end := len(words[i]); end-size >= start && len(words[i])-size > start && tries > 0; end, tries = end-size, tries-1 {
				shorter := slices.Clone(words)
				shorter[i] = words[i][:end-size] + words[i][end:]
				if !adopt(shorter) && len(words[i]) > 8*size {
					break // in a long value, mostly the length counts
				}
			}
		}
	}
	return Join(file, words), err
}

// mostCuts bounds the tests that one value gets.
const mostCuts = 64
