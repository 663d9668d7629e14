package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// tillArgument turns the test binary into the target of the crash test.
const tillArgument = "-till-server"

// serveTill serves pay, which adds a line to a file however often it is given the same n, and find,
// which says whether there is such a line.
func serveTill(path string) {
	// A server whose gateway was killed may still be at work. Waiting for its end is what makes
	// "after: 0s" true of this target.
	lock := flock.New(path + ".lock")
	err := lock.Lock()
	record, openErr := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY|os.O_SYNC, 0o600)
	if err != nil || openErr != nil {
		panic(fmt.Sprint(err, openErr))
	}
	defer lock.Close()
	var busy sync.WaitGroup
	defer busy.Wait()
	eachLine(os.Stdin, func(message doc) {
		if message.at("id") == "" {
			return
		}
		busy.Go(func() {
			n := message.str("params.arguments.n")
			result := doc(script{Tools: named("pay", "find")}.answer(message.str("method"), message.at("params")))
			switch message.str("params.name") {
			case "pay":
				time.Sleep(rand.N(4 * time.Millisecond))
				if _, err := record.WriteString(n + "\n"); err != nil {
					panic(err)
				} else if n == "20" { // on a slow machine the random kills could all miss
					os.Exit(1)
				}
				time.Sleep(rand.N(4 * time.Millisecond))
				result = says("paid " + n)
			case "find":
				paid, _ := os.ReadFile(path)
				result = says(fmt.Sprintf(`{"paid":%t,"pid":%d}`, strings.Contains("\n"+string(paid), "\n"+n+"\n"), os.Getpid()))
			}
			if result == "" {
				fmt.Printf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`+"\n", message.at("id"))
			} else {
				fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", message.at("id"), result)
			}
		})
	})
}
