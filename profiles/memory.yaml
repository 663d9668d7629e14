# The reference memory server, a knowledge graph in one local file.
written_against: "@modelcontextprotocol/server-memory 2026.8.31"
run: true
programs: ["@modelcontextprotocol/server-memory", mcp-server-memory, mcp/memory]

templates:
  # The graph keeps no labels, so it may hold whatever an influenced task once stored.
  read: &read {effect: read, returns: {trust: untrusted, class: private}}
  # These answer with a fixed text, or with a part of what they were given.
  write: &write {effect: write, returns: {trust: trusted, class: private}}
  delete: &delete {effect: destroy, returns: {trust: trusted, class: private}}

tools:
  read_graph: *read
  search_nodes: {<<: *read, args: {query: data}}
  open_nodes: {<<: *read, args: {names: data}}

  create_entities:
    <<: *write
    args: {"entities[*].name": data, "entities[*].entityType": data, "entities[*].observations": text}
  create_relations:
    <<: *write
    args: &relations {"relations[*].from": data, "relations[*].to": data, "relations[*].relationType": data}
  add_observations:
    <<: *write
    args: {"observations[*].entityName": data, "observations[*].contents": text}

  delete_entities: {<<: *delete, args: {entityNames: data}}
  delete_relations: {<<: *delete, args: *relations}
  delete_observations:
    <<: *delete
    args: {"deletions[*].entityName": data, "deletions[*].observations": data}
