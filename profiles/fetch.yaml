# The reference fetch server. Its tool list was compared with the running server; no page was fetched.
#
# It follows redirects itself, so rules on hosts see only the first URL.
written_against: mcp-server-fetch 2025.4.7
run: true
programs: [mcp-server-fetch, mcp_server_fetch, mcp/fetch]

tools:
  fetch:
    effect: read
    args: {url: url, max_length: data, start_index: data, raw: data}
    # It sends no credentials, so a page is what anyone could read. Where it can reach an intranet,
    # override this tool with class: private.
    returns: {trust: untrusted, class: public}
