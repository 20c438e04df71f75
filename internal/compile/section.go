package compile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
)

// SectionName is the ELF section that holds frames. It is never loaded, so the
// user's program is an ordinary one, and linkers and strip carry it along.
const SectionName = ".lurcher"

// ReadFrames returns the frames of an object, shared library or program.
func ReadFrames(file *elf.File) ([]Frame, error) {
	var frames []Frame
	for _, section := range file.Sections {
		if section.Name != SectionName {
			continue
		}
		content, err := section.Data()
		if err != nil {
			return nil, errDamaged
		}
		more, err := decodeFrames(content)
		if err != nil {
			return nil, err
		}
		frames = append(frames, more...)
	}
	return frames, nil
}

// appendFrames adds a last section to an ELF file. Any other output, such as
// /dev/null or a raw image, is left alone.
func appendFrames(path string, frames []Frame) (err error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, err := encodeFrames(frames)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	var header elf.Header64
	if binary.Read(file, binary.LittleEndian, &header) != nil || !bytes.HasPrefix(header.Ident[:], []byte(elf.ELFMAG)) {
		return nil
	}
	var narrow elf.Header32
	if isNarrow(&header) {
		if err := binary.Read(io.NewSectionReader(file, 0, info.Size()), binary.LittleEndian, &narrow); err != nil {
			return err
		}
		header.Shoff, header.Shnum, header.Shstrndx = uint64(narrow.Shoff), narrow.Shnum, narrow.Shstrndx
	}
	if header.Shoff == 0 {
		return nil
	}
	sections, namesIndex, err := readSectionTable(file, &header)
	if err != nil {
		return err
	}
	names := make([]byte, sections[namesIndex].Size)
	if _, err := file.ReadAt(names, int64(sections[namesIndex].Off)); err != nil {
		return err
	}

	// The content, a longer name table and a longer section table follow the old end.
	end := uint64(info.Size())
	sections = append(sections, elf.Section64{
		Name: uint32(len(names)), Type: uint32(elf.SHT_PROGBITS), Off: end, Size: uint64(len(content)), Addralign: 1,
	})
	names = append(names, SectionName+"\x00"...)
	sections[namesIndex].Off, sections[namesIndex].Size = end+uint64(len(content)), uint64(len(names))
	tail := slices.Concat(content, names)
	tail = append(tail, make([]byte, -(end+uint64(len(tail)))%8)...)
	header.Shoff, header.Shnum = end+uint64(len(tail)), uint16(len(sections))
	if len(sections) >= int(elf.SHN_LORESERVE) {
		header.Shnum, sections[0].Size = 0, uint64(len(sections))
	}
	var start, table any = &header, sections
	if isNarrow(&header) {
		narrow.Shoff, narrow.Shnum = uint32(header.Shoff), header.Shnum
		start, table = &narrow, narrowSections(sections)
	}
	if tail, err = binary.Append(tail, binary.LittleEndian, table); err != nil {
		return err
	}
	if _, err := file.WriteAt(tail, int64(end)); err != nil {
		return err
	}
	return binary.Write(io.NewOffsetWriter(file, 0), binary.LittleEndian, start)
}

// isNarrow tells a 32-bit file, whose tables are widened while they are worked on.
func isNarrow(header *elf.Header64) bool {
	return elf.Class(header.Ident[elf.EI_CLASS]) == elf.ELFCLASS32
}

func narrowSections(sections []elf.Section64) (narrow []elf.Section32) {
	for _, s := range sections {
		narrow = append(narrow, elf.Section32{
			Name: s.Name, Type: s.Type, Flags: uint32(s.Flags), Addr: uint32(s.Addr), Off: uint32(s.Off), Size: uint32(s.Size),
			Link: s.Link, Info: s.Info, Addralign: uint32(s.Addralign), Entsize: uint32(s.Entsize),
		})
	}
	return narrow
}

func widenSections(narrow []elf.Section32) (sections []elf.Section64) {
	for _, s := range narrow {
		sections = append(sections, elf.Section64{
			Name: s.Name, Type: s.Type, Flags: uint64(s.Flags), Addr: uint64(s.Addr), Off: uint64(s.Off), Size: uint64(s.Size),
			Link: s.Link, Info: s.Info, Addralign: uint64(s.Addralign), Entsize: uint64(s.Entsize),
		})
	}
	return sections
}

// readSectionTable also gives the index of the section that holds the names.
func readSectionTable(file *os.File, header *elf.Header64) ([]elf.Section64, int, error) {
	read := func(count uint64) ([]elf.Section64, error) {
		table := io.NewSectionReader(file, int64(header.Shoff), 1<<40)
		if isNarrow(header) {
			narrow := make([]elf.Section32, count)
			err := binary.Read(table, binary.LittleEndian, narrow)
			return widenSections(narrow), err
		}
		sections := make([]elf.Section64, count)
		return sections, binary.Read(table, binary.LittleEndian, sections)
	}
	// Numbers too large for the header are kept in the first entry.
	first, err := read(1)
	if err != nil {
		return nil, 0, err
	}
	count, namesIndex := uint64(header.Shnum), int(header.Shstrndx)
	if count == 0 {
		count = first[0].Size
	}
	if namesIndex == int(elf.SHN_XINDEX) {
		namesIndex = int(first[0].Link)
	}
	sections, err := read(count)
	return sections, namesIndex, err
}
