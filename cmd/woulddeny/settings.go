package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/internal/text/textfile"
)

// onlyAsFlags must be asked for each time. woulddeny.yaml may come from a pull request,
// so it can neither unmask data, override a gate nor have its hooks run.
var onlyAsFlags = []string{"help", "reveal", "force", "run-hooks"}

// applySettings fills the flags that were not given from WOULDDENY_* and then from the
// settings file, where a key stands at the top or under its command's name.
func applySettings(cmd *cobra.Command) error {
	if err := refuseEmpty(cmd); err != nil {
		return err
	}
	file, err := readSettings(cmd)
	if err != nil {
		return err
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed || slices.Contains(onlyAsFlags, flag.Name) {
			return
		}
		value, origin := file.lookUp(cmd, flag.Name)
		if failure := setFlag(flag, value); failure != nil {
			err = fmt.Errorf("%s: %s: %w", origin, flag.Name, failure)
		}
	})
	return err
}

// variableFor names the environment variable that stands for a flag.
func variableFor(flag string) string {
	return "WOULDDENY_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// settings are the values of a settings file, by "flag" or "command.flag".
type settings struct {
	path   string
	values map[string]any
}

// readSettings takes a missing file for an empty one, unless the user has named it.
func readSettings(cmd *cobra.Command) (settings, error) {
	config := cmd.Flag("config")
	path, named := config.Value.String(), config.Changed
	if variable := os.Getenv(variableFor("config")); variable != "" && !named {
		path, named = variable, true
	}
	text, err := textfile.Read(path, textfile.Limit)
	if err != nil && (named || !errors.Is(err, fs.ErrNotExist)) {
		return settings{}, err
	}
	file := viper.New()
	file.SetConfigType("yaml")
	if err := file.ReadConfig(strings.NewReader(text)); err != nil {
		return settings{}, fmt.Errorf("%s: %w", path, err)
	}
	known := settingNames(cmd.Root())
	values := map[string]any{}
	for _, key := range file.AllKeys() {
		name := strings.ReplaceAll(key, "_", "-")
		if !slices.Contains(known, name) {
			return settings{}, fmt.Errorf("%s: unknown setting %q; %s", path, key, hint.Nearest(name, known))
		}
		values[name] = file.Get(key)
	}
	return settings{path: path, values: values}, nil
}

// lookUp gives the value for a flag, or nil, and says where it comes from.
func (s settings) lookUp(cmd *cobra.Command, flag string) (value any, origin string) {
	forCommand := s.values[cmd.Name()+"."+flag]
	if _, own := cmd.Annotations[flag]; own {
		return forCommand, s.path
	}
	if variable := os.Getenv(variableFor(flag)); variable != "" {
		return variable, variableFor(flag)
	}
	if forCommand != nil {
		return forCommand, s.path
	}
	return s.values[flag], s.path
}

// ownSettings marks flags that mean something else here than in check, so that a general setting does not reach them.
func ownSettings(cmd *cobra.Command, flags ...string) *cobra.Command {
	cmd.Annotations = map[string]string{}
	for _, name := range flags {
		cmd.Annotations[name] = ""
	}
	return cmd
}

func setFlag(flag *pflag.Flag, value any) error {
	items, isList := value.([]any)
	if _, repeatable := flag.Value.(pflag.SliceValue); isList && !repeatable {
		return errors.New("takes one value, not a list")
	}
	if !isList && value != nil {
		items = []any{value}
	}
	for _, item := range items {
		text := fmt.Sprint(item)
		if t, ok := item.(time.Time); ok {
			text = t.Format(time.RFC3339)
		}
		if strings.HasPrefix(text, "exec:") {
			return errors.New("an external engine can be named on the command line only")
		}
		if err := flag.Value.Set(text); err != nil {
			return err
		}
	}
	return nil
}

func settingNames(cmd *cobra.Command) (names []string) {
	add := func(flag *pflag.Flag) {
		if !slices.Contains(onlyAsFlags, flag.Name) {
			names = append(names, flag.Name, cmd.Name()+"."+flag.Name)
		}
	}
	cmd.LocalFlags().VisitAll(add)
	for _, sub := range cmd.Commands() {
		names = append(names, settingNames(sub)...)
	}
	return names
}
