package report

import (
	"encoding/json"
	"regexp"
	"strings"

	"lurcher/internal/outline"
	"lurcher/internal/store"
)

// jsonString matches a string of compact JSON, with its key if that says that it is a path or source text.
var jsonString = regexp.MustCompile(`("(?:file|module)":|"number":\d+,"text":|"anchor":\{"text":)?("(?:[^"\\]|\\.)*")`)

// JSON gives the whole report, with at most so many blockers.
func (c *Campaign) JSON(mostBlockers int) (json.RawMessage, error) {
	blockers, unfuzzed := []Blocker{}, []outline.Function{}
	if c.Coverage != nil {
		blockers, unfuzzed = c.Coverage.Blockers(mostBlockers), c.Coverage.Unfuzzed()
	}
	text, err := compactJSON(struct {
		Campaign store.Campaign     `json:"campaign"`
		Stats    store.Stats        `json:"stats"`
		Findings []*store.Finding   `json:"findings"`
		Flaky    []*store.Finding   `json:"flaky"`
		Blockers []Blocker          `json:"blockers"`
		Unfuzzed []outline.Function `json:"not_fuzzed"`
	}{c.publicCampaign(), c.Stats, c.Findings, c.Flaky, blockers, unfuzzed})
	if err != nil {
		return nil, err
	}
	// Every string is looked at, so that a field added later gives no path away.
	paths := map[string]string{}
	text = jsonString.ReplaceAllStringFunc(text, func(match string) string {
		parts := jsonString.FindStringSubmatch(match)
		key, quoted := parts[1], parts[2]
		var value string
		if !strings.Contains(quoted, "/") || strings.Contains(key, "text") || json.Unmarshal([]byte(quoted), &value) != nil {
			return match
		}
		if _, known := paths[match]; !known {
			public := c.publicText
			if key != "" {
				public = c.publicPath
			}
			quoted, _ = compactJSON(public(value)) // a string always encodes
			paths[match] = key + quoted
		}
		return paths[match]
	})
	return json.RawMessage(text), nil
}

func compactJSON(value any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSpace(text.String()), err
}
