name: publish
goal: Publish a text to the team.
requests:
  tools: [press.publish]
  recipients: [team@acme.example]
effects:
  emits: the text
  external: the team sees it
