# Playwright's MCP server. Its tool list was compared with the running server.
#
# These effects are the most that a tool can be. Remit looks up the real page and element of each
# call, and judges it by what it finds: a click on a link is a read. See docs/browser.md.
written_against: "@playwright/mcp 0.0.86"
run: true
programs: ["@playwright/mcp", playwright-mcp]

templates:
  # An empty profile shows what anyone could see. In one that is signed in, Remit makes this private.
  read: &read {effect: read, returns: {trust: untrusted, class: public}}
  enter: &enter {effect: write, repeatable: true, returns: {trust: untrusted, class: public}}
  send: &send {effect: send, returns: {trust: untrusted, class: public}}
  code: &code {effect: destroy, returns: {trust: untrusted, class: private}}

tools:
  browser_navigate: {<<: *read, args: {url: url}}
  browser_navigate_back: *read
  browser_tabs: {<<: *read, args: {action: data, index: data, url: url, isolatedContext: data}}
  browser_close: *read
  browser_resize: {<<: *read, args: {width: data, height: data}}
  browser_emulate_media: {<<: *read, args: {colorScheme: data, reducedMotion: data, forcedColors: data, contrast: data, media: data}}
  browser_snapshot: {<<: *read, args: {target: data, filename: path, depth: data, boxes: data}}
  browser_take_screenshot: {<<: *read, args: {element: data, target: data, type: data, filename: path, fullPage: data, scale: data}}
  browser_find: {<<: *read, args: {text: data, regex: data, maxResults: data, filename: path}}
  browser_wait_for: {<<: *read, args: {time: data, text: data, textGone: data}}
  browser_console_messages: {<<: *read, args: {level: data, all: data, filename: path}}
  browser_network_requests: {<<: *read, args: {static: data, filter: data, all: data, filename: path}}
  browser_network_request: {<<: *read, args: {index: data, part: data, filename: path}}
  browser_hover: {<<: *read, args: {element: data, target: data}}

  browser_select_option: {<<: *enter, args: {element: data, target: data, values: text}}
  browser_fill_form:
    <<: *enter
    args: {"fields[*].element": data, "fields[*].target": data, "fields[*].name": data, "fields[*].type": data, "fields[*].value": text}

  browser_type: {<<: *send, args: {element: data, target: data, text: text, submit: data, slowly: data}}
  browser_click: {<<: *send, args: {element: data, target: data, doubleClick: data, button: data, modifiers: data}}
  browser_press_key: {<<: *send, args: {key: text}}
  browser_drag: {<<: *send, args: {startElement: data, startTarget: data, endElement: data, endTarget: data}}
  browser_handle_dialog: {<<: *send, args: {accept: data, promptText: text}}
  browser_file_upload: {<<: *send, args: {paths: path}}
  browser_drop: {<<: *send, args: {element: data, target: data, paths: path, data: text}}

  browser_evaluate: {<<: *code, args: {element: data, target: data, function: data, filename: path}}
  browser_run_code_unsafe: {<<: *code, args: {code: data, filename: path}}
