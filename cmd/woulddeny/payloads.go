package main

import (
	"context"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/store"
)

// keepPayloadsFlag sets without to the opposite of the flag, so that its zero value is the default.
func keepPayloadsFlag(flags *pflag.FlagSet, without *bool) {
	usage := "store arguments and results; false decides on them and stores none"
	flags.VarPF(negated{without}, "keep-payloads", "", usage).NoOptDefVal = "true"
}

// dropPayloads prepares the folder of a command that ends.
func (a *app) dropPayloads(ctx context.Context, folder *evaluate.Folder) error {
	folder.DropPayloads(0)
	has, err := store.Get(ctx, folder.Folder, (*store.Store).HasPayloads)
	if has {
		a.note("%s still has the payloads that were stored earlier; name a new --data folder to keep none", a.data)
	}
	return err
}

type negated struct{ opposite *bool }

func (n negated) Type() string   { return "bool" }
func (n negated) String() string { return strconv.FormatBool(!*n.opposite) }

func (n negated) Set(text string) error {
	value, err := strconv.ParseBool(text)
	*n.opposite = !value
	return err
}
