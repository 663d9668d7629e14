package sandbox

import (
	"maps"
	"testing"
)

func TestGitEntries(t *testing.T) {
	got := maps.Collect(gitEntries("[Core] hooksPath = \"my #hooks\" ; why\r\n#excludesFile = no\n\tbare\n[includeIf \"gitdir:~/a]/\"]\n path = ~/one\\\ntwo # three\n"))
	if want := map[string]string{"core.hookspath": "my #hooks", "includeif.path": "~/onetwo"}; !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestGitConfigLosesItsCredentials(t *testing.T) {
	for text, want := range map[string]string{
		"url = https://me:p@ss@git.example/a@b.git\n":                   "url = https://git.example/a@b.git\n",
		`[url "https://token@git.example/"]`:                            `[url "https://git.example/"]`,
		"[http] extraHeader = Authorization: \\\n basic x\nversion = 1": "[http] \nversion = 1",
		"[github]\n\toauth-token = x\n# token = y\n":                    "[github]\n\t\n# \n",
		`helper = "!f() { echo password=abc; }; f"`:                     `helper = "!f() { echo password=; }; f"`,
		`helper = "!f() { echo password=$GH_TOKEN; }; f"`:               "",
		"url = ssh://git@git.example/a\nemail = a@example.com":          "",
	} {
		if want == "" {
			want = text
		}
		if got := withoutCredentials(text); got != want {
			t.Errorf("%q gave %q", text, got)
		}
	}
}
