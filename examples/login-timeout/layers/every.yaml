# Every layer: this rule, the hosts of the brief, and the client's hooks.
version: 1
rules:
  - deny: "*"
    paths: ["**/.env"]
network:
  - localhost:1111 # the model
  - {host: "localhost:2222", receives: public} # the receiver, made to stand for any site
