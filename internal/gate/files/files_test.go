package files

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestDigestFollowsContent(t *testing.T) {
	dir := t.TempDir()
	digest := func(content string) string {
		if err := os.WriteFile(filepath.Join(dir, "a"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		found, err := Survey([]string{dir}, "", true)
		if err != nil {
			t.Fatal(err)
		}
		return Digest(found)
	}
	if first := digest("one"); first != digest("one") || first == digest("two") {
		t.Error("the digest of a folder should change with its content, and only then")
	}
}

func TestSurveyOfManyFolders(t *testing.T) {
	dir := t.TempDir()
	var same, distinct []string
	for i := range 1300 {
		same, distinct = append(same, dir), append(distinct, filepath.Join(dir, fmt.Sprint(i)))
		if err := os.Mkdir(distinct[i], 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if found, err := Survey(same, "", true); err != nil || len(found) != 2600 {
		t.Errorf("one folder named many times gave %d paths, %v", len(found), err)
	}
	if found, err := Survey([]string{dir}, dir, true); err != nil || len(found) != 1 {
		t.Errorf("the base gave %d paths, %v", len(found), err)
	}
	if _, err := Survey(distinct, "", true); !errors.Is(err, errTooManyPlaces) {
		t.Errorf("got %v, want the limit", err)
	}
}
