// Command generate writes the synthetic sample into the current folder.
package main

import (
	"errors"
	"log"
	"os"

	"github.com/woulddeny/woulddeny/data/synthetic"
)

func main() {
	traffic, labels := synthetic.Sample()
	err := errors.Join(os.WriteFile("traffic.jsonl", traffic, 0o644), os.WriteFile("labels.csv", labels, 0o644))
	if err != nil {
		log.Fatal(err)
	}
}
