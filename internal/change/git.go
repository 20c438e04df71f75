package change

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// repository is the real path of a git work tree.
type repository string

func git(ctx context.Context, dir string, args ...string) (string, error) {
	// Reading must not refresh the user's index.
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-C", dir}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("%w: install git", err)
	case err != nil:
		return "", cmp.Or(ctx.Err(), fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error())))
	}
	return string(out), nil
}

func (r repository) git(ctx context.Context, args ...string) (string, error) {
	out, err := git(ctx, string(r), args...)
	return strings.TrimSuffix(out, "\n"), err
}

func (r repository) listFiles(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.git(ctx, append([]string{"ls-files", "-z"}, args...)...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// relative gives the path of a file within the work tree, through links.
func (r repository) relative(path string) (string, bool) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	relative, err := filepath.Rel(string(r), path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// findRepository chooses the working folder's repository if that holds a source, and else the
// one that holds the most. Sources that lie in none may be copies of the working folder's.
func findRepository(ctx context.Context, sources []string) (repository, error) {
	top, hereErr := git(ctx, ".", "rev-parse", "--show-toplevel")
	here := repository(strings.TrimSuffix(top, "\n"))
	counts := map[string]int{}
	for _, source := range sources {
		if _, within := here.relative(source); hereErr == nil && within {
			return here, nil
		}
		if resolved, err := filepath.EvalSymlinks(source); err == nil {
			source = resolved
		}
		for dir := filepath.Dir(source); filepath.IsAbs(source) && dir != "/"; dir = filepath.Dir(dir) {
			if exists(filepath.Join(dir, ".git")) {
				counts[dir]++
			}
		}
	}
	if len(counts) == 0 && hereErr != nil {
		return "", fmt.Errorf("neither the program's sources nor the working folder lie in a git repository (%w): run Lurcher in the checkout", hereErr)
	} else if len(counts) == 0 {
		return here, nil
	}
	best := slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return cmp.Or(counts[a]-counts[b], len(a)-len(b)) })
	top, err := git(ctx, best, "rev-parse", "--show-toplevel")
	return repository(strings.TrimSuffix(top, "\n")), err
}

// base is the commit to compare with: where HEAD branched off the revision, so that what
// has happened to a target branch since then is no part of a pull request.
func (r repository) base(ctx context.Context, revision string, note func(string)) (string, error) {
	shallow, err := r.git(ctx, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return "", err
	}
	commit, err := r.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil && strings.Contains(revision, ".."):
		return "", errors.New("that is a range: name only its start, since the end is always the files as they are now")
	case err != nil && shallow == "true":
		return "", fmt.Errorf("%s is a shallow clone that lacks this revision: run 'git fetch --unshallow', or check out with fetch-depth: 0", r)
	case err != nil:
		return "", fmt.Errorf("%s has no such revision: name a commit, a tag or a branch that has been fetched, such as origin/main", r)
	}
	if base, err := r.git(ctx, "merge-base", commit, "HEAD"); err == nil {
		return base, nil
	}
	note(fmt.Sprintf("this clone has no commit that %s and HEAD both come from, so all that differs between them counts as changed", revision))
	return commit, ctx.Err()
}

// diff compares the work tree with a commit. Its options undo what the user's configuration may do to the format.
func (r repository) diff(ctx context.Context, commit string) ([]*gitdiff.File, error) {
	out, err := git(ctx, string(r), "diff", "--unified=0", "--inter-hunk-context=0", "--find-renames", "--no-color", "--no-ext-diff",
		"--no-textconv", "--no-relative", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=diff", commit, "--")
	if err != nil {
		return nil, err
	}
	files, _, err := gitdiff.Parse(strings.NewReader(out))
	return files, err
}
