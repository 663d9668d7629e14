package api

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"remit/internal/draft"
	"remit/internal/policy"
	"remit/internal/upstream/pin"
	"remit/internal/upstream/pool"
)

// DraftContracts proposes contracts for a server's tools, and may write them to the config.
const DraftContracts Endpoint[DraftRequest, Drafted] = "/contracts/draft"

// A DraftRequest names the server, and the project for which it is started.
type DraftRequest struct {
	Server  string `json:"server"`
	Project string `json:"project"`
	Accept  bool   `json:"accept"`
}

// Drafted is a draft, and whether it is now in the config.
type Drafted struct {
	draft.Draft
	Accepted bool `json:"accepted"`
}

func (s *Service) draft(ctx context.Context, server, project string) (draft.Draft, error) {
	cfg := s.Config()
	entry := cfg.Servers[server]
	if entry == nil {
		return draft.Draft{}, UnknownServer(cfg, server)
	}
	instance, err := s.Pool.Instance(entry, &policy.Task{ID: "review", Project: project})
	if err != nil {
		return draft.Draft{}, err
	}
	offer, err := instance.Ready(ctx)
	if err != nil {
		return draft.Draft{}, fmt.Errorf("%s is not available: %w", server, err)
	}
	var tools []*pool.Item
	for _, it := range offer.Items(pin.Tool) {
		tools = append(tools, it.As(entry))
	}
	return draft.New(cfg.Policy, server, tools), nil
}

func (s *Service) draftContracts(ctx context.Context, r DraftRequest) (out Drafted, err error) {
	if out.Draft, err = s.draft(ctx, r.Server, r.Project); err != nil {
		return out, err
	}
	// What was shown is kept on disk, since the gateway may exit while the owner reads.
	shownFile := filepath.Join(s.home().Dir, "drafts", r.Server)
	if !r.Accept {
		return out, errors.Join(os.MkdirAll(filepath.Dir(shownFile), 0o700), os.WriteFile(shownFile, []byte(out.Digest()), 0o600))
	}
	switch shown, err := os.ReadFile(shownFile); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return out, err
	case string(shown) != out.Digest():
		return out, fmt.Errorf(`nothing was written: the tools of %[1]s or their contracts have changed since you saw the draft; run "remit contract draft %[1]s" once more`, r.Server)
	}
	if out.Accepted = len(out.Guesses) > 0; out.Accepted {
		if err := s.save(out.Change()); err != nil {
			return out, err
		}
	}
	return out, os.RemoveAll(shownFile)
}
