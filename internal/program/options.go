package program

// CommandLine is what a program's code shows of the arguments that it takes.
type CommandLine struct {
	Options []Option
	// Values are the words and numbers that arguments are compared with, and the formats that they are scanned by.
	Values []string
}

// Option is a word that the program may know, such as -v, --level or extract.
type Option struct {
	Name  string
	Value OptionValue
}

// OptionValue tells whether an option takes a value.
type OptionValue uint8

// The last three are getopt_long's, in its order.
const (
	UnknownValue OptionValue = iota
	NoValue
	RequiredValue
	OptionalValue
)
