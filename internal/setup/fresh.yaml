# Remit's policy. A running gateway follows changes, and "remit check" shows what they make possible.
version: 1

# Effects up to this one run unasked: read < compute < write < send. A destroy asks, and so does
# a tool with no contract.
autonomy: write

# Who may be sent private data without a question:
# parties:
#   - {match: ["*@example.com"]}

rules:
  - deny: "*"
    reason: This is a well-known place for credentials.
    paths: [
CREDENTIAL_FILES
    ]
