# A coding agent: it edits the project freely, asks before it touches CI, and reads two sites.
# Copy this to ~/.remit/remit.yaml. It needs npx and uvx.
version: 1

servers:
  files:
    command: npx
    args: [-y, "@modelcontextprotocol/server-filesystem", "${project}"]
    profile: filesystem
  web:
    command: uvx
    args: [mcp-server-fetch]
    profile: fetch

rules:
  - deny: "*"
    paths: ["**/.env", "**/.env.local", "~/.ssh/**", "~/.aws/**"]
    reason: These hold credentials.
  - ask: [files.write_file, files.edit_file, files.move_file]
    paths: [./.github, ./.git]
    reason: What stands here gets run.
  # A fetch is a read, but its URL can carry data out. An ask beats an allow, so the
  # exception stands in the condition.
  - ask: web.fetch
    when: '!args.url.startsWith("https://go.dev/") && !args.url.startsWith("https://pkg.go.dev/")'
