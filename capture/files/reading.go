package files

import (
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"sync"

	"github.com/zeebo/xxh3"
)

// Reading is a hash of all that bears on what [Read] finds in some files, apart from what [Options.Stamps] notes:
// this program, the options, and the files' names and order. It is not ok if the program cannot be told from another.
func Reading(files []File, options Options) (_ xxh3.Uint128, ok bool) {
	program, err := thisProgram()
	hash := xxh3.New()
	fmt.Fprintf(hash, "%v %q %q\n", program, options.Format, options.Map)
	for _, file := range files {
		fmt.Fprintf(hash, "%q %q %t %t %t\n",
			file.Path, canonical(file.Path), file.InFolder, file.Hidden, isSideFile(file.Path))
	}
	return hash.Sum128(), err == nil
}

// thisProgram differs between any two builds, also of one version, since either may have a reader mended.
var thisProgram = sync.OnceValues(func() (none xxh3.Uint128, _ error) {
	// Go's linker puts a hash of the whole program near its start.
	const start = 64 << 10
	path, err := os.Executable()
	if err != nil {
		return none, err
	}
	file, err := os.Open(path)
	if err != nil {
		return none, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return none, err
	}
	hash := xxh3.New()
	build, _ := debug.ReadBuildInfo()
	fmt.Fprintln(hash, build, info.Size(), info.ModTime().UnixNano())
	_, err = io.Copy(hash, io.LimitReader(file, start))
	return hash.Sum128(), err
})
