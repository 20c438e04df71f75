package mutate

import (
	"slices"
	"time"
)

// An edit changes the input, which is not empty, or returns false.
type edit func(*Mutator) bool

// A style is a mix of edits.
const (
	// inPlace moves no byte, for formats that are full of offsets.
	inPlace = iota
	mixed
	textual
	styles
)

// weights gives each edit's share of each style.
var weights = []struct {
	edit  edit
	share [styles]int
}{
	{flipBit, [styles]int{6, 5, 2}},
	{randomByte, [styles]int{8, 6, 2}},
	{boundaryInteger, [styles]int{10, 8, 0}},
	{addToInteger, [styles]int{10, 8, 1}},
	{smallInteger, [styles]int{8, 4, 0}},
	{sizeInteger, [styles]int{3, 2, 0}},
	{borrowInteger, [styles]int{5, 2, 0}},
	{changeField, [styles]int{8, 5, 0}},
	{fillBlock, [styles]int{2, 2, 0}},
	{randomBlock, [styles]int{1, 1, 0}},
	{overwriteBlock, [styles]int{6, 6, 2}},
	{overwriteSamePlace, [styles]int{5, 3, 0}},
	{overwriteEnd, [styles]int{3, 2, 0}},
	{swapBlocks, [styles]int{1, 1, 0}},
	{overwriteToken, [styles]int{6, 5, 2}},
	{insertToken, [styles]int{0, 4, 3}},
	{insertBlock, [styles]int{0, 8, 5}},
	{insertFill, [styles]int{0, 2, 0}},
	{insertRandom, [styles]int{0, 2, 2}},
	{repeatBlock, [styles]int{0, 1, 1}},
	{deleteBlock, [styles]int{0, 8, 4}},
	{resizeRecord, [styles]int{0, 4, 0}},
	{truncate, [styles]int{0, 1, 1}},
	{crossOver, [styles]int{0, 2, 2}},
	{changeNumber, [styles]int{0, 1, 5}},
	{changeCharacter, [styles]int{0, 1, 9}},
	{changeWord, [styles]int{0, 1, 9}},
	{insertWord, [styles]int{0, 0, 5}},
	{changePhrase, [styles]int{0, 0, 6}},
	{changeLine, [styles]int{0, 1, 5}},
	{changeGroup, [styles]int{0, 0, 9}},
	{spliceAtLikePlace, [styles]int{0, 2, 6}},
}

// menus lists each style's edits, each as often as its share.
var menus = func() (menus [styles][]edit) {
	for _, entry := range weights {
		for style, share := range entry.share {
			menus[style] = append(menus[style], slices.Repeat([]edit{entry.edit}, share)...)
		}
	}
	return menus
}()

// Tactic is a style and a number of edits. Which pays best differs by program,
// and changes as a campaign goes on.
type Tactic uint8

const (
	depths       = 7
	tacticsCount = styles * depths
	// editTime is about what one edit takes.
	editTime = 100 * time.Nanosecond
)

func (t Tactic) style() int { return int(t) / depths }
func (t Tactic) edits() int { return 1 << (t % depths) }

// Shares before anything is known: by depth, and by style for binary and text.
var (
	depthPrior = [depths]float64{1.8, 4, 5, 5, 3.5, 1.2, 0.3}
	stylePrior = [2][styles]float64{{5, 4, 0.4}, {0.7, 3, 6}}
)

// tactics draws each tactic in proportion to its prior share and to what it has
// lately found for its time.
type tactics struct {
	spent, finds [tacticsCount]float64
	// wheels holds each tactic as often as it should be drawn, for binary and text.
	wheels [2][512]Tactic
}

func (t *tactics) pick(r *random, text bool) Tactic {
	wheel := &t.wheels[0]
	if text {
		wheel = &t.wheels[1]
	}
	return wheel[r.below(len(wheel))]
}

func (t *tactics) reward(tactic Tactic, worth float64) {
	const memory = 0.998 // about 500 finds
	for i := range t.spent {
		t.spent[i] *= memory
		t.finds[i] *= memory
	}
	t.finds[tactic] += worth
	t.rebalance()
}

func (t *tactics) rebalance() {
	// A tactic is taken for average until it has had this many finds' worth of time.
	const doubt = 4
	allSpent, allFinds := 1.0, 0.0
	for i := range t.spent {
		allSpent += t.spent[i]
		allFinds += t.finds[i]
	}
	for kind := range t.wheels {
		var shares [tacticsCount]float64
		total := 0.0
		for i := range shares {
			yield := (t.finds[i] + doubt) / (t.spent[i]*allFinds/allSpent + doubt)
			shares[i] = depthPrior[i%depths] * stylePrior[kind][i/depths] * max(yield*yield, 0.1)
			total += shares[i]
		}
		wheel, tactic, reach := &t.wheels[kind], 0, shares[0]
		for i := range wheel {
			for tactic < tacticsCount-1 && reach < (float64(i)+0.5)*total/float64(len(wheel)) {
				tactic++
				reach += shares[tactic]
			}
			wheel[i] = Tactic(tactic)
		}
	}
}
