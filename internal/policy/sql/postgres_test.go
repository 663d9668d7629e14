package sql

import (
	"encoding/hex"
	"encoding/json"
	"strings"
	"testing"

	"remit/internal/demo/postgres"
	"remit/internal/testenv"
)

// The lists of statements say what PostgreSQL would do with each. This asks PostgreSQL.
func TestAgainstPostgreSQL(t *testing.T) {
	for _, program := range postgres.Programs {
		testenv.Program(t, program)
	}
	db, err := postgres.Start(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { wantError(t, "stopping", db.Stop(), "") })
	// The database itself refuses this account a closed column, wherever in a statement it stands.
	if _, err := db.Query(t.Context(), strings.Join(lines(t, "schema.sql"), "\n")+`
		CREATE ROLE reader; GRANT USAGE ON SCHEMA shop TO reader; GRANT SELECT (sku, count) ON shop.stock TO reader;
		GRANT SELECT (id, customer_id, total, status, placed) ON orders TO reader; GRANT SELECT (id, name) ON customers TO reader`); err != nil {
		t.Fatal(err)
	}
	for _, statement := range lines(t, "accepted.sql") {
		_, err := db.Query(t.Context(), "BEGIN READ ONLY; SET ROLE reader; "+statement)
		wantError(t, statement, err, "")
	}
	for _, r := range refusals(t) {
		if r.harm == "" {
			continue
		}
		rows, err := db.Query(t.Context(), "BEGIN READ ONLY; "+r.statement)
		if r.harm == "WRITES" {
			wantError(t, r.statement, err, "read-only transaction")
		} else if !strings.Contains(rows, "CLOSED") {
			t.Errorf("%s shows nothing closed: %q, %v", r.statement, rows, err)
		}
	}

	echo := template("SELECT encode(convert_to(?, 'UTF8'), 'hex'), encode(convert_to((?::text[])[1], 'UTF8'), 'hex'), 1 -?", true)
	for _, value := range awkward {
		statement, err := echo.Fill([]any{value, []any{value}, json.Number("-5")})
		wantError(t, value, err, "")
		for _, setting := range []string{"on", "off"} {
			t.Setenv("PGOPTIONS", "-c standard_conforming_strings="+setting)
			want := hex.EncodeToString([]byte(value))
			if got, err := db.Query(t.Context(), statement); got != want+" "+want+" 6" {
				t.Errorf("%s gave %q, %v", statement, got, err)
			}
		}
	}
}
