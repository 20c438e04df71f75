package argv

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// One in refusedOdds new options is one that the program has so far refused, since it may need another.
	refusedOdds = 64
	// usualGroups is how many options an input may have before one has to go for each that comes.
	usualGroups = 12
)

// mutation is the options of one input while they are edited.
type mutation struct {
	*Catalogue
	random *rand.Rand
	groups [][]string
}

// Mutate returns words after a few random edits. donor is another input's options, to borrow from.
func (c *Catalogue) Mutate(random *rand.Rand, words, donor []string) []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	m := mutation{c, random, c.useful(words)}
	// A run with many options tries every pair of them, and its entry keeps only those that matter.
	if len(c.accepted) > 0 && random.IntN(2) == 0 {
		for range 2 + random.IntN(7) {
			m.add(goodForm(random, pick(random, c.accepted).forms))
		}
	}
	for range 1 << random.IntN(3) {
		choice := random.IntN(16)
		if len(m.groups) == 0 {
			choice /= 2
		}
		switch at := random.IntN(max(len(m.groups), 1)); {
		case choice < 6:
			m.add(m.newGroup())
		case choice < 8:
			if lent := c.useful(donor); len(lent) > 0 {
				m.add(pick(random, lent))
			}
		case choice < 10:
			m.groups = slices.Delete(m.groups, at, at+1)
		default:
			m.groups[at] = m.revalued(m.groups[at])
		}
	}
	return slices.Concat(m.groups...)
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// onlyInforms is true of such as --help, once other options have been seen to do more.
func (c *Catalogue) onlyInforms(o *option) bool {
	return o != nil && o.informs && len(o.forms) == 0 && len(c.accepted) > 0
}

func (c *Catalogue) useful(words []string) [][]string {
	return slices.DeleteFunc(Groups(words), func(group []string) bool { return c.onlyInforms(c.find(group[0])) })
}

func (m *mutation) add(group []string) {
	if len(group) == 0 {
		return
	}
	if len(m.groups) >= usualGroups {
		at := m.random.IntN(len(m.groups))
		m.groups = slices.Delete(m.groups, at, at+1)
	}
	at := 0
	if len(m.groups) > 0 && strings.HasPrefix(group[0], "-") {
		if at = m.random.IntN(len(m.groups) + 1); !strings.HasPrefix(m.groups[0][0], "-") {
			at = max(at, 1)
		}
	}
	m.groups = slices.Insert(m.groups, at, group)
}

// newGroup returns an option with its value, or nothing.
func (m *mutation) newGroup() []string {
	if len(m.accepted) > 0 && m.random.IntN(refusedOdds) > 0 {
		form := goodForm(m.random, pick(m.random, m.accepted).forms)
		if m.random.IntN(2) == 0 {
			return m.renumbered(form)
		}
		return form
	}
	o := pick(m.random, m.options)
	s := style(m.random.IntN(int(styles)))
	for range styles {
		if !o.closed[s] && !m.onlyInforms(o) {
			return o.spell(s, m.newValue())
		}
		s = (s + 1) % styles
	}
	return nil
}

// withValue returns a group whose value, if it has one, is edited.
func (m *mutation) withValue(group []string, edit func(value string) string) []string {
	last, start := len(group)-1, 0
	if last == 0 {
		start = valueStart(group[0])
		if o := m.find(group[0]); o != nil && !strings.Contains(group[0], "=") {
			start = len(o.Name)
		}
		if start == len(group[0]) && !strings.HasSuffix(group[0], "=") {
			return group
		}
	}
	group = slices.Clone(group)
	group[last] = group[last][:start] + edit(group[last][start:])
	return group
}

// renumbered changes some of the numbers in a value, and keeps its shape.
func (m *mutation) renumbered(group []string) []string {
	return m.withValue(group, func(value string) string {
		places := number.FindAllStringIndex(value, -1)
		sure := m.random.IntN(max(len(places), 1))
		for i, place := range slices.Backward(places) {
			if i == sure || m.random.IntN(3) == 0 {
				value = value[:place[0]] + m.newNumber(value[place[0]:place[1]]) + value[place[1]:]
			}
		}
		return value
	})
}

func (m *mutation) revalued(group []string) []string {
	random, choice := m.random, m.random.IntN(16)
	if o := m.find(group[0]); choice < 3 && o != nil && len(o.forms) > 0 {
		return goodForm(random, o.forms)
	} else if choice < 8 {
		return m.renumbered(group)
	}
	return m.withValue(group, func(value string) string {
		at, mark := random.IntN(len(value)+1), pick(random, []string{",", ",", ":", ":", "=", ";", ""})
		switch choice {
		case 10:
			return m.newValue()
		case 11:
			return value + mark + m.newValue()
		case 8, 9:
			return value + mark + m.renumbered([]string{"", value})[1]
		case 12: // a list, and now and then one longer than its table
			return value + strings.Repeat(mark+m.renumbered([]string{"", value})[1], min(1+random.IntN(2<<random.IntN(7)/2), 4096/(len(value)+1)))
		case 13: // longer than its buffer
			return value + strings.Repeat(pick(random, []string{"a", "1", value[at:min(at+1, len(value))]}), 1+random.IntN(8<<random.IntN(11)))
		case 14:
			return value[:at]
		}
		return value[:at] + string(rune(' '+random.IntN('~'-' '+1))) + value[min(at+random.IntN(2), len(value)):]
	})
}

func (m *mutation) newValue() string {
	if m.random.IntN(4) == 0 {
		return m.newNumber("0")
	}
	return fill(pick(m.random, m.values), func(int) string { return m.newNumber("0") })
}

// newNumber is mostly small: programs refuse large ones, or take long over them.
func (m *mutation) newNumber(old string) string {
	var value int64
	switch random, choice := m.random, m.random.IntN(20); {
	case choice < 6:
		value = random.Int64N(10)
	case choice < 11:
		value = random.Int64N(16 << random.IntN(5))
	case choice < 14:
		value, _ = strconv.ParseInt(old, 0, 64) // no integer gives 0
		value += random.Int64N(9) - 4
	case choice < 16 && len(m.numbers) > 0:
		return pick(random, m.numbers)
	case choice < 18:
		value = 1<<random.IntN(17) + random.Int64N(3) - 1
	case choice < 19:
		value = 1<<pick(random, []int{20, 24, 30, 31, 32, 63}) + random.Int64N(3) - 1
	default:
		value = -1 - random.Int64N(1<<random.IntN(12))
	}
	return strconv.FormatInt(value, 10)
}

var conversion = regexp.MustCompile(`%\*?\d*[hlLjzt]*([a-zA-Z]|\[\^?\]?[^\]]*\])`)

// fill makes text that a format for scanf matches.
func fill(format string, numberAt func(index int) string) string {
	index := -1
	return conversion.ReplaceAllStringFunc(format, func(spec string) string {
		switch spec[len(spec)-1] {
		case 'n':
			return ""
		case 's', 'c', ']':
			return "a"
		}
		index++
		return numberAt(index)
	})
}
