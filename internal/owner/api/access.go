package api

import (
	"context"
	"errors"
	"iter"

	"remit/internal/gate/audit"
	"remit/internal/owner/access"
	"remit/internal/skill"
)

// Access gives what is requested, granted, reachable and exercised.
const Access Endpoint[access.Query, access.Report] = "/access"

// Access serves the endpoint of that name.
func (s *Service) Access(ctx context.Context, q access.Query) (r access.Report, err error) {
	in := access.Input{Config: s.Config(), Calls: func(f audit.Filter) iter.Seq2[audit.Entry, error] { return s.Gate.Audit.Entries(ctx, f) }}
	if in.Reach, err = Pinned(ctx, s.Pool.Pins, in.Config); err != nil {
		return r, err
	}
	for _, a := range s.Gate.Skills.All() {
		dir, state := a.Contents[0].Dir, skill.Accepted
		_, err := s.Gate.Skills.Accepted(ctx, dir)
		if unaccepted, ok := errors.AsType[skill.UnacceptedError](err); ok {
			state = unaccepted.State
			_, err = s.Gate.EndSkill(ctx, s.Config, dir)
		}
		if err != nil {
			return r, err
		}
		in.Skills = append(in.Skills, access.Skill{Acceptance: a, State: state})
	}
	if in.Tasks, err = s.Gate.Tasks.All(ctx); err != nil {
		return r, err
	}
	r, err = access.Build(in, q)
	if _, wrong := errors.AsType[access.QueryError](err); wrong {
		err = UsageError{err}
	}
	return r, err
}
