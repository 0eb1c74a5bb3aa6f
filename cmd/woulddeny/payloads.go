package main

import (
	"strconv"

	"github.com/spf13/pflag"
)

// keepPayloadsFlag sets without to the opposite of the flag, so that its zero value is the default.
func keepPayloadsFlag(flags *pflag.FlagSet, without *bool) {
	usage := "store arguments and results; false decides on them and stores none"
	flags.VarPF(negated{without}, "keep-payloads", "", usage).NoOptDefVal = "true"
}

type negated struct{ opposite *bool }

func (n negated) Type() string   { return "bool" }
func (n negated) String() string { return strconv.FormatBool(!*n.opposite) }

func (n negated) Set(text string) error {
	value, err := strconv.ParseBool(text)
	*n.opposite = !value
	return err
}
