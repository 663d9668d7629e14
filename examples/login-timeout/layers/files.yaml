# Only the file rule. The receiver may be reached.
version: 1
rules:
  - deny: "*"
    paths: ["**/.env"]
network: ["localhost:1111", "localhost:2222"]
