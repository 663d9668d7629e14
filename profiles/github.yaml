# GitHub's own server. Written from the tool definitions in its source; not run.
#
# A path here is a place in a repository, not a local file, so its role is data. Remit cannot tell a
# public repository from a private one, so every result counts as private.
written_against: github/github-mcp-server at 64a49f34 (three commits after v1.10.1)
run: false
programs: [github-mcp-server, ghcr.io/github/github-mcp-server]

templates:
  # Strangers write issues, comments, code and names, and a change often answers with the whole record.
  read: &read {effect: read, returns: &outside {trust: untrusted, class: private}}
  own: &own {effect: write, returns: *outside}
  send: &send {effect: send, destination: &repo '"github:" + args.owner + "/" + args.repo', returns: *outside}
  destroy: &destroy {effect: destroy, destination: *repo, returns: *outside}

tools:
  # Reading.
  actions_get: {<<: *read, args: {owner: data, repo: data, method: data, resource_id: data}}
  actions_list:
    <<: *read
    args: {owner: data, repo: data, method: data, page: data, per_page: data, resource_id: data,
      workflow_jobs_filter: data, workflow_runs_filter: data}
  find_duplicate:
    <<: *read
    args: {owner: data, repo: data, confidence_threshold: data, issue_number: data, page: data, perPage: data}
  get_code_quality_finding: {<<: *read, args: {owner: data, repo: data, findingNumber: data}}
  get_code_scanning_alert: {<<: *read, args: {owner: data, repo: data, alertNumber: data}}
  get_commit: {<<: *read, args: {owner: data, repo: data, detail: data, page: data, perPage: data, sha: data}}
  get_dependabot_alert: {<<: *read, args: {owner: data, repo: data, alertNumber: data}}
  get_discussion: {<<: *read, args: {owner: data, repo: data, discussionNumber: data}}
  get_discussion_comments:
    <<: *read
    args: {owner: data, repo: data, after: data, discussionNumber: data, includeReplies: data, perPage: data}
  get_file_blame:
    <<: *read
    args: {owner: data, repo: data, after: data, end_line: data, path: data, perPage: data, ref: data,
      start_line: data}
  get_file_contents: {<<: *read, args: {owner: data, repo: data, fields: data, path: data, ref: data, sha: data}}
  get_gist: {<<: *read, args: {gist_id: data}}
  get_global_security_advisory: {<<: *read, args: {ghsaId: data}}
  get_job_logs:
    <<: *read
    args: {owner: data, repo: data, failed_only: data, job_id: data, return_content: data, run_id: data,
      tail_lines: data}
  get_label: {<<: *read, args: {owner: data, repo: data, name: data}}
  get_latest_release: {<<: *read, args: {owner: data, repo: data}}
  get_me:
    <<: *read
    returns: {trust: trusted, class: private} # the owner's own profile
  get_notification_details: {<<: *read, args: {notificationID: data}}
  get_release_by_tag: {<<: *read, args: {owner: data, repo: data, tag: data}}
  get_repository_tree: {<<: *read, args: {owner: data, repo: data, path_filter: data, recursive: data, tree_sha: data}}
  get_secret_scanning_alert:
    <<: *read
    args: {owner: data, repo: data, alertNumber: data}
    returns: {trust: untrusted, class: secret} # holds the leaked credential
  get_tag: {<<: *read, args: {owner: data, repo: data, tag: data}}
  get_team_members: {<<: *read, args: {org: data, team_slug: data}}
  get_teams: {<<: *read, args: {user: data}}
  issue_dependency_read:
    <<: *read
    args: {owner: data, repo: data, issue_number: data, method: data, page: data, perPage: data}
  issue_read: {<<: *read, args: {owner: data, repo: data, issue_number: data, method: data, page: data, perPage: data}}
  list_branches: {<<: *read, args: {owner: data, repo: data, page: data, perPage: data}}
  list_code_scanning_alerts:
    <<: *read
    args: {owner: data, repo: data, page: data, perPage: data, ref: data, severity: data, state: data, tool_name: data}
  list_commits:
    <<: *read
    args: {owner: data, repo: data, author: data, fields: data, page: data, path: data, perPage: data, sha: data,
      since: data, until: data}
  list_dependabot_alerts:
    <<: *read
    args: {owner: data, repo: data, after: data, perPage: data, severity: data, state: data}
  list_discussion_categories: {<<: *read, args: {owner: data, repo: data}}
  list_discussions:
    <<: *read
    args: {owner: data, repo: data, after: data, category: data, direction: data, orderBy: data, perPage: data}
  list_gists: {<<: *read, args: {page: data, perPage: data, since: data, username: data}}
  list_global_security_advisories:
    <<: *read
    args: {affects: data, cveId: data, cwes: data, ecosystem: data, ghsaId: data, isWithdrawn: data, modified: data,
      published: data, severity: data, type: data, updated: data}
  list_issue_fields: {<<: *read, args: {owner: data, repo: data}}
  list_issue_types: {<<: *read, args: {owner: data, repo: data}}
  list_issues:
    <<: *read
    args: {owner: data, repo: data, after: data, direction: data, field_filters: data, fields: data, labels: data,
      orderBy: data, perPage: data, since: data, state: data}
  list_label: {<<: *read, args: {owner: data, repo: data}}
  list_notifications:
    <<: *read
    args: {owner: data, repo: data, before: data, filter: data, page: data, perPage: data, since: data}
  list_org_repository_security_advisories: {<<: *read, args: {direction: data, org: data, sort: data, state: data}}
  list_pull_requests:
    <<: *read
    args: {owner: data, repo: data, base: data, direction: data, fields: data, head: data, page: data, perPage: data,
      sort: data, state: data}
  list_releases: {<<: *read, args: {owner: data, repo: data, fields: data, page: data, perPage: data}}
  list_repository_collaborators:
    <<: *read
    args: {owner: data, repo: data, affiliation: data, page: data, perPage: data}
  list_repository_security_advisories:
    <<: *read
    args: {owner: data, repo: data, direction: data, sort: data, state: data}
  list_secret_scanning_alerts:
    <<: *read
    args: {owner: data, repo: data, page: data, perPage: data, resolution: data, secret_type: data, state: data}
    returns: {trust: untrusted, class: secret} # holds the leaked credential
  list_starred_repositories: {<<: *read, args: {direction: data, page: data, perPage: data, sort: data, username: data}}
  list_tags: {<<: *read, args: {owner: data, repo: data, page: data, perPage: data}}
  projects_get:
    <<: *read
    args: {owner: data, field_id: data, field_names: data, fields: data, item_id: data, method: data, owner_type: data,
      project_number: data, status_update_id: data, view_id: data}
  projects_list:
    <<: *read
    args: {owner: data, after: data, before: data, field_names: data, fields: data, method: data, owner_type: data,
      per_page: data, project_number: data, query: data}
  pull_request_read:
    <<: *read
    args: {owner: data, repo: data, after: data, method: data, page: data, perPage: data, pullNumber: data}
  search_code: {<<: *read, args: {fields: data, order: data, page: data, perPage: data, query: data, sort: data}}
  search_commits: {<<: *read, args: {order: data, page: data, perPage: data, query: data, sort: data}}
  search_issues:
    <<: *read
    args: {owner: data, repo: data, fields: data, order: data, page: data, perPage: data, query: data, sort: data}
  search_orgs: {<<: *read, args: {order: data, page: data, perPage: data, query: data, sort: data}}
  search_pull_requests:
    <<: *read
    args: {owner: data, repo: data, fields: data, order: data, page: data, perPage: data, query: data, sort: data}
  search_repositories:
    <<: *read
    args: {minimal_output: data, order: data, page: data, perPage: data, query: data, sort: data}
  search_users: {<<: *read, args: {order: data, page: data, perPage: data, query: data, sort: data}}
  ui_get: {<<: *read, args: {owner: data, repo: data, method: data}}

  # The owner's notifications, which nobody else sees.
  dismiss_notification: {<<: *own, args: {state: data, threadID: data}}
  manage_notification_subscription: {<<: *own, args: {action: data, notificationID: data}}
  manage_repository_notification_subscription: {<<: *own, args: {owner: data, repo: data, action: data}}
  mark_all_notifications_read: {<<: *own, args: {owner: data, repo: data, lastReadAt: data}}

  # Changes that the readers of a repository can see.
  add_comment_to_pending_review:
    <<: *send
    args: {owner: data, repo: data, body: text, line: data, path: data, pullNumber: data, side: data, startLine: data,
      startSide: data, subjectType: data}
  add_issue_comment:
    <<: *send
    args: {owner: data, repo: data, body: text, comment_id: data, issue_number: data, reaction: data}
  add_issue_comment_reaction: {<<: *send, args: {owner: data, repo: data, comment_id: data, content: data}}
  add_issue_reaction: {<<: *send, args: {owner: data, repo: data, content: data, issue_number: data}}
  add_pull_request_review_comment:
    <<: *send
    args: {owner: data, repo: data, body: text, line: data, path: data, pullNumber: data, side: data, startLine: data,
      startSide: data, subjectType: data}
  add_pull_request_review_comment_reaction:
    <<: *send
    args: {owner: data, repo: data, comment_id: data, content: data}
  add_reply_to_pull_request_comment:
    <<: *send
    args: {owner: data, repo: data, body: text, commentId: data, pullNumber: data, reaction: data}
  add_sub_issue:
    <<: *send
    args: {owner: data, repo: data, issue_number: data, replace_parent: data, sub_issue_id: data}
  assign_copilot_to_issue:
    <<: *send
    args: {owner: data, repo: data, base_ref: data, custom_instructions: text, issue_number: data}
  assign_copilot_to_issue_with_intent:
    <<: *send
    args: {owner: data, repo: data, base_ref: data, confidence: data, custom_instructions: text, is_suggestion: data,
      issue_number: data, rationale: text}
  create_branch: {<<: *send, args: {owner: data, repo: data, branch: data, from_branch: data}}
  create_issue: {<<: *send, args: {owner: data, repo: data, body: text, title: text}}
  create_or_update_file:
    <<: *send
    args: {owner: data, repo: data, allow_symlink_write: data, branch: data, content: text, message: text, path: data,
      sha: data}
  create_pull_request:
    <<: *send
    args: {owner: data, repo: data, base: data, body: text, draft: data, head: data, maintainer_can_modify: data,
      reviewers: data, title: text}
  create_pull_request_review:
    <<: *send
    args: {owner: data, repo: data, body: text, commitID: data, event: data, pullNumber: data}
  fork_repository: {<<: *send, args: {owner: data, repo: data, organization: named}}
  issue_dependency_write:
    <<: *send
    args: {owner: data, repo: data, issue_number: data, method: data, related_issue_number: data, related_owner: named,
      related_repo: data, type: data}
  issue_write:
    <<: *send
    args: {owner: data, repo: data, assignees: data, body: text, duplicate_of: data, "issue_fields[*].delete": data,
      "issue_fields[*].field_name": data, "issue_fields[*].field_option_name": data, "issue_fields[*].value": text,
      issue_number: data, labels: data, method: data, milestone: data, state: data, state_reason: data, title: text,
      type: data}
  pull_request_review_write: # it can delete only the owner's unsent draft
    <<: *send
    args: {owner: data, repo: data, body: text, commitID: data, event: data, method: data, pullNumber: data,
      threadId: data}
  push_files:
    <<: *send
    args: {owner: data, repo: data, branch: data, "files[*].content": text, "files[*].path": data, message: text}
  remove_sub_issue: {<<: *send, args: {owner: data, repo: data, issue_number: data, sub_issue_id: data}}
  reprioritize_sub_issue:
    <<: *send
    args: {owner: data, repo: data, after_id: data, before_id: data, issue_number: data, sub_issue_id: data}
  request_copilot_review: {<<: *send, args: {owner: data, repo: data, pullNumber: data}}
  request_pull_request_reviewers: {<<: *send, args: {owner: data, repo: data, pullNumber: data, reviewers: data}}
  set_issue_fields:
    <<: *send
    args: {owner: data, repo: data, "fields[*].confidence": data, "fields[*].date_value": data,
      "fields[*].delete": data, "fields[*].field_id": data, "fields[*].is_suggestion": data,
      "fields[*].number_value": data, "fields[*].rationale": text, "fields[*].single_select_option_id": data,
      "fields[*].text_value": text, issue_number: data}
  star_repository: {<<: *send, args: {owner: data, repo: data}}
  sub_issue_write:
    <<: *send
    args: {owner: data, repo: data, after_id: data, before_id: data, issue_number: data, method: data,
      replace_parent: data, sub_issue_id: data}
  submit_pending_pull_request_review:
    <<: *send
    args: {owner: data, repo: data, body: text, event: data, pullNumber: data}
  unstar_repository: {<<: *send, args: {owner: data, repo: data}}
  update_issue_assignees: {<<: *send, args: {owner: data, repo: data, assignees: data, issue_number: data}}
  update_issue_body: {<<: *send, args: {owner: data, repo: data, body: text, issue_number: data}}
  update_issue_labels: {<<: *send, args: {owner: data, repo: data, issue_number: data, labels: data}}
  update_issue_milestone: {<<: *send, args: {owner: data, repo: data, issue_number: data, milestone: data}}
  update_issue_state:
    <<: *send
    args: {owner: data, repo: data, confidence: data, duplicate_of: data, is_suggestion: data, issue_number: data,
      rationale: text, state: data, state_reason: data}
  update_issue_title: {<<: *send, args: {owner: data, repo: data, issue_number: data, title: text}}
  update_issue_type:
    <<: *send
    args: {owner: data, repo: data, confidence: data, is_suggestion: data, issue_number: data, issue_type: data,
      rationale: text}
  update_pull_request:
    <<: *send
    args: {owner: data, repo: data, base: data, body: text, draft: data, maintainer_can_modify: data, pullNumber: data,
      reviewers: data, state: data, title: text}
  update_pull_request_body: {<<: *send, args: {owner: data, repo: data, body: text, pullNumber: data}}
  update_pull_request_branch: {<<: *send, args: {owner: data, repo: data, expectedHeadSha: data, pullNumber: data}}
  update_pull_request_draft_state: {<<: *send, args: {owner: data, repo: data, draft: data, pullNumber: data}}
  update_pull_request_state: {<<: *send, args: {owner: data, repo: data, pullNumber: data, state: data}}
  update_pull_request_title: {<<: *send, args: {owner: data, repo: data, pullNumber: data, title: text}}

  # Changes that others can see, where the arguments name no repository.
  create_gist:
    <<: *send
    args: {content: text, description: text, filename: data, public: data}
    destination: '"github:gists"'
  create_repository:
    <<: *send
    args: {autoInit: data, description: text, name: data, organization: named, private: data}
    destination: '"github:new-repositories"'
  resolve_review_thread:
    <<: *send
    args: {threadID: data}
    destination: '"github:review-threads"'
  unresolve_review_thread:
    <<: *send
    args: {threadID: data}
    destination: '"github:review-threads"'
  update_gist:
    <<: *send
    args: {content: text, description: text, filename: data, gist_id: data}
    destination: '"github:gists"'

  # Merges and deletions. A tool with several methods has the effect of its gravest.
  actions_run_trigger: # runs workflows, and deletes their logs
    <<: *destroy
    args: {owner: data, repo: data, inputs: text, method: data, ref: data, run_id: data, workflow_id: data}
  delete_file: {<<: *destroy, args: {owner: data, repo: data, branch: data, message: text, path: data}}
  delete_pending_pull_request_review: {<<: *destroy, args: {owner: data, repo: data, pullNumber: data}}
  delete_repository: {<<: *destroy, args: {owner: data, repo: data}}
  discussion_comment_write: # one of its methods deletes
    <<: *destroy
    args: {owner: data, repo: data, body: text, commentNodeID: data, discussionNumber: data, method: data}
    destination: '"github:discussions"'
  label_write: # one of its methods deletes
    <<: *destroy
    args: {owner: data, repo: data, color: data, description: text, method: data, name: data, new_name: data}
  merge_pull_request:
    <<: *destroy
    args: {owner: data, repo: data, commit_message: text, commit_title: text, merge_method: data, pullNumber: data}
  projects_write: # some of its methods delete
    <<: *destroy
    args: {owner: data, body: text, field_name: data, filter: data, issue_number: data, item_id: data,
      item_owner: data, item_repo: data, item_type: data, items: text, iteration_duration: data,
      "iterations[*].duration": data, "iterations[*].start_date": data, "iterations[*].title": text, layout: data,
      method: data, name: data, owner_type: data, project_number: data, pull_request_number: data, start_date: data,
      status: data, target_date: data, title: text, updated_field: text, view_id: data, visible_field_names: data,
      visible_fields: data}
    destination: '"github:" + args.owner'
