# The reference filesystem server.
#
# In a container it sees other paths than Remit does, so mount each folder at the path that it has
# on the host; otherwise rules on paths cannot match.
written_against: "@modelcontextprotocol/server-filesystem 2026.8.31"
run: true
programs: ["@modelcontextprotocol/server-filesystem", mcp-server-filesystem, mcp/filesystem]

templates:
  # Clones, downloads and dependencies put outsiders' words into files, and into their names.
  read: &read {effect: read, returns: {trust: untrusted, class: private}}
  # The answer only repeats the paths that were given.
  write: &write {effect: write, returns: {trust: trusted, class: private, receipt: true}}

tools:
  read_file: {<<: *read, args: {path: path, head: data, tail: data}}
  read_text_file: {<<: *read, args: {path: path, head: data, tail: data}}
  read_media_file: {<<: *read, args: {path: path}}
  read_multiple_files: {<<: *read, args: {paths: path}}
  list_directory: {<<: *read, args: {path: path}}
  list_directory_with_sizes: {<<: *read, args: {path: path, sortBy: data}}
  directory_tree: {<<: *read, args: {path: path, excludePatterns: data}}
  search_files: {<<: *read, args: {path: path, pattern: data, excludePatterns: data}} # matches names only

  # Sizes, times and the owner's own settings hold nobody's words.
  get_file_info: {effect: read, args: {path: path}, returns: {trust: trusted, class: private, receipt: true}}
  list_allowed_directories: {effect: read, returns: {trust: trusted, class: private}}

  write_file:
    <<: *write
    args: {path: path, content: text}
    preview: {file: args.path, content: args.content}
    undo: restore
  create_directory: {<<: *write, args: {path: path}, folders: itself, repeatable: true}
  move_file:
    <<: *write
    args: {source: path, destination: path}
    undo: {tool: move_file, args: {source: args.destination, destination: args.source}}
  edit_file:
    effect: write
    args: {path: path, "edits[*].oldText": data, "edits[*].newText": text, dryRun: data}
    returns: {trust: untrusted, class: private} # a diff, with the lines around each edit
    preview: {file: args.path, edits: 'args.edits.map(e, [e.oldText, e.newText])'}
    undo: restore
