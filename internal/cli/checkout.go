package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// checkout maps the paths of the tree that a campaign ran in to the copy of it that is
// meant now: the one that holds the campaign's folder, or else the working folder.
type checkout struct {
	// places are the folders that a copy may start at, the likeliest first.
	places []string
	// from and to are the roots of the two trees, or empty while no copy is known.
	from, to string
}

func within(root, path string) bool {
	relative, err := filepath.Rel(root, path)
	return err == nil && filepath.IsLocal(relative)
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func newCheckout(folder *store.Folder) (*checkout, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	c, campaign, dir := &checkout{}, folder.Campaign, folder.Dir
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(here, dir)
	}
	if campaign.Folder == "" || !sameFile(dir, filepath.Join(campaign.WorkDir, campaign.Folder)) {
		for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			c.places = append(c.places, filepath.Dir(dir))
		}
	} else if within(campaign.WorkDir, here) {
		return c, nil
	}
	c.places = append(c.places, here)
	return c, nil
}

// find looks for a copy of a file, at the longest end of its path that a place has.
func (c *checkout) find(file string) {
	names, settled := strings.Split(filepath.Clean(file), "/"), false
	for n, place := range c.places {
		for i := 1; c.to == "" && i < len(names) && (!settled || n == len(c.places)-1); i++ {
			candidate := filepath.Join(place, filepath.Join(names[i:]...))
			if info, err := os.Stat(candidate); err != nil || !info.Mode().IsRegular() {
				continue
			}
			if settled = sameFile(candidate, file); settled {
				break // the folders further up say no more
			}
			c.from, c.to = filepath.Join("/", filepath.Join(names[:i]...)), place
		}
	}
	for c.to != "" && c.to != "/" && filepath.Base(c.from) == filepath.Base(c.to) {
		c.from, c.to = filepath.Dir(c.from), filepath.Dir(c.to)
	}
}

// move gives the copy's path for one of the first tree.
func (c *checkout) move(path string) string {
	if c.to == "" || !within(c.from, path) || within(c.from, c.to) && within(c.to, path) {
		return path
	}
	return filepath.Join(c.to, strings.TrimPrefix(path, c.from))
}

// command gives a campaign's command in this checkout, and the folder to run it in.
func (c *checkout) command(campaign store.Campaign) (command []string, dir string) {
	if path := campaign.Command[0]; filepath.IsAbs(path) {
		c.find(path)
	} else if strings.Contains(path, "/") {
		c.find(filepath.Join(campaign.WorkDir, path))
	}
	for _, arg := range campaign.Command {
		if _, err := os.Stat(c.move(arg)); err == nil {
			arg = c.move(arg)
		}
		command = append(command, arg)
	}
	// On another machine the working folder may be missing; then paths start here.
	if info, err := os.Stat(c.move(campaign.WorkDir)); err == nil && info.IsDir() {
		dir = c.move(campaign.WorkDir)
	}
	return command, dir
}

// verify fails if a program was built from other sources than the copy has.
func (c *checkout) verify(manifest *program.Manifest) error {
	for _, file := range finding.SourceFiles(manifest) {
		if c.find(file); c.move(file) == file {
			continue
		}
		theirs, theirErr := os.ReadFile(file)
		ours, ourErr := os.ReadFile(c.move(file))
		if theirErr == nil && ourErr == nil && !bytes.Equal(theirs, ours) {
			return fmt.Errorf("%s was built from %s, which differs from %s: build it in this checkout", manifest.Name, file, c.move(file))
		}
	}
	return nil
}
