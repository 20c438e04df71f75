package mutate

import (
	"slices"
	"strings"
	"testing"
)

func TestChangesLookPastMovedBytes(t *testing.T) {
	const parent = "<dogs><dog breed='whippet'>Ada</dog><dog breed='saluki'>Bo</dog></dogs>"
	child := strings.NewReplacer("<dogs>", "<dogs><!-->", "Bo", "B&").Replace(parent)
	got := Changes([]byte(parent), []byte(child))
	for _, mark := range []string{"!", "&"} {
		if !slices.Contains(got, strings.Index(child, mark)) || len(got) > 4 {
			t.Errorf("%v, and %s is at %d", got, mark, strings.Index(child, mark))
		}
	}
	noise, r := make([]byte, 1000), random{1}
	for i := range noise {
		noise[i] = byte(r.next())
	}
	if got := Changes([]byte(parent), noise); got != nil {
		t.Errorf("an unrelated input has the changes %v", got)
	}
}
