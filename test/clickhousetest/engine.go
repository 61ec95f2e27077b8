package clickhousetest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
)

// engineScript answers a JSON array of statements with one of Answers.
const engineScript = `
const { Session } = require("chdb");
const session = new Session("engine");
const answers = JSON.parse(require("fs").readFileSync(0)).map((statement) => {
	try {
		return { Rows: session.query(statement, "TabSeparated") };
	} catch (error) {
		return { Error: error.message };
	}
});
session.close();
process.stdout.write(JSON.stringify(answers));
`

// An Answer has tab-separated rows, or an error.
type Answer struct{ Rows, Error string }

// AskCurrentEngine runs statements in one session of chDB, which is a current
// ClickHouse without a server, with its data in dir. scripts/engine-test installs it.
func AskCurrentEngine(ctx context.Context, dir string, statements []string) (answers []Answer, err error) {
	encoded, err := json.Marshal(statements)
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	node := exec.CommandContext(ctx, "node", "-e", engineScript)
	node.Dir, node.Env, node.Stdin, node.Stderr = dir, append(os.Environ(), "TZ=UTC"), bytes.NewReader(encoded), &stderr
	out, err := node.Output()
	if err != nil {
		return nil, fmt.Errorf("run chDB: %w\n%s", err, &stderr)
	}
	err = json.Unmarshal(out, &answers)
	return answers, err
}
