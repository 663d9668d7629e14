package redact

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// check compares with want, in which § stands for the mask.
func check(t *testing.T, in, got, want string) {
	t.Helper()
	if want = strings.ReplaceAll(want, "§", Mask); got != want {
		t.Errorf("%s\n got %s\nwant %s", in, got, want)
	}
}

func TestString(t *testing.T) {
	var r Redactor
	r.Add(`p@ss w/"rd<`, "abcdef12", "ef123456", "on")
	tail := strings.Repeat("a1B2", 9)
	pem := "-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----"
	for in, want := range map[string]string{
		`a p@ss w/"rd< b`: "a § b",
		`p%40ss+w%2F%22rd%3C p%40ss%20w%2F%22rd%3C`:   "§ §",
		`p@ss w/\"rd< p@ss w/\"rd\u003c`:              "§ §",
		"on abcdef123456 on":                          "on § on",
		"postgres://mei:p@w@db/x":                     "postgres://§@db/x",
		`Get "https://h/p?key=canary&q=1&sig=z": EOF`: `Get "https://h/p?key=§&q=1&sig=§": EOF`,
		"use Bearer abc.123 here":                     "use Bearer § here",
		`curl -H "Authorization: Basic bWVp" h`:       `curl -H "Authorization: §" h`,
		"A=1\nAPP_SECRET=s3\r\nB=2":                   "A=1\nAPP_SECRET=§\r\nB=2",
		"X_TOKEN=a rm -rf b":                          "X_TOKEN=§ rm -rf b",
		`db_password = "two \" words" x`:              `db_password = "§" x`,
		`{\"apiKey\":\"k\"}`:                          `{\"apiKey\":\"§\"}`,
		"a\n" + pem + "\nb":                           "a\n§\nb",
		`PRIVATE_KEY="` + pem + `" b`:                 `PRIVATE_KEY="§" b`,
		"a " + pem[:36]:                               "a §",
		"(ghp_" + tail + ") sk-" + tail:               "(§) §",
		"remit_t_x eyJ" + tail + ".e30.c2ln.":         "§ §.",
	} {
		check(t, in, r.String(in), want)
	}
}

func TestOrdinaryTextCostsNothing(t *testing.T) {
	var r Redactor
	r.Add("canary-secret")
	for _, s := range []string{
		"", "password:", "the bearer of news", "key=1 max_tokens=5 page_token=x", "https://h/a@b?q=mei@example.com",
		"task-0123456789abcdefgh", "npm_config_registry_url", "if token == x", "登录超时：请重试", "-----BEGIN CERTIFICATE-----",
	} {
		check(t, s, r.String(s), s)
		if allocs := testing.AllocsPerRun(100, func() { r.String(s) }); allocs > 0 {
			t.Errorf("%q took %v allocations", s, allocs)
		}
	}
}

func TestJSON(t *testing.T) {
	var r Redactor
	r.Add("canary", "12345678")
	for in, want := range map[string]string{
		`{"n": 9007199254740995, "a":[{"Api-Key" : {"x":[1]} , "b":1.0}]}`: `{"n": 9007199254740995, "a":[{"Api-Key" : "§" , "b":1.0}]}`,
		`{"pass\u0077ord":7,"password":"b","secret":true}`:                 `{"pass\u0077ord":"§","password":"§","secret":true}`,
		`{"canary":["c\u0061nary",12345678]}`:                              `{"§":["§","§"]}`,
		`{"a":"X=1\nMY_TOKEN=t\n"}`:                                        `{"a":"X=1\nMY_TOKEN=§\n"}`,
		`{"token":[1],,"password":"p", canary`:                             `{"token":"§",,"password":"§", §`,
	} {
		check(t, in, string(r.JSON(jsontext.Value(in))), want)
	}
	for _, in := range []string{`{"key":"k","max_tokens":5,"page_token":"p","a":"token","b":["password","x"]}`, `{"a":`} {
		v := jsontext.Value(in)
		if got := r.JSON(v); &got[0] != &v[0] || string(got) != in {
			t.Errorf("%s became %s", in, got)
		}
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"token":"a","b":["x://u:p@h?key=canary","secret='\\"]}`)
	f.Add(`Bearer x -----BEGIN PRIVATE KEY----- canary`)
	var r Redactor
	r.Add("canary")
	f.Fuzz(func(t *testing.T, in string) {
		got := r.JSON(jsontext.Value(in))
		if strings.Contains(string(got), "canary") && !strings.Contains(in, `\`) {
			t.Errorf("the secret is left in %q", got)
		}
		if jsontext.Value(in).IsValid() && !got.IsValid(lenient...) {
			t.Errorf("%q is not JSON", got)
		}
	})
}

// A tool's result is often JSON inside a JSON string, so what it repeats is escaped twice.
func TestKnownSecretsAreFoundAsServersEscapeThem(t *testing.T) {
	var r Redactor
	r.Add(`a"b&c/é😀`)
	for _, in := range []string{
		`a\\\"b&c/é😀`,
		`a\\\"b\\u0026c/é😀`,                 // Go
		`a\"b&c/\u00e9\ud83d\ude00`,         // Python
		`a\\\"b&c/\\u00e9\\ud83d\\ude00`,    // Python, twice
		`a\\\"b&c\\\/\\u00e9\\ud83d\\ude00`, // PHP, twice
	} {
		check(t, in, r.Known(in), "§")
	}
}
