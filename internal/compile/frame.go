package compile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
)

// A frame is the magic, the format's version, the lengths of the JSON header
// and of the data, a checksum of both, and then the two themselves. Linkers
// concatenate the frames of their inputs.
const (
	frameMagic   = "LURCHER"
	frameVersion = 1
	framePrefix  = len(frameMagic) + 1 + 4 + 4 + 4
)

// Frame is one record of what went into an object or program. Exactly one of
// Unit, Object and Link is set.
type Frame struct {
	Unit   *Unit   `json:"unit,omitempty"`
	Object *Object `json:"object,omitempty"`
	Link   *Link   `json:"link,omitempty"`
	// Data is a Unit's bitcode, or an Object's file.
	Data []byte `json:"-"`
}

// Unit describes one source file's unoptimised bitcode.
type Unit struct {
	Source    string `json:"source"`
	Dir       string `json:"dir"` // where the compiler ran
	Clang     Clang  `json:"clang"`
	CXX       bool   `json:"cxx,omitempty"`
	Optimised bool   `json:"optimised,omitempty"` // by the user's own flags
	Wraps     bool   `json:"wraps,omitempty"`     // they define signed overflow
	// BorrowsRTTI is set if they turn off the type information that the bitcode has.
	BorrowsRTTI bool `json:"borrows_rtti,omitempty"`
	// Arguments made the bitcode, given to clang++ if CXXDriver is set and else to clang.
	Arguments []string `json:"arguments,omitempty"`
	CXXDriver bool     `json:"cxx_driver,omitempty"`
}

// Object describes machine code that has no bitcode.
type Object struct {
	Name string `json:"name"`
	// OnDemand is set for an archive's member, which is linked only if needed.
	OnDemand bool `json:"on_demand,omitempty"`
	// Problem tells why a C or C++ source gave no bitcode.
	Problem string `json:"problem,omitempty"`
}

// Link is what must be known of a link step to repeat it. Paths are absolute.
type Link struct {
	CXX bool `json:"cxx,omitempty"`
	// Flags are the driver's and the linker's options that bear on behaviour.
	Flags []string `json:"flags,omitempty"`
	// Libraries are -l options and paths of archives that were not kept as Objects.
	Libraries []string `json:"libraries,omitempty"`
	// Archives are the paths of those with bitcode, whose other members a report may list.
	Archives []string `json:"archives,omitempty"`
	// Folders are where the linker looked for shared libraries.
	Folders []string `json:"folders,omitempty"`
	// Wrapped lists the symbols of --wrap.
	Wrapped []string `json:"wrapped,omitempty"`
}

// encodeFrames gives the content of a section.
func encodeFrames(frames []Frame) ([]byte, error) {
	var out []byte
	for _, frame := range frames {
		header, err := json.Marshal(frame)
		if err != nil {
			return nil, err
		}
		out = append(append(out, frameMagic...), frameVersion)
		out = binary.LittleEndian.AppendUint32(out, uint32(len(header)))
		out = binary.LittleEndian.AppendUint32(out, uint32(len(frame.Data)))
		out = binary.LittleEndian.AppendUint32(out, crc32.Update(crc32.ChecksumIEEE(header), crc32.IEEETable, frame.Data))
		out = append(append(out, header...), frame.Data...)
	}
	return out, nil
}

var errDamaged = errors.New("its " + SectionName + " section is damaged: build it again")

// decodeFrames reads the content of a section. The frames share its memory.
func decodeFrames(section []byte) ([]Frame, error) {
	var frames []Frame
	for {
		if section = bytes.TrimLeft(section, "\x00"); len(section) == 0 {
			return frames, nil
		}
		if len(section) < framePrefix || !bytes.HasPrefix(section, []byte(frameMagic)) {
			return nil, errDamaged
		}
		if version := section[len(frameMagic)]; version != frameVersion {
			return nil, fmt.Errorf("another version of Lurcher built it (format %d, not %d): build it again", version, frameVersion)
		}
		word := func(i int) uint32 { return binary.LittleEndian.Uint32(section[len(frameMagic)+1+4*i:]) }
		headerSize, size, body := int(word(0)), int(word(0))+int(word(1)), section[framePrefix:]
		if size > len(body) || crc32.ChecksumIEEE(body[:size]) != word(2) {
			return nil, errDamaged
		}
		frame := Frame{Data: body[headerSize:size:size]}
		if json.Unmarshal(body[:headerSize], &frame) != nil || frame.Unit == nil && frame.Object == nil && frame.Link == nil {
			return nil, errDamaged
		}
		frames, section = append(frames, frame), body[size:]
	}
}
