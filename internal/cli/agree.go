package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"
)

// agree puts a question at the terminal. Only a yes is a yes.
func (a *app) agree(question string) bool {
	fmt.Fprintf(a.err, "%s [y/N] ", question)
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
