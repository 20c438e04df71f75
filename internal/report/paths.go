package report

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"lurcher/internal/store"
)

// Reports get published, so they hold no absolute path: it would tell of the
// user's machine. A path is given from the root, or else by its last name alone.

// outside stands for the folder of a file that is not below the root.
const outside = "_outside_"

// guessRoot prefers a repository, then the folder that the campaign ran in, and
// at last the deepest folder that holds the findings' files. It may find none.
func (c *Campaign) guessRoot() string {
	var files []string
	for _, finding := range c.Findings {
		if filepath.IsAbs(finding.File) {
			files = append(files, finding.File)
		}
	}
	workDir := c.Folder.Campaign.WorkDir
	if workDir == "/" {
		workDir = ""
	}
	if len(files) == 0 {
		return cmp.Or(repositoryOf(workDir), workDir)
	}
	holds := func(root string) func(string) bool {
		return func(file string) bool { _, ok := below(root, file); return ok }
	}
	for _, root := range []string{repositoryOf(workDir), repositoryOf(files[0]), workDir} {
		if slices.ContainsFunc(files, holds(root)) {
			return root
		}
	}
	root := filepath.Dir(files[0])
	for _, file := range files {
		// From / or /home, a relative path says as much as an absolute one.
		for wider := root; strings.Count(wider, "/") > 1; wider = filepath.Dir(wider) {
			if holds(wider)(file) {
				root = wider
				break
			}
		}
	}
	return strings.TrimSuffix(root, "/")
}

func repositoryOf(path string) string {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Stat(filepath.Join(path, ".git")); err == nil {
			return path
		}
	}
	return ""
}

// below is relativeTo through symbolic links, which code scanning does not follow.
func below(root, path string) (string, bool) {
	if root == "" {
		return path, false
	}
	realRoot, rootErr := filepath.EvalSymlinks(root)
	if realPath, err := filepath.EvalSymlinks(path); err == nil && rootErr == nil {
		if rel, ok := relativeTo(realRoot, realPath); ok {
			return rel, true
		}
	}
	return relativeTo(root, path)
}

// publicPath is a file's path as reports give it.
func (c *Campaign) publicPath(path string) string {
	if !filepath.IsAbs(path) || slices.Contains([]string{"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"}, path) {
		return path
	}
	if rel, ok := below(c.Root, path); ok {
		return rel
	}
	if home, _ := os.UserHomeDir(); filepath.Clean(path) == home {
		return outside // its last name is the user's
	}
	return filepath.Join(outside, filepath.Base(path))
}

// publicFolder is the campaign folder's path in reports. One outside the root
// goes by its name, as a copy that was fetched with the report would.
func (c *Campaign) publicFolder() string {
	dir, err := filepath.Abs(c.Folder.Dir)
	if rel, ok := below(c.Root, dir); ok && err == nil {
		return rel
	}
	return filepath.Base(dir)
}

// absolutePath matches a path in a sentence or an option, with what comes before it.
var absolutePath = regexp.MustCompile(`(^|^-[A-Za-z]|file://|[\s"'` + "`" + `=:,;@(\[{<>|])(/[^\s"'` + "`" + `:,;()\[\]{}<>/]+(?:/+[^\s"'` + "`" + `:,;()\[\]{}<>/]+)*)`)

// publicText takes the absolute paths and the values from --env out of any text.
func (c *Campaign) publicText(text string) string {
	text = c.Folder.Redact(text)
	// Only a folder that is known can be told from the words around it if its name has spaces.
	home, _ := os.UserHomeDir()
	for _, dir := range []string{c.Root, c.Folder.Campaign.WorkDir, home} {
		if strings.ContainsAny(dir, " ,;:'()[]") {
			text = strings.ReplaceAll(text, dir+"/", c.publicPath(dir)+"/")
		}
	}
	return absolutePath.ReplaceAllStringFunc(text, func(match string) string {
		parts := absolutePath.FindStringSubmatch(match)
		return strings.TrimPrefix(parts[1], "file://") + c.publicPath(parts[2])
	})
}

// publicWord is publicText for one word of the campaign's command, whose paths
// start from the folder that it runs in.
func (c *Campaign) publicWord(word string) string {
	from := *c
	if workDir := c.Folder.Campaign.WorkDir; workDir != "/" {
		from.Root = workDir
	}
	option, path := "", word
	if name, value, ok := strings.Cut(word, "="); ok && !filepath.IsAbs(word) {
		option, path = name+"=", value
	}
	if !filepath.IsAbs(path) || strings.ContainsAny(path, ":,") {
		return from.publicText(word)
	}
	return c.Folder.Redact(option + c.fromWorkDir(path))
}

// fromWorkDir is publicPath for a command that runs in the campaign's working folder.
func (c *Campaign) fromWorkDir(path string) string {
	workDir := c.Folder.Campaign.WorkDir
	start, rooted := below(c.Root, workDir)
	rel, within := below(c.Root, path)
	if rooted && within {
		rel, _ = filepath.Rel(start, rel) // both are local
	} else if rel, within = below(workDir, path); !within || workDir == "/" {
		return c.publicPath(path)
	}
	if !strings.Contains(rel, "/") {
		return "./" + rel
	}
	return rel
}

// publicCampaign is the campaign's settings as reports give them.
func (c *Campaign) publicCampaign() store.Campaign {
	campaign := c.Folder.Campaign
	campaign.WorkDir, campaign.Command = c.publicPath(campaign.WorkDir), nil
	if campaign.Folder != "" {
		campaign.Folder = c.fromWorkDir(filepath.Join(c.Folder.Campaign.WorkDir, campaign.Folder))
	}
	campaign.AllowWrites = nil
	for _, dir := range c.Folder.Campaign.AllowWrites {
		campaign.AllowWrites = append(campaign.AllowWrites, c.publicPath(dir))
	}
	for _, word := range c.Folder.Campaign.Command {
		campaign.Command = append(campaign.Command, c.publicWord(word))
	}
	return campaign
}

// inPublicFolder gives a file of the campaign folder from the root.
func (c *Campaign) inPublicFolder(path string) string {
	rel, _ := relativeTo(c.Folder.Dir, path)
	return filepath.Join(c.publicFolder(), rel)
}
