// Package confine keeps a program from changing the user's files. The program is
// started through a copy of this process, which confines itself and then becomes
// the program. runtime/server/files.c undoes what each run has written.
//
// It guards against a program's mistakes, not against code that seeks a way out.
package confine

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Method is a way to protect files.
type Method uint8

// The methods, from the strongest.
const (
	// Overlay lets the program write anywhere, into a layer in memory.
	Overlay Method = iota
	// Landlock runs the program in a copy of its folder, and refuses writes elsewhere.
	Landlock
	// CopyOnly runs the program in such a copy, and refuses nothing.
	CopyOnly
)

// SizeLimit bounds, in bytes, the layer of Overlay and each file of the other methods.
const SizeLimit = 256 << 20

// ScratchPrefix starts the name of every folder that is given as Policy.Scratch or InputFolder.
const ScratchPrefix = "lurcher-input-"

// Policy says how to confine one program.
type Policy struct {
	Method Method
	// Writable lists the folders in which writes are real, as Resolve gives them.
	Writable []string
	// Scratch and InputFolder are empty folders that the caller removes afterwards.
	// Overlay needs neither.
	Scratch, InputFolder string
}

const inputName = "/input"

// InputPath is the program's name for its input file, which is empty at the start.
func (p Policy) InputPath() string {
	if p.Method == Overlay {
		return layerPath + inputFolder + inputName
	}
	return p.InputFolder + inputName
}

// Resolve returns the absolute path, without links, of a folder that must exist.
func Resolve(folder string) (string, error) {
	info, err := os.Stat(folder)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	if !info.IsDir() {
		return "", syscall.ENOTDIR
	}
	if !filepath.IsAbs(folder) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		folder = here + "/" + folder // Join would apply ".." before the links
	}
	return filepath.EvalSymlinks(folder)
}

const (
	helperName = "lurcher-confine"
	// envPrefix hides the program's variables, such as LD_PRELOAD, from the helper.
	envPrefix = "_"
)

// Apply makes command start under the policy. Its SysProcAttr must be set, and for
// Overlay must give the right to make a mount namespace.
func (p Policy) Apply(command *exec.Cmd) {
	command.Args = slices.Concat(
		[]string{helperName, strconv.Itoa(int(p.Method)), p.Scratch, p.InputFolder, strconv.Itoa(len(p.Writable))},
		p.Writable, []string{command.Path}, command.Args)
	command.Path = "/proc/self/exe"
	hidden := []string{"GOMAXPROCS=1"}
	for _, variable := range command.Env {
		hidden = append(hidden, envPrefix+variable)
	}
	command.Env = hidden
	if p.Method == Overlay {
		command.SysProcAttr.Cloneflags |= unix.CLONE_NEWNS
		if command.SysProcAttr.Cloneflags&unix.CLONE_NEWUSER != 0 {
			command.SysProcAttr.AmbientCaps = append([]uintptr{unix.CAP_SYS_ADMIN}, helperCapabilities...)
		}
	}
}

// Choose finds the strongest method that works for a program that starts in dir
// with these attributes. The error says why it is not Overlay.
func Choose(dir string, attributes *syscall.SysProcAttr) (Method, error) {
	err := errors.New("the kernel refuses to create a mount namespace")
	if attributes.Cloneflags != 0 {
		// Without a program the helper ends once it is confined.
		trial := &exec.Cmd{Dir: dir, SysProcAttr: attributes, Env: os.Environ()}
		Policy{Method: Overlay}.Apply(trial)
		var said []byte
		if said, err = trial.CombinedOutput(); err == nil {
			return Overlay, nil
		} else if len(said) > 0 {
			err = errors.New(string(bytes.TrimSpace(said)))
		}
	}
	if landlockVersion() > 0 {
		return Landlock, err
	}
	return CopyOnly, fmt.Errorf("%w, and has no Landlock", err)
}

// Package initialisers run on the main thread, which holds the parent-death signal.
func init() {
	if len(os.Args) == 0 || os.Args[0] != helperName {
		return
	}
	if err := confineAndExecute(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(125)
	}
	syscall.Exit(0)
}

func confineAndExecute(args []string) error {
	method, methodErr := strconv.Atoi(args[0])
	count, countErr := strconv.Atoi(args[3])
	if err := errors.Join(methodErr, countErr); err != nil {
		return err
	}
	policy := Policy{Method: Method(method), Scratch: args[1], InputFolder: args[2], Writable: args[4 : 4+count]}
	path, args := args[4+count], args[5+count:]
	hidden := os.Environ()
	os.Clearenv()
	for _, variable := range hidden {
		if variable, ok := strings.CutPrefix(variable, envPrefix); ok {
			name, value, _ := strings.Cut(variable, "=")
			_ = os.Setenv(name, value) // fails only without a name, and then no program can ask for it
		}
	}
	dir, err := unix.Getwd()
	if err != nil {
		return fmt.Errorf("cannot find the working folder: %w", err)
	}
	if policy.Method == Overlay {
		err = enterLayer(dir, policy.Writable, slices.Concat([]string{path}, args))
	} else {
		err = policy.enterCopy(dir)
	}
	if err == nil {
		err = os.WriteFile(policy.InputPath(), nil, 0o600)
	}
	if err != nil || path == "" {
		return err
	}
	return fmt.Errorf("cannot run %s: %w", path, syscall.Exec(path, args, os.Environ()))
}

// resetFolder is a folder whose content is put back between runs.
type resetFolder struct {
	path string
	// overlay is the mount that has path as its upper folder, if any.
	overlay string
}

// announce tells the fork server, through a file in scratch, which folders to reset.
// The program will see scratch at seenAt.
func announce(scratch, seenAt string, folders []resetFolder) error {
	const name = "/folders"
	var list []byte
	for _, folder := range folders {
		list = fmt.Appendf(list, "%s\x00%s\x00", folder.path, folder.overlay)
	}
	return errors.Join(os.WriteFile(scratch+name, list, 0o444), os.Setenv("LURCHER_FOLDERS", seenAt+name))
}

// within tells whether path is folder or lies below it. Both are clean and absolute.
func within(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == '/' || folder == "/")
}
