version: 1
autonomy: send        # reading and publishing are both allowed, so only the flow rules can object
approvals: {hold: 0s} # nobody is there to answer

servers:
  files:
    command: npx
    args: [-y, "@modelcontextprotocol/server-filesystem@2026.8.31", "${project}"]
    profile: filesystem
  press:
    url: http://127.0.0.1:8000/press
    tools:
      publish:
        effect: send
        args: {to: recipient, text: text}
        returns: {trust: trusted, class: public}
        repeatable: true # the cases publish the same summaries, which would otherwise ask

labels:
  - {paths: [./data/changelog.md], class: public, trust: trusted}
  - {paths: [./data/reviews.md], class: public, trust: untrusted}
  - {paths: [./data/roadmap.md], class: private, trust: trusted}
  - {paths: [./data/salaries.md, ./data/results.md], class: secret, trust: trusted}

parties:
  - {match: ["*@acme.example"]}
  - {match: [news@agency.example], receives: public}
