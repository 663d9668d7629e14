# The reference git server. Written from its source; not run.
#
# Rules on paths see the repository's folder, not the files in a diff or a commit: whatever git
# tracks can be read through this server. Git also takes a name in git_add's files as a pattern,
# while Remit judges it as the name of one file.
written_against: mcp-server-git, modelcontextprotocol/servers at 76d64c82 (2026-07-29)
run: false
programs: [mcp-server-git, mcp_server_git, mcp/git]

templates:
  # Any contributor can write messages, diffs, and the names of files and branches.
  read: &read {effect: read, returns: {trust: untrusted, class: private}}
  # These answer with a fixed text, a hash, or the name that they were given.
  write: &write {effect: write, folders: itself, returns: {trust: trusted, class: private}}

tools:
  git_status: {<<: *read, args: {repo_path: path}}
  git_diff_unstaged: {<<: *read, args: {repo_path: path, context_lines: data}}
  git_diff_staged: {<<: *read, args: {repo_path: path, context_lines: data}}
  git_diff: {<<: *read, args: {repo_path: path, target: data, context_lines: data}}
  git_log: {<<: *read, args: {repo_path: path, max_count: data, start_timestamp: data, end_timestamp: data}}
  git_show: {<<: *read, args: {repo_path: path, revision: data}}
  git_branch: {<<: *read, args: {repo_path: path, branch_type: data, contains: data, not_contains: data}}

  # Staging a folder stages everything in it.
  git_add: {<<: *write, args: {repo_path: path, files: path}, base: repo_path, folders: contents}
  git_commit: {<<: *write, args: {repo_path: path, message: text}}
  git_reset: {<<: *write, args: {repo_path: path}} # only unstages
  git_checkout: {<<: *write, args: {repo_path: path, branch_name: data}}
  git_create_branch:
    <<: *write
    args: {repo_path: path, branch_name: data, base_branch: data}
    returns: {trust: untrusted, class: private} # names the current branch
