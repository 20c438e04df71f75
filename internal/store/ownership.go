package store

import (
	"os"
	"path/filepath"

	"lurcher/internal/program"
)

// foreignEntry names something of the user's that starting a campaign here would
// replace, move or take for its own. A corpus is none: its files stay as they are.
func (f *Folder) foreignEntry() string {
	if f.isOwn() {
		return ""
	}
	for _, name := range []string{campaignName, lockName, scratchDir, statsName, progressName, samplesName, program.ManifestName} {
		if exists(f.path(name)) {
			return name
		}
	}
	if f.Campaign.IsProject() && exists(f.path(harnessesDir)) {
		return harnessesDir
	}
	for _, name := range []string{findingsDir, flakyDir, damagedDir} {
		if entries, err := os.ReadDir(f.path(name)); len(entries) > 0 || err != nil && exists(f.path(name)) {
			return name
		}
	}
	return ""
}

// isOwn reports whether a campaign has been here, even if campaign.json is lost.
func (f *Folder) isOwn() bool {
	// The lock comes first, so it marks a campaign that was killed before it wrote anything else.
	if _, err := f.readCampaign(); err == nil || f.lockHolder() != 0 {
		return true
	}
	// The folder from lurcher build has a manifest too.
	_, err := program.Open(f.Dir)
	return err == nil && exists(f.path(progressName))
}

// IsInput reports whether path is an input in a campaign's corpus, or a file of one of its findings.
func IsInput(path string) bool {
	dir := filepath.Dir(path)
	return exists(filepath.Join(dir, findingName)) || filepath.Base(dir) == corpusDir && IsCampaign(filepath.Dir(dir))
}
